import { badRequest } from "../../errors.ts";
import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { daemonSets } from "../../resources.ts";
import { formatLabels } from "../../selector.ts";
import type { DaemonSet, DaemonSetSpec, DaemonSetUpdateStrategy, RollingUpdateDaemonSet } from "../../types/apps-v1.ts";
import type { ObjectMeta } from "../../types/meta-v1.ts";
import { intOrPercentOfWhole, magnitudeOf } from "../../validation/int-or-percent.ts";
import { check, fields, immutableFields, nonNegative, type Rule } from "../../validation/rules.ts";
import { filteredFacet, specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { defaultPodTemplate } from "../core/pod-template.ts";
import { semanticallyEqual } from "../core/semantic-equality.ts";
import { longRunningPods, statusCounts, templateWarnings, wideColumns } from "./replicated.ts";

/** Counts changes of the template. The controller labels its pods with it. */
export const TEMPLATE_GENERATION = "deprecated.daemonset.template.generation";

function templateGenerationOf({ metadata }: DaemonSet): bigint {
  const text = metadata.annotations?.[TEMPLATE_GENERATION] ?? "1";
  if (!/^[+-]?\d{1,18}$/.test(text)) throw badRequest(`annotation ${TEMPLATE_GENERATION} must be an integer`);
  return BigInt(text) < 1n ? 1n : BigInt(text);
}

function annotationsWith({ annotations }: ObjectMeta, generation: bigint): Record<string, string> {
  return { ...annotations, [TEMPLATE_GENERATION]: String(generation) };
}

const rollingUpdate = fields<RollingUpdateDaemonSet>(
  { maxUnavailable: intOrPercentOfWhole, maxSurge: intOrPercentOfWhole },
  ({ maxUnavailable, maxSurge }, at) => {
    const [removesFirst, addsFirst] = [magnitudeOf(maxUnavailable) !== 0, magnitudeOf(maxSurge) !== 0];
    if (removesFirst && addsFirst)
      at.child("maxSurge").invalid(maxSurge, "may not be set when maxUnavailable is non-zero");
    if (!removesFirst && !addsFirst) at.child("maxUnavailable").required("cannot be 0 when maxSurge is 0");
  },
);

const updateStrategy: Rule<DaemonSetUpdateStrategy> = (given, at) => {
  if (given.type === "RollingUpdate") check(rollingUpdate, given.rollingUpdate, at.child("rollingUpdate"));
  else if (given.type !== "OnDelete") at.notSupported(given, ["RollingUpdate", "OnDelete"]);
};

const COUNT_COLUMNS = [
  ["Desired", "desiredNumberScheduled"],
  ["Current", "currentNumberScheduled"],
  ["Ready", "numberReady"],
  ["Up-to-date", "updatedNumberScheduled"],
  ["Available", "numberAvailable"],
] as const;

export const daemonSetKind = defineKind<DaemonSet>({
  ...builtIn(daemonSets),
  defaults({ metadata, spec }) {
    if (metadata.annotations?.[TEMPLATE_GENERATION] === undefined) metadata.annotations = annotationsWith(metadata, 0n);
    spec.updateStrategy ??= {};
    spec.updateStrategy.type ||= "RollingUpdate";
    if (spec.updateStrategy.type === "RollingUpdate") {
      const rolling = (spec.updateStrategy.rollingUpdate ??= {});
      rolling.maxUnavailable ??= 1;
      rolling.maxSurge ??= 0;
    }
    spec.revisionHistoryLimit ??= 10;
    defaultPodTemplate(spec.template);
  },
  prepareCreate(set) {
    set.metadata.annotations = annotationsWith(set.metadata, templateGenerationOf(set));
  },
  prepareUpdate({ metadata, spec }, old) {
    const changes = semanticallyEqual(spec.template, old.spec.template) ? 0n : 1n;
    metadata.annotations = annotationsWith(metadata, templateGenerationOf(old) + changes);
  },
  validate: validateSpec(
    fields<DaemonSetSpec>(
      { updateStrategy, minReadySeconds: nonNegative, revisionHistoryLimit: nonNegative },
      longRunningPods("DaemonSet"),
    ),
  ),
  validateUpdate: ({ spec }, old, at) => immutableFields(spec, old.spec, at.child("spec"), ["selector"]),
  warnings: templateWarnings,
  changesGeneration: specChanged,
  facets: {
    status: filteredFacet<DaemonSet>(
      ({ metadata, status }, old) => ({
        metadata: { ...metadata, annotations: annotationsWith(metadata, templateGenerationOf(old)) },
        status,
      }),
      statusCounts({
        observedGeneration: [],
        currentNumberScheduled: [],
        numberMisscheduled: [],
        desiredNumberScheduled: [],
        numberReady: [],
        updatedNumberScheduled: [],
        numberAvailable: [],
        numberUnavailable: [],
        collisionCount: [],
      }),
    ),
  },
  columns: [
    nameColumn,
    ...COUNT_COLUMNS.map(([name, count]) => ({
      name,
      type: "integer" as const,
      value: ({ status }: DaemonSet) => status?.[count] ?? 0,
    })),
    { name: "Node Selector", value: ({ spec }) => formatLabels(spec.template.spec.nodeSelector) || "<none>" },
    ageColumn,
    ...wideColumns,
  ],
});
