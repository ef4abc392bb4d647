import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { type Column, defineKind } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { podTemplates } from "../../resources.ts";
import { formatLabels } from "../../selector.ts";
import type { PodTemplate, PodTemplateSpec } from "../../types/core-v1.ts";
import { annotations, labels } from "../../validation/labels.ts";
import { nameColumn, orNone } from "./columns.ts";
import { validatePodAnnotations, validateProfilesAgree } from "./pod/annotations.ts";
import { defaultPodSpec } from "./pod/defaults.ts";
import { dropInitContainerAnnotations } from "./pod/disabled-fields.ts";
import { validatePodSpec } from "./pod/spec.ts";
import { warnOfPod } from "./pod/warnings.ts";
import { semanticallyEqual } from "./semantic-equality.ts";
import { warningsFrom } from "./warnings.ts";

export function defaultPodTemplate(template: Draft<PodTemplateSpec>): void {
  dropInitContainerAnnotations((template.metadata ??= {}));
  defaultPodSpec(template.spec);
}

export function validatePodTemplate(template: PodTemplateSpec, at: FieldPath): void {
  const { metadata = {}, spec } = template;
  labels(metadata.labels ?? {}, at.child("labels"));
  annotations(metadata.annotations ?? {}, at.child("annotations"));
  validatePodAnnotations(metadata.annotations, spec, at.child("annotations"));
  const specAt = at.child("spec");
  validatePodSpec(spec, undefined, specAt);
  validateProfilesAgree(metadata.annotations, spec, specAt);
  if (spec.ephemeralContainers?.length)
    specAt.child("ephemeralContainers").forbidden("ephemeral containers not allowed in pod template");
}

/** `field` is the template's path, such as `spec.template`. */
export function podTemplateWarnings(template: PodTemplateSpec | undefined, field: string): string[] {
  return template ? warningsFrom((at) => warnOfPod(template, at.child(field))) : [];
}

/** kubectl's Containers and Images. */
export function containerColumns<T>(templateOf: (object: T) => PodTemplateSpec | undefined, priority = 1): Column<T>[] {
  const list = (object: T, member: "name" | "image"): string =>
    (templateOf(object)?.spec?.containers ?? []).map((container) => container[member]).join(",");
  return [
    { name: "Containers", priority, value: (object) => list(object, "name") },
    { name: "Images", priority, value: (object) => list(object, "image") },
  ];
}

export const podTemplateKind = defineKind<PodTemplate>({
  ...builtIn(podTemplates),
  defaults: ({ template }) => defaultPodTemplate(template),
  validate: ({ template }, at) => validatePodTemplate(template, at.child("template")),
  warnings: ({ template }, old) =>
    semanticallyEqual(template, old?.template) ? [] : podTemplateWarnings(template, "template"),
  changesGeneration: ({ template }, old) => !semanticallyEqual(template, old.template),
  returnsDeletedObject: true,
  columns: [
    nameColumn,
    ...containerColumns<PodTemplate>(({ template }) => template, 0),
    { name: "Pod Labels", value: ({ template }) => orNone(formatLabels(template?.metadata?.labels)) },
  ],
});
