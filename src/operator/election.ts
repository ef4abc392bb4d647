import { sleep } from "../api/clock.ts";
import { ignoreNotFound, isAlreadyExists, isConflict } from "../api/errors.ts";
import type { ObjectName, Stored } from "../api/object.ts";
import { leases } from "../api/resources.ts";
import { formatMicroTime } from "../api/time.ts";
import type { Lease } from "../api/types/coordination-v1.ts";
import type { Runtime } from "../client/runtime.ts";

export interface LeaseTimes {
  readonly leaseMs: number;
  /** The holder gives up well before anyone else may take over. */
  readonly renewDeadlineMs: number;
  readonly retryMs: number;
  /** Short enough that one lost reply does not lose the lease. */
  readonly requestMs: number;
}

/** In the proportions of Kubernetes' own 15, 10 and 2 seconds. */
export function leaseTimesOf(leaseSeconds: number): LeaseTimes {
  const part = (fifteenths: number): number => Math.round((leaseSeconds * 1000 * fifteenths) / 15);
  return { leaseMs: part(15), renewDeadlineMs: part(10), retryMs: part(2), requestMs: part(4) };
}

type Host = Omit<Runtime, "informers" | "activity">;

/** Contends for a Lease. Only this machine's clock is trusted: a Lease expires when it has not been seen to change. */
export class Election {
  private readonly runtime: Host;
  private readonly times: LeaseTimes;
  private readonly name: ObjectName;
  private readonly identity: string;
  private seen: { readonly lease: Stored<Lease>; readonly sinceMs: number } | undefined;
  private renewedAtMs = -Infinity;

  constructor(runtime: Host, name: ObjectName, identity: string, times: LeaseTimes) {
    this.times = times;
    this.runtime = runtime;
    this.name = name;
    this.identity = identity;
  }

  /** Resolves once this process leads, or the runtime stops. A fault on the first try is thrown, later ones reported. */
  async win(onStandby: (leader: string) => void): Promise<void> {
    const { clock, signal } = this.runtime;
    if (await this.claim()) return;
    onStandby(this.seen?.lease.spec?.holderIdentity ?? "another operator");
    do await sleep(clock, this.times.retryMs, signal);
    while (!signal.aborted && !(await this.claimOrReport()));
  }

  /** Renews the Lease. Resolves when it is lost, even if a request hangs, or when the runtime stops. */
  async hold(): Promise<void> {
    const { clock, signal } = this.runtime;
    const leftMs = (): number => this.renewedAtMs + this.times.renewDeadlineMs - clock.nowMs();
    for (;;) {
      await sleep(clock, Math.min(this.times.retryMs, leftMs()), signal);
      if (signal.aborted || leftMs() <= 0) return;
      const settled = new AbortController();
      const isHeld = await Promise.race([this.claimOrReport(), sleep(clock, leftMs(), settled.signal)]);
      settled.abort();
      if (isHeld || this.seen?.lease.spec?.holderIdentity === this.identity) continue;
      this.renewedAtMs = -Infinity;
      return;
    }
  }

  /**
   * Asked before each write. It goes by the clock, not by a timer, so a process that was paused is stopped at its first
   * write. Returns how long nobody else can lead, which is how long the server may work on the write.
   */
  fence(): number {
    const ageMs = this.runtime.clock.nowMs() - this.renewedAtMs;
    if (ageMs >= this.times.renewDeadlineMs) throw new Error(`this process does not hold the lease ${this.name.name}`);
    return this.times.leaseMs - ageMs;
  }

  /** Lets a standby take over at once. */
  async resign(): Promise<void> {
    const { cluster } = this.runtime;
    this.renewedAtMs = -Infinity;
    const lease = await cluster.get(leases, this.name).catch(ignoreNotFound);
    if (lease?.spec?.holderIdentity !== this.identity) return;
    await cluster.update(leases, { ...lease, spec: { ...lease.spec, holderIdentity: "" } });
  }

  private claimOrReport(): Promise<boolean> {
    return this.claim().catch((error: unknown) => {
      this.runtime.reportError(`claiming lease ${this.name.name}`, error);
      return false;
    });
  }

  private async claim(): Promise<boolean> {
    const { cluster, clock } = this.runtime;
    const nowMs = clock.nowMs();
    const lease = await cluster.get(leases, this.name).catch(ignoreNotFound);
    if (lease && lease.metadata.resourceVersion !== this.seen?.lease.metadata.resourceVersion) {
      this.seen = { lease, sinceMs: clock.nowMs() };
    }
    // A Lease that was deleted under its holder is honoured until it would have expired.
    const { holderIdentity, leaseDurationSeconds = this.times.leaseMs / 1000, ...old } = this.seen?.lease.spec ?? {};
    const isOurs = holderIdentity === this.identity;
    if (holderIdentity && !isOurs && nowMs < (this.seen?.sinceMs ?? 0) + leaseDurationSeconds * 1000) return false;
    const now = formatMicroTime(nowMs);
    const spec = {
      holderIdentity: this.identity,
      leaseDurationSeconds: this.times.leaseMs / 1000,
      renewTime: now,
      acquireTime: isOurs ? old.acquireTime : now,
      leaseTransitions: (old.leaseTransitions ?? 0) + (lease && !isOurs ? 1 : 0),
    };
    try {
      const writing = lease
        ? cluster.update(leases, { ...lease, spec })
        : cluster.create(leases, { metadata: this.name, spec });
      this.seen = { lease: await writing, sinceMs: nowMs };
    } catch (error) {
      if (isConflict(error) || isAlreadyExists(error)) return false;
      throw error;
    }
    this.renewedAtMs = nowMs;
    return true;
  }
}
