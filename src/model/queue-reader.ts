/** Finds the workloads in a listing. Read again, it works only on those whose objects have changed. */
import type { AppWrapper } from "../api/berth/app-wrapper.ts";
import { SCHEDULER_NAME } from "../api/berth/names.ts";
import { stringifyJson } from "../api/codec/json.ts";
import { addTo, groupBy, isSameList } from "../api/collections.ts";
import { interner } from "../api/memo.ts";
import { controllerOf, keyOf, type KubeObject } from "../api/object.ts";
import { claimEntriesOf } from "../api/pod-claims.ts";
import { apiVersionOf } from "../api/resource.ts";
import { partitionPoint } from "../api/search.ts";
import type { Pod, ResourceQuota } from "../api/types/core-v1.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { RuntimeClass } from "../api/types/node-v1.ts";
import type { PriorityClass } from "../api/types/scheduling-v1.ts";
import { rationsByClass } from "./chosen-priority.ts";
import { type ClaimListing, listedClaims } from "./devices/listed-claims.ts";
import { adapterFor, isQueuedAlone } from "./job-kinds/adapter.ts";
import { type JobKind, STOCK_JOB_KINDS } from "./job-kinds/table.ts";
import { schedulerOf, tiesOf } from "./pod.ts";
import { customItem, jobItem, podsItem, type Reader, wrapperItem } from "./queue-items.ts";
import { compareItems, createdMsOf, type QueueItem } from "./queue-rows.ts";
import type { Shape } from "./shape.ts";
import { wrapperKeyOf } from "./wrapped-item.ts";

export interface QueueListing extends ClaimListing {
  readonly wrappers: Iterable<AppWrapper>;
  readonly jobs: Iterable<Job>;
  readonly pods: Iterable<Pod>;
  /** The stock ones by default. */
  readonly jobKinds?: readonly JobKind[];
  /** Jobs of those kinds, and the objects between them and their pods. */
  readonly customObjects?: Iterable<KubeObject>;
  /** Without these, a Job's priority class counts as zero. */
  readonly priorityClasses?: Iterable<PriorityClass>;
  readonly runtimeClasses?: Iterable<RuntimeClass>;
  readonly resourceQuotas?: Iterable<ResourceQuota>;
}

interface Memo {
  readonly item: QueueItem;
  /** The claims and templates that its pods name, each with its stamp at the time. */
  readonly named: readonly (readonly [key: string, stamp: string])[];
  round: number;
  isOrdered: boolean;
}

const NONE: readonly never[] = [];
const MOST_SHAPES = 4096;

const byName = <T extends KubeObject>(objects: Iterable<T> = NONE): Map<string, T> =>
  new Map(Array.from(objects, (object) => [object.metadata.name ?? "", object]));

const controllerUidOf = (object: KubeObject): string => controllerOf(object)?.uid ?? "";

function taken<T>(groups: Map<string, T[]>, key: string): readonly T[] {
  const group = groups.get(key);
  if (group) groups.delete(key);
  return group ?? NONE;
}

/** Both are in order, and `few` costs a binary search each. */
function merged<T>(many: readonly T[], few: readonly T[], compare: (a: T, b: T) => number): T[] {
  const all: T[] = [];
  let next = 0;
  for (const item of few) {
    const low = partitionPoint(next, many.length, (i) => compare(many[i] ?? item, item) <= 0);
    for (const earlier of many.slice(next, low)) all.push(earlier);
    all.push(item);
    next = low;
  }
  return all.concat(many.slice(next));
}

export class QueueReader {
  private readonly memos = new Map<string, Memo>();
  private readonly intern = interner<Shape>(MOST_SHAPES);
  private readonly schedulerNames: readonly string[];
  /** Changes with whatever every workload's reading rests on. */
  private basis = "";
  private round = 0;
  private order: readonly QueueItem[] = [];

  /** Takes the names that Berth answers to in this cluster. Other schedulers' lone pods get no row. */
  constructor(schedulerNames: readonly string[] = [SCHEDULER_NAME]) {
    this.schedulerNames = schedulerNames;
  }

  get(id: string): QueueItem | undefined {
    return this.memos.get(id)?.item;
  }

  /** Those of the latest reading: first what runs, then what waits in queue order, then what has ended. */
  inOrder(): readonly QueueItem[] {
    const fresh: QueueItem[] = [];
    for (const memo of this.memos.values()) {
      if (!memo.isOrdered) fresh.push(memo.item);
      memo.isOrdered = true;
    }
    const isKept = this.memos.size - fresh.length === this.order.length;
    const kept = isKept ? this.order : this.order.filter((item) => this.get(item.row.id) === item);
    return (this.order = merged(kept, fresh.sort(compareItems), compareItems));
  }

