import type { ResourceClassParametersReference } from "../../../types/resource-v1alpha2.ts";
import { dnsLabel } from "../../../validation/names.ts";
import { fields, optional, required, type Rule } from "../../../validation/rules.ts";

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
