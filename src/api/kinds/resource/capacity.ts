/** How much of a shared device's capacity a request may take. */
import type { FieldPath } from "../../field-path.ts";
import { parseQuantity, wholeValue } from "../../quantity.ts";
import type { CapacityRequestPolicyRange, DeviceCapacity } from "../../types/resource-v1.ts";
import { maxItems, type Rule } from "../../validation/rules.ts";

const amountOf = (text: string): bigint => parseQuantity(text).nanos;
const atMostTen = maxItems(10);

function validateValues(values: readonly string[], byDefault: string, capacity: string, at: FieldPath): void {
  atMostTen(values, at);
  const amounts = values.map(amountOf);
  const seen = new Set<bigint>();
  amounts.forEach((amount, i) => {
    if (amount < (amounts[i - 1] ?? amount)) at.at(i).invalid(values[i], "values must be sorted in ascending order");
    if (amount > amountOf(capacity)) at.at(i).invalid(values[i], `is larger than the capacity, ${capacity}`);
    if (seen.has(amount)) at.at(i).duplicate(values[i]);
    seen.add(amount);
  });
  if (!seen.has(amountOf(byDefault))) at.invalid(byDefault, "the default must be one of the valid values");
}

function validateRange(
  { min, max, step }: Partial<CapacityRequestPolicyRange>,
  byDefault: string,
  capacity: string,
  at: FieldPath,
): void {
  if (min === undefined) return at.child("min").required("required when validRange is defined");
  const notAbove = (member: string, low: string, high: string, what: string): void => {
    if (amountOf(low) > amountOf(high)) at.child(member).invalid(low, `is larger than ${what}, ${high}`);
  };
  notAbove("min", min, capacity, "the capacity");
  notAbove("min", min, byDefault, "the default");
  if (max !== undefined) {
    notAbove("max", min, max, "the maximum");
    notAbove("max", max, capacity, "the capacity");
    notAbove("max", byDefault, max, "the maximum");
  }
  if (step === undefined) return;
  const stepAt = at.child("step");
  if (amountOf(step) <= 0n) return stepAt.invalid(step, "must be greater than zero");
  if (amountOf(min) + amountOf(step) > amountOf(capacity))
    stepAt.invalid(step, `one step from the minimum is larger than the capacity, ${capacity}`);
  for (const value of max === undefined ? [byDefault] : [byDefault, max]) {
    if ((wholeValue(value) - wholeValue(min)) % wholeValue(step) !== 0)
      stepAt.invalid(value, `is not a whole number of steps of ${step} from the minimum, ${min}`);
  }
}

export const sharedCapacity: Rule<DeviceCapacity> = ({ value, requestPolicy = {} }, holder) => {
  const { default: byDefault, validValues, validRange } = requestPolicy;
  const at = holder.child("requestPolicy");
  if (!validValues && !validRange) return;
  if (validValues && validRange) at.forbidden("only one of `validValues` and `validRange` may be set");
  else if (byDefault === undefined)
    at.child("default").required(`required when ${validValues ? "validValues" : "validRange"} is defined`);
  else if (validValues) validateValues(validValues, byDefault, value, at.child("validValues"));
  else if (validRange) validateRange(validRange, byDefault, value, at.child("validRange"));
};

export const exclusiveCapacity: Rule<DeviceCapacity> = ({ requestPolicy }, at) => {
  if (requestPolicy) at.child("requestPolicy").forbidden("allowMultipleAllocations must be true");
};
