import TinyQueue from "tinyqueue";
import { remembering } from "../maps.ts";
import { type Cohort, youngerFirst } from "../queue/cohorts.ts";
import type { Tenancy } from "../queue/tenancy.ts";
import type { Tenant } from "../queue/tenant.ts";
import type { Allowance } from "./bench.ts";
import type { Rights } from "./rights.ts";
import type { Shields } from "./shields.ts";
import type { Candidate } from "./victims.ts";

/** Of equal losses, smaller victims are the lesser. */
const RESTART_MS = 1000;
/** What any eviction costs, in GPU time, so that a few seconds are not saved at the price of many more victims. */
const DISRUPTION_MS = 30_000;
const LOOKS_PER_GROUND = 8;

export interface Hunter {
  readonly tenant: Tenant;
  readonly rights: Rights;
  readonly allowancesOf: (tenant: Tenant) => readonly Allowance[];
}

/** The running work that one waiting workload may evict. */
export class Prey {
  /** When a tenant that had to be spared no longer has to be. */
  retryMs = Infinity;
  /** How many tenants have been looked at. */
  looks = 0;
  /** Nodes that are kept for somebody else. */
  isSpared: ((tenant: Tenant) => boolean) | undefined;
  private readonly hunter: Hunter;
  private readonly tenancy: Tenancy;
  private readonly shields: Shields;

  constructor(hunter: Hunter, tenancy: Tenancy, shields: Shields) {
    this.hunter = hunter;
    this.tenancy = tenancy;
    this.shields = shields;
  }

  readonly groundAgainst = remembering(({ youngestFirst: { first } }: Cohort) => {
    this.looks += LOOKS_PER_GROUND;
    return (first && this.hunter.rights.groundAgainst(first)) ?? false;
  });

  readonly candidateOf = remembering((tenant: Tenant): Candidate => {
    const { size, startedMs = 0 } = tenant;
    return { tenant, size, loss: size * (Math.max(this.tenancy.nowMs - startedMs, 0) + RESTART_MS) + DISRUPTION_MS };
  });

  /** Disruption budgets aside. */
  includes(tenant: Tenant): boolean {
    const { cohort, billing, startedMs = 0 } = tenant;
    if (
      cohort === undefined ||
      !this.isWorthAsking(cohort) ||
      !this.groundAgainst(cohort) ||
      tenant === this.hunter.tenant
    )
      return false;
    const safeMs = Math.max(startedMs + (billing?.minRunMs ?? 0), this.shields.safeUntilMs(tenant, this.hunter.tenant));
    if (this.tenancy.nowMs < safeMs) this.retryMs = Math.min(this.retryMs, safeMs);
    return this.tenancy.nowMs >= safeMs && !this.isSpared?.(tenant);
  }

  /** None of its budgets is spent already. */
  mayDisrupt(tenant: Tenant): boolean {
    return this.hunter.allowancesOf(tenant).every(({ pods }) => pods > 0);
  }

  has(isWanted?: (cohort: Cohort) => boolean): boolean {
    for (const cohorts of this.tenancy.cohorts.bySizeClass.values()) {
      for (const cohort of cohorts) {
        if (!this.isWorthAsking(cohort, isWanted) || !this.groundAgainst(cohort)) continue;
        if (!this.youngestIn([cohort]).next().done) return true;
      }
    }
    return false;
  }

  /** One stream for each class of size, the youngest first. Each costs only as much as is read. */
  bySize(isWanted?: (cohort: Cohort) => boolean): Generator<Tenant>[] {
    return Array.from(this.tenancy.cohorts.bySizeClass.values(), (cohorts) => this.youngestIn(cohorts, isWanted));
  }

  *all(): Generator<Tenant> {
    for (const tenant of this.tenancy.tenants) if (this.includes(tenant)) yield tenant;
  }

  private isWorthAsking(cohort: Cohort, isWanted?: (cohort: Cohort) => boolean): boolean {
    this.looks++;
    return cohort.priority < this.hunter.rights.ceiling && isWanted?.(cohort) !== false;
  }

  private *youngestIn(cohorts: Iterable<Cohort>, isWanted?: (cohort: Cohort) => boolean): Generator<Tenant> {
    const heads: { readonly tenant: Tenant; readonly cohort: Cohort; readonly rest?: Iterator<Tenant> }[] = [];
    for (const cohort of cohorts) {
      const tenant = this.isWorthAsking(cohort, isWanted) ? cohort.youngestFirst.first : undefined;
      if (tenant !== undefined) heads.push({ tenant, cohort });
    }
    const queue = new TinyQueue(heads, (a, b) => youngerFirst(a.tenant, b.tenant));
    for (let head = queue.pop(); head !== undefined; head = queue.pop()) {
      const { tenant, cohort } = head;
      if (!this.groundAgainst(cohort)) continue;
      if (head.rest && this.includes(tenant) && this.mayDisrupt(tenant)) yield tenant;
      const rest = head.rest ?? cohort.youngestFirst.inOrder();
      const next = rest.next();
      if (!next.done) queue.push({ tenant: next.value, cohort, rest });
    }
  }
}
