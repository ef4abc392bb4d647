import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { defineKind } from "../../kind.ts";
import { priorityClasses } from "../../resources.ts";
import type { PriorityClass } from "../../types/scheduling-v1.ts";
import { check, immutableFields } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { preemptionPolicy } from "../core/pod/spec.ts";

const MAX_USER_PRIORITY = 1_000_000_000;

/** The classes that every cluster has, and their values. */
export const SYSTEM_PRIORITIES: ReadonlyMap<string, number> = new Map([
  ["system-cluster-critical", 2_000_000_000],
  ["system-node-critical", 2_000_001_000],
]);

function validate(priorityClass: PriorityClass, at: FieldPath): void {
  const {
    metadata: { name = "" },
    value,
    globalDefault,
  } = priorityClass;
  if (!name.startsWith("system-")) {
    if (value > MAX_USER_PRIORITY)
      at.child("value").forbidden(`maximum allowed value of a user defined priority is ${MAX_USER_PRIORITY}`);
  } else if (SYSTEM_PRIORITIES.get(name) !== value || globalDefault)
    at.child("metadata")
      .child("name")
      .forbidden("priority class names with 'system-' prefix are reserved for system use only");
  check(preemptionPolicy, priorityClass.preemptionPolicy, at.child("preemptionPolicy"));
}

export const priorityClassKind = defineKind<PriorityClass>({
  ...builtIn(priorityClasses),
  defaults(priorityClass) {
    priorityClass.preemptionPolicy ??= "PreemptLowerPriority";
  },
  validate(priorityClass, at, old) {
    if (!old) validate(priorityClass, at);
  },
  validateUpdate(priorityClass, old, at) {
    if (priorityClass.value !== old.value) at.child("value").forbidden("may not be changed in an update.");
    immutableFields(priorityClass, old, at, ["preemptionPolicy"]);
  },
  changesGeneration: () => false,
  columns: [
    nameColumn,
    { name: "Value", type: "integer", value: ({ value }) => value },
    { name: "Global-Default", type: "boolean", value: ({ globalDefault = false }) => globalDefault },
    ageColumn,
    { name: "PreemptionPolicy", value: (priorityClass) => priorityClass.preemptionPolicy ?? "" },
  ],
});
