import { storageClassOf } from "../../api/kinds/core/volume/storage-class.ts";
import { keyOf, type KubeObject } from "../../api/object.ts";
import { persistentVolumeClaims, persistentVolumes, storageClasses } from "../../api/resources.ts";
import type { PersistentVolume, PersistentVolumeClaim } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { reconcileEach } from "../shared/controller.ts";
import { isDeleting, writeStatus } from "../shared/writes.ts";
import { type Claim, closestFit, isKeptFor, mismatchOf, type Volume } from "./matching.ts";

const BIND_COMPLETED = "pv.kubernetes.io/bind-completed";
/** On a claim or a volume whose partner was chosen here, and not by its author. */
const BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller";

function byClaim({ spec }: PersistentVolume): string | undefined {
  return spec?.claimRef && keyOf({ namespace: spec.claimRef.namespace, name: spec.claimRef.name ?? "" });
}
const byClassWhileFree = (volume: PersistentVolume): string | undefined =>
  volume.spec?.claimRef ? undefined : storageClassOf(volume);
const byVolume = ({ spec }: PersistentVolumeClaim): string | undefined => spec?.volumeName;
const byClassWhileWaiting = (claim: PersistentVolumeClaim): string | undefined =>
  byVolume(claim) ? undefined : storageClassOf(claim);

function marked<M extends KubeObject["metadata"]>(metadata: M, ...keys: readonly (string | false)[]): M {
  const marks = keys.filter((key) => key !== false).map((key) => [key, "yes"]);
  return marks.length > 0
    ? { ...metadata, annotations: { ...metadata.annotations, ...Object.fromEntries(marks) } }
    : metadata;
}

