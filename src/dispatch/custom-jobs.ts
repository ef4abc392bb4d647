import { controllerOf, keyOf, type KubeObject, type Stored } from "../api/object.ts";
import { parseApiVersion, qualifiedName, type Resource } from "../api/resource.ts";
import { customResourceDefinitions, jobs, pods } from "../api/resources.ts";
import type { CustomResourceDefinition } from "../api/types/apiextensions-v1.ts";
import type { OwnerReference } from "../api/types/meta-v1.ts";
import { Informer } from "../client/informer.ts";
import type { Runtime } from "../client/runtime.ts";
import { adapterFor, isQueuedAlone, type JobAdapter } from "../model/job-kinds/adapter.ts";
import { type JobKind, resourceOf } from "../model/job-kinds/table.ts";
import { JobTracker } from "./job-tracker.ts";
import type { Owner } from "./pod-tracker.ts";
import type { Context, Tracker } from "./tracker.ts";

/** A kind of the table, or one that stands between such a kind and its pods. */
export interface CustomKind {
  readonly resource: Resource;
  readonly adapter?: JobAdapter;
  readonly definition: Informer<CustomResourceDefinition>;
}

export interface Workloads {
  get(uid: string): Tracker | undefined;
  add(tracker: Tracker): void;
  drop(tracker: Tracker): void;
  touchPod(uid: string): void;
}

const LONGEST_CHAIN = 4;
const controllerUidOf = (object: KubeObject): string | undefined => controllerOf(object)?.uid;

function isServed({ resource, definition }: CustomKind): boolean {
  const { spec, status } = definition.get(qualifiedName(resource)) ?? {};
  return (
    spec?.versions.some(({ name, served }) => served && name === resource.version) === true &&
    status?.conditions?.some((condition) => condition.type === "Established" && condition.status === "True") === true
  );
}

/** Resolves once the jobs of every kind that is installed are known. Only the CRDs of these kinds are watched. */
export async function syncCustomKinds(runtime: Runtime, rows: readonly JobKind[]): Promise<CustomKind[]> {
  const wanted = [
    ...rows.flatMap(({ through = [] }) => through.map((between) => ({ resource: resourceOf(between) }))),
    ...rows.map(adapterFor).map((adapter) => ({ resource: adapter.resource, adapter })),
  ];
  const distinct = new Map(wanted.map((kind) => [qualifiedName(kind.resource), kind]));
  const syncs = [...distinct].map(async ([name, parts]) => {
    const definition = new Informer(runtime, customResourceDefinitions, { fieldSelector: `metadata.name=${name}` });
    const kind = { ...parts, definition };
    await definition.synced;
    if (isServed(kind)) await runtime.informers.of(kind.resource).synced;
    return kind;
  });
  return Promise.all(syncs);
}

/** Tracks the labelled jobs of custom kinds, and finds a pod's job by following its owners. */
export class CustomJobs {
  private readonly followed = new Set<CustomKind>();
  private readonly context: Context;
  private readonly workloads: Workloads;

  constructor(context: Context, workloads: Workloads) {
    this.context = context;
    this.workloads = workloads;
  }

  /** A kind is taken up when its CRD is established, now or later. */
  follow(kinds: readonly CustomKind[]): void {
    for (const kind of kinds) {
      kind.definition.subscribe(() => {
        if (this.followed.has(kind) || !isServed(kind)) return;
        this.followed.add(kind);
        this.context.runtime.informers.of(kind.resource).subscribe((object, old) => this.onObject(kind, object, old));
      });
    }
  }

  /** Undefined unless the pod descends from a queued job of a custom kind, or may turn out to. */
  ownerOf(pod: Stored): Owner {
    if (this.followed.size === 0) return undefined;
    const { informers } = this.context.runtime;
    let owner = controllerOf(pod);
    for (let depth = 0; owner !== undefined && depth < LONGEST_CHAIN; depth++) {
      const kind = this.kindOf(owner);
      const resource = owner.kind === jobs.kind && owner.apiVersion === "batch/v1" ? jobs : kind?.resource;
      if (resource === undefined) return undefined;
      const object = informers
        .of<KubeObject>(resource)
        .get(keyOf({ namespace: pod.metadata.namespace, name: owner.name }));
      const its = `its ${owner.kind} "${owner.name}"`;
      if (object?.metadata.uid !== owner.uid) return kind && `${its} was not found`;
      if (kind?.adapter && isQueuedAlone(object, this.context.jobKinds))
        return this.workloads.get(owner.uid) ?? `${its} has ended`;
      owner = controllerOf(object);
    }
    return undefined;
  }

  private kindOf({ apiVersion, kind }: OwnerReference): CustomKind | undefined {
    for (const candidate of this.followed)
      if (candidate.resource.kind === kind && candidate.resource.group === parseApiVersion(apiVersion).group)
        return candidate;
    return undefined;
  }

  private onObject({ adapter }: CustomKind, object: Stored | undefined, old: Stored | undefined): void {
    const { context, workloads } = this;
    const uid = (object ?? old)?.metadata.uid ?? "";
    const tracker = workloads.get(uid);
    const isTracked =
      adapter !== undefined &&
      object !== undefined &&
      isQueuedAlone(object, context.jobKinds) &&
      object.metadata.deletionTimestamp === undefined &&
      adapter.outcomeOf(object) === undefined;
    if (isTracked && tracker instanceof JobTracker) {
      if (tracker.latest.observe(object)) context.touch(tracker);
      return;
    }
    if (tracker !== undefined) workloads.drop(tracker);
    if (isTracked) workloads.add(new JobTracker(context, adapter, object));
    if (isTracked || tracker || !object || !old) this.touchPodsBelow(uid, LONGEST_CHAIN);
  }

  private touchPodsBelow(uid: string, depth: number): void {
    const childrenIn = (resource: Resource): Iterable<Stored> =>
      this.context.runtime.informers.of(resource).index(controllerUidOf).get(uid).values();
    for (const pod of childrenIn(pods)) this.workloads.touchPod(pod.metadata.uid);
    if (depth === 1) return;
    for (const { resource } of [{ resource: jobs }, ...this.followed])
      for (const child of childrenIn(resource)) this.touchPodsBelow(child.metadata.uid, depth - 1);
  }
}
