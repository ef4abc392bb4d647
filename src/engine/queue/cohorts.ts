import { Heap } from "../heap.ts";
import { Multimap } from "../maps.ts";
import type { Billing } from "../quota/forest.ts";
import type { Tenant } from "./tenant.ts";

/** Running work that any preemptor has the same right against, of sizes within a factor of two. */
export interface Cohort {
  readonly key: string;
  readonly billing: Billing | undefined;
  readonly hasGpus: boolean;
  readonly priority: number;
  readonly sizeClass: number;
  readonly youngestFirst: Heap<Tenant>;
}

export const youngerFirst = (a: Tenant, b: Tenant): number =>
  (b.startedMs ?? 0) - (a.startedMs ?? 0) || b.sequence - a.sequence;

/** Lets a search for victims find the few that would lose least, without looking at all that runs. */
export class Cohorts {
  readonly bySizeClass = new Multimap<number, Cohort>();
  private readonly byKey = new Map<string, Cohort>();
  /** A gang's rooms come one by one, and most clusters never preempt, so filing waits for `refresh`. */
  private readonly unfiled = new Set<Tenant>();

  /** What it holds, or whether it is on its way out, has changed. */
  note(tenant: Tenant): void {
    this.drop(tenant);
    if (tenant.billing !== undefined && tenant.goneByMs === undefined) this.unfiled.add(tenant);
  }

  drop(tenant: Tenant): void {
    const { cohort } = tenant;
    if (cohort === undefined) return void this.unfiled.delete(tenant);
    tenant.cohort = undefined;
    cohort.youngestFirst.delete(tenant);
    if (cohort.youngestFirst.first !== undefined) return;
    this.byKey.delete(cohort.key);
    this.bySizeClass.file(cohort.sizeClass, cohort, false);
  }

  refresh(): void {
    if (this.unfiled.size === 0) return;
    for (const tenant of this.unfiled) (tenant.cohort = this.cohortFor(tenant)).youngestFirst.put(tenant);
    this.unfiled.clear();
  }

  private cohortFor({ billing, standing, held, size, gpus }: Tenant): Cohort {
    const sizeClass = Math.floor(Math.log2(size));
    const priority = standing?.priority ?? Infinity;
    let key = `${billing?.key}\n${priority}\n${sizeClass}`;
    for (const [name, amount] of held) if (amount > 0) key += `\n${name}`;
    let cohort = this.byKey.get(key);
    if (cohort === undefined) {
      this.byKey.set(
        key,
        (cohort = { key, billing, hasGpus: gpus > 0, priority, sizeClass, youngestFirst: new Heap(youngerFirst) }),
      );
      this.bySizeClass.file(sizeClass, cohort);
    }
    return cohort;
  }
}
