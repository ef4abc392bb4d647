import { ignoreNotFound } from "../api/errors.ts";
import { jsonEqual } from "../api/json.ts";
import { namespaces, nodes, priorityClasses, resourceQuotas, runtimeClasses } from "../api/resources.ts";
import type { ResourceQuota } from "../api/types/core-v1.ts";
import { inSlices } from "../client/in-slices.ts";
import type { Runtime } from "../client/runtime.ts";
import { type Next, WorkQueue } from "../client/work-queue.ts";
import { Engine } from "../engine/engine.ts";
import { rationsByClass } from "../model/chosen-priority.ts";
import { nodeModelOf } from "../model/node.ts";
import type { CustomKind } from "./custom-jobs.ts";
import { ClaimBook } from "./devices/claim-book.ts";
import { Contest } from "./devices/contest.ts";
import { type DeviceApi, NO_DEVICE_API } from "./devices/index.ts";
import { SearchPacer } from "./devices/search-pacer.ts";
import { readTemplateClaims } from "./devices/template-claims.ts";
import { followLostNodes } from "./lost-nodes.ts";
import { PodTracker } from "./pod-tracker.ts";
import { Alarm } from "./queue/alarm.ts";
import { Bookkeeper } from "./queue/bookkeeper.ts";
import { Disruptions } from "./queue/disruptions.ts";
import { policyOf, QuotaFeed } from "./queue/quota-feed.ts";
import { Registry } from "./registry.ts";
import { Reporter } from "./reporter.ts";
import { TemplateReaders } from "./template-readers.ts";
import type { Context, Subject, Tracker } from "./tracker.ts";
import { VolumeBook } from "./volumes.ts";

/** A long backlog is decided in slices, so that the first bindings leave while the rest is being placed. */
const ATTEMPTS_PER_PASS = 500;
/** What was running at the start is rebuilt in slices too. */
const REBUILT_PER_STEP = 16;
const BINDING_WIDTH = 256;

const rationedNamespaceOf = (quota: ResourceQuota): string | undefined =>
  rationsByClass(quota) ? quota.metadata.namespace : undefined;

export type Settings = Omit<Context, "runtime" | "engine" | "classes" | "readers" | "touch">;

/** The loop around the engine: feed it what has changed, let it decide, and start the writes that follow. */
export class Dispatcher {
  private readonly engine: Engine;
  /** Changed since the engine last heard of them, in order of arrival. */
  private readonly touched = new Set<Subject>();
  /** Workloads that are reconciled once the engine has had its say on everything. */
  private readonly undecided = new Set<Tracker>();
  /** Pods with claims, whose next write may be due even if the engine has nothing new to say of them. */
  private readonly claimants = new Set<PodTracker>();
  private readonly pacer: SearchPacer;
  private readonly quota: QuotaFeed;
  private readonly volumes: VolumeBook;
  private readonly bookkeeper: Bookkeeper;
  private readonly alarm: Alarm;
  private readonly context: Context;
  /** The first pass is due from the beginning, and waits for `start`. */
  private isPassDue = true;
  private writesUnderWay = 0;
  private readonly runtime: Runtime;
  private readonly registry: Registry;
  private readonly reporter: Reporter;
  private readonly bindings: WorkQueue;
  private readonly workloadWrites: WorkQueue;

  constructor(runtime: Runtime, settings: Settings) {
    const { informers } = runtime;
    const disruptions = new Disruptions(runtime);
    this.engine = new Engine({
      policy: policyOf(settings.settings),
      allowancesOf: (id) => disruptions.allowancesOf(this.registry.pods.get(id)?.pod),
    });
    this.volumes = new VolumeBook(informers);
    const context: Context = {
      ...settings,
      runtime,
      engine: this.engine,
      classes: {
        priority: informers.of(priorityClasses),
        runtime: informers.of(runtimeClasses),
        quotasIn: (namespace) => informers.of(resourceQuotas).index(rationedNamespaceOf).get(namespace).values(),
        storage: this.volumes,
        claims: (...template) =>
          this.registry.claims ? readTemplateClaims(this.registry.claims, ...template) : NO_DEVICE_API,
      },
      readers: new TemplateReaders(),
      touch: (subject) => this.touch(subject),
    };
    this.runtime = runtime;
    this.context = context;
    this.pacer = new SearchPacer(context, () => this.passSoon());
    this.quota = new QuotaFeed(context, () => this.passSoon());
    this.bookkeeper = new Bookkeeper(context, () => this.passSoon());
    this.alarm = new Alarm(runtime, () => this.passSoon());
    this.registry = new Registry(context, (tracker) => this.drop(tracker));
    this.reporter = new Reporter(context, (subject) => this.touched.has(subject));
    this.bindings = new WorkQueue(runtime, {
      name: "the binding of pod",
      width: BINDING_WIDTH,
      reconcile: (id) => this.write(this.bind(this.registry.pods.get(id))),
    });
    this.workloadWrites = new WorkQueue(runtime, {
      name: "workload",
      reconcile: (id) => {
        const tracker = this.registry.workloads.get(id);
        // It must not act on a decision that was made before its latest change. The coming pass queues it again.
        const isCurrent = tracker !== undefined && !this.touched.has(tracker) && !this.undecided.has(tracker);
        return this.write(isCurrent ? tracker.reconcile().catch(ignoreNotFound) : undefined);
      },
    });
  }

