/** What an object would run on the host, and from where that takes its input. */
import { appWrappers } from "../../api/berth/app-wrapper.ts";
import { HOST_RUNTIME_CLASS, HOST_USER_ROLE } from "../../api/berth/names.ts";
import { itemsOf } from "../../api/berth/wrapped-items.ts";
import { forbidden } from "../../api/errors.ts";
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { controllerRevisions, runtimeClasses } from "../../api/resources.ts";
import { POD_BEARERS } from "../../api/workload-template.ts";
import type { ApiRequest, Authorizer, User } from "../request.ts";
import { resourceAccess } from "./authorize.ts";

/** The kinds from which Berth's own controllers make pods. */
export const CARRIERS: readonly Resource[] = [...POD_BEARERS, controllerRevisions, appWrappers];

// Wrapped items and revisions are not validated, so any part of them may be of any type.
export const member = (value: unknown, name: string): unknown => (isJsonObject(value) ? value[name] : undefined);
const entries = (value: unknown, name: string): readonly unknown[] => [member(value, name) ?? []].flat();

export const specOf = (object: unknown): unknown => member(object, "spec");
export const templatesOf = (wrapper: KubeObject): readonly unknown[] =>
  itemsOf(wrapper).map((item) => member(item, "generictemplate"));

/** Follows a pod's spec down through templates. A ControllerRevision keeps its template in `data`. */
export function hostSpecOf(object: unknown): JsonObject | undefined {
  const spec = specOf(object) ?? specOf(member(object, "data"));
  if (!isJsonObject(spec)) return undefined;
  return spec.runtimeClassName === HOST_RUNTIME_CLASS ? spec : hostSpecOf(spec.template ?? spec.jobTemplate);
}

export const runsOnHost = (object: unknown): boolean => hostSpecOf(object) !== undefined;

/** The entries of `envFrom`, and the `valueFrom` of each variable. */
export function environmentSourcesOf(object: unknown): readonly unknown[] {
  const spec = hostSpecOf(object);
  if (spec === undefined) return [];
  return [...entries(spec, "initContainers"), ...entries(spec, "containers")].flatMap((container) => [
    ...entries(container, "envFrom"),
    ...entries(container, "env").map((variable) => member(variable, "valueFrom")),
  ]);
}

/** Whether a host pod's environment would differ, because it quotes a label or annotation that has changed. */
export function changesQuotedMetadata(pod: KubeObject, changed: KubeObject["metadata"]): boolean {
  return environmentSourcesOf(pod).some((source) => {
    const path = member(member(source, "fieldRef"), "fieldPath");
    const [, map, key] = (typeof path === "string" && /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path)) || [];
    return map && key && member(member(pod.metadata, map), key) !== member(member(changed, map), key);
  });
}

export function requireHostRight(authorizer: Authorizer, request: ApiRequest, user: User, preamble = ""): void {
  const { kind, namespace, name } = request;
  const access = resourceAccess("use", runtimeClasses, { namespace, name: HOST_RUNTIME_CLASS, subresource: "" });
  if (authorizer.allows(user, access)) return;
  const remedy = `an administrator can allow it by binding the ClusterRole ${HOST_USER_ROLE}`;
  throw forbidden(
    kind.resource,
    name,
    `${preamble}User ${JSON.stringify(user.name)} cannot run processes on the host from the namespace "${namespace}"; ${remedy}`,
  );
}
