import { type Account, addAmounts } from "../quota/account.ts";
import type { Entry } from "./entry.ts";
import type { Tenancy } from "./tenancy.ts";

/**
 * The reservation of quota. Returns the time by which the passer must have ended if it is not to keep the waiter from
 * its part of the account's limit: infinite if there is enough for both, and minus infinity if no time can be told.
 * The waiter cannot start before `earliestMs` anyway.
 */
export function quotaDeadline(
  tenancy: Tenancy,
  account: Account,
  waiter: Entry,
  passer: Entry,
  earliestMs: () => number,
): number {
  const { amounts } = waiter.demand;
  const change = new Map<string, number>();
  const isEnoughForBoth = (): boolean =>
    [...account.limit].every(([name, limit]) => {
      const [waited, passing] = [amounts.get(name) ?? 0, passer.demand.amounts.get(name) ?? 0];
      return waited * passing === 0 || account.heldOf(name) + (change.get(name) ?? 0) + waited + passing <= limit;
    });
  if (isEnoughForBoth()) return Infinity;
  let startMs = earliestMs();
  if (startMs === Infinity) startMs = tenancy.nowMs;
  for (const { endMs, held } of tenancy.timelineOf(account)) {
    if (endMs > startMs && account.shortageOf(amounts, change) === undefined) break;
    startMs = Math.max(startMs, endMs);
    addAmounts(change, held, -1);
  }
  if (isEnoughForBoth()) return Infinity;
  return startMs > tenancy.nowMs ? startMs : -Infinity;
}
