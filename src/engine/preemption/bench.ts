import type { Amounts } from "../../model/amounts.ts";
import type { Share } from "../arrange.ts";
import { isAllowed } from "../feasible.ts";
import type { Host } from "../inventory.ts";
import { podsFitting } from "../need.ts";
import type { Appraiser } from "../queue/appraiser.ts";
import type { Entry } from "../queue/entry.ts";
import type { Tenant } from "../queue/tenant.ts";
import type { Trial } from "../queue/trial.ts";
import { type Account, addAmounts, NOTHING } from "../quota/account.ts";
import type { Demand } from "../quota/tariff.ts";
import type { Rights } from "./rights.ts";
import type { Bench, Candidate } from "./victims.ts";

/** A disruption budget, and how many more of its pods may go. */
export interface Allowance {
  readonly budget: string;
  readonly pods: number;
}

export interface Terms {
  readonly entry: Entry;
  readonly trial: Trial;
  readonly appraiser: Appraiser;
  readonly rights: Rights;
  readonly outlookOf: (account: Account) => Amounts;
  /** One for each of the tenant's pods and each budget that covers it. */
  readonly allowancesOf: (tenant: Tenant) => readonly Allowance[];
}

/** Tries victims against the real placer, the limits, the victims' guarantees and their disruption budgets. */
export class VictimBench implements Bench {
  /** Where the preemptor went, the last time that it fitted. */
  shares: readonly Share[] = [];
  private readonly taken = new Map<Account, Map<string, number>>();
  private readonly disrupted = new Map<string, number>();
  private readonly terms: Terms;

  constructor(terms: Terms, leaving: Iterable<Tenant>) {
    this.terms = terms;
    for (const tenant of leaving) this.disrupt(tenant, 1);
  }

  groundAgainst(tenant: Tenant): ReturnType<Rights["groundAgainst"]> {
    return this.terms.rights.groundAgainst(tenant, this.taken);
  }

  take({ tenant }: Pick<Candidate, "tenant">): boolean {
    if (this.groundAgainst(tenant) === undefined) return false;
    if (!this.disrupt(tenant, 1)) {
      this.disrupt(tenant, -1);
      return false;
    }
    this.tally(tenant, 1);
    this.terms.trial.lift(tenant.rooms);
    return true;
  }

  spare({ tenant }: Candidate): void {
    this.disrupt(tenant, -1);
    this.tally(tenant, -1);
    this.terms.trial.putBack(tenant.rooms);
  }

  fits(): boolean {
    const { entry, trial, outlookOf, appraiser } = this.terms;
    const isShortOf = ({ amounts }: Demand): boolean =>
      entry.billing.limited.some((account) => {
        const change = addAmounts(new Map(outlookOf(account)), this.taken.get(account) ?? NOTHING, -1);
        return account.shortageOf(amounts, change) !== undefined;
      });
    if (!trial.mayFit || isShortOf(entry.demand)) return false;
    const shares = trial.place();
    if (typeof shares === "string" || isShortOf(appraiser.priceOf(entry, shares))) return false;
    this.shares = shares;
    return true;
  }

  isUseful({ model, state }: Host): boolean {
    const { sets } = this.terms.entry.request;
    return sets.some(({ need }) => podsFitting(state.size, need) > 0 && isAllowed(model, need.shape.constraints));
  }

  /** Returns whether every budget still holds. */
  private disrupt(tenant: Tenant, change: number): boolean {
    let holds = true;
    for (const { budget, pods } of this.terms.allowancesOf(tenant)) {
      const count = (this.disrupted.get(budget) ?? 0) + change;
      this.disrupted.set(budget, count);
      holds &&= count <= pods;
    }
    return holds;
  }

  private tally(tenant: Tenant, sign: number): void {
    const amounts = tenant.held;
    for (const account of tenant.billing?.accounts ?? [])
      if (account.guarantee.size + account.limit.size > 0)
        this.taken.set(account, addAmounts(this.taken.get(account) ?? new Map(), amounts, sign));
  }
}
