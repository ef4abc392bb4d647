/** Deployment, DaemonSet and ReplicaSet. Today's types promise a selector; where there is none, validation says so. */
import type { WorkloadSpec } from "../kinds/workload.ts";
import type { Draft, KubeObject } from "../object.ts";
import {
  daemonSets,
  daemonSetsV1beta1,
  deployments,
  deploymentsV1beta1,
  replicaSets,
  replicaSetsV1beta1,
} from "../resources.ts";
import type * as apps from "../types/apps-v1.ts";
import type * as old from "../types/extensions-v1beta1.ts";
import { TEMPLATE_GENERATION } from "../kinds/apps/daemon-set.ts";
import { ROLLBACK_TO } from "../kinds/apps/deployment.ts";
import { hasNone } from "../kinds/batch/job.ts";
import { annotated, type Conversion, UNLIMITED } from "./conversion.ts";

/** The pods' labels stand in for a missing selector, and for the workload's own labels. */
export function defaultSelection({ metadata, spec }: Draft<KubeObject & { readonly spec: WorkloadSpec }>): void {
  const labels = spec.template.metadata?.labels;
  if (hasNone(labels)) return;
  spec.selector ??= { matchLabels: { ...labels } };
  if (hasNone(metadata.labels)) metadata.labels = { ...labels };
}

/** An int64 in an annotation. One that a number cannot hold stays where it is. */
function countIn({ metadata }: KubeObject, key: string): number | undefined {
  const text = metadata.annotations?.[key] ?? "";
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : undefined;
}

export const deploymentConversion: Conversion<old.Deployment, apps.Deployment> = {
  old: deploymentsV1beta1,
  today: deployments,
  defaults(deployment) {
    const { spec } = deployment;
    defaultSelection(deployment);
    spec.revisionHistoryLimit ??= UNLIMITED;
    spec.progressDeadlineSeconds ??= UNLIMITED;
    const strategy = (spec.strategy ??= { type: "RollingUpdate" });
    if (strategy.type && strategy.type !== "RollingUpdate") return;
    const rolling = (strategy.rollingUpdate ??= {});
    rolling.maxSurge ??= 1;
    rolling.maxUnavailable ??= 1;
  },
  toToday(deployment) {
    if (!deployment.spec.rollbackTo) return deployment as apps.Deployment;
    const { rollbackTo, ...spec } = deployment.spec;
    const metadata = annotated(deployment.metadata, { [ROLLBACK_TO]: String(rollbackTo.revision ?? 0) });
    return { ...deployment, metadata, spec } as apps.Deployment;
  },
  fromToday(deployment) {
    const revision = countIn(deployment, ROLLBACK_TO);
    if (revision === undefined) return deployment;
    const metadata = annotated(deployment.metadata, { [ROLLBACK_TO]: undefined });
    return { ...deployment, metadata, spec: { ...deployment.spec, rollbackTo: revision ? { revision } : {} } };
  },
};

export const daemonSetConversion: Conversion<old.DaemonSet, apps.DaemonSet> = {
  old: daemonSetsV1beta1,
  today: daemonSets,
  defaults(set) {
    defaultSelection(set);
    (set.spec.updateStrategy ??= {}).type ||= "OnDelete";
  },
  toToday({ spec: { templateGeneration, ...spec }, ...set }) {
    const counted = templateGeneration ? { [TEMPLATE_GENERATION]: String(templateGeneration) } : {};
    return { ...set, metadata: annotated(set.metadata, counted), spec } as apps.DaemonSet;
  },
  fromToday(set) {
    const templateGeneration = countIn(set, TEMPLATE_GENERATION);
    const metadata = templateGeneration ? annotated(set.metadata, { [TEMPLATE_GENERATION]: undefined }) : set.metadata;
    const strategy = set.spec.updateStrategy;
    // The oldest clients know no surge, so none is shown unless there is one.
    const updateStrategy =
      strategy?.type === "RollingUpdate" && strategy.rollingUpdate?.maxSurge === 0
        ? { ...strategy, rollingUpdate: { maxUnavailable: strategy.rollingUpdate.maxUnavailable } }
        : strategy;
    return { ...set, metadata, spec: { ...set.spec, updateStrategy, templateGeneration } };
  },
};

export const replicaSetConversion: Conversion<old.ReplicaSet, apps.ReplicaSet> = {
  old: replicaSetsV1beta1,
  today: replicaSets,
  defaults: defaultSelection,
  toToday: (set) => set as apps.ReplicaSet,
  fromToday: (set) => set,
};
