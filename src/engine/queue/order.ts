import type { Entry, Request } from "./entry.ts";
import type { Policy } from "./policy.ts";

/** Who goes before whom. */
export class Order {
  /** The time at which growing priorities are compared. It moves only when the wait list is sorted again. */
  atMs = 0;
  /** What goes before other queues' turns. It too is chosen only then. */
  overdue: Request | undefined;
  private readonly policy: Policy;

  constructor(policy: Policy) {
    this.policy = policy;
  }

  /** A fixed handicap favours short work, and ages long work without any sorting as time passes. */
  dueMsOf(arrivalMs: number, runMs: number): number {
    const { shortJobFactor, longestSetbackMs, assumedRunMs } = this.policy;
    return arrivalMs + Math.min(shortJobFactor * (runMs < Infinity ? runMs : assumedRunMs), longestSetbackMs);
  }

  /** Negative if `a` goes first. */
  readonly compare = (a: Entry, b: Entry): number =>
    this.compareRanks(a, b) ||
    this.compareOverdue(a, b) ||
    compareShares(a, b) ||
    a.dueMs - b.dueMs ||
    a.request.sequence - b.request.sequence;

  /** Whether `a` may take room that is being gathered for `b`. Much smaller work must not, or `b` could starve. */
  outranks(a: Entry, b: Entry): boolean {
    const byRank = this.compareRanks(a, b);
    if (byRank !== 0) return byRank < 0;
    if (this.compare(a, b) >= 0) return false;
    return a.demand.cost >= b.demand.cost * this.policy.overtakingSize || (isGuaranteed(a) && !isGuaranteed(b));
  }

  compareRanks(a: Entry, b: Entry): number {
    return Number(b.request.isRepair) - Number(a.request.isRepair) || this.priorityOf(b) - this.priorityOf(a);
  }

  /** It does not pass queues that are owed their guarantee, unless its own is too. */
  private compareOverdue(a: Entry, b: Entry): number {
    if (a.request !== this.overdue && b.request !== this.overdue) return 0;
    return isOwed(a) === isOwed(b) ? Number(b.request === this.overdue) - Number(a.request === this.overdue) : 0;
  }

  private priorityOf({ request: { standing } }: Entry): number {
    const { priority, prioritySlope, createdMs = standing.arrivalMs } = standing;
    return prioritySlope ? priority + (prioritySlope * Math.max(this.atMs - createdMs, 0)) / 1000 : priority;
  }
}

const isOwed = ({ billing }: Entry): boolean => (billing.queue.path[0]?.share ?? 0) < 0;

/** Level by level from the roots, so that a department's share does not depend on how many queues it has. */
function compareShares({ billing: { queue: a } }: Entry, { billing: { queue: b } }: Entry): number {
  if (a === b) return 0;
  for (let depth = 0; depth < a.path.length || depth < b.path.length; depth++) {
    const difference = (a.path[depth]?.share ?? 0) - (b.path[depth]?.share ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}

export function isGuaranteed({ billing, demand: { amounts } }: Entry): boolean {
  return billing.queue.path.some((account) => account.guarantees(amounts, amounts));
}
