import { ApiError, forbidden } from "../../api/errors.ts";
import type { Resource } from "../../api/resource.ts";
import type { Access, ApiRequest, Authorizer, User } from "../request.ts";

export function resourceAccess(
  verb: string,
  { group, plural }: Pick<Resource, "group" | "plural">,
  { namespace, name, subresource }: Pick<ApiRequest, "namespace" | "name" | "subresource">,
): Access {
  // A namespace counts as being inside itself.
  return {
    verb,
    group,
    resource: plural,
    subresource,
    namespace: !group && plural === "namespaces" ? name : namespace,
    name,
  };
}

export function accessOf(request: ApiRequest, verb: string): Access {
  return resourceAccess(verb, (request.sentAs ?? request.kind).resource, request);
}

/** Throws `Forbidden` unless the user has the access. */
export function authorize(authorizer: Authorizer, user: User, access: Access): void {
  if (authorizer.allows(user, access)) return;
  const refusal = `User ${JSON.stringify(user.name)} cannot ${access.verb}`;
  if ("path" in access)
    throw new ApiError(403, "Forbidden", `forbidden: ${refusal} path ${JSON.stringify(access.path)}`, {});
  const { group, resource, subresource, namespace, name } = access;
  const scope = namespace ? `in the namespace "${namespace}"` : "at the cluster scope";
  const target = subresource ? `${resource}/${subresource}` : resource;
  throw forbidden(
    { group, plural: resource },
    name,
    `${refusal} resource "${target}" in API group "${group}" ${scope}`,
  );
}
