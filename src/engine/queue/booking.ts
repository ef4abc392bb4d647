import type { Pick } from "../../model/devices/claim.ts";
import type { Share } from "../arrange.ts";
import { type Allotment, allotmentsIn } from "../devices/allotments.ts";
import type { Host } from "../inventory.ts";
import { type NeedSet, type Part, podsFitting } from "../need.ts";
import type { Site } from "./site.ts";
import type { Tenancy } from "./tenancy.ts";
import type { Tenant } from "./tenant.ts";

/** Room that work will need later. */
export interface Booking {
  readonly shares: readonly Share[];
  /** Who will have left by then, so that their room counts towards it. Absent if nobody can be counted on. */
  readonly isGoneBy: ((tenant: Tenant) => boolean) | undefined;
}

export type Undo = () => void;

/** What is free on the node now and must stay free. */
function partsToKeep(site: Site, tenancy: Tenancy, host: Host, { shares, isGoneBy }: Booking): Part[] {
  const wanted = new Map<number, Part>();
  const add = (part: Part, times: number): void => {
    const amount = (wanted.get(part.resource)?.amount ?? 0) + part.amount * times;
    wanted.set(part.resource, { ...part, amount });
  };
  for (const { set, pods, kit } of shares) {
    const named = kit?.counted ? site.devices.counts.backedPartsOf(set.need) : [];
    for (const part of set.need.parts) if (!named.includes(part)) add(part, pods);
  }
  for (const { tenant, need } of tenancy.roomsOn(host))
    if (isGoneBy?.(tenant)) for (const part of need.parts) add(part, -1);
  return [...wanted.values()]
    .map((part) => ({ ...part, amount: Math.min(part.amount, host.state.free[part.resource] ?? 0) }))
    .filter(({ amount }) => amount > 0);
}

/** Whether the sets would join a shared claim whose devices the booking expects to come free. */
export function wouldProlong(site: Site, tenancy: Tenancy, booking: Booking, sets: readonly NeedSet[]): boolean {
  const { shares, isGoneBy = (tenant) => !tenant.isPermanent } = booking;
  const { allotments, stock } = site.devices;
  const isNeeded = (held: Allotment): boolean =>
    shares.some(({ host, kit }) => {
      const booked = allotmentsIn(kit);
      const picks = booked.includes(held) ? [] : booked.flatMap((allotment) => allotment.picks);
      // Partitions of one device have different names, so any device of the node may be in the way.
      const isInTheWay = ({ deviceId, isAdmin }: Pick): boolean =>
        !isAdmin && (stock.unitNamed(deviceId)?.model.node === host.name || picks.some((p) => p.deviceId === deviceId));
      return picks.length > 0 && held.picks.some(isInTheWay);
    });
  return sets.some(({ need }) =>
    need.shape.claims.some(({ id = "" }) => {
      const held = allotments.of(id);
      return held !== undefined && tenancy.sharersOf(id).every(({ tenant }) => isGoneBy(tenant)) && isNeeded(held);
    }),
  );
}

/** Takes out of reach whatever the bookings need of what is free now. With `rivals`, only where those could go. */
export function withhold(
  site: Site,
  tenancy: Tenancy,
  bookings: readonly Booking[],
  rivals?: readonly NeedSet[],
): Undo {
  const { inventory, devices } = site;
  const undos: Undo[] = [];
  for (const { shares, isGoneBy } of bookings) {
    const byHost = new Map<Host, Share[]>();
    for (const share of shares) {
      const { host, kit } = share;
      if (kit === undefined && rivals?.every(({ need }) => podsFitting(host.state.free, need) === 0)) continue;
      if (!byHost.get(host)?.push(share)) byHost.set(host, [share]);
    }
    for (const [host, own] of byHost) {
      site.steps++;
      const [only] = own;
      const isPlain =
        own.length === 1 && only !== undefined && only.kit === undefined && tenancy.roomsOn(host).size === 0;
      if (isPlain && podsFitting(host.state.free, only.set.need) >= only.pods) {
        inventory.charge(host, only.set.need, only.pods);
        undos.push(() => inventory.charge(host, only.set.need, -only.pods));
        continue;
      }
      const picks = own.flatMap(({ kit }) => allotmentsIn(kit)).flatMap((allotment) => allotment.picks);
      // With no ends to go by, whichever of the node's devices come free first will do.
      if (picks.length > 0) undos.push(devices.withhold(picks, isGoneBy ? undefined : host));
      const parts = partsToKeep(site, tenancy, host, { shares: own, isGoneBy });
      if (parts.length === 0) continue;
      const kept = { parts };
      inventory.charge(host, kept, 1);
      undos.push(() => inventory.charge(host, kept, -1));
    }
  }
  return () => {
    for (const undo of undos.reverse()) undo();
  };
}
