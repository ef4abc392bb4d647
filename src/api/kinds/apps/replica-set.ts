import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { replicaSets } from "../../resources.ts";
import type { ReplicaSet, ReplicaSetSpec } from "../../types/apps-v1.ts";
import { fields, immutableFields, nonNegative } from "../../validation/rules.ts";
import { filteredFacet, specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { defaultPodTemplate } from "../core/pod-template.ts";
import { podNameWarnings } from "../workload.ts";
import { longRunningPods, replicaScale, statusCounts, templateWarnings, wideColumns } from "./replicated.ts";

export const replicaSetKind = defineKind<ReplicaSet>({
  ...builtIn(replicaSets),
  defaults({ spec }) {
    spec.replicas ??= 1;
    defaultPodTemplate(spec.template);
  },
  validate: validateSpec(
    fields<ReplicaSetSpec>({ replicas: nonNegative, minReadySeconds: nonNegative }, longRunningPods("ReplicaSet")),
  ),
  validateUpdate: ({ spec }, old, at) => immutableFields(spec, old.spec, at.child("spec"), ["selector"]),
  warnings: (set, old) => [...podNameWarnings(set, old), ...templateWarnings(set, old)],
  changesGeneration: specChanged,
  facets: {
    status: filteredFacet<ReplicaSet>(
      ({ status }) => ({ status: status && { ...status, terminatingReplicas: undefined } }),
      statusCounts({
        observedGeneration: [],
        replicas: [],
        fullyLabeledReplicas: ["replicas"],
        readyReplicas: ["replicas"],
        availableReplicas: ["replicas", "readyReplicas"],
      }),
    ),
  },
  scale: replicaScale,
  columns: [
    nameColumn,
    { name: "Desired", type: "integer", value: ({ spec }) => spec.replicas ?? 0 },
    { name: "Current", type: "integer", value: ({ status }) => status?.replicas ?? 0 },
    { name: "Ready", type: "integer", value: ({ status }) => status?.readyReplicas ?? 0 },
    ageColumn,
    ...wideColumns,
  ],
});
