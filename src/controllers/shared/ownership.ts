import { jsonEqual } from "../../api/json.ts";
import { controllerOf, keyOf, type KubeObject, type Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import type { Resource } from "../../api/resource.ts";
import type { LabelSelector } from "../../api/types/meta-v1.ts";
import type { Index, Indexer } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { WorkQueue } from "../../client/work-queue.ts";
import { allOf } from "./controller.ts";
import { byControllerUid, keyBeside } from "./indexes.ts";
import { byLabel, Selection } from "./selection.ts";
import { isDeleting, patchMetadata } from "./writes.ts";

/** The key of the object's controller, if that is of the given kind. */
export function controllerKey(object: KubeObject | undefined, { kind }: Resource): string | undefined {
  const owner = object && controllerOf(object);
  return object && owner?.kind === kind ? keyBeside(object, owner.name) : undefined;
}

/** Queues an owner whenever one of its children changes, arrives or leaves. */
export function wakeOwners(runtime: Runtime, owners: Resource, children: Resource, queue: WorkQueue): void {
  runtime.informers.of(children).subscribe((child, old) => {
    const key = controllerKey(child, owners);
    if (key !== undefined) queue.add(key);
    if (child?.metadata.ownerReferences === old?.metadata.ownerReferences) return;
    const oldKey = controllerKey(old, owners);
    if (oldKey !== undefined) queue.add(oldKey);
  });
}

function orphansByLabel(object: KubeObject): string[] | undefined {
  return controllerOf(object) === undefined && !isDeleting(object) ? byLabel(object) : undefined;
}

export interface OwnershipSpec<O extends KubeObject, C extends KubeObject> {
  readonly owners: Resource<O>;
  readonly children: Resource<C>;
  readonly selectorOf: (owner: O) => LabelSelector | undefined;
  /** A condition for belonging besides the selector. */
  readonly mayOwn?: (owner: O, child: C) => boolean;
  /** Files children under their controller's uid. It may leave out those that no longer matter. */
  readonly indexer?: Indexer<C>;
  /** Held on a child for as long as it is owned. */
  readonly finalizer?: string;
}

/** The children of each owner: those that it controls and selects. Matching orphans are adopted, strays released. */
export class Ownership<O extends KubeObject, C extends KubeObject> {
  private readonly runtime: Runtime;
  private readonly spec: OwnershipSpec<O, C>;
  private readonly orphans: Selection<O, C>;

  constructor(runtime: Runtime, spec: OwnershipSpec<O, C>, queue: WorkQueue) {
    this.runtime = runtime;
    this.spec = spec;
    const children = runtime.informers.of(spec.children);
    this.orphans = new Selection(runtime.informers.of(spec.owners), children, spec.selectorOf, orphansByLabel);
    wakeOwners(runtime, spec.owners, spec.children, queue);
    // At a restart the indexes then grow as the children come in, rather than in one long step afterwards.
    runtime.informers.of(spec.owners).subscribe(() => {
      this.index();
      children.index(orphansByLabel);
    });
    children.subscribe((child, old) => {
      if (child === undefined || controllerOf(child) !== undefined) return;
      if (old && controllerOf(old) === undefined && jsonEqual(old.metadata.labels, child.metadata.labels)) return;
      for (const owner of this.orphans.selecting(child)) queue.add(keyOf(owner.metadata));
    });
  }

  /** As the mirror has them now, without adopting or releasing. */
  current(owner: Stored<O>): Stored<C>[] {
    const { namespace, uid } = owner.metadata;
    return [...this.index().get(uid).values()].filter((child) => child.metadata.namespace === namespace);
  }

  async claim(owner: Stored<O>): Promise<Stored<C>[]> {
    const owned = this.current(owner);
    return (await this.adjust(owner, owned)) ? this.current(owner) : owned;
  }

  /** Adopts orphans, and releases those of the suspects that do not belong. Says whether there were any. */
  async adjust(owner: Stored<O>, suspects: readonly Stored<C>[]): Promise<boolean> {
    const { mayOwn = (): boolean => true } = this.spec;
    if (isDeleting(owner)) return false;
    const strays = suspects.filter((child) => !(this.orphans.selects(owner, child) && mayOwn(owner, child)));
    const foundlings = this.orphans.selectedBy(owner).filter((child) => mayOwn(owner, child));
    if (strays.length + foundlings.length === 0) return false;
    await allOf([
      ...strays.map((child) => this.link(owner, child, false)),
      ...foundlings.map((child) => this.link(owner, child, true)),
    ]);
    return true;
  }

  private index(): Index<C> {
    return this.runtime.informers.of(this.spec.children).index(this.spec.indexer ?? byControllerUid);
  }

  private link(owner: Stored<O>, child: Stored<C>, isOwned: boolean): Promise<unknown> {
    const { owners, children, finalizer } = this.spec;
    const ownerReferences = child.metadata.ownerReferences?.filter(({ uid }) => uid !== owner.metadata.uid) ?? [];
    const finalizers = child.metadata.finalizers?.filter((other) => other !== finalizer) ?? [];
    if (isOwned) ownerReferences.push(controlledBy(owners, owner));
    if (isOwned && finalizer !== undefined) finalizers.push(finalizer);
    return patchMetadata(this.runtime, children, child, { ownerReferences, finalizers });
  }
}
