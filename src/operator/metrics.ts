import prometheus from "prom-client";
import type { Clock } from "../api/clock.ts";
import type { PassListener } from "../dispatch/tracker.ts";
import type { Engine } from "../engine/engine.ts";
import { QUEUE_TREE } from "../model/quota.ts";

const { Counter, Gauge, Histogram, Registry } = prometheus;
const WAIT_BUCKETS = [1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600];
const DECISION_BUCKETS = [0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5];

/** What the operator tells Prometheus. The figures of the queues are read from the engine at each scrape. */
export class Metrics {
  private readonly registry = new Registry();
  readonly leader = new Gauge(this.named("berth_leader", "1 while this process dispatches."));
  readonly faults = new Counter(this.named("berth_faults_total", "Failed attempts, which are tried again."));
  readonly writes = new Counter(this.named("berth_api_writes_total", "Writes sent to an API server."));
  readonly requeues = new Counter(this.named("berth_requeues_total", "Admitted workloads sent back to the queue."));
  readonly podWait = new Histogram({
    ...this.named("berth_pod_wait_seconds", "From a pod's creation to its binding."),
    buckets: WAIT_BUCKETS,
  });
  private readonly wait = new Histogram({
    ...this.named("berth_wait_seconds", "From a workload's arrival in its queue to its admission.", "queue"),
    buckets: WAIT_BUCKETS,
  });
  private readonly decision = new Histogram({
    ...this.named("berth_decision_seconds", "One pass of the scheduler over all that has changed."),
    buckets: DECISION_BUCKETS,
  });
  private readonly preemptions = new Counter(this.named("berth_preemptions_total", "Workloads evicted.", "reason"));
  private readonly depth = new Gauge(this.named("berth_queue_depth", "Workloads that wait.", "queue"));
  private readonly admitted = new Gauge(this.named("berth_queue_admitted", "Workloads that hold room.", "queue"));
  private readonly used = new Gauge(
    this.named("berth_queue_used", "What a queue is charged: cores, bytes or units.", "queue", "resource"),
  );
  private engine: Engine | undefined;
  private hasProcessMetrics = false;
  private readonly clock: Clock;

  constructor(clock: Clock) {
    this.clock = clock;
    for (const reason of ["Priority", "Reclaim", "TimeLimit"]) this.preemptions.inc({ reason }, 0);
  }

  readonly onPass: PassListener = ({ admitted, evicted }, engine, seconds) => {
    this.engine = engine;
    this.decision.observe(seconds);
    for (const id of admitted) {
      const { workload, firmPods } = engine.viewOf(id) ?? {};
      // One that has pods already has only grown, or been repaired.
      if (workload !== undefined && firmPods === 0)
        this.wait.observe({ queue: workload.queue }, Math.max(this.clock.nowMs() - workload.arrivalMs, 0) / 1000);
    }
    for (const id of evicted) {
      const eviction = engine.viewOf(id)?.eviction ?? engine.evictionOf(id);
      if (eviction !== undefined) this.preemptions.inc({ reason: eviction.kind });
    }
  };

  async scrape(): Promise<{ readonly contentType: string; readonly body: string }> {
    const { registry, depth, admitted, used } = this;
    if (!this.hasProcessMetrics) prometheus.collectDefaultMetrics({ register: registry });
    this.hasProcessMetrics = true;
    for (const gauge of [depth, admitted, used]) gauge.reset();
    for (const statement of this.engine?.books.statements() ?? []) {
      const { tree, name } = statement.model;
      const queue = tree === QUEUE_TREE ? name : `${tree}/${name}`;
      depth.set({ queue }, statement.waiting);
      admitted.set({ queue }, statement.admitted);
      for (const [resource, amount] of statement.held)
        used.set({ queue, resource }, resource === "cpu" ? amount / 1000 : amount);
    }
    return { contentType: registry.contentType, body: await registry.metrics() };
  }

  private named(
    name: string,
    help: string,
    ...labelNames: string[]
  ): prometheus.CounterConfiguration<string> & { collect?: undefined } {
    return { name, help, labelNames, registers: [this.registry] };
  }
}