  /** Before `start`, or once the API appears. */
  followDevices({ dialect, selectors }: DeviceApi): void {
    const { registry } = this;
    if (dialect === undefined) return;
    registry.claims = new ClaimBook(this.context, dialect, {
      passSoon: () => this.passSoon(),
      rereadTemplates: (key) => registry.rereadTemplates(key),
      touchPod: (uid) => registry.touchPod(uid),
    });
    registry.claims.follow(selectors);
    registry.claims.enter(new Contest(this.context, registry.claims, registry.pods));
    registry.rereadTemplates();
    for (const pod of registry.pods.values()) this.touch(pod);
  }

  /** Before `start`. */
  followCustomKinds(kinds: readonly CustomKind[]): void {
    this.registry.customJobs.follow(kinds);
  }

  /** Before `start`. Every informer must be synced but that of pods. */
  followCluster(hasWrappers: boolean): void {
    const { informers } = this.runtime;
    informers.of(nodes).subscribe((node, old) => {
      if (node !== undefined) this.engine.setNode(nodeModelOf(node));
      else if (old !== undefined) this.engine.removeNode(old.metadata.name);
      this.passSoon();
    });
    followLostNodes(informers, (uid) => this.registry.touchPod(uid));
    informers.of(priorityClasses).subscribe(() => this.registry.rereadTemplates());
    informers.of(runtimeClasses).subscribe(() => this.registry.rereadTemplates());
    informers.of(resourceQuotas).subscribe((quota, old) => {
      const matters = [quota, old].some((each) => each && rationsByClass(each));
      if (matters && !jsonEqual(quota?.spec, old?.spec)) this.registry.rereadTemplates();
    });
    informers.of(namespaces).subscribe((namespace, old) => {
      this.engine.setNamespace((namespace ?? old)?.metadata.name ?? "", namespace?.metadata.labels);
      this.passSoon();
    });
    this.volumes.follow(this.registry);
    if (hasWrappers) this.followWrappers();
    this.registry.followJobsAndPods();
    // With no work in it yet, the engine only takes in the nodes and their devices.
    this.feed(0);
    this.engine.decide();
  }

  /** The pods must be synced too: all that is held is rebuilt here, before anything is decided. */
  async start(): Promise<void> {
    const { engine } = this;
    await inSlices(() => {
      this.feed(4 * REBUILT_PER_STEP);
      return this.touched.size > 0;
    });
    await inSlices(() => engine.devices.coverNewcomers(REBUILT_PER_STEP));
    const trackers = this.registry.workloads.values();
    await inSlices(() => {
      this.feed();
      const { done, value } = trackers.next();
      value?.restore();
      return !done;
    });
    await inSlices(() => engine.reviewNodes(REBUILT_PER_STEP));
    this.bookkeeper.resume();
    this.isPassDue = false;
    this.passSoon();
  }

  followWrappers(): void {
    this.registry.followWrappers();
  }

  private touch(subject: Subject): void {
    this.touched.add(subject);
    this.passSoon();
  }

  private drop(tracker: Tracker): void {
    this.engine.setTime(this.runtime.clock.nowMs());
    this.engine.removeWorkload(tracker.id);
    this.undecided.delete(tracker);
    this.reporter.forget(tracker);
    this.context.readers.forget(tracker);
    this.passSoon();
  }

