import { PLACEHOLDER_LABEL } from "../../api/berth/names.ts";
import { isConflict } from "../../api/errors.ts";
import { extended } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { type AnyClaim, isReservedFor, POD_CLAIM_NAME_ANNOTATION } from "../../api/pod-claims.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Allotment } from "../../engine/devices/allotments.ts";
import type { Pick } from "../../model/devices/claim.ts";
import type { ClaimMeaning } from "../../model/devices/reading.ts";
import { Latest } from "../latest.ts";
import { isRefusal } from "../refusal.ts";
import type { MirrorContext } from "../tracker.ts";
import type { Dialect } from "./dialect.ts";

/** What the engine has decided for a claim, as it stands at the moment of writing. */
export interface Decision {
  readonly allotment: Allotment;
  readonly node: string;
  /** The allotment's own, unless the claim names its requests otherwise. */
  readonly picks: readonly Pick[];
}

export interface ClaimHost {
  readonly context: MirrorContext;
  readonly dialect: Dialect;
  /** Grows when a class or a parameter changes. */
  readonly definitionsVersion: number;
  /** Returns why it cannot be read, if it cannot. */
  meaningOf(namespace: string, spec: AnyClaim["spec"]): ClaimMeaning | string;
  /** Whether clearing its allocation would let another scheduler give out a device that is in use. */
  mustStay(claim: Stored<AnyClaim>): boolean;
  announce(claim: ClaimTracker): void;
  /** A write may or may not have landed. Calls `settle` once it surely has or has not. */
  doubt(claim: ClaimTracker): void;
}

type Consumers = NonNullable<NonNullable<AnyClaim["status"]>["reservedFor"]>;

const STATUS = { subresource: "status" };

const withConsumers = <C extends AnyClaim>(claim: C, reservedFor: Consumers): C => ({
  ...claim,
  status: extended(claim.status, { reservedFor: reservedFor.length > 0 ? reservedFor : undefined }),
});

const withFinalizer = <C extends AnyClaim>(claim: C, finalizer: string): C => ({
  ...claim,
  metadata: extended(claim.metadata, { finalizers: [...(claim.metadata.finalizers ?? []), finalizer] }),
});

/** Its devices count for nothing, unless a pod has come to use it after all. */
export const isPlaceholder = ({ metadata, status }: AnyClaim): boolean =>
  metadata.labels?.[PLACEHOLDER_LABEL] !== undefined &&
  !metadata.ownerReferences?.length &&
  !status?.reservedFor?.length;

/** One ResourceClaim. Its writes go one at a time, and pods that ask meanwhile share the next. */
export class ClaimTracker {
  /** `namespace/name`, which a workload's template knows before the claim exists. */
  readonly id: string;
  readonly latest: Latest<AnyClaim>;
  /** The pod through which its driver is being asked, so that two pods do not ask for two nodes. */
  negotiator: string | undefined;
  isGone = false;
  private readonly applicants = new Map<Stored<Pod>, () => Decision | undefined>();
  private lastWrite: Promise<unknown> = Promise.resolve();
  private reading: { readonly version: number; readonly meaning: ClaimMeaning | string } | undefined;
  private readonly host: ClaimHost;

  constructor(host: ClaimHost, claim: Stored<AnyClaim>) {
    this.id = keyOf(claim.metadata);
    this.host = host;
    this.latest = new Latest(host.context.runtime.cluster, host.dialect.claims, claim);
  }

  get claim(): Stored<AnyClaim> {
    return this.latest.value;
  }

  get isAllocated(): boolean {
    return this.claim.status?.allocation !== undefined;
  }

  get consumers(): Consumers {
    return this.claim.status?.reservedFor ?? [];
  }

  /** It has devices that nobody uses, and that Berth may take back. */
  get isIdle(): boolean {
    if (this.isGone || !this.isAllocated || this.consumers.length > 0 || isPlaceholder(this.claim)) return false;
    const { meaning, claim } = this;
    // What a driver has allocated is given back only by a pod, which must first withdraw the node that it proposed.
    return typeof meaning !== "string" && !meaning.delegation && claim.metadata.deletionTimestamp === undefined;
  }

  /** Its driver chooses its devices, and no scheduler. */
  get isDelegated(): boolean {
    const { meaning } = this;
    return typeof meaning !== "string" && meaning.delegation !== undefined;
  }

  get meaning(): ClaimMeaning | string {
    const { definitionsVersion: version } = this.host;
    const { metadata, spec } = this.claim;
    if (this.reading?.version !== version)
      this.reading = { version, meaning: this.host.meaningOf(metadata.namespace ?? "", spec) };
    return this.reading.meaning;
  }

