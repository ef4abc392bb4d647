import type { LabelSelector, LabelSelectorRequirement } from "../types/meta-v1.ts";
import { labelValue, qualifiedName } from "./names.ts";
import { absentAs, each, fields, type Rule } from "./rules.ts";

type TextMap = Readonly<Record<string, string>>;

const MAX_ANNOTATION_BYTES = 256 * 1024;

export const labels: Rule<TextMap> = (map, at) => {
  for (const key in map) {
    qualifiedName(key, at);
    labelValue(map[key] ?? "", at);
  }
};

export const annotations: Rule<TextMap> = (map, at) => {
  let bytes = 0;
  for (const key in map) {
    for (const fault of qualifiedName.faults(key.toLowerCase())) at.invalid(key, fault);
    bytes += Buffer.byteLength(key) + Buffer.byteLength(map[key] ?? "");
  }
  if (bytes > MAX_ANNOTATION_BYTES) at.tooLong(MAX_ANNOTATION_BYTES);
};

/** The operators that label and node selectors share, and how many values each takes. */
export const setOperator: Rule<{ readonly operator?: string; readonly values?: readonly string[] }> = (
  { operator = "", values = [] },
  at,
) => {
  if (operator === "In" || operator === "NotIn") {
    if (values.length === 0) at.child("values").required("must be specified when `operator` is 'In' or 'NotIn'");
  } else if (operator === "Exists" || operator === "DoesNotExist") {
    if (values.length > 0)
      at.child("values").forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
  } else at.child("operator").invalid(operator, "not a valid selector operator");
};

const keyAndValues = fields<LabelSelectorRequirement>({ key: absentAs("", qualifiedName), values: each(labelValue) });

export const labelSelectorRequirement: Rule<LabelSelectorRequirement> = (requirement, at) => {
  setOperator(requirement, at);
  keyAndValues(requirement, at);
};

export const labelSelector = fields<LabelSelector>({
  matchLabels: labels,
  matchExpressions: each(labelSelectorRequirement),
});
