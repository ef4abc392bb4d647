/** Watches the cluster while a page is open, and reads it anew no more often than the scheduler can afford. */
import { setMaxListeners } from "node:events";
import { appWrappers } from "../api/berth/index.ts";
import { queueReports } from "../api/berth/queue-report.ts";
import { queues } from "../api/berth/queue.ts";
import { quotaSubtrees } from "../api/berth/quota-subtree.ts";
import { ignoreNotFound, isForbidden } from "../api/errors.ts";
import { lazy } from "../api/lazy.ts";
import { memoize } from "../api/memo.ts";
import type { KubeObject } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import * as api from "../api/resources.ts";
import { Activity } from "../client/activity.ts";
import type { Selection } from "../client/cluster.ts";
import { Informer } from "../client/informer.ts";
import { ticketOf } from "../dispatch/queue/report.ts";
import { STOCK_RESOURCES } from "../model/job-kinds/table.ts";
import type { Readings } from "../model/queue-rows.ts";
import type { Viewer } from "./index.ts";
import { type Contents, type Scene, sceneOf } from "./scene.ts";

/** It stops once no page has asked for this long. */
const IDLE_MS = 30_000;
/** It rests this many times as long as it has worked, which keeps its share of the process near 2%. */
const REST_FACTOR = 50;
const SHORTEST_REST_MS = 250;
/** A first reading is slow, and says little of the next. */
const LONGEST_FIRST_REST_MS = 3000;
/** Charts move with the time, though nothing else may. */
const STALE_MS = 10_000;
/** After an order, the viewer sees what comes of it at once. */
const HURRY_MS = 2000;
const MOST_TICKETS = 200_000;
/** No object has this name, so the list only tells whether one may list. */
const PROBE = "metadata.name=-";

type Lists = () => Contents;

export class Mirror {
  private readonly viewer: Viewer;
  private readonly stopping = new AbortController();
  private readonly lists = lazy(() => this.follow());
  private readonly notices: string[] = [];
  private readonly ticketFor = memoize(ticketOf, MOST_TICKETS);
  private readings: Readings = new WeakMap();
  private latest: Scene | undefined;
  private hasChanged = false;
  private workedMs = 0;
  private longestRestMs = Infinity;
  private hurryUntilMs = 0;
  private isInDoubt = false;
  private cancelIdle: (() => void) | undefined;

  constructor(viewer: Viewer) {
    this.viewer = viewer;
    setMaxListeners(0, this.stopping.signal);
    viewer.signal.addEventListener("abort", () => this.close(), { signal: this.stopping.signal });
  }

  get isOpen(): boolean {
    return !this.stopping.signal.aborted;
  }

  /** Rejects if the cluster cannot be reached, so that old figures never pass for live ones. */
  async scene(): Promise<Scene> {
    const { clock, cluster, namespace } = this.viewer;
    this.cancelIdle?.();
    this.cancelIdle = clock.wakeAt(clock.nowMs() + IDLE_MS, () => this.close());
    const lists = await this.lists().catch((error: unknown) => {
      this.close();
      throw error;
    });
    if (this.isInDoubt) await cluster.list(api.pods, { namespace, fieldSelector: PROBE });
    this.isInDoubt = false;
    const nowMs = clock.nowMs();
    if (this.latest && !this.isDue(nowMs - this.latest.nowMs, nowMs)) return this.latest;
    this.longestRestMs = this.latest ? Infinity : LONGEST_FIRST_REST_MS;
    this.hasChanged = false;
    this.workedMs = 0;
    const { viewer, notices, readings, ticketFor } = this;
    return (this.latest = this.charge(() => sceneOf(lists(), { viewer, notices, readings, ticketFor, nowMs })));
  }

  /** Counts the work towards the next rest. */
  charge<T>(work: () => T): T {
    const startedMs = performance.now();
    try {
      return work();
    } finally {
      this.workedMs += performance.now() - startedMs;
    }
  }

  hurry(): void {
    this.hurryUntilMs = this.viewer.clock.nowMs() + HURRY_MS;
  }

