import { type AppWrapper, appWrappers } from "../api/berth/app-wrapper.ts";
import { controllerOf, keyOf, type Stored } from "../api/object.ts";
import { apiVersionOf, type Resource } from "../api/resource.ts";
import { jobs, pods } from "../api/resources.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Index, Informer } from "../client/informer.ts";
import { batchJobAdapter, isQueuedAlone } from "../model/job-kinds/adapter.ts";
import { outcomeOf } from "../model/job.ts";
import { schedulerOf, tiesOf } from "../model/pod.ts";
import { isWrapped, wrapperKeyOf } from "../model/wrapped-item.ts";
import { CustomJobs } from "./custom-jobs.ts";
import type { ClaimBook } from "./devices/claim-book.ts";
import { GangTracker } from "./gang-tracker.ts";
import { JobTracker } from "./job-tracker.ts";
import { type Owner, PodTracker } from "./pod-tracker.ts";
import type { Context, Tracker } from "./tracker.ts";
import { ItemResources } from "./wrapper-items.ts";
import { WrapperSelectors } from "./wrapper-selectors.ts";
import { type ItemAccess, WrapperTracker } from "./wrapper-tracker.ts";

function ownerKeysOf(pod: Pod): string[] | undefined {
  const { wrapperKey, jobUid } = tiesOf(pod);
  return wrapperKey || jobUid ? [wrapperKey, jobUid].filter((key) => key !== undefined) : undefined;
}

const namespaceOf = ({ metadata }: Pod): string | undefined => metadata.namespace;

const WRAPPER_GONE = "its AppWrapper was not found";

const hasEnded = (job: Job): boolean => outcomeOf(job) !== undefined || job.metadata.deletionTimestamp !== undefined;

/** Keeps a tracker for every pod and workload that the informers show, and knows which pod belongs to which. */
export class Registry {
  claims: ClaimBook | undefined;
  readonly customJobs: CustomJobs;
  readonly pods = new Map<string, PodTracker>();
  /** By uid, or for a pod gang by `namespace/name`. */
  readonly workloads = new Map<string, Tracker>();
  private readonly wrappersByKey = new Map<string, WrapperTracker>();
  private readonly selectors = new WrapperSelectors();
  private readonly watchedItems = new Set<string>();
  private readonly items: ItemAccess;
  private readonly jobs: Informer<Job>;
  private readonly podsByOwner: Index<Pod>;
  private readonly context: Context;
  private readonly onDrop: (tracker: Tracker) => void;

  constructor(context: Context, onDrop: (tracker: Tracker) => void) {
    const { cluster, informers } = context.runtime;
    this.context = context;
    this.onDrop = onDrop;
    this.items = { resources: new ItemResources(cluster), watch: (resource) => this.watchItems(resource) };
    this.jobs = informers.of(jobs);
    this.podsByOwner = informers.of(pods).index(ownerKeysOf);
    this.customJobs = new CustomJobs(context, {
      get: (uid) => this.workloads.get(uid),
      add: (tracker) => this.add(tracker),
      drop: (tracker) => this.drop(tracker),
      touchPod: (uid) => this.touchPod(uid),
    });
  }

  followWrappers(): void {
    this.context.runtime.informers.of(appWrappers).subscribe((wrapper, old) => this.onWrapper(wrapper, old));
    this.watchItems(jobs);
    this.watchItems(pods);
  }

  followJobsAndPods(): void {
    this.jobs.subscribe((job, old) => this.onJob(job, old));
    this.context.runtime.informers.of(pods).subscribe((pod, old) => this.onPod(pod, old));
  }

  /** A class has changed; or with a `key`, a claim or a claim template of that name. */
  rereadTemplates(key?: string): void {
    for (const tracker of key === undefined ? this.workloads.values() : this.context.readers.of(key)) {
      if (tracker instanceof WrapperTracker) tracker.reread();
      this.context.touch(tracker);
    }
  }

  dropIfDeserted(tracker: Tracker): void {
    if (tracker instanceof GangTracker && tracker.members.size === 0) this.drop(tracker);
  }

  private onPod(pod: Stored<Pod> | undefined, old: Stored<Pod> | undefined): void {
    let tracker = old && this.pods.get(old.metadata.uid);
    if (pod !== undefined && tracker === undefined)
      this.pods.set(pod.metadata.uid, (tracker = new PodTracker(this.context, pod, this)));
    if (tracker === undefined) return;
    if (pod !== undefined) tracker.pod = pod;
    else tracker.isGone = this.pods.delete(tracker.id);
    this.context.touch(tracker);
  }