  /** Why the pod cannot become one of its consumers now. */
  barTo(pod: Pod, claim: AnyClaim = this.claim): string | undefined {
    const { dialect } = this.host;
    if (claim.metadata.deletionTimestamp !== undefined) return "is being deleted";
    if (isPlaceholder(claim)) return `has the label ${PLACEHOLDER_LABEL}`;
    if (isReservedFor(claim, pod)) return undefined;
    const isFull = (claim.status?.reservedFor?.length ?? 0) >= dialect.mostConsumers;
    return isFull ? `already has ${dialect.mostConsumers} consumers, the most that it can` : dialect.barOf(claim);
  }

  /** Tells the engine and the claim's pods what is stored. */
  publish(): void {
    const { context, dialect } = this.host;
    const allocation = isPlaceholder(this.claim) ? undefined : dialect.allocationOf(this.claim);
    if (!this.isGone) context.engine.devices.setClaim(this.id, allocation);
    this.host.announce(this);
  }

  end(): void {
    this.isGone = true;
    this.host.context.engine.devices.setClaim(this.id, undefined);
    this.host.announce(this);
  }

  settle(): Promise<void> {
    return this.inTurn(async () => this.publish());
  }

  /** Adds the pod to its consumers, and allocates it in the same write if it has no devices yet. */
  reserve(pod: Stored<Pod>, decision: () => Decision | undefined): Promise<void> {
    this.applicants.set(pod, decision);
    return this.inTurn(async () => {
      try {
        if (this.applicants.has(pod)) await this.admitApplicants();
      } finally {
        this.applicants.delete(pod);
      }
    });
  }

  /** Takes the pod off its consumers. If `frees`, and nobody else has or awaits it, it gives up its devices too. */
  withdraw(pod: Stored<Pod> | undefined, frees: () => boolean): Promise<void> {
    return this.inTurn(async () => {
      const others = this.consumers.filter(({ uid }) => uid !== pod?.metadata.uid);
      if (others.length === 0 && this.isAllocated && frees()) await this.letGo();
      else if (others.length < this.consumers.length)
        await this.latest.update(withConsumers(this.claim, others), STATUS);
      else return;
      this.publish();
    });
  }

  /** One from a template can become a placeholder instead, since its pod can be given another. */
  private async letGo(): Promise<void> {
    const { host, latest } = this;
    if (!this.claim.metadata.annotations?.[POD_CLAIM_NAME_ANNOTATION] || !host.mustStay(this.claim))
      return latest.update(host.dialect.deallocated(this.claim), STATUS);
    if (this.consumers.length > 0) await latest.update(withConsumers(this.claim, []), STATUS);
    const { metadata } = this.claim;
    const labels = { ...metadata.labels, [PLACEHOLDER_LABEL]: "true" };
    await latest.update({ ...this.claim, metadata: { ...metadata, labels, ownerReferences: undefined } });
  }

  private inTurn(write: () => Promise<void>): Promise<void> {
    const written = this.lastWrite.then(write);
    this.lastWrite = written.catch(() => {});
    return written;
  }

  private async admitApplicants(): Promise<void> {
    const { finalizer } = this.host.dialect;
    const lacksFinalizer = !this.isAllocated && !this.claim.metadata.finalizers?.includes(finalizer);
    const addedFinalizer = lacksFinalizer && this.host.context.runtime.cluster.canAddFinalizer ? finalizer : undefined;
    // On Kubernetes, a write of the status cannot set it.
    if (lacksFinalizer && !addedFinalizer) await this.latest.update(withFinalizer(this.claim, finalizer));
    const applicants = [...this.applicants].flatMap(([pod, decide]) => {
      const decision = decide();
      return decision && !isReservedFor(this.claim, pod) && !this.barTo(pod) ? { pod, decision } : [];
    });
    const [first] = applicants;
    let next = first && !this.isGone && (this.isAllocated ? this.claim : this.allocate(first.decision));
    if (!next) return;
    for (const { pod } of applicants) {
      const { name, uid } = pod.metadata;
      const consumers: Consumers = next.status?.reservedFor ?? [];
      if (!isReservedFor(next, pod) && !this.barTo(pod, next))
        next = withConsumers(next, [...consumers, { resource: "pods", name, uid }]);
    }
    try {
      await this.latest.update(next, { subresource: "status", addedFinalizer });
    } catch (error) {
      // After a conflict, the informer brings the version that settles it.
      if (isRefusal(error)) this.publish();
      else if (!isConflict(error)) this.host.doubt(this);
      throw error;
    }
    this.publish();
  }

  private allocate({ allotment, node, picks }: Decision): AnyClaim | undefined {
    const { devices } = this.host.context.engine;
    const given = picks.flatMap((pick) => {
      const device = devices.deviceNamed(pick.deviceId);
      return device ? extended(pick, { device }) : [];
    });
    const next = given.length === picks.length ? this.host.dialect.allocated(this.claim, given, node) : undefined;
    return next && devices.beginAllocation(this.id, allotment) ? next : undefined;
  }
}
