import { CONTAINER_LISTS } from "../../../containers.ts";
import { getOwn, jsonEqual } from "../../../json.ts";
import type { Draft } from "../../../object.ts";
import { podAffinityTermsOf } from "../../../pod-affinity.ts";
import { qosClassOf } from "../../../pod-resources.ts";
import type { Labels } from "../../../selector.ts";
import { formatTime } from "../../../time.ts";
import type { Pod, PodAffinityTerm, PodSpec } from "../../../types/core-v1.ts";
import { passes } from "../../../validation/rules.ts";
import { APP_ARMOR_ADVICE, APP_ARMOR_PREFIX, profileOf } from "./annotations.ts";
import { appArmorProfile } from "./security.ts";

type KeyedSelector = Draft<Pick<PodAffinityTerm, "labelSelector" | "matchLabelKeys" | "mismatchLabelKeys">>;

/** Turns label keys into requirements on the values that this pod has for them. */
function mergeLabelKeys(
  { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] }: KeyedSelector,
  labels: Labels,
): void {
  if (!labelSelector) return;
  for (const [operator, keys] of Object.entries({ In: matchLabelKeys, NotIn: mismatchLabelKeys })) {
    for (const key of keys) {
      const value = getOwn(labels, key);
      if (value !== undefined) (labelSelector.matchExpressions ??= []).push({ key, operator, values: [value] });
    }
  }
}

function keyedSelectors(spec: Draft<PodSpec>): KeyedSelector[] {
  return [...(podAffinityTermsOf(spec) as KeyedSelector[]), ...(spec.topologySpreadConstraints ?? [])];
}

function copyAppArmorAnnotations(spec: Draft<PodSpec>, annotations: Labels, warnings: string[]): void {
  for (const list of CONTAINER_LISTS) {
    for (const container of spec[list] ?? []) {
      const key = APP_ARMOR_PREFIX + container.name;
      const annotation = annotations[key];
      if (annotation === undefined || container.securityContext?.appArmorProfile) continue;
      const profile = profileOf(annotation);
      if (profile && jsonEqual(profile, spec.securityContext?.appArmorProfile)) continue;
      if (profile && passes(appArmorProfile, profile)) (container.securityContext ??= {}).appArmorProfile = profile;
      warnings.push(`metadata.annotations[${key}]: ${APP_ARMOR_ADVICE}`);
    }
  }
}

export function preparePod(pod: Draft<Pod>, nowMs: number, warnings: string[] = []): void {
  const { spec, metadata } = pod;
  pod.status = { phase: "Pending", qosClass: qosClassOf(spec) };
  if (spec.schedulingGates?.length) {
    pod.status.conditions = [
      {
        type: "PodScheduled",
        status: "False",
        lastTransitionTime: formatTime(nowMs),
        reason: "SchedulingGated",
        message: "Scheduling is blocked due to non-empty scheduling gates",
      },
    ];
  }
  if (metadata.labels && (spec.affinity || spec.topologySpreadConstraints))
    for (const selector of keyedSelectors(spec)) mergeLabelKeys(selector, metadata.labels);
  if (metadata.annotations && spec.os?.name !== "windows")
    copyAppArmorAnnotations(spec, metadata.annotations, warnings);
}
