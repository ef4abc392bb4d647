import type { Amounts } from "../../model/amounts.ts";
import type { Entry } from "../queue/entry.ts";
import type { Policy } from "../queue/policy.ts";
import type { Eviction, Tenant } from "../queue/tenant.ts";
import { type Account, NOTHING } from "../quota/account.ts";

/** How the two stand in one tree. */
type Standing = "reclaims" | "protected" | "level";

/** Whom one waiting workload may evict, and on what ground. */
export class Rights {
  private readonly entry: Entry;
  /** Only work of a lower priority than this can be a victim. */
  readonly ceiling: number;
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
    const mayReclaim = entry.billing.accounts.some((account) => this.isOwed(account));
    this.ceiling = mayReclaim ? Infinity : this.byPriority ? entry.request.standing.priority : -Infinity;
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

  private isOwed(account: Account): boolean {
    const { amounts } = this.entry.demand;
    return Boolean(account.model.reclaims) && account.guarantees(amounts, amounts, this.outlookOf(account));
  }

  /** Only what lies below the last account that the two share counts. */
  private standingOf(leaf: Account, other: Account, { held }: Tenant, taken?: ReadonlyMap<Account, Amounts>): Standing {
    let fork = 0;
    while (fork < leaf.path.length && leaf.path[fork] === other.path[fork]) fork++;
    for (let depth = fork, account = other.path[depth]; account !== undefined; account = other.path[++depth])
      if (account.guarantees(held, this.outlookOf(account), NOTHING, taken?.get(account))) return "protected";
    // Below the highest account with a guarantee, lending is that account's own affair.
    const owner = leaf.path.find(({ guarantee }, depth) => depth >= fork && guarantee.size > 0);
    if (owner === undefined || !this.isOwed(owner)) return "level";
    const { amounts } = this.entry.demand;
    return [...owner.guarantee.keys()].some((name) => amounts.get(name) && held.get(name)) ? "reclaims" : "level";
  }
}
