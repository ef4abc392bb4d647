import { parseQuantity, type Quantity } from "../../api/quantity.ts";
import type { CapacityRequestPolicy } from "../../api/types/resource-v1.ts";

export interface Capacity extends Quantity {
  /** As the driver published it. */
  readonly name: string;
  readonly policy: CapacityRequestPolicy | undefined;
}

/** Billionths, by the qualified name of a capacity. */
export type Consumption = ReadonlyMap<string, bigint>;

export const nanosOf = (text: string): bigint => parseQuantity(text).nanos;

/** What one share takes of a capacity. Undefined if the policy has no amount that large. */
export function shareOf({ nanos, policy }: Capacity, asked: bigint | undefined): bigint | undefined {
  if (asked === undefined) return policy?.default === undefined ? nanos : nanosOf(policy.default);
  if (policy?.validValues?.length) return policy.validValues.map(nanosOf).find((value) => value >= asked);
  if (policy?.validRange === undefined) return asked;
  const { min, max, step } = policy.validRange;
  const [least, stride] = [nanosOf(min), nanosOf(step ?? "1n") || 1n];
  const rounded = asked <= least ? least : least + ((asked - least + stride - 1n) / stride) * stride;
  return max !== undefined && rounded > nanosOf(max) ? undefined : rounded;
}
