import type { Amounts } from "../../model/amounts.ts";
import type { Entry } from "../queue/entry.ts";
import type { Policy } from "../queue/policy.ts";
import type { Eviction, Tenant } from "../queue/tenant.ts";
import { type Account, NOTHING } from "../quota/account.ts";

/** How the two stand in one tree. */
type Standing = "reclaims" | "protected" | "level";

/** The parts of two paths below the last account that they share. */
function sidesOf(a: Account, b: Account): readonly [readonly Account[], readonly Account[]] {
  let depth = 0;
  while (depth < a.path.length && a.path[depth] === b.path[depth]) depth++;
  return [a.path.slice(depth), b.path.slice(depth)];
}

/** Whom one waiting workload may evict, and on what ground. */
export class Rights {
  private readonly entry: Entry;
  /** The trees in which a limit stops it. */
  private readonly shortTrees: ReadonlySet<string>;
  private readonly byPriority: boolean;
  /** What each account will hold beyond today's, once those who are leaving have gone and their successors have come. */
  private readonly outlookOf: (account: Account) => Amounts;

  constructor(entry: Entry, short: readonly Account[], policy: Policy, outlookOf: (account: Account) => Amounts) {
    this.entry = entry;
    this.shortTrees = new Set(short.map(({ model }) => model.tree));
    this.byPriority = policy.preemptsForRoom || (policy.preemptsForQuota && short.length > 0);
    this.outlookOf = outlookOf;
  }

  /** `taken` is what other victims of the same preemption take off each account. */
  groundAgainst(victim: Tenant, taken?: ReadonlyMap<Account, Amounts>): Eviction["kind"] | undefined {
    const { billing, request } = this.entry;
    let reclaims = false;
    for (const leaf of billing.leaves) {
      const { tree } = leaf.model;
      // A queue's guarantee is a claim on the nodes too; a QuotaSubtree's only on its own tree.
      const other =
        (leaf.isQueue || this.shortTrees.has(tree)) && victim.billing?.leaves.find((l) => l.model.tree === tree);
      const standing = other && other !== leaf ? this.standingOf(leaf, other, victim, taken) : "level";
      if (standing === "protected") return undefined;
      reclaims ||= standing === "reclaims";
    }
    if (reclaims) return "Reclaim";
    return this.byPriority && (victim.standing?.priority ?? Infinity) < request.standing.priority
      ? "Priority"
      : undefined;
  }

  private standingOf(leaf: Account, other: Account, victim: Tenant, taken?: ReadonlyMap<Account, Amounts>): Standing {
    const { amounts } = this.entry.demand;
    const [ownSide, otherSide] = sidesOf(leaf, other);
    const { held } = victim;
    if (otherSide.some((account) => account.guarantees(held, this.outlookOf(account), NOTHING, taken?.get(account))))
      return "protected";
    // Below the highest account with a guarantee, lending is that account's own affair.
    const owner = ownSide.find(({ guarantee }) => guarantee.size > 0);
    if (!owner?.model.reclaims || !owner.guarantees(amounts, amounts, this.outlookOf(owner))) return "level";
    return [...owner.guarantee.keys()].some((name) => amounts.get(name) && held.get(name)) ? "reclaims" : "level";
  }
}
