import type { ResourceClassParametersReference } from "../../../types/resource-v1alpha2.ts";
import { dnsLabel } from "../../../validation/names.ts";
import { all, each, fields, optional, required, type Rule } from "../../../validation/rules.ts";

/** A claim's reference is a class's without the namespace. */
export const parametersReference = fields<ResourceClassParametersReference>({
  kind: required(),
  name: required(),
  namespace: optional(dnsLabel),
});

/** The API leaves room for other models of resources, and has only this one. */
export function namedResources<T>(rule: Rule<T>): Rule<{ readonly namedResources?: T }> {
  return (holder, at) => {
    if (holder.namedResources) rule(holder.namedResources, at.child("namedResources"));
    else at.required("exactly one structured model field must be set");
  };
}

/** Kubernetes 1.30 reports a list as too long, rather than as having too many items. */
export function listOf<T>(max: number, item: Rule<T>, ...overall: readonly Rule<readonly T[]>[]): Rule<readonly T[]> {
  const size: Rule<readonly T[]> = ({ length }, at) => {
    if (length > max)
      at.report("FieldValueTooLong", "Too long", `may not have more than ${max} items, and has ${length}`);
  };
  return all(size, each(item), ...overall);
}
