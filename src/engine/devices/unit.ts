import type { NodeMatcher } from "../../api/node-affinity.ts";
import { blockingTaint } from "../../api/taints.ts";
import type { DeviceTaint } from "../../api/types/resource-v1.ts";
import type { Consumption } from "../../model/devices/capacity.ts";
import type { Alternative } from "../../model/devices/claim.ts";
import type { DeviceModel } from "../../model/devices/device.ts";

/** Who holds a device. It outlives the device's slice, as allocations do. */
export interface Usage {
  wholes: number;
  shares: number;
  readonly consumed: Map<string, bigint>;
}

export interface Counter {
  readonly name: string;
  readonly value: bigint;
  used: bigint;
  /** How many devices draw on it. */
  rivals: number;
}

/** A device that is on offer. */
export interface Unit {
  readonly model: DeviceModel;
  /** With those of taint rules. */
  readonly taints: readonly DeviceTaint[];
  readonly counters: readonly { readonly counter: Counter; readonly amount: bigint }[];
  /** Set if taking it can matter to no other node. */
  readonly localTo: string | undefined;
  readonly reaches: NodeMatcher;
  usage: Usage | undefined;
}

const NOTHING: Consumption = new Map();

export const isTolerable = ({ taints }: Unit, { tolerations }: Pick<Alternative, "tolerations">): boolean =>
  taints.length === 0 || blockingTaint(taints, tolerations) === undefined;

/** Changes `old`, if there is one. Without `consumed`, the use is of the whole device. */
export function addUse(old: Usage | undefined, consumed: Consumption | undefined, change: 1 | -1): Usage {
  const usage = old ?? { wholes: 0, shares: 0, consumed: new Map<string, bigint>() };
  usage[consumed ? "shares" : "wholes"] += change;
  for (const [name, amount] of consumed ?? [])
    usage.consumed.set(name, (usage.consumed.get(name) ?? 0n) + BigInt(change) * amount);
  return usage;
}

export function capacityLeft({ model, usage }: Unit, name: string): bigint {
  return (model.traits.capacities.get(name)?.nanos ?? 0n) - (usage?.consumed.get(name) ?? 0n);
}

/** How many more times it can be allocated, if each takes this much of it. */
export function timesAvailable(unit: Unit, consumed: Consumption = NOTHING): number {
  const { usage, counters, model } = unit;
  if (usage === undefined) {
    for (const { counter, amount } of counters) if (counter.used + amount > counter.value) return 0;
  } else if (usage.wholes > 0 || !model.traits.isShared) return 0;
  if (!model.traits.isShared) return 1;
  let times = Infinity;
  for (const [name, amount] of consumed)
    if (amount > 0n) times = Math.min(times, Number(capacityLeft(unit, name) / amount));
  return Math.max(times, 0);
}

/** More has been given out than it has. */
export function isOverdrawn(unit: Unit): boolean {
  const { usage, counters, model } = unit;
  if (usage === undefined) return false;
  if (usage.wholes + usage.shares > 1 && (usage.wholes > 0 || !model.traits.isShared)) return true;
  return (
    counters.some(({ counter }) => counter.used > counter.value) ||
    [...usage.consumed.keys()].some((name) => capacityLeft(unit, name) < 0n)
  );
}
