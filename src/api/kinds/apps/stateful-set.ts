import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { statefulSets } from "../../resources.ts";
import type { StatefulSet, StatefulSetSpec, StatefulSetUpdateStrategy } from "../../types/apps-v1.ts";
import type { PersistentVolumeClaim } from "../../types/core-v1.ts";
import { dnsLabel } from "../../validation/names.ts";
import { check, each, fields, must, nonNegative, oneOf, optional, type Rule } from "../../validation/rules.ts";
import { droppingGated, specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { semanticallyEqual } from "../core/semantic-equality.ts";
import { claimSpec, defaultClaim } from "../core/persistent-volume-claim.ts";
import { defaultPodTemplate } from "../core/pod-template.ts";
import { claimSpecWarnings, warn, warningsFrom } from "../core/warnings.ts";
import {
  templateColumns,
  longRunningPods,
  readyColumn,
  replicaScale,
  statusCounts,
  templateWarnings,
} from "./replicated.ts";

function defaults({ spec }: Draft<StatefulSet>): void {
  spec.replicas ??= 1;
  spec.revisionHistoryLimit ??= 10;
  spec.podManagementPolicy ||= "OrderedReady";

  const strategy = (spec.updateStrategy ??= {});
  if (!strategy.type) strategy.rollingUpdate ??= {};
  strategy.type ||= "RollingUpdate";
  if (strategy.type === "RollingUpdate" && strategy.rollingUpdate) strategy.rollingUpdate.partition ??= 0;

  const retention = (spec.persistentVolumeClaimRetentionPolicy ??= {});
  retention.whenDeleted ||= "Retain";
  retention.whenScaled ||= "Retain";

  for (const claim of spec.volumeClaimTemplates ?? []) {
    if (claim.apiVersion !== "v1") claim.apiVersion = "v1";
    if (claim.kind !== "PersistentVolumeClaim") claim.kind = "PersistentVolumeClaim";
    defaultClaim(claim);
  }
  defaultPodTemplate(spec.template);
}

const updateStrategy: Rule<StatefulSetUpdateStrategy> = (given, at) => {
  const { type, rollingUpdate } = given;
  if (type === "RollingUpdate")
    check(nonNegative, rollingUpdate?.partition, at.child("rollingUpdate").child("partition"));
  else if (type !== "OnDelete") at.invalid(given, "must be 'RollingUpdate' or 'OnDelete'");
  else if (rollingUpdate)
    at.child("rollingUpdate").invalid(rollingUpdate, "only allowed for updateStrategy 'RollingUpdate'");
};

const statefulPods = longRunningPods("StatefulSet");

/** Checks the pods as the controller makes them: it adds the claims as volumes, and sets their host names. */
function validatePods({ selector, template, volumeClaimTemplates = [] }: StatefulSetSpec, at: FieldPath): void {
  const claims = new Set(volumeClaimTemplates.map(({ metadata }) => metadata.name ?? ""));
  const volumes = [
    ...[...claims].map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
    ...(template.spec.volumes ?? []).filter(({ name }) => !claims.has(name)),
  ];
  statefulPods(
    {
      selector,
      template: { ...template, spec: { ...template.spec, volumes, hostname: undefined, subdomain: undefined } },
    },
    at,
  );
}

const retainOrDelete = oneOf("Retain", "Delete");

const statefulSetSpec = fields<StatefulSetSpec>(
  {
    replicas: nonNegative,
    minReadySeconds: nonNegative,
    podManagementPolicy: must(
      (policy) => policy === "OrderedReady" || policy === "Parallel",
      "must be 'OrderedReady' or 'Parallel'",
    ),
    updateStrategy,
    persistentVolumeClaimRetentionPolicy: fields({ whenDeleted: retainOrDelete, whenScaled: retainOrDelete }),
    ordinals: fields({ start: nonNegative }),
  },
  validatePods,
);

const fixedAtCreation = fields<StatefulSetSpec>({
  serviceName: optional(dnsLabel),
  volumeClaimTemplates: each(fields<PersistentVolumeClaim>({ spec: claimSpec })),
});

const IMMUTABLE = ["selector", "volumeClaimTemplates", "serviceName", "podManagementPolicy"] as const;

function warnings(set: StatefulSet, old: StatefulSet | undefined): readonly string[] {
  const own = warningsFrom((root) => {
    const at = root.child("spec");
    if (!old)
      set.spec.volumeClaimTemplates?.forEach(({ spec = {} }, i) =>
        claimSpecWarnings(spec, at.child("volumeClaimTemplates").at(i)),
      );
    if ((set.spec.revisionHistoryLimit ?? 0) < 0)
      warn(
        at.child("revisionHistoryLimit"),
        "a negative value retains all historical revisions; a value >= 0 is recommended",
      );
  });
  return [...templateWarnings(set, old), ...own];
}

export const statefulSetKind = defineKind<StatefulSet>({
  ...builtIn(statefulSets),
  nameFaults: dnsLabel.faults,
  defaults,
  ...droppingGated<StatefulSet>(({ spec }) => delete spec.updateStrategy?.rollingUpdate?.maxUnavailable),
  validate(set, at, old) {
    validateSpec(statefulSetSpec)(set, at, old);
    if (!old) fixedAtCreation(set.spec, at.child("spec"));
  },
  validateUpdate({ spec }, old, at) {
    if (IMMUTABLE.some((name) => !semanticallyEqual(spec[name], old.spec[name])))
      at.child("spec").forbidden(
        "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
      );
  },
  warnings,
  changesGeneration: specChanged,
  facets: {
    status: statusFacet<StatefulSet>(
      statusCounts({
        observedGeneration: [],
        replicas: [],
        readyReplicas: ["replicas"],
        currentReplicas: ["replicas"],
        updatedReplicas: ["replicas"],
        availableReplicas: ["replicas", "readyReplicas"],
        collisionCount: [],
      }),
    ),
  },
  scale: replicaScale,
  columns: [nameColumn, readyColumn, ageColumn, ...templateColumns],
});
