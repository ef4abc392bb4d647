import { type AppWrapper, appWrappers } from "../../api/berth/app-wrapper.ts";
import { ignoreNotFound } from "../../api/errors.ts";
import { keyOf, parseKey, type Stored } from "../../api/object.ts";
import { namespaces } from "../../api/resources.ts";
import type { Cluster } from "../../client/cluster.ts";
import { Informers } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";
import { persist } from "../../dispatch/index.ts";
import type { AuthorCheck } from "../../dispatch/wrapper-authors.ts";
import { Agent } from "./agent.ts";
import { originOf } from "./copies.ts";
import { Errand, type Hub } from "./errand.ts";

export interface ClusterDispatchOptions {
  /** By name. Of those that have room, the first is chosen. */
  readonly agents: ReadonlyMap<string, Cluster>;
  readonly authors: AuthorCheck | undefined;
}

const PASS = "pass";
const REVIEW_MS = 2000;

function runtimeOn(hub: Runtime, name: string, cluster: Cluster): Runtime {
  const host = {
    ...hub,
    cluster,
    reportError: (doing: string, error: unknown) => hub.reportError(`${doing} on cluster ${name}`, error),
  };
  return { ...host, informers: new Informers(host) };
}

/** Sends this cluster's AppWrappers to other clusters. It sets no finalizer: a copy whose wrapper has gone is swept. */
class ClusterDispatcher implements Hub {
  readonly runtime: Runtime;
  readonly id: string;
  readonly agents = new Map<string, Agent>();
  readonly authors: AuthorCheck | undefined;
  private readonly errands = new Map<string, Errand>();
  private readonly touched = new Set<Errand>();
  private readonly unsettled = new Set<Errand>();
  private reviewAtMs = 0;
  private readonly passes: WorkQueue;
  private readonly writes: WorkQueue;
  /** One for each agent, so that a silent one holds up no other. */
  private readonly sweeps: WorkQueue[] = [];

  constructor(runtime: Runtime, id: string, { agents, authors }: ClusterDispatchOptions) {
    this.runtime = runtime;
    this.id = id;
    this.authors = authors;
    this.passes = new WorkQueue(runtime, { name: "the dispatcher's", reconcile: async () => this.pass() });
    this.writes = new WorkQueue(runtime, {
      name: "the dispatch of",
      width: 1024,
      reconcile: (uid) => this.reconcile(uid),
    });
    for (const [name, cluster] of agents) this.addAgent(name, cluster);
  }

  start(): void {
    this.runtime.informers.of(appWrappers).subscribe((wrapper, old) => this.onWrapper(wrapper, old));
  }

  private addAgent(name: string, cluster: Cluster): void {
    const agent = new Agent(name, runtimeOn(this.runtime, name, cluster), {
      passSoon: () => this.passes.add(PASS),
      reconsiderAll: () => this.errands.forEach((errand) => this.touch(errand)),
    });
    const sweeps = new WorkQueue(agent.runtime, { name: "the copy of", reconcile: (key) => this.sweep(agent, key) });
    this.agents.set(name, agent);
    this.sweeps.push(sweeps);
    agent.wrappers.subscribe((copy, old) => {
      const origin = originOf(copy ?? old, this.id);
      if (origin === undefined) return;
      this.touch(this.errands.get(origin.uid));
      if (copy !== undefined) sweeps.add(keyOf(copy.metadata));
    });
  }

  private onWrapper(wrapper: Stored<AppWrapper> | undefined, old: Stored<AppWrapper> | undefined): void {
    const { metadata } = wrapper ?? old ?? {};
    if (metadata === undefined) return;
    const errand = this.errands.get(metadata.uid);
    if (wrapper !== undefined && metadata.deletionTimestamp === undefined) {
      if (errand === undefined) this.errands.set(metadata.uid, new Errand(this, wrapper));
      if (errand?.latest.observe(wrapper) !== false) this.touch(this.errands.get(metadata.uid));
      return;
    }
    for (const sweeps of this.sweeps) sweeps.add(keyOf(metadata));
    if (errand === undefined) return;
    errand.end();
    this.errands.delete(metadata.uid);
    this.touched.delete(errand);
    this.unsettled.delete(errand);
    this.passes.add(PASS);
  }

  private touch(errand: Errand | undefined): void {
    if (errand === undefined) return;
    this.touched.add(errand);
    this.passes.add(PASS);
  }

  private pass(): Next {
    const nowMs = this.runtime.clock.nowMs();
    const { touched, unsettled } = this;
    if (nowMs >= this.reviewAtMs) {
      this.reviewAtMs = nowMs + REVIEW_MS;
      for (const errand of unsettled) touched.add(errand);
    }
    for (const errand of touched) errand.feed();
    for (const agent of this.agents.values()) {
      for (const uid of agent.decide()) {
        const errand = this.errands.get(uid);
        if (errand === undefined || errand.latest.value.status?.targetClusterName === agent.name) continue;
        errand.chosen ??= agent;
        // It leaves the other agents' queues before they decide.
        errand.feed();
        touched.add(errand);
      }
    }
    for (const errand of touched) {
      unsettled[errand.isUnsettled ? "add" : "delete"](errand);
      this.writes.add(errand.latest.value.metadata.uid);
    }
    touched.clear();
    return unsettled.size > 0 ? { wakeAtMs: this.reviewAtMs } : undefined;
  }

  private async reconcile(uid: string): Promise<Next> {
    const errand = this.errands.get(uid);
    // The coming pass queues it again.
    if (errand === undefined || this.touched.has(errand)) return undefined;
    const before = errand.latest.value;
    try {
      return await errand.reconcile().catch(ignoreNotFound);
    } finally {
      if (errand.latest.value !== before) this.touch(this.errands.get(uid));
    }
  }

  /** Deletes a copy that no wrapper stands behind. Mirrors may lag, so the server has the last word. */
  private async sweep({ wrappers, runtime }: Agent, key: string): Promise<void> {
    const copy = wrappers.get(key);
    const origin = originOf(copy, this.id);
    if (copy === undefined || origin === undefined) return;
    const backs = (wrapper: Stored<AppWrapper> | undefined): boolean =>
      wrapper?.metadata.uid === origin.uid &&
      wrapper.metadata.deletionTimestamp === undefined &&
      wrapper.status?.targetClusterName === origin.agent;
    if (backs(this.errands.get(origin.uid)?.latest.value)) return;
    if (backs(await this.runtime.cluster.get(appWrappers, parseKey(key)).catch(ignoreNotFound))) return;
    const options = { preconditions: { uid: copy.metadata.uid }, propagationPolicy: "Background" } as const;
    await runtime.cluster.delete(appWrappers, copy.metadata, options).catch(ignoreNotFound);
  }
}

/** Dispatches until the runtime's signal aborts. */
export async function dispatchToClusters(runtime: Runtime, options: ClusterDispatchOptions): Promise<void> {
  const [home] = await Promise.all([
    persist(runtime, "identifying this cluster", () => runtime.cluster.get(namespaces, { name: "kube-system" })),
    runtime.informers.of(appWrappers).synced,
  ]);
  if (home !== undefined && !runtime.signal.aborted) new ClusterDispatcher(runtime, home.metadata.uid, options).start();
}
