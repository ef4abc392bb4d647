import { formatAmount } from "../../model/amounts.ts";
import { HOUR_MS } from "../../model/quota.ts";
import { explainDevices } from "../devices/reasons.ts";
import type { Refusal } from "../placer.ts";
import type { Account } from "../quota/account.ts";
import { periodStartOf } from "../quota/meter.ts";
import { explain } from "../reasons.ts";
import type { Entry, Request } from "./entry.ts";
import type { Scheduler } from "./scheduler.ts";

const NEVER = "it can never fit these nodes, so it holds nobody back";
const NEVER_BESIDE = "it would not fit even if all that can end had ended, so it holds nobody back";

function budgetSpent({ title, model: { budget } }: Account, nowMs: number): string {
  const renewalMs = periodStartOf(budget, nowMs) + (budget?.periodMs ?? Infinity);
  const until = renewalMs < Infinity ? ` until ${new Date(renewalMs).toISOString().slice(0, 19)}Z` : "";
  return `Insufficient budget: ${title} has spent its ${(budget?.gpuMs ?? 0) / HOUR_MS} GPU-hours${until}`;
}

/**
 * Says why a request waits, from the same books that keep it waiting. The words name no other workload, since they are
 * stored on each waiting object and must seldom change.
 */
export class Explainer {
  /** Everything that is listed has had its turn. */
  isSettled = false;
  /** Equal requests lack the same room, until a node changes. */
  private readonly lacks = new Map<string, string | undefined>();
  private lacksVersion = 0;
  private readonly scheduler: Scheduler;

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  /** Undefined if it has not had its turn yet. */
  explain(request: Request | undefined): string | undefined {
    const { scheduler } = this;
    const entry = request && scheduler.entries.get(request);
    if (entry === undefined) return request && scheduler.obstacles.get(request);
    if (scheduler.preemptor.claims.has(entry)) return "waiting for preempted work to leave";
    const spent = scheduler.accountOutOfBudget(entry);
    if (spent !== undefined) return budgetSpent(spent, scheduler.tenancy.nowMs);
    return this.lackOfQuota(entry) ?? this.lackOfRoom(entry) ?? (this.isSettled ? this.heldBack(entry) : undefined);
  }

  private lackOfQuota(entry: Entry): string | undefined {
    const account = this.scheduler.accountShortOf(entry);
    if (account === undefined) return undefined;
    const fault = account.faultOfSize(entry.demand.amounts);
    if (fault !== undefined) return fault;
    const promised = this.scheduler.preemptor.promisedIn(account);
    const name = account.shortageOf(entry.demand.amounts, promised) ?? "";
    const show = (amount: number): string => formatAmount(name, amount);
    const [needed = 0, limit = 0] = [entry.demand.amounts.get(name), account.limit.get(name)];
    const held = account.heldOf(name) + (promised.get(name) ?? 0);
    const holding = `${account.title} holds ${show(held)} of its limit of ${show(limit)}`;
    return `Insufficient quota: needs ${show(needed)} ${name}, but ${holding} (${show(held + needed - limit)} short)`;
  }

  private lackOfRoom(entry: Entry): string | undefined {
    const { site, list } = this.scheduler;
    const { key, sets } = entry.request;
    const line = list.lineOf(entry);
    if (line === undefined || (line.refusal === undefined && !this.isSettled)) return undefined;
    if (this.lacksVersion !== site.inventory.version) this.lacks.clear();
    const refusal = list.isWorthTrying(line) ? undefined : line.refusal;
    const id = `${refusal}${key}`;
    if (!this.lacks.has(id)) this.lacks.set(id, this.describe(sets, refusal));
    this.lacksVersion = site.inventory.version;
    const lack = this.lacks.get(id);
    if (!lack?.startsWith("Insufficient") || lack.endsWith(NEVER) || !list.isHopeless(line)) return lack;
    return `${lack}; ${NEVER_BESIDE}${line.lastingRule ? ` (even then: ${line.lastingRule})` : ""}`;
  }

  /** Without a refusal, the placer is asked whether there is anything to explain. */
  private describe(sets: Request["sets"], known: Refusal | undefined): string | undefined {
    const { site } = this.scheduler;
    const { placer, feasible, devices } = site;
    const isPlain = known !== undefined && this.scheduler.preemptor.claims.size === 0;
    const refusal = isPlain ? known : site.refusalOf(sets);
    if (refusal === undefined) return undefined;
    const lack = explain(
      sets,
      refusal,
      placer,
      feasible,
      () => placer.explain(sets, refusal) ?? explainDevices(sets, refusal, placer, devices),
    );
    return lack?.startsWith("Insufficient") && site.isTooSmallFor(sets) ? `${lack}; ${NEVER}` : lack;
  }

  private heldBack(entry: Entry): string | undefined {
    const { list, front, preemptor } = this.scheduler;
    const account = list.restrictorOf(entry);
    const line = list.lineOf(entry);
    const advice = entry.runMs < Infinity ? "it would not end in time" : "it states no run time";
    if (account !== undefined)
      return `it fits, but the quota of ${account.title} is kept for work ahead of it, and ${advice}`;
    if (front.isHolding) return "it fits, but nothing may pass the head of the queue yet";
    if (line !== undefined && line.heldUntilMs < Infinity)
      return `it fits, but the room is reserved for work ahead of it, and ${advice}`;
    return preemptor.claims.size > 0 ? "it fits, but the room is kept for work that has preempted others" : undefined;
  }
}
