/** What an object would run on the host, and from where that takes its input. */
import { appWrappers } from "../../api/berth/app-wrapper.ts";
import { HOST_RUNTIME_CLASS } from "../../api/berth/names.ts";
import { itemsOf } from "../../api/berth/wrapped-items.ts";
import { isJsonObject, type JsonObject, memberOf } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { controllerRevisions } from "../../api/resources.ts";
import { POD_BEARERS } from "../../api/workload-template.ts";

/** The kinds from which Berth's own controllers make pods. */
export const CARRIERS: readonly Resource[] = [...POD_BEARERS, controllerRevisions, appWrappers];

// Wrapped items and revisions are not validated, so any part of them may be of any type.
const entries = (value: unknown, name: string): readonly unknown[] => [memberOf(value, name) ?? []].flat();

export const specOf = (object: unknown): unknown => memberOf(object, "spec");
export const templatesOf = (wrapper: KubeObject): readonly unknown[] =>
  itemsOf(wrapper).map((item) => memberOf(item, "generictemplate"));

/** Follows a pod's spec down through templates. A ControllerRevision keeps its template in `data`. */
export function hostSpecOf(object: unknown): JsonObject | undefined {
  const spec = specOf(object) ?? specOf(memberOf(object, "data"));
  if (!isJsonObject(spec)) return undefined;
  return spec.runtimeClassName === HOST_RUNTIME_CLASS ? spec : hostSpecOf(spec.template ?? spec.jobTemplate);
}

export const runsOnHost = (object: unknown): boolean => hostSpecOf(object) !== undefined;

/** The entries of `envFrom`, the `valueFrom` of each variable, and the same for what volumes hold. */
export function environmentSourcesOf(object: unknown): readonly unknown[] {
  const spec = hostSpecOf(object);
  if (spec === undefined) return [];
  const mounted = entries(spec, "volumes")
    .flatMap((volume) => [volume, ...entries(memberOf(volume, "projected"), "sources")])
    .map((source) => {
      const secret = memberOf(source, "secret");
      return {
        configMapRef: memberOf(source, "configMap"),
        secretRef: { name: memberOf(secret, "secretName") ?? memberOf(secret, "name") },
      };
    });
  const variables = [...entries(spec, "initContainers"), ...entries(spec, "containers")].flatMap((container) => [
    ...entries(container, "envFrom"),
    ...entries(container, "env").map((variable) => memberOf(variable, "valueFrom")),
  ]);
  return [...variables, ...mounted];
}

/** Whether a host pod's environment would differ, because it quotes a label or annotation that has changed. */
export function changesQuotedMetadata(pod: KubeObject, changed: KubeObject["metadata"]): boolean {
  return environmentSourcesOf(pod).some((source) => {
    const path = memberOf(memberOf(source, "fieldRef"), "fieldPath");
    const [, map, key] = (typeof path === "string" && /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path)) || [];
    return map && key && memberOf(memberOf(pod.metadata, map), key) !== memberOf(memberOf(changed, map), key);
  });
}
