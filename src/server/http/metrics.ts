import { tableOf, type Backend } from "../backend.ts";
import { tableNameOf } from "../table-name.ts";
import type { Reply } from "./exchange.ts";
import type { ResourceRoute } from "./route.ts";

interface Tally {
  readonly labels: {
    readonly verb: string;
    readonly group: string;
    readonly resource: string;
    readonly subresource: string;
    readonly code: number;
  };
  count: number;
  seconds: number;
}

/** Counts in plain fields; the Prometheus library is loaded only when somebody scrapes. */
export class RequestMetrics {
  private readonly tallies = new Map<string, Tally>();

  /** Give a route only if it is served, so that callers cannot invent labels without end. */
  record(route: ResourceRoute | undefined, code: number, seconds: number): void {
    const { verb = "", group = "", plural: resource = "", subresource = "" } = route ?? {};
    const id = `${verb} ${group} ${resource} ${subresource} ${code}`;
    let tally = this.tallies.get(id);
    if (tally === undefined)
      this.tallies.set(
        id,
        (tally = { labels: { verb: verb.toUpperCase(), group, resource, subresource, code }, count: 0, seconds: 0 }),
      );
    tally.count++;
    tally.seconds += seconds;
  }

  async scrape(backend: Backend): Promise<Reply> {
    const { Counter, Gauge, Registry } = (await import("prom-client")).default;
    const registry = new Registry();
    const registers = [registry];
    const labelNames = ["verb", "group", "resource", "subresource", "code"];
    const requests = new Counter({
      name: "apiserver_request_total",
      help: "HTTP requests answered.",
      labelNames,
      registers,
    });
    const seconds = new Counter({
      name: "apiserver_request_seconds_total",
      help: "Time from request to the start of its reply.",
      labelNames,
      registers,
    });
    for (const tally of this.tallies.values()) {
      requests.inc(tally.labels, tally.count);
      seconds.inc(tally.labels, tally.seconds);
    }
    const objects = new Gauge({
      name: "apiserver_storage_objects",
      help: "Stored objects.",
      labelNames: ["resource"],
      registers,
    });
    for (const kind of backend.kinds.all()) objects.set({ resource: tableNameOf(kind) }, tableOf(backend, kind).size);
    new Gauge({ name: "berth_resource_version", help: "The version of the newest durable write.", registers }).set(
      backend.store.version,
    );
    new Gauge({ name: "process_resident_memory_bytes", help: "Resident memory.", registers }).set(
      process.memoryUsage.rss(),
    );
    new Gauge({ name: "nodejs_heap_size_used_bytes", help: "The heap in use, garbage included.", registers }).set(
      process.memoryUsage().heapUsed,
    );
    const { user, system } = process.cpuUsage();
    new Counter({ name: "process_cpu_seconds_total", help: "User and system CPU time.", registers }).inc(
      (user + system) / 1e6,
    );
    return { status: 200, contentType: registry.contentType, body: await registry.metrics() };
  }
}
