import { jsonEqual } from "../../api/json.ts";
import { ROLLBACK_TO } from "../../api/kinds/apps/deployment.ts";
import type { Stored } from "../../api/object.ts";
import type { Deployment, ReplicaSet } from "../../api/types/apps-v1.ts";
import type { PodTemplateSpec } from "../../api/types/core-v1.ts";
import { oldestFirst } from "../shared/pod-state.ts";

export const HASH_LABEL = "pod-template-hash";
export const REVISION = "deployment.kubernetes.io/revision";
export const REVISION_HISTORY = "deployment.kubernetes.io/revision-history";
export const DESIRED_REPLICAS = "deployment.kubernetes.io/desired-replicas";
export const MAX_REPLICAS = "deployment.kubernetes.io/max-replicas";

/** These describe one object. All other annotations travel between a Deployment and its ReplicaSets. */
const NOT_COPIED = new Set([
  "kubectl.kubernetes.io/last-applied-configuration",
  REVISION,
  REVISION_HISTORY,
  DESIRED_REPLICAS,
  MAX_REPLICAS,
  ROLLBACK_TO,
]);
const LONGEST_HISTORY = 2000;

export type Annotations = Readonly<Record<string, string>>;

/** A Deployment's ReplicaSets. */
export interface Revisions {
  /** The one with the Deployment's present template. */
  readonly latest: Stored<ReplicaSet> | undefined;
  /** Oldest first. */
  readonly older: readonly Stored<ReplicaSet>[];
  readonly all: readonly Stored<ReplicaSet>[];
}

export function revisionsOf(deployment: Deployment, sets: readonly Stored<ReplicaSet>[]): Revisions {
  // Creation times are whole seconds, which revision numbers tell apart.
  const all = sets.toSorted((a, b) => revisionOf(a) - revisionOf(b) || oldestFirst(a, b));
  const template = withoutHash(deployment.spec.template);
  const [latest] = all.filter((set) => jsonEqual(withoutHash(set.spec.template), template)).sort(oldestFirst);
  return { latest, older: all.filter((set) => set !== latest), all };
}

export function numberIn(set: ReplicaSet, annotation: string): number | undefined {
  const text = set.metadata.annotations?.[annotation];
  return text !== undefined && /^\d+$/.test(text) ? Number(text) : undefined;
}

export function revisionOf(set: ReplicaSet): number {
  return numberIn(set, REVISION) ?? 0;
}

export function withoutHash({ metadata, spec }: PodTemplateSpec): PodTemplateSpec {
  const { [HASH_LABEL]: _hash, ...labels } = metadata?.labels ?? {};
  return { metadata: { ...metadata, labels }, spec };
}

function pick(annotations: Annotations = {}, isWanted: (key: string) => boolean): Annotations {
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => isWanted(key)));
}

/** What the latest ReplicaSet should carry. One that is returned to takes the next number and remembers its old one. */
export function latestAnnotations(deployment: Deployment, { latest, older }: Revisions): Annotations {
  const own = latest?.metadata.annotations;
  const annotations = { ...own, ...pick(deployment.metadata.annotations, (key) => !NOT_COPIED.has(key)) };
  const next = Math.max(0, ...older.map(revisionOf)) + 1;
  if (latest !== undefined && revisionOf(latest) >= next) return annotations;
  const history = [...(own?.[REVISION_HISTORY]?.split(",") ?? []), own?.[REVISION]].filter(Boolean);
  while (history.join(",").length > LONGEST_HISTORY) history.shift();
  return {
    ...annotations,
    [REVISION]: `${next}`,
    ...(history.length > 0 && { [REVISION_HISTORY]: history.join(",") }),
  };
}

export interface Rollback {
  /** With the request cleared, whatever came of it. */
  readonly deployment: Deployment;
  readonly reason: string;
  readonly message: string;
}

/** Carries out the request in the rollback annotation, where zero means the revision before the latest. */
export function rollBack(deployment: Deployment, { all }: Revisions): Rollback {
  const { metadata, spec } = deployment;
  const cleared = pick(metadata.annotations, (key) => key !== ROLLBACK_TO);
  const unchanged = { ...deployment, metadata: { ...metadata, annotations: cleared } };
  const wanted = Number(metadata.annotations?.[ROLLBACK_TO]);
  const target = wanted === 0 ? all.at(-2) : all.find((set) => revisionOf(set) === wanted);
  if (target === undefined) {
    const message = wanted === 0 ? "Unable to find last revision." : "Unable to find the revision to rollback to.";
    return { deployment: unchanged, reason: "DeploymentRollbackRevisionNotFound", message };
  }
  const template = withoutHash(target.spec.template);
  if (jsonEqual(template, withoutHash(spec.template))) {
    const message = `The rollback revision contains the same template as current deployment "${metadata.name}"`;
    return { deployment: unchanged, reason: "DeploymentRollbackTemplateUnchanged", message };
  }
  const annotations = {
    ...pick(cleared, (key) => NOT_COPIED.has(key)),
    ...pick(target.metadata.annotations, (key) => !NOT_COPIED.has(key)),
  };
  return {
    deployment: { ...deployment, metadata: { ...metadata, annotations }, spec: { ...spec, template } },
    reason: "DeploymentRollback",
    message: `Rolled back deployment "${metadata.name}" to revision ${revisionOf(target)}`,
  };
}
