import type { Share } from "../arrange.ts";
import type { Devices } from "../devices/devices.ts";
import { type FeasibleSets, isAllowed } from "../feasible.ts";
import type { Host, Inventory } from "../inventory.ts";
import { type Need, type NeedSet, podsFitting } from "../need.ts";
import type { Refusal } from "../placer.ts";
import type { TopologyPlacer } from "../topology/topology-placer.ts";
import type { Room } from "./tenant.ts";

const HOSTS_PER_STEP = 4;
const STEPS_PER_PLACEMENT = 16;

type Taken = Pick<Room, "host" | "need" | "kit">;

/**
 * The nodes and devices, as the queue sees them. Questions about the future are put to the real placer: room is
 * lifted off the nodes, tried, and put back.
 */
export class Site {
  /** Counts the work that such questions have cost. */
  steps = 0;
  readonly inventory: Inventory;
  readonly feasible: FeasibleSets;
  readonly placer: TopologyPlacer;
  readonly devices: Devices;

  constructor(inventory: Inventory, feasible: FeasibleSets, placer: TopologyPlacer, devices: Devices) {
    this.inventory = inventory;
    this.feasible = feasible;
    this.placer = placer;
    this.devices = devices;
  }

  /** All the work that has been done on the nodes, in placements of one plain pod. */
  get effort(): number {
    return Math.floor((this.steps + this.placer.hostsWeighed / HOSTS_PER_STEP) / STEPS_PER_PLACEMENT);
  }

  /** For work that leaves everything as it found it. */
  pretend<T>(work: () => T): T {
    const { version } = this.inventory;
    const result = work();
    this.inventory.version = version;
    return result;
  }

  /** The same, for a question about later, when devices whose pods have gone will be free. */
  lookAhead<T>(work: () => T): T {
    return this.pretend(() => {
      const undo = this.devices.lendDeserted();
      try {
        return work();
      } finally {
        undo();
      }
    });
  }

  /** Frees the room, or with `times` -1 takes it again. */
  lift(room: Taken, times: 1 | -1): void {
    const { host, need, kit } = room;
    this.steps++;
    this.placer.occupancy.lift(room, times);
    this.inventory.charge(host, need, -times);
    if (kit !== undefined) this.devices.lend(host, kit, times);
  }

  unplace(shares: readonly Share[]): void {
    for (const { host, set, pods, kit } of shares) {
      if (kit === undefined) this.inventory.charge(host, set.need, -pods);
      else this.devices.untake(host, set.need, kit);
    }
  }

  /** Why the sets do not fit now, if they do not. */
  refusalOf(sets: readonly NeedSet[]): Refusal | undefined {
    return this.pretend(() => {
      const shares = this.placer.place(sets);
      if (typeof shares === "string") return shares;
      this.unplace(shares);
      return undefined;
    });
  }

  /** No more pods than this fit on the node. */
  roomOn(host: Host, need: Need): number {
    if (need.shape.claims.length > 0) return this.placer.roomOn(host, need);
    const pods = podsFitting(host.state.free, need);
    return pods > 0 && isAllowed(host.model, need.shape.constraints) ? pods : 0;
  }

  roomFor({ need, count }: NeedSet): number {
    const { placer } = this;
    return need.shape.claims.length > 0 ? placer.deviceRoomFor(need, count) : placer.roomFor(need, count);
  }

  *hostsAllowedFor({ shape }: Need): Generator<Host> {
    for (const { hosts } of this.feasible.of(shape.constraints).tiers) yield* hosts;
  }

  /** A quick proof that the sets would not fit even if the nodes were empty. */
  isTooSmallFor(sets: readonly NeedSet[]): boolean {
    return sets.some(({ need, count }) => {
      let room = 0;
      for (const { state } of this.hostsAllowedFor(need))
        if ((room += podsFitting(state.size, need)) >= count) return false;
      return true;
    });
  }
}
