import type { KubeObject } from "./object.ts";
import type { Resource } from "./resource.ts";
import {
  cronJobs,
  daemonSets,
  deployments,
  jobs,
  pods,
  replicaSets,
  replicationControllers,
  statefulSets,
} from "./resources.ts";
import type { PodTemplateSpec } from "./types/core-v1.ts";

interface Templated {
  readonly template?: PodTemplateSpec;
  readonly jobTemplate?: { readonly spec?: Templated };
}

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

/** The pod that an object of one of `POD_BEARERS` is, or makes. */
export function podTemplateOf({ kind }: Pick<Resource, "kind">, object: KubeObject): PodTemplateSpec | undefined {
  if (kind === pods.kind) return object as PodTemplateSpec;
  const { spec } = object as { readonly spec?: Templated };
  return (spec?.jobTemplate?.spec ?? spec)?.template;
}
