import type { Amounts } from "../../model/amounts.ts";
import type { Standing } from "../../model/workload.ts";
import type { Kit } from "../devices/allotments.ts";
import type { Host } from "../inventory.ts";
import type { Need } from "../need.ts";
import type { Billing } from "../quota/forest.ts";
import { type Demand, sumOf } from "../quota/tariff.ts";
import type { Cohort } from "./cohorts.ts";

const SMALLEST_SIZE = 2 ** -20;

/** What one pod takes of one node. */
export interface Room {
  readonly host: Host;
  readonly need: Need;
  /** Its devices, where they have names. */
  kit: Kit | undefined;
  tenant: Tenant;
  charge: Demand;
  /** In `tenant.rooms`. */
  position: number;
}

/** Why running work has to stop. */
export interface Eviction {
  readonly kind: "Priority" | "Reclaim" | "TimeLimit";
  readonly message: string;
}

/** A workload or a lone pod, as the holder of room. It runs, is charged and is evicted as one. */
export class Tenant {
  readonly id: string;
  /** Breaks ties. */
  readonly sequence: number;
  readonly rooms: Room[] = [];
  /** Absent for pods that Berth does not schedule: they are neither charged nor evicted. */
  standing: Standing | undefined;
  /** It belongs to a service or a daemon, so nothing may wait for it to end. */
  isPermanent = false;
  startedMs: number | undefined;
  /** These follow from the above, while it holds room. */
  billing: Billing | undefined;
  endMs = Infinity;
  /** Set once it is on its way out: when it should be gone. */
  goneByMs: number | undefined;
  eviction: Eviction | undefined;
  /** It has preempted, and tenants up to this sequence may not at once do the same to it. */
  shield: { readonly latestSequence: number; readonly untilMs: number } | undefined;
  /** While it could be a victim. */
  cohort: Cohort | undefined;
  /** Of its rooms' charges, until they change. */
  sum: Demand | undefined;

  constructor(id: string, sequence: number) {
    this.id = id;
    this.sequence = sequence;
  }

  /** What it is charged, in all. */
  get held(): Amounts {
    return this.total.amounts;
  }

  get gpus(): number {
    return this.total.gpus;
  }

  /** In GPUs or their worth. It is never 0. */
  get size(): number {
    return this.total.cost + SMALLEST_SIZE;
  }

  private get total(): Demand {
    const { rooms } = this;
    return rooms.length === 1 && rooms[0]
      ? rooms[0].charge
      : (this.sum ??= sumOf(rooms.map(({ charge }) => [charge, 1])));
  }

  /** It is about to start afresh. */
  renew(): void {
    this.startedMs = this.goneByMs = this.eviction = this.shield = undefined;
  }

  /** Its like, holding nothing yet. */
  twin(): Tenant {
    const { standing, isPermanent, startedMs, goneByMs } = this;
    return Object.assign(new Tenant(this.id, this.sequence), { standing, isPermanent, startedMs, goneByMs });
  }
}
