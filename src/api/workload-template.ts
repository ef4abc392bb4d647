import { memberOf } from "./json.ts";
import type { KubeObject } from "./object.ts";
import type { Resource } from "./resource.ts";
import {
  cronJobs,
  daemonSets,
  deployments,
  jobs,
  pods,
  podTemplates,
  replicaSets,
  replicationControllers,
  statefulSets,
} from "./resources.ts";
import type { PodTemplateSpec } from "./types/core-v1.ts";

/** Pods, and the built-in kinds that make them. */
export const POD_BEARERS: readonly Resource[] = [
  pods,
  deployments,
  statefulSets,
  daemonSets,
  replicaSets,
  replicationControllers,
  jobs,
  cronJobs,
];

/** Those, and the one kind that holds a template without making pods. */
export const POD_HOLDERS: readonly Resource[] = [...POD_BEARERS, podTemplates];

const TEMPLATE = ["spec", "template"];
const POD_PATHS = new Map<string, readonly string[]>([
  ...POD_HOLDERS.map(({ kind }) => [kind, TEMPLATE] as const),
  [pods.kind, []],
  [podTemplates.kind, ["template"]],
  [cronJobs.kind, ["spec", "jobTemplate", ...TEMPLATE]],
]);

/** Where the kind of that name keeps its pod, if it is one of `POD_HOLDERS`. */
export const podPathOf = (kind: string): readonly string[] | undefined => POD_PATHS.get(kind);

/** The pod that an object of one of `POD_HOLDERS` is, or describes. */
export function podTemplateOf({ kind }: Pick<Resource, "kind">, object: KubeObject): PodTemplateSpec | undefined {
  return podPathOf(kind)?.reduce<unknown>(memberOf, object) as PodTemplateSpec | undefined;
}