  /** Waits for the turn to end, so that a burst of events costs one pass. */
  private passSoon(): void {
    const { activity, signal, reportError } = this.runtime;
    if (this.isPassDue) return;
    this.isPassDue = true;
    activity.begin();
    setImmediate(() => {
      try {
        if (!signal.aborted) this.pass();
      } catch (error) {
        this.isPassDue = false;
        reportError("scheduling", error);
      }
      activity.end();
    });
  }

  private pass(): void {
    const { engine, registry } = this;
    const startMs = performance.now();
    registry.claims?.refresh();
    this.feed();
    const decisions = engine.decide(ATTEMPTS_PER_PASS);
    const { admitted, workloads, pods, isComplete, wakeAtMs } = decisions;
    this.context.onPass?.(decisions, engine, (performance.now() - startMs) / 1000);
    this.alarm.set(wakeAtMs);
    this.isPassDue = false;
    for (const id of pods) this.followPod(registry.pods.get(id));
    for (const pod of this.claimants) if (!pods.has(pod.id)) this.followPod(pod);
    this.claimants.clear();
    this.pacer.follow();
    registry.claims?.contest?.repair();
    for (const id of [...admitted, ...workloads]) {
      const tracker = registry.workloads.get(id);
      if (tracker !== undefined) this.undecided.add(tracker);
    }
    for (const tracker of this.undecided)
      if (isComplete || engine.viewOf(tracker.id)?.isAdmitted) this.followWorkload(tracker);
    if (!isComplete) return this.passSoon();
    registry.claims?.idle.follow();
    this.bookkeeper.follow(this.writesUnderWay === 0);
    // The queues start their writes at the end of this turn, and only then can it be told whether there are any.
    this.runtime.activity.begin();
    setImmediate(() => {
      this.flushReasons();
      this.runtime.activity.end();
    });
  }

  private feed(most = Infinity): void {
    this.engine.setTime(this.runtime.clock.nowMs());
    if (this.quota.refresh()) this.reporter.noteAll();
    for (const subject of this.touched) {
      if (most-- === 0) return;
      this.touched.delete(subject);
      try {
        this.feedOne(subject);
      } catch (error) {
        this.runtime.reportError(`reading ${subject.id}`, error);
      }
    }
  }

  private feedOne(subject: Subject): void {
    if (subject instanceof PodTracker) {
      subject.feed();
      if (subject.preparation !== undefined && subject.awaitsBinding) this.claimants.add(subject);
      if (subject.awaitsBinding) this.reporter.note(subject);
      else this.reporter.forget(subject);
      return;
    }
    const tracker = this.registry.workloads.get(subject.id);
    if (tracker !== subject) return;
    tracker.feed();
    this.undecided.add(tracker);
    this.registry.dropIfDeserted(tracker);
  }

  private followPod(pod: PodTracker | undefined): void {
    if (pod?.eviction !== undefined) return this.bindings.add(pod.id);
    if (!pod?.awaitsBinding) return;
    const hasRoom = this.engine.nodeOf(pod.id) !== undefined;
    if (hasRoom) this.reporter.forget(pod);
    else this.reporter.note(pod);
    if (hasRoom || pod.preparation?.hasTraces) this.bindings.add(pod.id);
  }

  private bind(pod: PodTracker | undefined): Promise<Next> | undefined {
    if (pod?.preparation === undefined) return pod?.bind();
    // It must not write to its claims on the strength of an old reading. The coming pass queues it again.
    if (this.touched.has(pod)) return undefined;
    return pod.bind().finally(() => pod.preparation?.reason && this.reporter.note(pod));
  }

  private followWorkload(tracker: Tracker): void {
    const view = this.engine.viewOf(tracker.id);
    this.undecided.delete(tracker);
    this.workloadWrites.add(tracker.id);
    if (view !== undefined && (!view.isAdmitted || view.lackingSlots > 0)) this.reporter.note(tracker);
    else this.reporter.forget(tracker);
    for (const { id, model } of tracker.members)
      if (model?.node === undefined) this.followPod(this.registry.pods.get(id));
  }

  private async write(work: Promise<Next> | undefined): Promise<Next> {
    this.writesUnderWay++;
    try {
      return await work;
    } finally {
      if (--this.writesUnderWay === 0) this.flushReasons();
    }
  }

  private flushReasons(): void {
    this.reporter.flush(this.writesUnderWay === 0 && !this.isPassDue);
  }
}