/** Binds claims to volumes that exist. Nothing here provisions, wipes or deletes a volume. */
export function startVolumeBinder(runtime: Runtime): void {
  const { cluster, informers } = runtime;
  const recorder = new EventRecorder(runtime, "persistentvolume-controller");
  const claims = informers.of(persistentVolumeClaims);
  const volumes = informers.of(persistentVolumes);
  const classes = informers.of(storageClasses);
  /** Volumes whose binding is being written, so that claims that arrive together do not all choose the same. */
  const taking = new Set<string>();
  const reads = [persistentVolumes, persistentVolumeClaims, storageClasses];
  const claimQueue = reconcileEach(runtime, {
    name: "claim",
    resource: persistentVolumeClaims,
    reads,
    reconcile: reconcileClaim,
  });
  const volumeQueue = reconcileEach(runtime, {
    name: "volume",
    resource: persistentVolumes,
    reads,
    reconcile: reconcileVolume,
  });

  const wake = (waiting: ReadonlyMap<string, Claim>): void => waiting.forEach((_, key) => claimQueue.add(key));
  volumes.subscribe((volume, old) => {
    const changed = volume ?? old;
    if (changed === undefined) return;
    wake(claims.index(byVolume).get(changed.metadata.name));
    const claimKey = byClaim(changed);
    if (claimKey !== undefined) claimQueue.add(claimKey);
    else if (volume) wake(claims.index(byClassWhileWaiting).get(storageClassOf(volume)));
  });
  classes.subscribe((added, old) => wake(claims.index(byClassWhileWaiting).get((added ?? old)?.metadata.name ?? "")));
  claims.subscribe((claim, old) => {
    const changed = claim ?? old;
    if (changed) for (const name of volumes.index(byClaim).get(keyOf(changed.metadata)).keys()) volumeQueue.add(name);
  });

  async function reconcileClaim(claim: Claim): Promise<void> {
    const name = byVolume(claim);
    if (name === undefined) return isDeleting(claim) ? undefined : findVolume(claim);
    const volume = volumes.get(name);
    const isTheirs = volume?.spec?.claimRef !== undefined && !isKeptFor(volume, claim);
    const obstacle = volume === undefined ? "it does not exist" : isTheirs ? "it belongs to another claim" : undefined;
    const wasBound = claim.metadata.annotations?.[BIND_COMPLETED] !== undefined;
    const mismatch =
      obstacle ?? (volume && !wasBound && !volume.spec?.claimRef ? mismatchOf(volume, claim) : undefined);
    if (volume && mismatch === undefined) return bind(volume, claim);
    if (!wasBound) return warn(claim, "FailedBinding", `cannot bind to the volume "${name}": ${mismatch}`);
    if (claim.status?.phase === "Lost") return;
    await writeStatus(runtime, persistentVolumeClaims, claim, {
      ...claim.status,
      phase: "Lost",
      accessModes: undefined,
      capacity: undefined,
    });
    warn(claim, "ClaimLost", `the claim has lost the volume "${name}": ${mismatch}`);
  }

  async function findVolume(claim: Claim): Promise<void> {
    const kept = [...volumes.index(byClaim).get(keyOf(claim.metadata)).values()].find(
      (volume) => isKeptFor(volume, claim) && mismatchOf(volume, claim) === undefined,
    );
    if (kept) return bind(kept, claim);
    if (classes.get(storageClassOf(claim))?.volumeBindingMode === "WaitForFirstConsumer")
      return recorder.normal(
        persistentVolumeClaims,
        claim,
        "WaitForFirstConsumer",
        "its class leaves the choice of a volume to kube-scheduler",
      );
    const free = [...volumes.index(byClassWhileFree).get(storageClassOf(claim)).values()].filter(
      ({ metadata }) => !taking.has(metadata.name),
    );
    const volume = closestFit(free, claim);
    if (volume) return bind(volume, claim);
    warn(
      claim,
      "FailedBinding",
      "no PersistentVolume fits this claim, and Berth provisions none: create one, or run a provisioner",
    );
  }

  function warn(claim: Claim, reason: string, message: string): void {
    recorder.warning(persistentVolumeClaims, claim, reason, message);
  }

  /** The volume is written first, so that after a crash the claim finds it kept for it. */
  async function bind(volume: Volume, claim: Claim): Promise<void> {
    const { namespace, name, uid, resourceVersion, annotations } = claim.metadata;
    const volumeName = volume.metadata.name;
    if (volume.spec?.claimRef?.uid !== uid) {
      const claimRef = { apiVersion: "v1", kind: persistentVolumeClaims.kind, namespace, name, uid, resourceVersion };
      const metadata = marked(volume.metadata, !volume.spec?.claimRef && BOUND_BY_CONTROLLER);
      taking.add(volumeName);
      await cluster
        .update(persistentVolumes, { ...volume, metadata, spec: { ...volume.spec, claimRef } })
        .finally(() => taking.delete(volumeName));
    }
    if (!byVolume(claim) || annotations?.[BIND_COMPLETED] === undefined) {
      const metadata = marked(claim.metadata, BIND_COMPLETED, !byVolume(claim) && BOUND_BY_CONTROLLER);
      claim = await cluster.update(persistentVolumeClaims, { ...claim, metadata, spec: { ...claim.spec, volumeName } });
    }
    // From here on, the capacity is a resizer's to change.
    if (claim.status?.phase === "Bound") return;
    const { accessModes, capacity, volumeAttributesClassName: currentVolumeAttributesClassName } = volume.spec ?? {};
    await writeStatus(runtime, persistentVolumeClaims, claim, {
      ...claim.status,
      phase: "Bound",
      accessModes,
      capacity,
      currentVolumeAttributesClassName,
    });
  }

  async function reconcileVolume(volume: Volume): Promise<void> {
    const { claimRef, persistentVolumeReclaimPolicy: policy, csi } = volume.spec ?? {};
    const enter = async (phase: "Available" | "Bound" | "Released"): Promise<void> => {
      await writeStatus(runtime, persistentVolumes, volume, { ...volume.status, phase });
    };
    if (!claimRef?.uid) return enter("Available");
    const claim = claims.get(byClaim(volume) ?? "");
    if (claim?.metadata.uid !== claimRef.uid) {
      if (volume.status?.phase === "Released" || volume.status?.phase === "Failed") return;
      await enter("Released");
      if (policy !== "Retain" && !csi)
        recorder.warning(
          persistentVolumes,
          volume,
          "VolumeNotReclaimed",
          `Berth does not carry out the reclaim policy ${policy}`,
        );
    } else if (byVolume(claim) === volume.metadata.name) await enter("Bound");
    else if (byVolume(claim)) {
      // The claim has gone elsewhere. A reservation that a user made stands.
      const { [BOUND_BY_CONTROLLER]: wasChosen, ...annotations } = volume.metadata.annotations ?? {};
      const spec = { ...volume.spec, claimRef: wasChosen ? undefined : { ...claimRef, uid: undefined } };
      await cluster.update(persistentVolumes, { ...volume, metadata: { ...volume.metadata, annotations }, spec });
    }
  }
}
