import TinyQueue from "tinyqueue";
import type { Share } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import type { NeedSet } from "../need.ts";
import type { Refusal } from "../placer.ts";
import type { Booking } from "./booking.ts";
import type { Request } from "./entry.ts";
import type { Site } from "./site.ts";
import type { Tenancy } from "./tenancy.ts";
import type { Room, Tenant } from "./tenant.ts";
import { Trial } from "./trial.ts";

/** The nodes and devices that are kept for the first workload that does not fit. */
export interface Reservation extends Booking {
  /** Infinite if it waits for work of unknown length, for which its nodes drain. */
  readonly startMs: number;
  /** Work that has ended by then cannot delay it. */
  readonly safeUntilMs: number;
}

/** Nodes that are free now can serve others meanwhile, so the reservation takes as few of them as it can. */
function placeSparingly(site: Site, trial: Trial, sets: readonly NeedSet[]): readonly Share[] | Refusal {
  const [only] = sets;
  if (sets.length > 1 || only === undefined || site.devices.concerns(only.need)) return trial.place();
  const { need, count } = only;
  const { inventory, placer } = site;
  const busy = new Set(Array.from(trial.lifted, ({ host }) => host));
  let spare = placer.roomFor(need) - count;
  const spared: (readonly [Host, number])[] = [];
  for (const host of [...placer.hostsWithRoom(need)].sort((a, b) => b.number - a.number)) {
    const pods = Math.min(site.roomOn(host, need), spare);
    if (busy.has(host) || pods <= 0) continue;
    spared.push([host, pods]);
    spare -= pods;
  }
  for (const [host, pods] of spared) inventory.charge(host, need, pods);
  const shares = trial.place();
  for (const [host, pods] of spared) inventory.charge(host, need, -pods);
  return typeof shares === "string" && spared.length > 0 ? trial.place() : shares;
}

/** Frees one batch after another until the sets fit. After failures it tries less and less often. */
function liftUntilPlaced(
  trial: Trial,
  batches: Iterable<Iterable<Room>>,
  place: () => readonly Share[] | Refusal,
): readonly Share[] | Refusal {
  let outcome = place();
  let failures = 0;
  let untried = 0;
  if (typeof outcome !== "string") return outcome;
  for (const batch of batches) {
    trial.lift(batch);
    if (!trial.mayFit || ++untried <= failures / 16) continue;
    outcome = place();
    if (typeof outcome !== "string") return outcome;
    failures += untried;
    untried = 0;
  }
  return untried > 0 ? place() : outcome;
}

/** Those that end together come as one batch. */
function* byEnd(tenancy: Tenancy, counts: (tenant: Tenant) => boolean): Generator<Room[]> {
  let batch: Room[] = [];
  for (const tenant of tenancy.timelineOf()) {
    if (batch[0] !== undefined && batch[0].tenant.endMs < tenant.endMs) {
      yield batch;
      batch = [];
    }
    if (counts(tenant)) for (const room of tenant.rooms) batch.push(room);
  }
  yield batch;
}

interface Load {
  readonly host: Host;
  readonly gpus: number;
  readonly rooms: number;
}

const lighterFirst = (a: Load, b: Load): number =>
  a.gpus - b.gpus || a.rooms - b.rooms || a.host.number - b.host.number;

/** The nodes that have least left to finish come first. */
function* byHost(site: Site, tenancy: Tenancy, { sets }: Request, counts: (t: Tenant) => boolean): Generator<Room[]> {
  const loads: Load[] = [];
  const seen = sets.length > 1 ? new Set<Host>() : undefined;
  for (const { need } of sets) {
    for (const host of site.hostsAllowedFor(need)) {
      if (seen?.has(host)) continue;
      seen?.add(host);
      loads.push({ host, gpus: host.state.gpus - host.state.freeGpus, rooms: tenancy.roomsOn(host).size });
    }
  }
  site.steps += loads.length / 4;
  // Few are ever read, so they are not sorted.
  const lightestFirst = new TinyQueue(loads, lighterFirst);
  for (let load = lightestFirst.pop(); load !== undefined; load = lightestFirst.pop())
    yield [...tenancy.roomsOn(load.host)].filter(({ tenant }) => counts(tenant));
}

function lastKnownEnd(rooms: Iterable<Room>, nowMs: number): number {
  let lastMs = nowMs;
  for (const { tenant } of rooms) if (tenant.endMs < Infinity) lastMs = Math.max(lastMs, tenant.endMs);
  return lastMs;
}

/** Waiting would not help. */
export interface DeadEnd {
  readonly refusal: Refusal;
  /** The rule that is still in the way once there is room, if one is. */
  readonly rule: string | undefined;
}

function deadEndOf(site: Site, { sets }: Request, refusal: Refusal): DeadEnd {
  const hasRoom = sets.every((set) => site.roomFor(set) >= set.count);
  return { refusal, rule: hasRoom ? site.placer.explain(sets, refusal) : undefined };
}

/** Finds the earliest time and place for the request. */
export function reserve(site: Site, tenancy: Tenancy, request: Request): Reservation | DeadEnd {
  const { nowMs } = tenancy;
  const counts = (tenant: Tenant): boolean => tenant !== request.tenant && !tenant.isPermanent;
  const trial = new Trial(site, request.sets);
  try {
    const placeInTime = (): readonly Share[] | Refusal =>
      trial.mayFit ? placeSparingly(site, trial, request.sets) : "no room";
    const timed = liftUntilPlaced(trial, byEnd(tenancy, counts), placeInTime);
    if (typeof timed !== "string") {
      const startMs = lastKnownEnd(trial.lifted, nowMs);
      const isGoneBy = (tenant: Tenant): boolean => tenant.endMs <= startMs && counts(tenant);
      return { shares: timed, startMs, safeUntilMs: startMs, isGoneBy };
    }
    const shares = liftUntilPlaced(trial, byHost(site, tenancy, request, counts), () => trial.place());
    if (typeof shares === "string") return deadEndOf(site, request, shares);
    // Where it needs every GPU of a node, it cannot start before the known ends there.
    const inTheWay = shares.flatMap(({ host, set, pods }) =>
      set.need.gpus * pods >= host.state.gpus ? [...tenancy.roomsOn(host)].filter(({ need }) => need.gpus > 0) : [],
    );
    return { shares, startMs: Infinity, safeUntilMs: lastKnownEnd(inTheWay, nowMs), isGoneBy: undefined };
  } finally {
    trial.end();
  }
}
