import { hasCondition } from "../../api/conditions.ts";
import { isNotFound } from "../../api/errors.ts";
import type { KubeObject, Stored } from "../../api/object.ts";
import { qualifiedName } from "../../api/resource.ts";
import { customResourceDefinitions } from "../../api/resources.ts";
import type { ServedResource } from "../../client/cluster.ts";
import { Informer, type Informers } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import { WorkQueue } from "../../client/work-queue.ts";
import { isDeleting } from "./writes.ts";

export interface Mirror {
  /** The qualified name of the resource, such as `jobs.batch`. */
  readonly name: string;
  readonly resource: ServedResource;
  readonly informer: Informer<KubeObject>;
}

interface Followed extends Mirror {
  /** Resolves once the first list has come in or failed, as it does when a conversion webhook is down. */
  readonly tried: Promise<void>;
  isListed: boolean;
  readonly stop: () => void;
}

export type CatalogListener = (mirror: Mirror, object: Stored | undefined, old: Stored | undefined) => void;

/** Groups that show objects which another group stores. */
const VIEW_GROUPS = new Set(["extensions", "events.k8s.io"]);
const NEEDED_VERBS = ["list", "watch", "delete"];
const catalogs = new WeakMap<Informers, Catalog>();

/** A mirror of every kind that is served, following custom kinds as they come and go. */
export class Catalog {
  /** Resolves once the kinds that were served at the start are mirrored. */
  readonly synced: Promise<void>;
  private readonly runtime: Runtime;
  private readonly byName = new Map<string, Followed>();
  private readonly byKind = new Map<string, Mirror>();
  private readonly listeners: CatalogListener[] = [];
  private readonly kindListeners: (() => void)[] = [];

  private constructor(runtime: Runtime) {
    this.runtime = runtime;
    const definitions = runtime.informers.of(customResourceDefinitions);
    this.synced = new Promise((markSynced) => {
      const reconcile = (): Promise<void> => this.refresh(markSynced);
      const queue = new WorkQueue(runtime, { name: "discovery of", after: [definitions.synced], reconcile });
      queue.add("kinds");
      definitions.subscribe(() => queue.add("kinds"));
      runtime.signal.addEventListener("abort", () => markSynced());
    });
  }

  /** All controllers share one. */
  static of(runtime: Runtime): Catalog {
    const catalog = catalogs.get(runtime.informers) ?? new Catalog(runtime);
    catalogs.set(runtime.informers, catalog);
    return catalog;
  }

  mirrors(): Iterable<Mirror> {
    return this.byName.values();
  }

  /** The kinds whose objects are not known, because they could not be listed yet. */
  unlisted(): Mirror[] {
    return [...this.byName.values()].filter((mirror) => !mirror.isListed);
  }

  named(name: string): Mirror | undefined {
    return this.byName.get(name);
  }

  ofKind(group: string, kind: string): Mirror | undefined {
    return this.byKind.get(`${kind}.${group}`);
  }

  /** As `Informer.subscribe`, over every kind. */
  subscribe(listener: CatalogListener): void {
    this.listeners.push(listener);
    for (const mirror of this.mirrors())
      for (const object of mirror.informer.values()) listener(mirror, object, undefined);
  }

  /** Calls back after kinds have been added or removed. */
  onKindsChanged(listener: () => void): void {
    this.kindListeners.push(listener);
  }

  private async refresh(markSynced: () => void): Promise<void> {
    const definitions = this.runtime.informers.of(customResourceDefinitions);
    const expected = [...definitions.values()].filter(
      (crd) => hasCondition(crd, "Established") && !isDeleting(crd) && crd.spec.versions?.some(({ served }) => served),
    );
    const served = (await this.runtime.cluster.discover()).filter(
      ({ isPreferred, verbs }) => isPreferred && NEEDED_VERBS.every((verb) => verbs.includes(verb)),
    );
    const originalOf = (view: ServedResource): ServedResource | undefined =>
      VIEW_GROUPS.has(view.group) ? served.find((r) => r.kind === view.kind && !VIEW_GROUPS.has(r.group)) : undefined;
    const wanted = new Map(served.filter((r) => !originalOf(r)).map((r) => [qualifiedName(r), r]));
    const gone = [...this.byName.values()].filter(
      ({ name, resource }) => wanted.get(name)?.version !== resource.version,
    );
    for (const mirror of gone) mirror.stop();
    const added = [...wanted]
      .filter(([name]) => !this.byName.has(name))
      .map(([name, resource]) => this.follow(name, resource, definitions.get(name) !== undefined));
    this.byKind.clear();
    for (const resource of served) {
      const mirror = this.byName.get(qualifiedName(originalOf(resource) ?? resource));
      if (mirror !== undefined) this.byKind.set(`${resource.kind}.${resource.group}`, mirror);
    }
    await Promise.all(added.map((mirror) => mirror.tried));
    markSynced();
    if (gone.length + added.length > 0) for (const listener of this.kindListeners) listener();
    const late = expected.find((crd) => !wanted.has(crd.metadata.name) && definitions.get(crd.metadata.name) === crd);
    if (late !== undefined) throw new Error(`${late.metadata.name} is established but not served`);
  }

  private follow(name: string, resource: ServedResource, isCustom: boolean): Followed {
    const { informers, signal, reportError } = this.runtime;
    const removal = new AbortController();
    let markTried = (): void => {};
    const tried = new Promise<void>((resolve) => (markTried = resolve));
    // A custom kind gets an informer of its own, which ends with the kind and expects to be refused just before.
    const informer = isCustom
      ? new Informer(
          {
            ...this.runtime,
            signal: AbortSignal.any([signal, removal.signal]),
            reportError: (doing, error) => {
              markTried();
              if (!isNotFound(error)) reportError(doing, error);
            },
          },
          resource,
        )
      : informers.of(resource);
    const tell = (object: Stored | undefined, old: Stored | undefined): void => {
      for (const listener of this.listeners) listener(mirror, object, old);
    };
    const stop = (): void => {
      removal.abort();
      unsubscribe();
      for (const object of informer.values()) tell(undefined, object);
      this.byName.delete(name);
    };
    const mirror: Followed = { name, resource, informer, tried, isListed: false, stop };
    void informer.synced.then(() => (mirror.isListed = true)).then(markTried);
    this.byName.set(name, mirror);
    const unsubscribe = informer.subscribe(tell);
    return mirror;
  }
}
