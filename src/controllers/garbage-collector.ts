import { ignoreNotFound } from "../api/errors.ts";
import { keyOf, type Stored } from "../api/object.ts";
import { parseApiVersion } from "../api/resource.ts";
import type { OwnerReference } from "../api/types/meta-v1.ts";
import { EventRecorder } from "../client/events.ts";
import type { Runtime } from "../client/runtime.ts";
import { WorkQueue } from "../client/work-queue.ts";
import { Catalog, type Mirror } from "./shared/catalog.ts";
import { allOf } from "./shared/controller.ts";
import { deleteUnchanged, hasFinalizer, isDeleting, patchMetadata, removeFinalizer } from "./shared/writes.ts";

const ORPHAN = "orphan";
const FOREGROUND = "foregroundDeletion";

interface Item {
  readonly mirror: Mirror;
  readonly object: Stored;
}

/** `waiting` is being deleted in the foreground. `unknown` cannot be looked up, so it is never taken for gone. */
type OwnerState = "present" | "waiting" | "gone" | "unknown";

const itemKey = (mirror: Mirror, object: Stored): string => `${mirror.name} ${keyOf(object.metadata)}`;
const isWaiting = (object: Stored): boolean => isDeleting(object) && hasFinalizer(object, FOREGROUND);
const isOrphaning = (object: Stored): boolean => isDeleting(object) && hasFinalizer(object, ORPHAN);
const referencesOf = (object: Stored | undefined): readonly OwnerReference[] => object?.metadata.ownerReferences ?? [];
const byUid = (object: Stored): string => object.metadata.uid;

export function startGarbageCollector(runtime: Runtime): void {
  new GarbageCollector(runtime).start();
}

class GarbageCollector {
  private readonly runtime: Runtime;
  private readonly catalog: Catalog;
  private readonly queue: WorkQueue;
  private readonly recorder: EventRecorder;
  /** The item keys of the objects that refer to each uid. */
  private readonly dependents = new Map<string, Set<string>>();
  /** Deleted owners that are still referred to. Their kind may be gone too by the time that it matters. */
  private readonly deletedOwners = new Set<string>();
  /** Items with an owner of a kind that is not served yet. */
  private readonly unresolved = new Set<string>();
  /** The item keys, by uid, of owners whose dependents are being orphaned. A change to one of those may have won a race. */
  private readonly orphaning = new Map<string, string>();

  constructor(runtime: Runtime) {
    this.runtime = runtime;
    this.catalog = Catalog.of(runtime);
    this.recorder = new EventRecorder(runtime, "garbage-collector-controller");
    const reconcile = (key: string): Promise<void> => this.reconcile(key);
    this.queue = new WorkQueue(runtime, { name: "garbage", after: [this.catalog.synced], width: 512, reconcile });
  }

  start(): void {
    this.catalog.subscribe((mirror, object, old) => this.observe(mirror, object, old));
    this.catalog.onKindsChanged(() => this.unresolved.forEach((key) => this.queue.add(key)));
  }

  private observe(mirror: Mirror, object: Stored | undefined, old: Stored | undefined): void {
    const latest = object ?? old;
    if (latest === undefined) return;
    if (object?.metadata.ownerReferences !== old?.metadata.ownerReferences) this.relink(mirror, latest, object, old);
    if (object !== undefined && isOrphaning(object)) this.orphaning.set(object.metadata.uid, itemKey(mirror, object));
    else this.orphaning.delete(latest.metadata.uid);
    for (const { uid } of referencesOf(latest)) {
      const ownerKey = this.orphaning.get(uid);
      if (ownerKey !== undefined) this.queue.add(ownerKey);
    }
    if (object !== undefined && this.needsWork(object)) this.queue.add(itemKey(mirror, object));
    if (object !== undefined && !(isWaiting(object) && (old === undefined || !isWaiting(old)))) return;
    const { uid } = latest.metadata;
    if (this.unresolved.size > 0 && object === undefined) this.unresolved.delete(itemKey(mirror, latest));
    // A mirror that is being replaced by one of another version reports objects that it still holds.
    const isDeleted = object === undefined && mirror.informer.get(keyOf(latest.metadata)) !== latest;
    if (isDeleted && this.dependents.has(uid)) this.deletedOwners.add(uid);
    for (const key of this.dependents.get(uid) ?? []) this.queue.add(key);
  }

  private relink(mirror: Mirror, latest: Stored, object: Stored | undefined, old: Stored | undefined): void {
    const key = itemKey(mirror, latest);
    const references = referencesOf(object);
    for (const { uid } of references)
      this.dependents.set(uid, (this.dependents.get(uid) ?? new Set<string>()).add(key));
    for (const reference of referencesOf(old)) {
      const { uid } = reference;
      const kept = references.find((other) => other.uid === uid);
      const keys = this.dependents.get(uid);
      if (kept === undefined && keys?.delete(key) && keys.size === 0) {
        this.dependents.delete(uid);
        this.deletedOwners.delete(uid);
      }
      const owner = kept?.blockOwnerDeletion ? undefined : this.mirroredOwner(latest, reference);
      if (owner !== undefined && isWaiting(owner.object)) this.queue.add(itemKey(owner.mirror, owner.object));
    }
  }

  private needsWork(object: Stored): boolean {
    if (isDeleting(object)) return isWaiting(object) || isOrphaning(object);
    return referencesOf(object).some((reference) => {
      const owner = this.mirroredOwner(object, reference);
      return owner === undefined || isWaiting(owner.object);
    });
  }

