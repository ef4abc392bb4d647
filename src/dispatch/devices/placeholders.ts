import { PLACEHOLDER_LABEL } from "../../api/berth/names.ts";
import { ignoreAlreadyExists, ignoreNotFound } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import { type AnyClaim, CLAIM_FINALIZERS, claimKeysOf } from "../../api/pod-claims.ts";
import { pods, resourceClaims } from "../../api/resources.ts";
import type { ResourceClaim } from "../../api/types/resource-v1.ts";
import type { Index, Informer } from "../../client/informer.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";
import type { Pick } from "../../model/devices/claim.ts";
import type { Context } from "../tracker.ts";
import { isPlaceholder } from "./claim-tracker.ts";
import type { Rivals } from "./rivals.ts";

const SWEEP = "those that can go";
const RELINK = "the pods that have lost them";
const SWEEP_MS = 2000;
const REQUEST = "placeholder";

/** The devices that it has to itself. kube-scheduler counts shares, so it never forgets those. */
function wholeDevicesOf(claim: AnyClaim | undefined): string[] {
  const allocation = claim?.status?.allocation;
  const results = allocation && "devices" in allocation ? allocation.devices?.results : undefined;
  return (results ?? []).flatMap(({ driver, pool, device, shareID, adminAccess }) =>
    shareID || adminAccess ? [] : `${driver}/${pool}/${device}`,
  );
}

const picksOf = (deviceIds: readonly string[]): Pick[] => deviceIds.map((deviceId) => ({ request: REQUEST, deviceId }));

/**
 * kube-scheduler keeps a set of taken devices. A device enters it when any claim is given it, and leaves when any claim
 * lets go, so the end of a clash makes it forget the claim that stays. A placeholder is a claim that has the device for no
 * pod, and so keeps it in that set: either the one that lost, or one made as soon as the device has been forgotten.
 */
export class Placeholders {
  private readonly claims: Informer<ResourceClaim>;
  private readonly holders: Index<ResourceClaim>;
  private readonly placeholders: Index<ResourceClaim>;
  /** By uid: those with nothing left to guard at the last sweep. */
  private spare = new Set<string>();
  private unfinished = 0;
  private readonly queue: WorkQueue;
  private readonly context: Context;
  private readonly rivals: Rivals;

  constructor(context: Context, rivals: Rivals) {
    const { runtime } = context;
    this.context = context;
    this.rivals = rivals;
    this.claims = runtime.informers.of(resourceClaims);
    this.holders = this.claims.index((claim) => (isPlaceholder(claim) ? undefined : wholeDevicesOf(claim)));
    this.placeholders = this.claims.index((claim) => (isPlaceholder(claim) ? SWEEP : undefined));
    this.queue = new WorkQueue(runtime, {
      name: "the placeholders for",
      reconcile: (key) => (key === SWEEP ? this.sweep() : key === RELINK ? this.relink() : this.remind(key)),
    });
    this.claims.subscribe((claim, old) => {
      if (claim && isPlaceholder(claim)) {
        this.queue.add(RELINK);
        this.queue.addAt(SWEEP, runtime.clock.nowMs() + SWEEP_MS);
      }
      if (claim?.status?.allocation) return;
      for (const deviceId of wholeDevicesOf(old)) if (this.isHeld(deviceId)) this.queue.add(deviceId);
    });
  }

  /** Whether a rival would be quick to take a device that the claim has in common with another, if it let go. */
  mustStay(claim: Stored<AnyClaim>): boolean {
    const isOthers = (deviceId: string): boolean =>
      [...this.holders.get(deviceId).values()].some(({ metadata }) => metadata.uid !== claim.metadata.uid);
    return this.rivals.wants(picksOf(wholeDevicesOf(claim).filter(isOthers)));
  }

  private isHeld(deviceId: string): boolean {
    return this.holders.get(deviceId).size > 0;
  }

  private async remind(deviceId: string): Promise<undefined> {
    if (!this.isHeld(deviceId)) return;
    const { cluster } = this.context.runtime;
    // Only the name of a pool can have a slash.
    const [driver = "", ...pool] = deviceId.split("/");
    const device = pool.pop() ?? "";
    this.unfinished++;
    try {
      const claim = await cluster.create(resourceClaims, {
        metadata: {
          namespace: this.context.stateNamespace,
          generateName: "berth-placeholder-",
          labels: { [PLACEHOLDER_LABEL]: "true" },
          finalizers: [CLAIM_FINALIZERS.v1],
        },
        spec: { devices: { requests: [{ name: REQUEST, exactly: { deviceClassName: REQUEST } }] } },
      });
      const allocation = { devices: { results: [{ request: REQUEST, driver, pool: pool.join("/"), device }] } };
      await cluster.update(resourceClaims, { ...claim, status: { allocation } }, { subresource: "status" });
    } finally {
      this.unfinished--;
    }
  }

  /** Gives a fresh claim to each pod that has lost its own. Kubernetes' claim controller would only find the old one again. */
  private async relink(): Promise<undefined> {
    const { cluster, informers } = this.context.runtime;
    for (const [key, { metadata: lost, spec }] of this.placeholders.get(SWEEP))
      for (const pod of informers.of(pods).index(claimKeysOf).get(key).values()) {
        const statuses = pod.status?.resourceClaimStatuses ?? [];
        if (pod.spec.nodeName || !statuses.some(({ resourceClaimName }) => resourceClaimName === lost.name)) continue;
        const { namespace, generateName = "", annotations, uid } = lost;
        const { [PLACEHOLDER_LABEL]: _, ...labels } = lost.labels ?? {};
        // The same on each try.
        const name = generateName + uid.slice(-12);
        const metadata = {
          namespace,
          name,
          generateName,
          labels,
          annotations,
          ownerReferences: [controlledBy(pods, pod)],
        };
        await cluster.create(resourceClaims, { metadata, spec }).catch(ignoreAlreadyExists);
        const resourceClaimStatuses = statuses.map((one) =>
          one.resourceClaimName === lost.name ? { ...one, resourceClaimName: name } : one,
        );
        const body = { metadata: { resourceVersion: pod.metadata.resourceVersion }, status: { resourceClaimStatuses } };
        await cluster
          .patch(pods, pod.metadata, { type: "merge", body }, { subresource: "status" })
          .catch(ignoreNotFound);
      }
  }

  private async sweep(): Promise<Next> {
    const { cluster, clock } = this.context.runtime;
    // The claim controller may have put the name back from an older view.
    this.queue.add(RELINK);
    const all = [...this.placeholders.get(SWEEP).values()].filter(({ metadata }) => !metadata.deletionTimestamp);
    const spare = all.filter((claim) => this.isSpare(claim));
    // Twice in a row, since a device that has just come free may be on its way to a rival.
    const due = spare.filter(({ metadata }) => this.spare.has(metadata.uid));
    this.spare = new Set(spare.map(({ metadata }) => metadata.uid));
    for (const { metadata } of due)
      await cluster.delete(resourceClaims, metadata, { preconditions: { uid: metadata.uid } }).catch(ignoreNotFound);
    return all.length > 0 ? { wakeAtMs: clock.nowMs() + SWEEP_MS } : undefined;
  }

  /** A claim that lost may have more devices and counts against a quota, so it is replaced once that is safe. */
  private isSpare(claim: Stored<ResourceClaim>): boolean {
    if (!claim.status?.allocation) return this.unfinished === 0;
    if (claim.metadata.namespace !== this.context.stateNamespace) return !this.mustStay(claim);
    return !wholeDevicesOf(claim).some((deviceId) => this.isHeld(deviceId));
  }
}
