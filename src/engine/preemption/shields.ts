import type { Tenant } from "../queue/tenant.ts";

const SHIELD_MS = 600_000;
const REMEMBERED_VICTIMS = 16_384;

/**
 * A preemptor is safe for a while from those who were there before it struck, or its victims would have gone in vain.
 * The while doubles each time that it has been a victim itself, so that no ring of evictions can go on for ever.
 */
export class Shields {
  /** Of the latest tenant that has asked for room. */
  latestSequence = 0;
  /** A victim comes back as a new tenant with the same id. */
  private readonly victims = new Map<string, { readonly sequence: number; readonly times: number }>();

  noteVictim(tenant: Tenant): void {
    const times = (this.victims.get(tenant.id)?.times ?? 0) + 1;
    const sequence = this.sequenceOf(tenant);
    if (this.victims.size >= REMEMBERED_VICTIMS) this.victims.clear();
    this.victims.set(tenant.id, { sequence, times });
  }

  raise(tenant: Tenant, latestSequence: number, nowMs: number): void {
    tenant.shield = { latestSequence, untilMs: nowMs + SHIELD_MS * 2 ** (this.victims.get(tenant.id)?.times ?? 0) };
  }

  safeUntilMs({ shield }: Tenant, from: Tenant): number {
    return shield !== undefined && this.sequenceOf(from) <= shield.latestSequence ? shield.untilMs : 0;
  }

  private sequenceOf({ id, sequence }: Tenant): number {
    return this.victims.get(id)?.sequence ?? sequence;
  }
}
