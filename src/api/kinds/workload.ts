/** What the kinds that stamp pods out of a template share. */
import type { FieldPath } from "../field-path.ts";
import type { Column } from "../kind.ts";
import type { KubeObject } from "../object.ts";
import { compileLabelSelector, formatLabelSelector } from "../selector.ts";
import type { PodTemplateSpec } from "../types/core-v1.ts";
import type { LabelSelector } from "../types/meta-v1.ts";
import { labelSelector } from "../validation/labels.ts";
import { dnsLabel } from "../validation/names.ts";

export interface WorkloadSpec {
  readonly selector?: LabelSelector;
  readonly template: PodTemplateSpec;
}

/** Checks that the selector is well formed, which it returns, and if so that it selects the template's pods. */
export function validateSelection({ selector, template }: WorkloadSpec, at: FieldPath): boolean {
  const known = at.faults.length;
  if (selector) labelSelector(selector, at.child("selector"));
  if (at.faults.length > known) return false;
  const labels = template.metadata?.labels;
  if (!compileLabelSelector(selector)(labels))
    at.child("template")
      .child("metadata")
      .child("labels")
      .invalid(labels, "`selector` does not match template `labels`");
  return true;
}

export function podNameWarnings({ metadata }: KubeObject, old: KubeObject | undefined): string[] {
  const faults = old ? [] : dnsLabel.faults(metadata.name ?? "");
  if (faults.length === 0) return [];
  return [
    `metadata.name: this is used in Pod names and hostnames, which can result in surprising behavior; a DNS label is recommended: [${faults.join(" ")}]`,
  ];
}

export function selectorColumn<T>(selectorOf: (object: T) => LabelSelector | undefined): Column<T> {
  return { name: "Selector", priority: 1, value: (object) => formatLabelSelector(selectorOf(object)) || "<none>" };
}
