import type { Amounts } from "../../model/amounts.ts";
import type { Share } from "../arrange.ts";
import { isAllowed } from "../feasible.ts";
import type { Host } from "../inventory.ts";
import { addTo } from "../maps.ts";
import { podsFitting } from "../need.ts";
import type { Appraiser } from "../queue/appraiser.ts";
import type { Entry } from "../queue/entry.ts";
import type { Tenant } from "../queue/tenant.ts";
import type { Trial } from "../queue/trial.ts";
import { type Account, addAmounts } from "../quota/account.ts";
import type { Demand } from "../quota/tariff.ts";
import type { Rights } from "./rights.ts";
import type { Bench, Candidate } from "./victims.ts";

/** A disruption budget, and how many more of its pods may go. */
export interface Allowance {
  readonly budget: string;
  readonly pods: number;
}

/** The disruption budgets that cover a tenant's running pods: one item for each pod and budget. */
export type Disruptions = (tenant: Tenant) => readonly Allowance[];

/** Counts pods against their budgets. Returns whether every one still holds. */
export function disrupt(disrupted: Map<string, number>, allowances: readonly Allowance[], change: number): boolean {
  let holds = true;
  for (const { budget, pods } of allowances) {
    addTo(disrupted, budget, change);
    holds &&= (disrupted.get(budget) ?? 0) <= pods;
  }
  return holds;
}

export interface Terms {
  readonly entry: Entry;
  readonly trial: Trial;
  readonly appraiser: Appraiser;
  readonly rights: Rights;
  readonly outlookOf: (account: Account) => Amounts;
  readonly allowancesOf: Disruptions;
}

/** Tries victims against the real placer, the limits, the victims' guarantees and their disruption budgets. */
export class VictimBench implements Bench {
  private readonly taken = new Map<Account, Map<string, number>>();
  private readonly disrupted: Map<string, number>;
  private readonly terms: Terms;

  constructor(terms: Terms, disrupted: ReadonlyMap<string, number>) {
    this.terms = terms;
    this.disrupted = new Map(disrupted);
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
    const { entry, trial } = this.terms;
    return trial.isExact ? trial.mayFit && this.canAfford(entry.demand) : this.place() !== undefined;
  }

  /** Where the preemptor would go, if it fits. */
  place(): readonly Share[] | undefined {
    const { entry, trial, appraiser } = this.terms;
    const shares = trial.mayFit && this.canAfford(entry.demand) ? trial.place() : "no room";
    return typeof shares !== "string" && this.canAfford(appraiser.priceOf(entry, shares)) ? shares : undefined;
  }

  isUseful({ model, state }: Host): boolean {
    const { sets } = this.terms.entry.request;
    return sets.some(({ need }) => podsFitting(state.size, need) > 0 && isAllowed(model, need.shape.constraints));
  }

  private canAfford({ amounts }: Demand): boolean {
    const { entry, outlookOf } = this.terms;
    return entry.billing.limited.every(
      (account) => account.shortageOf(amounts, outlookOf(account), this.taken.get(account)) === undefined,
    );
  }

  private disrupt(tenant: Tenant, change: number): boolean {
    return disrupt(this.disrupted, this.terms.allowancesOf(tenant), change);
  }

  private tally(tenant: Tenant, sign: number): void {
    const amounts = tenant.held;
    for (const account of tenant.billing?.accounts ?? [])
      if (account.hasTerms) this.taken.set(account, addAmounts(this.taken.get(account) ?? new Map(), amounts, sign));
  }
}
