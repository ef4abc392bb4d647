import { sleep } from "../api/clock.ts";
import { ignoreNotFound, isAlreadyExists, isConflict } from "../api/errors.ts";
import type { ObjectName, Stored } from "../api/object.ts";
import { leases } from "../api/resources.ts";
import { formatMicroTime } from "../api/time.ts";
import type { Lease } from "../api/types/coordination-v1.ts";
import type { Runtime } from "../client/runtime.ts";

const LEASE_SECONDS = 15;
/** The holder gives up well before anyone else may take over. */
const RENEW_DEADLINE_MS = 10_000;
const RETRY_MS = 2000;

/** Contends for a Lease. Only this machine's clock is trusted: a Lease expires when it has not been seen to change. */
export class Election {
  private readonly runtime: Runtime;
  private readonly name: ObjectName;
  private readonly identity: string;
  private seen: { readonly lease: Stored<Lease>; readonly sinceMs: number } | undefined;
  private renewedAtMs = 0;

  constructor(runtime: Runtime, name: ObjectName, identity: string) {
    this.runtime = runtime;
    this.name = name;
    this.identity = identity;
  }

  /** Resolves once this process leads, or the runtime stops. A fault on the first try is thrown, later ones reported. */
  async win(onStandby: (leader: string) => void): Promise<void> {
    const { clock, signal } = this.runtime;
    if (await this.claim()) return;
    onStandby(this.seen?.lease.spec?.holderIdentity ?? "another operator");
    do await sleep(clock, RETRY_MS, signal);
    while (!signal.aborted && !(await this.claimOrReport()));
  }

  /** Renews the Lease. Resolves when it is lost, even if a request hangs, or when the runtime stops. */
  async hold(): Promise<void> {
    const { clock, signal } = this.runtime;
    const leftMs = (): number => this.renewedAtMs + RENEW_DEADLINE_MS - clock.nowMs();
    for (;;) {
      await sleep(clock, Math.min(RETRY_MS, leftMs()), signal);
      if (signal.aborted || leftMs() <= 0) return;
      const settled = new AbortController();
      const isHeld = await Promise.race([this.claimOrReport(), sleep(clock, leftMs(), settled.signal)]);
      settled.abort();
      if (!isHeld && this.seen?.lease.spec?.holderIdentity !== this.identity) return;
    }
  }

  /** Lets a standby take over at once. */
  async resign(): Promise<void> {
    const { cluster } = this.runtime;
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
    const { holderIdentity, leaseDurationSeconds = LEASE_SECONDS, ...old } = this.seen?.lease.spec ?? {};
    const isOurs = holderIdentity === this.identity;
    if (holderIdentity && !isOurs && nowMs < (this.seen?.sinceMs ?? 0) + leaseDurationSeconds * 1000) return false;
    const now = formatMicroTime(nowMs);
    const spec = {
      holderIdentity: this.identity,
      leaseDurationSeconds: LEASE_SECONDS,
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