  private async reconcile(key: string): Promise<void> {
    const item = this.itemAt(key);
    this.unresolved.delete(key);
    if (item === undefined || !this.needsWork(item.object)) return;
    const { mirror, object } = item;
    if (isOrphaning(object)) {
      const disowned = [...this.dependentsOf(object)].map((dependent) => this.disown(dependent, [object.metadata.uid]));
      await allOf(disowned);
      // A dependent that is missed now would be deleted when it came to light.
      const [unlisted] = this.catalog.unlisted();
      if (unlisted) throw new Error(`its dependents cannot all be orphaned while ${unlisted.name} cannot be listed`);
      await removeFinalizer(this.runtime, mirror.resource, object, ORPHAN);
    } else if (!isWaiting(object)) await this.collect(key, item);
    else if (!this.isBlocked(object)) await removeFinalizer(this.runtime, mirror.resource, object, FOREGROUND);
  }

  /** Deletes the item if it has no owner left; otherwise drops its references to those that are going or gone. */
  private async collect(key: string, item: Item): Promise<void> {
    const references = referencesOf(item.object);
    const states = await allOf(references.map((reference) => this.stateOf(item, reference)));
    if (states.includes("unknown")) this.unresolved.add(key);
    const lost = references.filter((_, i) => states[i] === "gone" || states[i] === "waiting").map(({ uid }) => uid);
    if (lost.length < references.length) return lost.length > 0 ? this.disown(item, lost) : undefined;

    let { object } = item;
    const dependents = states.includes("waiting") ? [...this.dependentsOf(object)] : [];
    if (dependents.some((dependent) => isWaiting(dependent.object))) {
      // The owners may form a cycle, in which each would wait for the next for ever.
      const ownerReferences = references.map((reference) => ({ ...reference, blockOwnerDeletion: false }));
      object = (await patchMetadata(this.runtime, item.mirror.resource, object, { ownerReferences })) ?? object;
    }
    const chosen = hasFinalizer(object, FOREGROUND) ? "Foreground" : "Background";
    const propagationPolicy = dependents.length > 0 ? "Foreground" : hasFinalizer(object, ORPHAN) ? "Orphan" : chosen;
    await deleteUnchanged(this.runtime, item.mirror.resource, object, { propagationPolicy });
  }

  private async stateOf({ mirror: own, object }: Item, reference: OwnerReference): Promise<OwnerState> {
    const { uid, name } = reference;
    const { namespace } = object.metadata;
    const mirror = this.mirrorFor(reference);
    const warn = (message: string): void =>
      this.recorder.warning(
        own.resource,
        object,
        "OwnerRefInvalidNamespace",
        `the owner ${reference.kind} "${name}" ${message}`,
      );
    if (mirror?.resource.namespaced && namespace === undefined) {
      warn("is of a namespaced kind, which cannot own a cluster-scoped object");
      return "unknown";
    }
    const mirrored = this.mirroredOwner(object, reference)?.object;
    if (mirrored === undefined && this.deletedOwners.has(uid)) return "gone";
    if (mirror === undefined) return "unknown";
    // Only the server can say that an owner is absent: it may be newer than the mirror.
    const ownerName = { namespace: mirror.resource.namespaced ? namespace : undefined, name };
    const owner = mirrored ?? (await this.runtime.cluster.get(mirror.resource, ownerName).catch(ignoreNotFound));
    if (owner?.metadata.uid === uid) return isWaiting(owner) ? "waiting" : "present";
    const [elsewhere] = mirror.informer.index(byUid).get(uid).values();
    if (elsewhere && elsewhere.metadata.namespace !== namespace) warn(`does not exist in namespace "${namespace}"`);
    return "gone";
  }

  private async disown({ mirror, object }: Item, uids: readonly string[]): Promise<void> {
    const ownerReferences = referencesOf(object).filter(({ uid }) => !uids.includes(uid));
    await patchMetadata(this.runtime, mirror.resource, object, { ownerReferences });
  }

  private isBlocked(owner: Stored): boolean {
    const blocks = ({ uid, blockOwnerDeletion }: OwnerReference): boolean =>
      uid === owner.metadata.uid && blockOwnerDeletion === true;
    for (const { object } of this.dependentsOf(owner))
      if (object.metadata.uid !== owner.metadata.uid && referencesOf(object).some(blocks)) return true;
    return false;
  }

  private *dependentsOf({ metadata: { uid, namespace } }: Stored): Generator<Item> {
    for (const key of this.dependents.get(uid) ?? []) {
      const item = this.itemAt(key);
      if (item !== undefined && (namespace === undefined || item.object.metadata.namespace === namespace)) yield item;
    }
  }

  private itemAt(key: string): Item | undefined {
    const space = key.indexOf(" ");
    const mirror = this.catalog.named(key.slice(0, space));
    const object = mirror?.informer.get(key.slice(space + 1));
    return mirror && object && { mirror, object };
  }

  private mirrorFor({ apiVersion, kind }: OwnerReference): Mirror | undefined {
    return this.catalog.ofKind(parseApiVersion(apiVersion).group, kind);
  }

  private mirroredOwner(dependent: Stored, reference: OwnerReference): Item | undefined {
    const mirror = this.mirrorFor(reference);
    const namespace = mirror?.resource.namespaced ? dependent.metadata.namespace : undefined;
    const object = mirror?.informer.get(keyOf({ namespace, name: reference.name }));
    return mirror && object?.metadata.uid === reference.uid ? { mirror, object } : undefined;
  }
}
