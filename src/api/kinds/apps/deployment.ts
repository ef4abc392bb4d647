import { builtIn } from "../../facts/index.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import { deployments } from "../../resources.ts";
import type { Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment } from "../../types/apps-v1.ts";
import { intOrPercent, intOrPercentOfWhole, magnitudeOf } from "../../validation/int-or-percent.ts";
import { check, fields, immutableFields, nonNegative, type Rule } from "../../validation/rules.ts";
import { filteredFacet, specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { defaultPodTemplate } from "../core/pod-template.ts";
import { podNameWarnings } from "../workload.ts";
import {
  longRunningPods,
  readyColumn,
  replicaScale,
  statusCounts,
  templateWarnings,
  wideColumns,
} from "./replicated.ts";

/** Asks the controller to go back to the revision that it names. */
export const ROLLBACK_TO = "deprecated.deployment.rollback.to";

const rollingUpdate = fields<RollingUpdateDeployment>(
  { maxUnavailable: intOrPercentOfWhole, maxSurge: intOrPercent },
  ({ maxUnavailable, maxSurge }, at) => {
    if (magnitudeOf(maxUnavailable) === 0 && magnitudeOf(maxSurge) === 0)
      at.child("maxUnavailable").invalid(maxUnavailable, "may not be 0 when `maxSurge` is 0");
  },
);

const strategy: Rule<DeploymentStrategy> = (given, at) => {
  if (given.type === "RollingUpdate") check(rollingUpdate, given.rollingUpdate, at.child("rollingUpdate"));
  else if (given.type !== "Recreate") at.notSupported(given, ["Recreate", "RollingUpdate"]);
  else if (given.rollingUpdate)
    at.child("rollingUpdate").forbidden("may not be specified when strategy `type` is 'Recreate'");
};

const deploymentSpec = fields<DeploymentSpec>(
  {
    replicas: nonNegative,
    strategy,
    minReadySeconds: nonNegative,
    revisionHistoryLimit: nonNegative,
    progressDeadlineSeconds: nonNegative,
  },
  longRunningPods("Deployment"),
  ({ progressDeadlineSeconds = Infinity, minReadySeconds = 0 }, at) => {
    if (progressDeadlineSeconds <= minReadySeconds)
      at.child("progressDeadlineSeconds").invalid(progressDeadlineSeconds, "must be greater than minReadySeconds");
  },
);

export const deploymentKind = defineKind<Deployment>({
  ...builtIn(deployments),
  defaults({ spec }) {
    spec.replicas ??= 1;
    spec.strategy ??= {};
    spec.strategy.type ||= "RollingUpdate";
    if (spec.strategy.type === "RollingUpdate") {
      const rolling = (spec.strategy.rollingUpdate ??= {});
      rolling.maxUnavailable ??= "25%";
      rolling.maxSurge ??= "25%";
    }
    spec.revisionHistoryLimit ??= 10;
    spec.progressDeadlineSeconds ??= 600;
    defaultPodTemplate(spec.template);
  },
  validate: validateSpec(deploymentSpec),
  validateUpdate: ({ spec }, old, at) => immutableFields(spec, old.spec, at.child("spec"), ["selector"]),
  warnings: (deployment, old) => [...podNameWarnings(deployment, old), ...templateWarnings(deployment, old)],
  // Annotations are copied to the ReplicaSets, so they count as part of what the controller must observe.
  changesGeneration: (deployment, old) =>
    specChanged(deployment, old) || !jsonEqual(deployment.metadata.annotations ?? {}, old.metadata.annotations ?? {}),
  facets: {
    status: {
      ...filteredFacet<Deployment>(
        ({ metadata, status }, old) => ({
          metadata: { ...metadata, labels: old.metadata.labels },
          status: { ...status, terminatingReplicas: undefined },
        }),
        statusCounts({
          observedGeneration: [],
          replicas: [],
          updatedReplicas: ["replicas"],
          readyReplicas: ["replicas"],
          availableReplicas: ["replicas", "readyReplicas"],
          unavailableReplicas: [],
          collisionCount: [],
        }),
      ),
      unowned: ["spec", "metadata.labels"],
    },
  },
  scale: replicaScale,
  columns: [
    nameColumn,
    readyColumn,
    { name: "Up-to-date", value: ({ status }) => status?.updatedReplicas ?? 0 },
    { name: "Available", value: ({ status }) => status?.availableReplicas ?? 0 },
    ageColumn,
    ...wideColumns,
  ],
});
