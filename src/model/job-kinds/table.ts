/** The kinds that are queued by a label besides Job. Each is a row of paths, written with dots. */
import type { Resource } from "../../api/resource.ts";

export type CustomResource = Omit<Resource, "namespaced" | "objectType">;

/** A number of pods, or one factor of it. A bare path stands for `{ path }`. */
export type Factor =
  | string
  | {
      readonly path: string;
      /** Where the object has nothing at `path`. It is 1 unless given. */
      readonly default?: number;
      readonly atLeast?: string;
      readonly atMost?: string;
    };

export interface PodSetRule {
  /** Leads to the groups of pods; `*` is every entry of a list or map. The other paths start at a group. */
  readonly at: string;
  readonly template: string;
  /** Multiplied together. */
  readonly count?: readonly Factor[];
  /** A group that has `true` here has no pods. */
  readonly unless?: string;
}

export interface JobKind extends CustomResource {
  readonly suspend: string;
  readonly podSets: readonly PodSetRule[];
  /** Without `outcome`, these are types of conditions in `status.conditions`; with it, values found there. */
  readonly succeeded: readonly string[];
  readonly failed: readonly string[];
  readonly outcome?: string;
  /** Custom kinds that stand between it and its pods as their owners. Jobs need not be listed. */
  readonly through?: readonly CustomResource[];
  /** Fields that must be true for its controller to accept a suspension. */
  readonly requires?: readonly string[];
}

const kubeflow = (version: string, kind: string, replicaSpecs: string): JobKind => ({
  group: "kubeflow.org",
  version,
  kind,
  plural: `${kind.toLowerCase()}s`,
  suspend: "spec.runPolicy.suspend",
  podSets: [{ at: `spec.${replicaSpecs}.*`, template: "template", count: ["replicas"] }],
  succeeded: ["Succeeded"],
  failed: ["Failed"],
});

export const STOCK_JOB_KINDS: readonly JobKind[] = [
  {
    group: "jobset.x-k8s.io",
    version: "v1alpha2",
    kind: "JobSet",
    plural: "jobsets",
    suspend: "spec.suspend",
    podSets: [
      {
        at: "spec.replicatedJobs.*",
        template: "template.spec.template",
        count: ["replicas", { path: "template.spec.parallelism", atMost: "template.spec.completions" }],
      },
    ],
    succeeded: ["Completed"],
    failed: ["Failed"],
  },
  kubeflow("v1", "PyTorchJob", "pytorchReplicaSpecs"),
  kubeflow("v2beta1", "MPIJob", "mpiReplicaSpecs"),
  {
    group: "ray.io",
    version: "v1",
    kind: "RayJob",
    plural: "rayjobs",
    suspend: "spec.suspend",
    podSets: [
      { at: "spec.rayClusterSpec.headGroupSpec", template: "template" },
      {
        at: "spec.rayClusterSpec.workerGroupSpecs.*",
        template: "template",
        count: [{ path: "replicas", default: 0, atLeast: "minReplicas", atMost: "maxReplicas" }, "numOfHosts"],
        unless: "suspend",
      },
      { at: "spec", template: "submitterPodTemplate" },
    ],
    outcome: "status.jobDeploymentStatus",
    succeeded: ["Complete"],
    failed: ["Failed", "ValidationFailed"],
    through: [{ group: "ray.io", version: "v1", kind: "RayCluster", plural: "rayclusters" }],
    requires: ["spec.shutdownAfterJobFinishes"],
  },
];

export const resourceOf = ({ group, version, kind, plural }: CustomResource): Resource => ({
  group,
  version,
  kind,
  plural,
  namespaced: true,
});

/** The kinds, and those between them and their pods. */
export const resourcesOf = (kinds: readonly JobKind[]): Resource[] =>
  kinds.flatMap((kind) => [kind, ...(kind.through ?? [])]).map(resourceOf);
