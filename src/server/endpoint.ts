import { ApiError } from "../api/errors.ts";
import { getOwn } from "../api/json.ts";
import type { Kind, ScaleAccess } from "../api/kind.ts";
import { NO_POD_GROUPS } from "../api/kinds/profile.ts";
import type { KubeObject } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { pods, resourceClaims } from "../api/resources.ts";
import type { Action, Computed } from "./extension.ts";
import type { KindRegistry } from "./kind-registry.ts";

/** What a resource and subresource lead to. */
export type Endpoint = { readonly kind: Kind } & (
  | { readonly type: "object" | "log" | "stream" }
  | { readonly type: "scale"; readonly access: ScaleAccess<KubeObject> }
  | { readonly type: "action"; readonly action: Action }
  | { readonly type: "computed"; readonly computed: Computed }
);

export function findEndpoint(
  kinds: KindRegistry,
  { group, version, plural }: Pick<Resource, "group" | "version" | "plural">,
  subresource: string,
): Endpoint {
  const stored = kinds.find(group, version, plural);
  if (stored && (!subresource || getOwn(stored.facets, subresource))) return { type: "object", kind: stored };
  if (stored?.scale && subresource === "scale") return { type: "scale", kind: stored, access: stored.scale };
  if (stored?.resource === pods && subresource === "log") return { type: "log", kind: stored };
  if (stored?.resource === pods && (subresource === "exec" || subresource === "attach"))
    return { type: "stream", kind: stored };
  const kind = stored ?? kinds.findReview(group, version, plural);
  const action = kind && kinds.findAction(kind.resource, subresource);
  if (kind && action) return { type: "action", kind, action };
  const computed = kinds.findComputed(group, version, plural);
  if (computed && (!subresource || computed.report)) return { type: "computed", kind: computed.kind, computed };
  throw noSuchPath(kind ? undefined : whyNotServed(kinds, group, version, plural));
}

function whyNotServed(kinds: KindRegistry, group: string, version: string, plural: string): string | undefined {
  if (group === "scheduling.k8s.io" && /^((composite)?podgroups|workloads)$/.test(plural)) return NO_POD_GROUPS;
  if (group === "extensions" && version === "v1beta1" && !kinds.find(group, version, "deployments"))
    return `${group}/${version} is served by \`berth up --runtime-config ${group}/${version}=true\``;
  if (group !== resourceClaims.group || kinds.find(group, version, resourceClaims.plural)) return undefined;
  if (version === "v1alpha2") return `${group}/${version} is served by \`berth up --kube-version 1.30\``;
  return version === "v1" ? `${group}/${version} is served by \`berth up --kube-version 1.34\`` : undefined;
}

export function noSuchPath(why?: string): ApiError {
  return new ApiError(404, "NotFound", `the server could not find the requested resource${why ? `: ${why}` : ""}`, {});
}

export function methodNotAllowed(): ApiError {
  return new ApiError(405, "MethodNotAllowed", "the server does not allow this method on the requested resource", {});
}
