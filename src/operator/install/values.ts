import manifest from "../../../package.json" with { type: "json" };
import { getOwn, isJsonObject, type JsonObject } from "../../api/json.ts";
import { applyMergePatch } from "../../api/patch/merge.ts";
import { assertJobKinds } from "../../model/job-kinds/configuration.ts";

/** Each setting of the chart and of `berth install`: what it is for, and its default. */
export const SETTINGS: Readonly<Record<string, readonly [about: string, value: unknown]>> = {
  image: ["Built from the Dockerfile, and pushed to a registry of your own.", `berth:${manifest.version}`],
  imagePullPolicy: ["As in a container.", "IfNotPresent"],
  imagePullSecrets: ["As in a pod.", []],
  replicas: ["One leads, and the others stand by. All serve the webhook.", 2],
  args: ["More flags for berth operator, such as --preemption.", []],
  resources: ["Of the operator's container.", { requests: { cpu: "250m", memory: "256Mi" } }],
  nodeSelector: ["As in a pod.", {}],
  tolerations: ["As in a pod.", []],
  priorityClassName: ["Keeps the operator from being preempted by the work that it starts.", "system-cluster-critical"],
  webhook: [
    "Give a url, such as https://192.0.2.1:9443, if the operator runs outside the cluster.",
    { enabled: true, url: "" },
  ],
  jobKinds: ["More kinds to queue by label, as rows of paths.", []],
  wrappable: [
    "What AppWrappers may hold besides pods, claims and the kinds of jobs.",
    [
      { apiGroups: [""], resources: ["services", "configmaps"] },
      { apiGroups: ["apps"], resources: ["deployments", "statefulsets"] },
    ],
  ],
  agentsSecret: ["A Secret with the kubeconfigs that --agentconfigs names.", ""],
  uninstallTimeout: ["How long helm uninstall waits for running work before it refuses.", "4m"],
};

const DEFAULTS = Object.fromEntries(Object.entries(SETTINGS).map(([name, [, value]]) => [name, value]));
/** Their keys are Kubernetes' or the user's. */
const FREE_MAPS = new Set(["resources", "nodeSelector"]);

const typeOf = (value: unknown): string => (Array.isArray(value) ? "list" : isJsonObject(value) ? "map" : typeof value);

function check(given: JsonObject, defaults: JsonObject, prefix: string): void {
  for (const name of new Set([...Object.keys(given), ...Object.keys(defaults)])) {
    const [value, usual] = [getOwn(given, name), getOwn(defaults, name)];
    if (usual === undefined)
      throw new Error(`there is no setting ${prefix}${name}; there are ${Object.keys(defaults).join(", ")}`);
    if (typeOf(value) !== typeOf(usual)) throw new Error(`the setting ${prefix}${name} must be a ${typeOf(usual)}`);
    if (isJsonObject(value) && isJsonObject(usual) && !FREE_MAPS.has(name)) check(value, usual, `${prefix}${name}.`);
  }
}

/** The defaults, with each layer merged over the last, as in Helm. */
export function valuesWith(layers: readonly JsonObject[]): JsonObject {
  const values = layers.reduce((merged, layer) => applyMergePatch(merged, layer) as JsonObject, DEFAULTS);
  check(values, DEFAULTS, "");
  assertJobKinds(values["jobKinds"]);
  return values;
}

/** Has Helm refuse what `valuesWith` does. */
export function schemaOf(value: unknown = DEFAULTS, name = ""): object {
  if (!isJsonObject(value)) return { type: Array.isArray(value) ? "array" : typeof value };
  if (FREE_MAPS.has(name)) return { type: "object" };
  const properties = Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, schemaOf(inner, key)]));
  // Helm adds this one to a chart that another depends on.
  const global = name ? {} : { global: { type: "object" } };
  return { type: "object", properties: { ...properties, ...global }, additionalProperties: false };
}
