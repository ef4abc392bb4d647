import type { Devices } from "./devices/devices.ts";
import { isAllowed } from "./feasible.ts";
import type { Parts } from "./gang.ts";
import type { Host } from "./inventory.ts";
import { isAsk, isSlot } from "./ledger.ts";
import type { Grant } from "./queue/scheduler.ts";
import type { Tenant } from "./queue/tenant.ts";
import type { Roster } from "./roster.ts";

/** Whose situation has changed. The engine is then asked what it now is. */
export interface Decisions {
  /** Workloads that were given slots, in the order decided. */
  readonly admitted: readonly string[];
  readonly workloads: ReadonlySet<string>;
  readonly pods: ReadonlySet<string>;
  /** Workloads and lone pods that must now stop. Each keeps its room until it is removed. */
  readonly evicted: readonly string[];
  /** When to call `decide` again even if nothing happens. */
  readonly wakeAtMs: number;
  /** False if the limit on attempts was reached, and `decide` should be called again. */
  readonly isComplete: boolean;
}

/** One round of decisions: it turns the scheduler's grants into slots, and follows up what each change has unsettled. */
export class Round {
  private readonly admitted: string[] = [];
  private readonly workloads = new Set<string>();
  private readonly parts: Parts;
  private readonly roster: Roster;
  private readonly devices: Devices;

  constructor(parts: Parts, roster: Roster) {
    this.parts = parts;
    this.roster = roster;
    this.devices = parts.scheduler.site.devices;
  }

  play(mostAttempts: number): Decisions {
    const { scheduler, ledger } = this.parts;
    const { admitted, workloads } = this;
    const evicted: string[] = [];
    let isComplete = false;
    this.settle();
    const effortBefore = scheduler.site.effort;
    for (let attempts = 0; !isComplete && attempts + scheduler.site.effort - effortBefore < mostAttempts; attempts++) {
      const step = scheduler.step();
      if (typeof step !== "string") this.admit(step);
      const victims = scheduler.tenancy.evicted.splice(0);
      for (const tenant of victims) if (this.evict(tenant)) evicted.push(tenant.id);
      const hasRuleNews = this.parts.placer.misfiled.size > 0;
      this.settle();
      isComplete = step === "idle" && victims.length === 0 && !hasRuleNews;
    }
    const pods = ledger.touchedPods;
    for (const { pod } of this.devices.touchedSlots) if (pod !== undefined) pods.add(pod.id);
    this.devices.touchedSlots.clear();
    ledger.touchedPods = new Set();
    return { admitted, evicted, workloads, pods, isComplete, wakeAtMs: scheduler.wakeAtMs };
  }

  /** Reviews some of the nodes that hold only bound pods, ahead of the round. Says whether any are left. */
  reviewSettledHosts(most: number): boolean {
    const { ledger } = this.parts;
    for (const host of ledger.suspects) {
      if (!ledger.slotsOn(host).every(({ pod }) => pod?.isFirm)) continue;
      if (most-- === 0) return true;
      this.revokeBadSlots(host);
      ledger.suspects.delete(host);
    }
    return false;
  }

  private admit({ request, shares }: Grant): void {
    if (!isAsk(request)) return;
    const { asker, sets, tenant } = request;
    for (const share of shares) {
      const role = sets.find((set) => set === share.set)?.role;
      for (let i = 0; i < share.pods; i++) {
        const slot = this.parts.ledger.open(share, tenant, role);
        if ("model" in asker) this.parts.ledger.seat(asker, slot);
      }
    }
    if ("model" in asker) return;
    this.roster.touchGang(asker.id).admit();
    this.admitted.push(asker.id);
  }

  /** Returns false for a lone pod that had only been promised its room, and simply waits again. */
  private evict(tenant: Tenant): boolean {
    const slots = tenant.rooms.filter(isSlot);
    const gang = this.roster.gangs.get(tenant.id);
    if (gang !== undefined) this.roster.touchGang(gang.id);
    for (const pod of gang?.members ?? []) this.parts.ledger.touchedPods.add(pod.id);
    for (const slot of slots) {
      if (slot.pod === undefined) continue;
      this.parts.ledger.touchedPods.add(slot.pod.id);
      if (slot.pod.crew === undefined && !slot.pod.isFirm) this.parts.ledger.close(slot);
    }
    return tenant.rooms.length > 0;
  }

  private settle(): void {
    const { touchedCrews, suspects } = this.parts.ledger;
    for (this.followRules(); touchedCrews.size + suspects.size > 0; this.followRules()) {
      for (const crew of touchedCrews) {
        const gang = this.roster.gangs.get(crew.id);
        const grants = gang?.grants;
        gang?.settle();
        touchedCrews.delete(crew);
        this.workloads.add(crew.id);
        if (gang?.grants !== grants) this.admitted.push(crew.id);
        if (gang?.workload === undefined && gang?.members.size === 0) this.roster.gangs.delete(crew.id);
      }
      for (const host of suspects) {
        this.revokeBadSlots(host);
        suspects.delete(host);
      }
    }
  }

  /** Acts on what pods' comings and goings mean for others' rules. */
  private followRules(): void {
    const { ledger, scheduler } = this.parts;
    const { occupancy, misfiled } = this.parts.placer;
    if (occupancy.isQuiet && misfiled.size === 0) return;
    occupancy.review(ledger.suspects, (key) => scheduler.list.hasLine(key));
    for (const asker of misfiled) {
      if (!("model" in asker)) ledger.touchedCrews.add(asker);
      else if (asker.request) ledger.queue(asker, asker.request.standing, asker.standsFor);
    }
    misfiled.clear();
    for (const key of occupancy.woken) scheduler.list.wakeLine(key);
    if (occupancy.woken.size > 0) this.parts.inventory.version++;
    occupancy.woken.clear();
  }

  /** Room that is only promised goes back if the node is now ruled out, or somebody else has taken it. Latest first. */
  private revokeBadSlots(host: Host): void {
    const slots = this.parts.ledger.slotsOn(host);
    for (const slot of slots) {
      this.devices.cover(slot);
      if (slot.need.shape.claims.length > 0) this.parts.scheduler.tenancy.reprice(slot);
    }
    for (const slot of slots.reverse()) {
      if (slot.pod?.isFirm) continue;
      const isOverdrawn = slot.need.parts.some(({ resource }) => (host.state.free[resource] ?? 0) < 0);
      const isUsable = !isOverdrawn && isAllowed(host.model, slot.need.shape.constraints);
      if (isUsable && this.devices.isSound(slot) && this.parts.placer.isSound(slot)) continue;
      if (slot.role !== undefined) this.roster.touchGang(slot.role.crew.id).isRepair = true;
      this.parts.ledger.close(slot);
    }
    if (host.model === undefined && this.parts.ledger.slotsOn(host).length === 0) this.parts.inventory.forget(host);
  }
}
