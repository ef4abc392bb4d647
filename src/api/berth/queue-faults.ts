/** What is wrong with a Queue that its schema cannot say, or could say only by quoting a pattern. */
import { FieldPath, type FieldFault } from "../field-path.ts";
import { getOwn, isJsonObject } from "../json.ts";
import { compareQuantities } from "../quantity.ts";
import type { Queue } from "./queue.ts";
import { DURATION_PATTERN, NOT_A_DURATION } from "./queue-crd.ts";
import { QUANTITY_PATTERN } from "./schema.ts";

export const NOT_AN_AMOUNT = "must be an amount that is not negative, such as 8, 500m or 64Gi";
export const ABOVE_LIMIT = "must not be more than the limit";

const matches = (pattern: string, value: unknown): boolean =>
  (typeof value === "string" || typeof value === "number") && new RegExp(pattern).test(String(value));
const entriesOf = (value: unknown): [string, unknown][] => (isJsonObject(value) ? Object.entries(value) : []);

/** It comes before the schema, so no field can be trusted to have its type. */
export function queueFaultsOf({ spec }: Queue): readonly FieldFault[] {
  const at = FieldPath.root().child("spec");
  const checkDuration = (field: FieldPath, value: unknown): void => {
    if (value !== undefined && value !== null && !matches(DURATION_PATTERN, value))
      field.invalid(value, NOT_A_DURATION);
  };
  for (const field of ["defaultRunTime", "maxRunTime", "minRunTime"] as const)
    checkDuration(at.child(field), spec?.[field]);
  checkDuration(at.child("budget").child("period"), spec?.budget?.period);
  for (const field of ["guarantee", "limit"] as const)
    for (const [name, amount] of entriesOf(spec?.[field]))
      if (amount !== null && !matches(QUANTITY_PATTERN, amount))
        at.child(field).child(name).invalid(amount, NOT_AN_AMOUNT);
  for (const [name, guarantee] of entriesOf(spec?.guarantee)) {
    const limit = isJsonObject(spec?.limit) ? getOwn(spec.limit, name) : undefined;
    const areAmounts = [guarantee, limit].every((amount) => matches(QUANTITY_PATTERN, amount));
    if (areAmounts && compareQuantities(String(guarantee), String(limit)) > 0)
      at.child("guarantee").child(name).invalid(guarantee, `${ABOVE_LIMIT}, ${limit}`);
  }
  return at.faults;
}
