import type { FieldPath } from "../../../field-path.ts";
import { getOwn } from "../../../json.ts";
import type * as v1 from "../../../types/core-v1.ts";
import type { LabelSelector } from "../../../types/meta-v1.ts";
import { labelSelector } from "../../../validation/labels.ts";
import { dnsLabel, labelValue, qualifiedName } from "../../../validation/names.ts";
import {
  absentAs,
  all,
  between,
  distinct,
  each,
  fields,
  oneOf,
  optional,
  positive,
  required,
  type Rule,
} from "../../../validation/rules.ts";
import { nodeSelector, preferredNodeSelectorTerm } from "../node-selector.ts";

export const taintEffect = oneOf("NoSchedule", "PreferNoSchedule", "NoExecute");

export const tolerations = each(
  fields<v1.Toleration>({ key: optional(qualifiedName), effect: optional(taintEffect) }, (toleration, at) => {
    const { key, operator = "", value = "", effect = "" } = toleration;
    const operatorAt = at.child("operator");
    if (!key && operator !== "Exists")
      operatorAt.invalid(
        operator,
        'operator must be Exists when `key` is empty, which means "match all values and all keys"',
      );
    if (toleration.tolerationSeconds !== undefined && effect !== "NoExecute")
      at.child("effect").invalid(effect, "effect must be 'NoExecute' when `tolerationSeconds` is set");
    if (operator === "" || operator === "Equal") labelValue(value, operatorAt);
    else if (operator !== "Exists") operatorAt.notSupported(operator, ["Equal", "Exists"]);
    else if (value) operatorAt.invalid(value, "value must be empty when `operator` is 'Exists'");
  }),
);

const weight = absentAs(0, between(1, 100, "must be in the range 1-100"));

function validateLabelKeys(
  keys: readonly string[] | undefined,
  selector: LabelSelector | undefined,
  at: FieldPath,
): void {
  if (!keys?.length) return;
  if (!selector) at.forbidden("must not be specified when labelSelector is not set");
  else keys.forEach((key, i) => qualifiedName(key, at.at(i)));
}

/** A pod's `matchLabelKeys` are merged into its selector, so a key that appears twice there was there already. */
function validateKeysNotInSelector(
  { matchLabelKeys, labelSelector: selector }: Pick<v1.PodAffinityTerm, "matchLabelKeys" | "labelSelector">,
  at: FieldPath,
): void {
  if (!matchLabelKeys || !selector) return;
  const indexOf = new Map(matchLabelKeys.map((key, i) => [key, i]));
  const seen = new Set<string>();
  for (const { key } of selector.matchExpressions ?? []) {
    const index = indexOf.get(key);
    if (index !== undefined && (seen.has(key) || getOwn(selector.matchLabels, key) !== undefined))
      at.at(index).invalid(key, "exists in both matchLabelKeys and labelSelector");
    seen.add(key);
  }
}

const podAffinityTerm = fields<v1.PodAffinityTerm>({ labelSelector, namespaceSelector: labelSelector }, (term, at) => {
  const { topologyKey, matchLabelKeys, mismatchLabelKeys } = term;
  for (const name of term.namespaces ?? []) dnsLabel(name, at.child("namespace"));
  validateLabelKeys(matchLabelKeys, term.labelSelector, at.child("matchLabelKeys"));
  validateLabelKeys(mismatchLabelKeys, term.labelSelector, at.child("mismatchLabelKeys"));
  validateKeysNotInSelector(term, at);
  const mismatched = new Set(mismatchLabelKeys);
  matchLabelKeys?.forEach((key, i) => {
    if (mismatched.has(key))
      at.child("matchLabelKeys").at(i).invalid(key, "exists in both matchLabelKeys and mismatchLabelKeys");
  });
  if (!topologyKey) at.child("topologyKey").required("can not be empty");
  qualifiedName(topologyKey, at.child("topologyKey"));
});

const podAffinity = fields<v1.PodAffinity>({
  requiredDuringSchedulingIgnoredDuringExecution: each(podAffinityTerm),
  preferredDuringSchedulingIgnoredDuringExecution: each(fields({ weight, podAffinityTerm })),
});

export const affinity = fields<v1.Affinity>({
  nodeAffinity: fields({
    requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
    preferredDuringSchedulingIgnoredDuringExecution: each(fields({ weight, preference: preferredNodeSelectorTerm })),
  }),
  podAffinity,
  podAntiAffinity: podAffinity,
});

const inclusionPolicy = oneOf("Honor", "Ignore");

const spreadConstraint = fields<v1.TopologySpreadConstraint>(
  {
    maxSkew: absentAs(0, positive),
    topologyKey: required(undefined, "can not be empty"),
    whenUnsatisfiable: absentAs("", oneOf("DoNotSchedule", "ScheduleAnyway")),
    minDomains: positive,
    nodeAffinityPolicy: inclusionPolicy,
    nodeTaintsPolicy: inclusionPolicy,
    labelSelector,
  },
  (constraint, at) => {
    const { minDomains, whenUnsatisfiable } = constraint;
    if (minDomains !== undefined && whenUnsatisfiable !== "DoNotSchedule")
      at.child("minDomains").invalid(
        minDomains,
        `can only use minDomains if whenUnsatisfiable=DoNotSchedule, not ${whenUnsatisfiable}`,
      );
    validateLabelKeys(constraint.matchLabelKeys, constraint.labelSelector, at.child("matchLabelKeys"));
    validateKeysNotInSelector(constraint, at);
  },
);

export const topologySpread: Rule<readonly v1.TopologySpreadConstraint[]> = (constraints, at) => {
  const pairs = constraints.map(({ topologyKey, whenUnsatisfiable }) => `{${topologyKey}, ${whenUnsatisfiable}}`);
  const lastIndexOf = new Map(pairs.map((pair, i) => [pair, i]));
  constraints.forEach((constraint, i) => {
    spreadConstraint(constraint, at.at(i));
    if (lastIndexOf.get(pairs[i] ?? "") !== i) at.at(i).child("{topologyKey, whenUnsatisfiable}").duplicate(pairs[i]);
  });
};

export const schedulingGates = all<readonly v1.PodSchedulingGate[]>(
  each(({ name }, at) => qualifiedName(name, at)),
  distinct(
    (gate) => gate.name,
    ({ name }, at) => at.duplicate(name),
  ),
);
