import type { Standing } from "../../model/workload.ts";
import type { NeedSet } from "../need.ts";
import type { Billing } from "../quota/forest.ts";
import type { Demand } from "../quota/tariff.ts";
import type { Tenant } from "./tenant.ts";

/** A wish for room, granted whole or not at all. */
export interface Request {
  /** Equal for requests with equal sets, as `keyOfSets` makes it. */
  readonly key: string;
  readonly sets: readonly NeedSet[];
  readonly standing: Standing;
  /** Who will hold the room. */
  readonly tenant: Tenant;
  /** Breaks ties in order of first sight. */
  readonly sequence: number;
  /** It makes good what an admitted gang has lost, and goes before all new work. */
  readonly isRepair: boolean;
  /** One more pod of admitted work. No reservation holds it back, since that may be waiting for this work to end. */
  readonly isExtra?: boolean | undefined;
  readonly isLonePod?: boolean | undefined;
}

export function keyOfSets(sets: readonly NeedSet[]): string {
  return sets.map(({ need, count }) => `${count}*${need.shape.key}`).join("\n");
}

/** A request that has its place in the queue. */
export interface Entry {
  readonly request: Request;
  /** The least that it will be charged, until a placement shows that its devices come to more. */
  demand: Demand;
  readonly billing: Billing;
  /** Infinite if unknown. */
  readonly runMs: number;
  /** Its arrival, set back by its length. */
  readonly dueMs: number;
}
