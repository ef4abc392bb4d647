import type { Amounts } from "../../model/amounts.ts";
import type { Share } from "../arrange.ts";
import { type Undo, withhold } from "../queue/booking.ts";
import type { Entry } from "../queue/entry.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import type { Tenant } from "../queue/tenant.ts";
import { type Account, addAmounts, NOTHING } from "../quota/account.ts";
import { type Disruptions, disrupt } from "./bench.ts";

/**
 * The cluster as it will be once those who are leaving have gone and the preemptors have started. One search after
 * another shares it, since a storm has many of both. It must be left before anything is placed for real.
 */
export class Aftermath {
  readonly leaving = new Set<Tenant>();
  /** By disruption budget. */
  readonly disrupted = new Map<string, number>();
  private readonly outlooks = new Map<Account, Map<string, number>>();
  /** Present while the nodes show it. */
  private undos: Undo[] | undefined;
  private readonly scheduler: Scheduler;
  private readonly disruptions: Disruptions | undefined;

  constructor(scheduler: Scheduler, disruptions: Disruptions | undefined) {
    const { tenancy, preemptor } = scheduler;
    this.scheduler = scheduler;
    this.disruptions = disruptions;
    for (const tenant of tenancy.leaving) if (tenancy.isLeaving(tenant)) this.noteLeaving(tenant);
    for (const { billing, demand } of preemptor.claims.keys()) this.expect(billing.accounts, demand.amounts, 1);
  }

  /** What the account will hold beyond today's. */
  readonly outlookOf = (account: Account): Amounts => this.outlooks.get(account) ?? NOTHING;

  /** Has the nodes show it. */
  enter(): void {
    if (this.undos !== undefined) return;
    const { site, preemptor } = this.scheduler;
    this.undos = [site.pretend(() => site.devices.lendDeserted())];
    this.show(
      this.leaving,
      [...preemptor.claims.values()].flatMap(({ shares }) => shares),
    );
  }

  leave(): void {
    this.scheduler.site.pretend(() => {
      for (const undo of this.undos?.reverse() ?? []) undo();
    });
    this.undos = undefined;
  }

  noteStrike({ billing, demand }: Entry, shares: readonly Share[], evicted: readonly Tenant[]): void {
    for (const tenant of evicted) this.noteLeaving(tenant);
    this.expect(billing.accounts, demand.amounts, 1);
    this.show(evicted, shares);
  }

  private noteLeaving(tenant: Tenant): void {
    this.leaving.add(tenant);
    this.expect(tenant.billing?.accounts ?? [], tenant.held, -1);
    disrupt(this.disrupted, this.disruptions?.(tenant) ?? [], 1);
  }

  private expect(accounts: readonly Account[], amounts: Amounts, sign: number): void {
    for (const account of accounts)
      if (account.hasTerms)
        this.outlooks.set(account, addAmounts(this.outlooks.get(account) ?? new Map(), amounts, sign));
  }

  private show(gone: Iterable<Tenant>, started: readonly Share[]): void {
    const { site, tenancy } = this.scheduler;
    const rooms = [...gone].flatMap((tenant) => tenant.rooms);
    site.pretend(() => {
      for (const room of rooms) site.lift(room, 1);
      this.undos?.push(
        () => rooms.forEach((room) => site.lift(room, -1)),
        withhold(site, tenancy, [{ shares: started, isGoneBy: () => false }]),
      );
      for (const share of started) this.undos?.push(site.placer.occupancy.book(share));
    });
  }
}
