/** Which of the devices that would do is taken first. The aim is to keep large things free. */
import type { Unit } from "./unit.ts";

const FRESH = 1;
const FAR = 2;
const SLOW = 4;

/** Up to 1: how much is left of a shared device's scarcest capacity. */
export function capacityFractionLeft({ model, usage }: Unit): number {
  let left = 1;
  for (const [name, amount] of usage?.consumed ?? [])
    left = Math.min(left, 1 - Number(amount) / (Number(model.traits.capacities.get(name)?.nanos) || Infinity));
  return left;
}

/** From 0 to 1: how much of a shared or partitioned device is still unused. */
function fractionLeft(unit: Unit): number {
  let left = capacityFractionLeft(unit);
  for (const { counter } of unit.counters)
    if (counter.used > 0n) left = Math.min(left, 1 - Number(counter.used) / Number(counter.value));
  return left;
}

const isUnused = ({ usage, counters }: Unit): boolean =>
  usage === undefined && counters.every(({ counter }) => counter.used === 0n);

/** Taking it would spoil a device that is still whole. */
export function isUnbroken(unit: Unit): boolean {
  const isPart = unit.model.traits.isShared || unit.counters.some(({ counter, amount }) => amount < counter.value);
  return isPart && isUnused(unit);
}

/** Devices with binding conditions go last, and before them those that other nodes could use. */
export function tierOf(unit: Unit): number {
  const isSlow = Boolean(unit.model.bindingConditions?.length);
  return SLOW * Number(isSlow) + FAR * Number(unit.localTo === undefined) + FRESH * Number(isUnused(unit));
}

/** The fullest device first; then the smallest neighbourhood that holds `count`; then the partition that blocks fewest. */
export function inOrderOfPreference<T extends { readonly unit: Unit }>(candidates: readonly T[], count: number): T[] {
  const groupOf = ({ model, counters }: Unit): unknown => counters[0]?.counter ?? model.traits.neighbourhood;
  const groups = new Map<unknown, { readonly order: number; size: number }>();
  const ranked = candidates.map((candidate) => {
    const { unit } = candidate;
    const group = groups.get(groupOf(unit)) ?? { order: groups.size, size: 0 };
    groups.set(groupOf(unit), group);
    group.size++;
    const rivals = unit.counters.reduce((sum, { counter }) => sum + counter.rivals, 0);
    return { candidate, group, rivals, tier: tierOf(unit), left: fractionLeft(unit) };
  });
  const misfit = ({ size }: { size: number }): number => (size >= count ? size : 2 * candidates.length - size);
  ranked.sort(
    (a, b) =>
      a.tier - b.tier ||
      a.left - b.left ||
      misfit(a.group) - misfit(b.group) ||
      a.group.order - b.group.order ||
      a.rivals - b.rivals,
  );
  return ranked.map(({ candidate }) => candidate);
}
