/** What the kinds that keep long-running pods alive share. */
import type { FieldPath } from "../../field-path.ts";
import type { KubeObject } from "../../object.ts";
import type { Column, ScaleAccess } from "../../kind.ts";
import { formatLabelSelector, isEmptySelector } from "../../selector.ts";
import type { PodSpec } from "../../types/core-v1.ts";
import { check, fields, forbidden, nonNegative, oneOf, type Rule } from "../../validation/rules.ts";
import { specChanged } from "../common.ts";
import { containerColumns, podTemplateWarnings, validatePodTemplate } from "../core/pod-template.ts";
import { selectorColumn, validateSelection, type WorkloadSpec } from "../workload.ts";

interface Workload extends KubeObject {
  readonly spec: WorkloadSpec;
}

interface Replicated extends Workload {
  readonly spec: WorkloadSpec & { readonly replicas?: number };
  readonly status?: { readonly replicas?: number; readonly readyReplicas?: number };
}

export function longRunningPods(kind: string): Rule<WorkloadSpec> {
  const runsForever = fields<PodSpec>({
    restartPolicy: oneOf("Always"),
    activeDeadlineSeconds: forbidden(`activeDeadlineSeconds in ${kind} is not Supported`),
  });
  return (spec, at) => {
    const { selector, template } = spec;
    const isDaemon = kind === "DaemonSet";
    if (selector && isEmptySelector(selector))
      at.child("selector").invalid(selector, `empty selector is invalid for ${kind.toLowerCase()}`);
    if (!selector && !isDaemon) at.child("selector").required();
    if (!validateSelection(spec, at) && !isDaemon)
      return at.child("selector").invalid(selector, "invalid label selector");
    validatePodTemplate(template, at.child("template"));
    runsForever(template.spec, at.child("template").child("spec"));
  };
}

export function templateWarnings(workload: Workload, old: Workload | undefined): readonly string[] {
  return old && !specChanged(workload, old) ? [] : podTemplateWarnings(workload.spec.template, "spec.template");
}

type Counts<K extends string> = { readonly [P in K]?: number };

/** Each count is non-negative, and at most the counts that its row names. */
export function statusCounts<K extends string>(
  table: Readonly<Record<K, readonly NoInfer<K>[]>>,
): (object: { readonly status?: Counts<K> }, old: { readonly status?: Counts<K> }, root: FieldPath) => void {
  return ({ status }, { status: old }, root) => {
    for (const name in table) {
      const at = root.child("status").child(name);
      const count = status?.[name];
      check(nonNegative, count, at);
      for (const bound of table[name])
        if ((count ?? 0) > (status?.[bound] ?? 0)) at.invalid(count ?? 0, `cannot be greater than status.${bound}`);
      if (name === "collisionCount" && (count ?? -Infinity) < (old?.[name] ?? -Infinity))
        at.invalid(count ?? 0, "cannot be decremented");
    }
  };
}

export const replicaScale: ScaleAccess<Replicated> = {
  replicasPath: ["spec", "replicas"],
  statusReplicas: ({ status }) => status?.replicas ?? 0,
  selector: ({ spec }) => formatLabelSelector(spec.selector),
};

export const readyColumn: Column<Replicated> = {
  name: "Ready",
  value: ({ spec, status }) => `${status?.readyReplicas ?? 0}/${spec.replicas ?? 0}`,
};

export const templateColumns = containerColumns<Workload>(({ spec }) => spec.template);
export const wideColumns = [...templateColumns, selectorColumn<Workload>(({ spec }) => spec.selector)];