  private onJob(job: Stored<Job> | undefined, old: Stored<Job> | undefined): void {
    const uid = (job ?? old)?.metadata.uid ?? "";
    const tracker = this.workloads.get(uid);
    const isTracked = job !== undefined && isQueuedAlone(job, this.context.jobKinds) && !hasEnded(job);
    if (isTracked && tracker instanceof JobTracker) {
      if (tracker.latest.observe(job)) this.context.touch(tracker);
      return;
    }
    if (tracker !== undefined) this.drop(tracker);
    if (isTracked) this.add(new JobTracker(this.context, batchJobAdapter, job));
    const isSameOwner = job !== undefined && old !== undefined && isWrapped(job) === isWrapped(old);
    if (isTracked || tracker !== undefined || !isSameOwner) this.touchPodsOf(uid);
  }

  private onWrapper(wrapper: Stored<AppWrapper> | undefined, old: Stored<AppWrapper> | undefined): void {
    const either = wrapper ?? old;
    if (either === undefined) return;
    const key = wrapperKeyOf(either);
    const tracker = this.workloads.get(either.metadata.uid);
    // One that was sent to another cluster must not run here too.
    const isTracked =
      wrapper !== undefined && !wrapper.metadata.deletionTimestamp && !wrapper.status?.targetClusterName;
    if (this.selectors.update(either.metadata, isTracked ? wrapper : undefined))
      this.touchPodsIn(either.metadata.namespace);
    if (isTracked && tracker instanceof WrapperTracker) {
      if (tracker.latest.observe(wrapper)) this.context.touch(tracker);
      return;
    }
    if (tracker !== undefined) this.drop(tracker);
    if (isTracked) this.wrappersByKey.set(key, this.add(new WrapperTracker(this.context, this.items, wrapper)));
    else if (this.wrappersByKey.get(key) === tracker) this.wrappersByKey.delete(key);
    this.touchPodsOf(key);
  }

  private watchItems(resource: Resource): void {
    const id = `${apiVersionOf(resource)}/${resource.plural}`;
    if (this.watchedItems.has(id)) return;
    this.watchedItems.add(id);
    this.context.runtime.informers.of(resource).subscribe((item, old) => {
      const object = item ?? old;
      const owner = object && controllerOf(object);
      const tracker = owner && this.workloads.get(owner.uid);
      if (object === undefined || !(tracker instanceof WrapperTracker)) return;
      if (object.metadata.namespace !== tracker.latest.value.metadata.namespace) return;
      tracker.progress.observe(resource, object, item === undefined, tracker.isDispatched);
      this.context.touch(tracker);
    });
  }

  ownerOf(pod: Stored<Pod>): Owner {
    const ancestor = this.customJobs.ownerOf(pod);
    if (ancestor !== undefined) return ancestor;
    const { wrapperKey, jobUid, gangKey } = tiesOf(pod);
    const wrapper = wrapperKey
      ? this.wrappersByKey.get(wrapperKey)
      : this.workloads.get(this.selectors.claimantOf(pod) ?? "");
    if (jobUid !== undefined) {
      const name = controllerOf(pod)?.name ?? "";
      const job = this.jobs.get(keyOf({ namespace: pod.metadata.namespace, name }));
      // The informer of pods may be ahead of that of Jobs, and the Job may turn out to be queued.
      if (job?.metadata.uid !== jobUid) return wrapper || `its Job "${name}" was not found`;
      if (isQueuedAlone(job, this.context.jobKinds)) return this.workloads.get(jobUid) ?? `its Job "${name}" has ended`;
      if (!wrapper && isWrapped(job)) return WRAPPER_GONE;
    }
    if (wrapper) return wrapper;
    if (isWrapped(pod)) return WRAPPER_GONE;
    if (gangKey === undefined || !this.context.schedulerNames.includes(schedulerOf(pod.spec))) return undefined;
    return this.workloads.get(gangKey) ?? this.add(new GangTracker(this.context, gangKey));
  }

  private add<T extends Tracker>(tracker: T): T {
    this.workloads.set(tracker.id, tracker);
    this.context.touch(tracker);
    return tracker;
  }

  private drop(tracker: Tracker): void {
    this.workloads.delete(tracker.id);
    this.onDrop(tracker);
  }

  private touchPodsIn(namespace = ""): void {
    this.touchPodsOf(namespace, this.context.runtime.informers.of(pods).index(namespaceOf));
  }

  private touchPodsOf(key: string, index = this.podsByOwner): void {
    for (const { metadata } of index.get(key).values()) this.touchPod(metadata.uid);
  }

  touchPod(uid: string): void {
    const pod = this.pods.get(uid);
    if (pod !== undefined) this.context.touch(pod);
  }
}