  private isDue(ageMs: number, nowMs: number): boolean {
    if (this.hasChanged && nowMs < this.hurryUntilMs) return true;
    const restMs = Math.min(Math.max(SHORTEST_REST_MS, REST_FACTOR * this.workedMs), this.longestRestMs);
    return ageMs >= restMs && (this.hasChanged || ageMs >= STALE_MS);
  }

  private close(): void {
    this.cancelIdle?.();
    this.stopping.abort();
  }

  /** The widest selection that the viewer may list, if any. */
  private async reachOf(resource: Resource): Promise<Selection | undefined> {
    const { cluster, namespace, isNarrow } = this.viewer;
    const own = resource.namespaced ? [{ namespace }] : [];
    for (const selection of isNarrow && resource.namespaced ? own : [{}, ...own]) {
      try {
        await cluster.list(resource, { ...selection, fieldSelector: PROBE }).catch(ignoreNotFound);
        return selection;
      } catch (error) {
        if (!isForbidden(error)) throw error;
      }
    }
    return undefined;
  }

  private async follow(): Promise<Lists> {
    const { cluster, clock } = this.viewer;
    const { signal } = this.stopping;
    let fail: (error: unknown) => void;
    const failure = new Promise<never>((_, reject) => (fail = reject));
    const reportError = (_: string, error: unknown): void => {
      this.isInDoubt = true;
      fail(error);
    };
    const host = { cluster, clock, signal, reportError, activity: new Activity() };
    const hidden: string[] = [];
    const watch = async <T extends KubeObject>(resource: Resource<T>, onChange?: () => void) => {
      const selection = await this.reachOf(resource);
      // A kind that is not even installed is forbidden all the same, and is not worth a notice.
      if (selection === undefined && !STOCK_RESOURCES.includes(resource)) hidden.push(resource.plural);
      if (selection === undefined) return undefined;
      const informer = new Informer(host, resource, selection);
      await informer.synced;
      informer.subscribe(() => {
        this.hasChanged = true;
        onChange?.();
      });
      return { informer, isWide: selection.namespace === undefined };
    };
    const forget = (): void => void (this.readings = new WeakMap());
    const watches = Promise.all([
      watch(appWrappers),
      watch(api.jobs),
      watch(api.pods),
      watch(api.priorityClasses, forget),
      watch(api.runtimeClasses, forget),
      watch(api.resourceClaims),
      watch(api.resourceClaimTemplates),
      watch(api.nodes),
      watch(api.resourceSlices),
      watch(queues),
      watch(queueReports),
      watch(api.events),
      watch(quotaSubtrees),
      ...STOCK_RESOURCES.map((resource) => watch(resource)),
    ]);
    const [
      wrappers,
      jobs,
      pods,
      priorities,
      runtimes,
      claims,
      templates,
      nodes,
      slices,
      quotas,
      reports,
      events,
      trees,
      ...custom
    ] = await Promise.race([watches, failure]);
    if (pods?.isWide === false)
      this.notices.push(`Only the namespace ${this.viewer.namespace} is shown, so the fleet is not.`);
    if (hidden.length > 0) this.notices.push(`You may not list ${hidden.sort().join(", ")}.`);
    const all = <T extends KubeObject>(watched: { informer: Informer<T> } | undefined): T[] => [
      ...(watched?.informer.values() ?? []),
    ];
    return () => ({
      wrappers: all(wrappers),
      jobs: all(jobs),
      customObjects: custom.flatMap(all),
      pods: all(pods),
      priorityClasses: all(priorities),
      runtimeClasses: all(runtimes),
      claims: all(claims),
      claimTemplates: all(templates),
      // With only some of the pods in sight, busy GPUs would seem idle.
      nodes: pods?.isWide ? all(nodes) : [],
      slices: all(slices),
      queues: all(quotas),
      subtrees: all(trees),
      reports: all(reports),
      events: () => events?.informer.values() ?? [],
    });
  }
}
