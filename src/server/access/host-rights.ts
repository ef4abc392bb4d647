/** Who may have work done on a real machine. */
import { HOST_RUNTIME_CLASS, HOST_USER_ROLE } from "../../api/berth/names.ts";
import { forbidden } from "../../api/errors.ts";
import { hostReachOf } from "../../api/host-reach.ts";
import { runtimeClasses } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { ApiRequest, Authorizer, User } from "../request.ts";
import { resourceAccess } from "./authorize.ts";
import { accessToActAs, accessToJoin } from "./impersonation.ts";
import { submitterOf } from "./submitter.ts";

/** Acting as a submitter takes on their groups too, so each of those must be the user's own or theirs to take. */
export function mayActAs(authorizer: Authorizer, user: User, { name, groups }: User): boolean {
  return (
    (user.name === name || authorizer.allows(user, accessToActAs(name))) &&
    groups.every((group) => user.groups.includes(group) || authorizer.allows(user, accessToJoin(group)))
  );
}

export function hasHostRight(authorizer: Authorizer, user: User, namespace: string): boolean {
  const access = resourceAccess("use", runtimeClasses, { namespace, name: HOST_RUNTIME_CLASS, subresource: "" });
  return authorizer.allows(user, access);
}

/** `reach` names the fields at fault, if the work runs in containers. */
export function requireHostRight(
  authorizer: Authorizer,
  { kind, name, namespace }: ApiRequest,
  user: User,
  { reach = [], preamble = "" }: { readonly reach?: readonly string[]; readonly preamble?: string } = {},
): void {
  if (hasHostRight(authorizer, user, namespace)) return;
  const deed = reach.length > 0 ? `reach the host through ${reach.join(", ")}` : "run processes on the host";
  throw forbidden(
    kind.resource,
    name,
    `${preamble}User ${JSON.stringify(user.name)} cannot ${deed} from the namespace "${namespace}"; ` +
      `an administrator can allow it by binding the ClusterRole ${HOST_USER_ROLE}`,
  );
}

/** Whoever enters a pod that reaches the host gains all that its submitter can do there. */
export function requireRightToEnter(authorizer: Authorizer, request: ApiRequest, pod: Pod): void {
  const isProcess = pod.spec.runtimeClassName === HOST_RUNTIME_CLASS;
  const reach = isProcess ? [] : hostReachOf(pod.spec);
  if (!isProcess && reach.length === 0) return;
  const { user, kind, name } = request;
  requireHostRight(authorizer, request, user, { reach });
  const submitter = submitterOf(pod);
  if (submitter === undefined || mayActAs(authorizer, user, submitter)) return;
  const cause = `it runs with the rights of ${JSON.stringify(submitter.name)}, so User ${JSON.stringify(user.name)} cannot enter it`;
  throw forbidden(kind.resource, name, cause);
}
