import { HOUR_MS } from "../../model/quota.ts";

/** The settings of the one scheduler. */
export interface Policy {
  /** Among equal priorities, the queue that has used least of its share goes first. */
  readonly isFairShare: boolean;
  /** Within a queue, work counts as having arrived later by this many times its expected run time. */
  readonly shortJobFactor: number;
  /** The most that this sets work back, and so the longest that later arrivals keep going before it. */
  readonly longestSetbackMs: number;
  /** Work of unknown length is ordered as if it ran this long. */
  readonly assumedRunMs: number;
  /** A gang that has waited this long, beyond its setback, may go before other queues' turns. */
  readonly gangPatienceMs: number;
  /** The first workload that does not fit gets a reservation. */
  readonly reserves: boolean;
  /** Work of equal priority that sorts before a reservation's holder takes its place only if it is this large beside it. */
  readonly overtakingSize: number;
  /** How long nothing at all may pass that workload. */
  readonly holdingMs: number;
  /** Work evicts work of lower priority that holds its quota. */
  readonly preemptsForQuota: boolean;
  /** Work evicts work of lower priority that holds its nodes. */
  readonly preemptsForRoom: boolean;
}

const DEFAULT: Policy = {
  isFairShare: true,
  shortJobFactor: 4,
  longestSetbackMs: 96 * HOUR_MS,
  assumedRunMs: HOUR_MS,
  gangPatienceMs: 8 * HOUR_MS,
  reserves: true,
  overtakingSize: 0.5,
  holdingMs: 0,
  preemptsForQuota: false,
  preemptsForRoom: false,
};

const BY_ARRIVAL: Policy = { ...DEFAULT, isFairShare: false, shortJobFactor: 0, gangPatienceMs: Infinity };

export const POLICIES = {
  default: DEFAULT,
  /** Strictly in order of arrival. */
  fifo: { ...BY_ARRIVAL, holdingMs: Infinity },
  /** In order of arrival, with one reservation and backfill. */
  easy: BY_ARRIVAL,
  /** Whatever fits starts. */
  greedy: { ...BY_ARRIVAL, reserves: false },
} as const satisfies Record<string, Policy>;
