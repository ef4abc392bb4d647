import type { Condition } from "../types/meta-v1.ts";
import { patternRule, qualifiedName } from "./names.ts";
import { absentAs, all, each, fields, maxBytes, nonNegative, oneOf, required, type Rule, uniqueBy } from "./rules.ts";

const reason = patternRule({
  source: "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?",
  says: "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'",
  examples: ["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"],
});

const condition = fields<Condition>({
  type: absentAs("", qualifiedName),
  status: absentAs("", oneOf("False", "True", "Unknown")),
  observedGeneration: nonNegative,
  lastTransitionTime: required(undefined, "must be set"),
  reason: required(all(reason, maxBytes(1024)), "must be set"),
  message: maxBytes(32 * 1024),
});

/** A list of the standard `Condition`. */
export const conditions: Rule<readonly Condition[]> = all<readonly Condition[]>(uniqueBy("type"), each(condition));
