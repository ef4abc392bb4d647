import { Engine } from "../../../src/engine/engine.ts";
import { POLICIES } from "../../../src/engine/queue/policy.ts";
import { queueAccountsOf, subtreeAccountsOf } from "../../../src/model/quota.ts";
import { GPU, node, pod, workload } from "../fixtures.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const PREEMPTING = { preemptsForQuota: true, preemptsForRoom: true };
export const gpus = (count) => ({ [GPU]: count });

/**
 * An engine in virtual time, with the pods' lives played for it. A job is `{ pods, gpus, runMs, graceMs, …standing }`;
 * without `runMs` it runs until it is ended.
 */
export class Farm {
  nowMs = 0;
  jobs = new Map();
  nodes = new Map();
  /** Bound pods, by id. */
  pods = new Map();
  /** Such as `a by Priority`, in order. */
  evictions = [];
  onEvent = () => {};
  onEviction = () => {};
  #wakeAtMs = Infinity;
  #serial = 0;

  constructor(nodeCount, policy = {}, options = {}) {
    this.engine = new Engine({ policy: { ...POLICIES.default, ...policy }, ...options });
    for (let i = 0; i < nodeCount; i++) this.addNode(`n${i}`);
  }

  addNode(name, size = { gpu: 8 }) {
    this.nodes.set(name, size);
    this.engine.setNode(node(name, size));
    return this.decide();
  }

  /** Its pods go with it, and their jobs ask for the slots back. */
  loseNode(name) {
    this.nodes.delete(name);
    this.engine.removeNode(name);
    for (const [id, bound] of this.pods) if (bound.node === name) this.#removePod(id);
    return this.decide();
  }

  /** Specs by name. */
  setQueues(specs, subtrees = []) {
    const queues = Object.entries(specs).map(([name, spec]) => ({ metadata: { name }, spec }));
    this.engine.setAccounts([...queueAccountsOf(queues), ...subtreeAccountsOf(subtrees, true)]);
    return this.decide();
  }

  submit(id, { pods = 1, gpus = 1, runMs = Infinity, graceMs = 0, spec, ...standing } = {}) {
    const model = workload([[pods, { gpu: gpus }, spec]], { arrivalMs: this.nowMs, title: id, ...standing });
    this.jobs.set(id, { id, pods, gpus, spec, runMs, graceMs, model, state: "waiting", starts: [] });
    this.engine.setWorkload(id, model);
    return this.decide();
  }

  end(id) {
    this.#finish(this.jobs.get(id));
    return this.decide();
  }

  advance(spanMs) {
    const untilMs = this.nowMs + spanMs;
    for (let atMs = this.nextMs(); atMs <= untilMs && atMs < Infinity; atMs = this.nextMs()) this.#reach(atMs);
    if (untilMs < Infinity) this.#reach(untilMs);
    return this;
  }

  nextMs() {
    const ends = [...this.jobs.values()].filter(({ state }) => state === "running").map(({ endMs }) => endMs);
    return Math.min(this.#wakeAtMs, ...ends, ...[...this.pods.values()].map(({ goneByMs }) => goneByMs ?? Infinity));
  }

  inState = (state) => [...this.jobs.values()].filter((job) => job.state === state).map(({ id }) => id);
  running = () => this.inState("running");
  startOf = (id) => this.jobs.get(id).starts.at(-1);
  why = (id) => this.engine.explainWorkload(id);
  /** The ids in the order of their first start. */
  startOrder = () =>
    [...this.jobs.values()]
      .filter(({ starts }) => starts.length > 0)
      .sort((a, b) => a.starts[0] - b.starts[0])
      .map(({ id }) => id);

  decide() {
    for (let isQuiet = false; !isQuiet;) {
      const { workloads, evicted, wakeAtMs } = this.engine.decide();
      this.#wakeAtMs = wakeAtMs;
      isQuiet = evicted.length === 0;
      for (const id of workloads) if (!evicted.includes(id) && this.#bind(this.jobs.get(id))) isQuiet = false;
      for (const id of evicted) this.#evict(this.jobs.get(id));
    }
    this.onEvent();
    return this;
  }

  #reach(atMs) {
    this.engine.setTime((this.nowMs = atMs));
    for (const job of this.jobs.values()) if (job.state === "running" && job.endMs <= atMs) this.#finish(job);
    for (const [id, { goneByMs }] of this.pods) if (goneByMs <= atMs) this.#removePod(id);
    this.decide();
  }

  #livePodsOf = (job) => [...this.pods].filter(([, bound]) => bound.job === job && bound.goneByMs === undefined);

  #removePod(id) {
    this.pods.delete(id);
    this.engine.removePod(id);
  }

  #setPod(id, bound) {
    const { job, node: name, goneByMs } = bound;
    this.pods.set(id, bound);
    const model = pod({ gpu: job.gpus }, { spec: job.spec, node: name, goneByMs, isLeaving: goneByMs !== undefined });
    this.engine.setPod(id, model, job.id);
  }

  #bind(job) {
    const view = this.engine.viewOf(job.id);
    if (job.state === "running" && view?.isAdmitted === false) job.state = "waiting";
    if (!view?.isAdmitted || view.emptySlots === 0) return false;
    if (job.state === "waiting") {
      Object.assign(job, { state: "running", endMs: this.nowMs + job.runMs });
      job.starts.push(this.nowMs);
    }
    for (const [name, slots] of this.engine.holdingsOf(job.id)[0].nodes) {
      const present = this.#livePodsOf(job).filter(([, bound]) => bound.node === name).length;
      for (let i = present; i < slots; i++) this.#setPod(`p${this.#serial++}`, { job, node: name });
    }
    return true;
  }

  #finish(job) {
    job.state = "done";
    for (const [id] of this.#livePodsOf(job)) this.#removePod(id);
    this.engine.removeWorkload(job.id);
  }

  #evict(job) {
    const { eviction } = this.engine.viewOf(job.id);
    this.evictions.push(`${job.id} by ${eviction.kind}`);
    this.onEviction(job, eviction);
    if (eviction.kind === "TimeLimit") return this.#finish(job);
    job.state = "waiting";
    this.engine.removeWorkload(job.id);
    for (const [id, bound] of this.#livePodsOf(job))
      if (job.graceMs > 0) this.#setPod(id, { ...bound, goneByMs: this.nowMs + job.graceMs });
      else this.#removePod(id);
    this.engine.setWorkload(job.id, job.model);
  }
}
