import { builtIn } from "../../facts/index.ts";
import type { Draft } from "../../object.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import { replicationControllers } from "../../resources.ts";
import { formatLabels, hasLabels } from "../../selector.ts";
import type {
  ReplicationController,
  ReplicationControllerSpec,
  ReplicationControllerStatus,
} from "../../types/core-v1.ts";
import { fields, nonNegative, required } from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn, orNone } from "./columns.ts";
import { containerColumns, defaultPodTemplate, podTemplateWarnings, validatePodTemplate } from "./pod-template.ts";

import { hostnameWarnings } from "./shared-rules.ts";

function defaultController(controller: Draft<ReplicationController>): void {
  const spec = (controller.spec ??= {});
  spec.replicas ??= 1;
  if (!spec.template) return;
  defaultPodTemplate(spec.template);
  const labels = spec.template.metadata?.labels;
  if (!labels) return;
  spec.selector ??= { ...labels };
  controller.metadata.labels ??= { ...labels };
}

const controllerSpec = fields<ReplicationControllerSpec>(
  {
    replicas: nonNegative,
    minReadySeconds: nonNegative,
    selector: required(),
    template: required(validatePodTemplate),
  },
  ({ selector, template }, at) => {
    if (!template) return;
    const { metadata, spec } = template;
    if (!hasLabels(metadata?.labels, selector))
      at.child("template.metadata.labels").invalid(metadata?.labels, "`selector` does not match template `labels`");
    if (spec.restartPolicy !== "Always")
      at.child("template.spec.restartPolicy").notSupported(spec.restartPolicy, ["Always"]);
    if (spec.activeDeadlineSeconds !== undefined)
      at.child("template.spec.activeDeadlineSeconds").forbidden(
        "activeDeadlineSeconds in ReplicationController is not Supported",
      );
  },
);

const PARTS_OF_REPLICAS = ["fullyLabeledReplicas", "readyReplicas", "availableReplicas"] as const;

const controllerStatus = fields<ReplicationControllerStatus>(
  {
    replicas: nonNegative,
    fullyLabeledReplicas: nonNegative,
    readyReplicas: nonNegative,
    availableReplicas: nonNegative,
    observedGeneration: nonNegative,
  },
  (status, at) => {
    const { replicas, readyReplicas = 0, availableReplicas = 0 } = status;
    for (const part of PARTS_OF_REPLICAS)
      if ((status[part] ?? 0) > replicas)
        at.child(part).invalid(status[part] ?? 0, "cannot be greater than status.replicas");
    if (availableReplicas > readyReplicas)
      at.child("availableReplicas").invalid(availableReplicas, "cannot be greater than readyReplicas");
  },
);

export const replicationControllerKind = defineKind<ReplicationController>({
  ...builtIn(replicationControllers),
  defaults: defaultController,
  validate: validateSpec(controllerSpec),
  warnings: (controller, old) =>
    old
      ? []
      : [
          ...hostnameWarnings(controller, "Pod names and hostnames"),
          ...podTemplateWarnings(controller.spec?.template, "spec.template"),
        ],
  changesGeneration: specChanged,
  orphansByDefault: true,
  facets: {
    status: statusFacet<ReplicationController>(
      ({ status }, _, at) => status && controllerStatus(status, at.child("status")),
    ),
  },
  scale: {
    replicasPath: ["spec", "replicas"],
    statusReplicas: ({ status }) => status?.replicas ?? 0,
    selector: ({ spec }) => formatLabels(spec?.selector),
  },
  selectableFields: { "status.replicas": ({ status }) => String(status?.replicas ?? 0) },
  columns: [
    nameColumn,
    { name: "Desired", type: "integer", value: ({ spec }) => spec?.replicas ?? 0 },
    { name: "Current", type: "integer", value: ({ status }) => status?.replicas ?? 0 },
    { name: "Ready", type: "integer", value: ({ status }) => status?.readyReplicas ?? 0 },
    ageColumn,
    ...containerColumns<ReplicationController>(({ spec }) => spec?.template),
    { name: "Selector", priority: 1, value: ({ spec }) => orNone(formatLabels(spec?.selector)) },
  ],
});
