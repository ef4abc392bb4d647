import type { Allotments } from "./allotments.ts";
import type { Stock } from "./stock.ts";
import { addUse, type Counter, isOverdrawn, type Unit, type Usage } from "./unit.ts";

/** Stored allocations that together take more of a device, or of the counters that it draws on, than there is. */
export interface Clash {
  readonly deviceId: string;
  /** The other claims. */
  readonly claimIds: readonly string[];
}

export const describeClash = ({ deviceId, claimIds }: Clash): string =>
  `device ${deviceId} is overcommitted with ResourceClaim ${claimIds[0]}`;

const drawOf = ({ counters }: Unit, counter: Counter): bigint =>
  counters.find((draw) => draw.counter === counter)?.amount ?? 0n;

/** Goes by what claims have. The stock also charges what slots only count on, so it merely tells where to look. */
export function clashOf(
  claimId: string,
  counts: (claimId: string) => boolean,
  allotments: Allotments,
  stock: Stock,
): Clash | undefined {
  const own = allotments.of(claimId);
  for (const { deviceId, isAdmin } of own?.isStored ? own.picks : []) {
    const unit = stock.unitNamed(deviceId);
    if (isAdmin || unit === undefined || !isOverdrawn(unit)) continue;
    const usages = new Map<Unit, Usage>();
    const claimIds = new Set<string>();
    for (const { claimId: id = "", isStored, picks } of allotments.values()) {
      for (const pick of isStored ? picks : []) {
        const other = pick.isAdmin ? undefined : stock.unitNamed(pick.deviceId);
        if (other === undefined) continue;
        const isNear = other === unit || unit.counters.some(({ counter }) => drawOf(other, counter) > 0n);
        if (!isNear || (id !== claimId && !counts(id))) continue;
        usages.set(other, addUse(usages.get(other), pick.consumed, 1));
        if (id !== claimId) claimIds.add(id);
      }
    }
    const counters = unit.counters.map(({ counter, amount }) => {
      const used = [...usages.keys()].reduce((sum, other) => sum + drawOf(other, counter), 0n);
      return { counter: { ...counter, used }, amount };
    });
    if (claimIds.size > 0 && isOverdrawn({ ...unit, usage: usages.get(unit), counters }))
      return { deviceId, claimIds: [...claimIds] };
  }
  return undefined;
}