  /** One item for each workload, in no order. */
  read(listing: QueueListing): QueueItem[] {
    const { jobKinds = STOCK_JOB_KINDS, customObjects = NONE } = listing;
    const claims = listedClaims(listing);
    let named: string[] = [];
    const reader = this.readerOf(listing, (namespace, spec, companions) => {
      for (const entry of claimEntriesOf(spec))
        named.push(keyOf({ namespace, name: entry.resourceClaimName ?? entry.resourceClaimTemplateName ?? "" }));
      return claims.read(namespace, spec, companions);
    });
    const round = ++this.round;
    const items: QueueItem[] = [];
    const keep = (memo: Memo): void => {
      memo.round = round;
      items.push(memo.item);
    };
    /** True if what was read before still holds. */
    const reuse = (memo: Memo | undefined, object: KubeObject, members: readonly Pod[]): boolean => {
      if (memo?.item.object !== object || !isSameList(memo.item.members, members)) return false;
      for (const [key, stamp] of memo.named) if (claims.stampOf(key) !== stamp) return false;
      keep(memo);
      return true;
    };
    const add = (item: QueueItem): void => {
      const stamps = named.length > 0 ? named.map((key) => [key, claims.stampOf(key)] as const) : NONE;
      const memo = { item, named: stamps, round, isOrdered: false };
      if (named.length > 0) named = [];
      this.memos.set(item.row.id, memo);
      keep(memo);
    };

    const podsByOwner = groupBy(listing.pods, controllerUidOf);
    const adapters = jobKinds.map(adapterFor);
    const owners = [...customObjects];
    const between = groupBy(owners, controllerUidOf);
    for (const job of listing.jobs) {
      const uid = job.metadata.uid ?? "";
      const memo = this.memos.get(uid);
      if (memo?.item.object === job || isQueuedAlone(job, jobKinds)) {
        const members = taken(podsByOwner, uid);
        if (!reuse(memo, job, members)) add(jobItem(job, members, reader));
      } else if (owners.length > 0) addTo(between, controllerUidOf(job), job);
    }
    for (const job of owners) {
      const uid = job.metadata.uid ?? "";
      const adapter = adapters.find(
        ({ resource }) => job.kind === resource.kind && job.apiVersion === apiVersionOf(resource),
      );
      if (adapter === undefined || !isQueuedAlone(job, jobKinds)) continue;
      const members = [job, ...taken(between, uid)].flatMap(({ metadata }) => taken(podsByOwner, metadata.uid ?? ""));
      if (!reuse(this.memos.get(uid), job, members)) add(customItem(adapter, job, members, reader));
    }

    const podsByWrapper = groupBy([...podsByOwner.values()].flat(), (pod) => tiesOf(pod).wrapperKey ?? "");
    for (const wrapper of listing.wrappers) {
      const members = taken(podsByWrapper, wrapperKeyOf(wrapper));
      if (!reuse(this.memos.get(wrapper.metadata.uid ?? ""), wrapper, members))
        add(wrapperItem(wrapper, members, reader));
    }

    const ownPods = [...podsByWrapper.values()]
      .flat()
      .filter(({ spec }) => this.schedulerNames.includes(schedulerOf(spec)));
    const gangs = groupBy(ownPods, (pod) => tiesOf(pod).gangKey ?? "");
    for (const pod of taken(gangs, ""))
      if (!reuse(this.memos.get(pod.metadata.uid ?? ""), pod, [pod])) add(podsItem(pod, [pod], undefined, reader));
    for (const [key, members] of gangs) {
      const [first] = members.sort((a, b) => createdMsOf(a) - createdMsOf(b));
      if (first && !reuse(this.memos.get(key), first, members)) add(podsItem(first, members, key, reader));
    }

    if (this.memos.size > items.length)
      for (const [id, memo] of this.memos) if (memo.round < round) this.memos.delete(id);
    return items;
  }

  private readerOf(listing: QueueListing, claims: Reader["classes"]["claims"]): Reader {
    const [priority, runtime] = [byName(listing.priorityClasses), byName(listing.runtimeClasses)];
    const quotas = [...(listing.resourceQuotas ?? NONE)].filter(rationsByClass);
    const basis = stringifyJson([
      [...priority.values(), ...runtime.values()].map(({ metadata }) => metadata.resourceVersion),
      quotas.map(({ metadata, spec }) => [metadata.uid, spec]),
    ]);
    if (basis !== this.basis) this.memos.clear();
    this.basis = basis;
    const quotasIn = (namespace: string): ResourceQuota[] =>
      quotas.filter(({ metadata }) => metadata.namespace === namespace);
    return {
      classes: { priority, runtime, claims, quotasIn },
      schedulerNames: this.schedulerNames,
      shared: (shape) => this.intern(shape.key, () => shape),
    };
  }
}

/** One per workload: those that run, then those that wait in queue order, then those that have ended. */
export function queueItems(listing: QueueListing, schedulerNames?: readonly string[]): readonly QueueItem[] {
  const reader = new QueueReader(schedulerNames);
  reader.read(listing);
  return reader.inOrder();
}
