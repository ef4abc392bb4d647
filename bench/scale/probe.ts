// Times single-object calls from a process of its own, so that the benchmark's other work is not counted.
// A call leaves every 20 ms whether or not the last was answered, so a pause counts for as long as it lasts.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "../client.ts";

const INTERVAL_MS = 20;
const ANOTHER_USER = { "impersonate-user": "bystander", "impersonate-group": "system:masters" };
const CONFIG_MAP = "/api/v1/namespaces/default/configmaps/kube-root-ca.crt";
const CALLS: readonly ((api: Client, i: number) => Promise<unknown>)[] = [
  (api) => api.call("GET", "/api/v1/nodes/a100-0"),
  (api) => api.call("GET", CONFIG_MAP),
  (api, i) => api.patch(CONFIG_MAP, { metadata: { annotations: { probe: `${i} ${performance.now()}` } } }),
];

export interface Latency {
  readonly p99Ms: number;
  readonly maxMs: number;
  /** As the user who makes the load, over a connection of its own. */
  readonly sameUserP99Ms: number;
}

export interface Probe {
  during(kubeconfigPath: string, work: () => Promise<unknown>): Promise<Latency>;
  stop(): void;
}

export async function startProbe(): Promise<Probe> {
  const child = fork(fileURLToPath(import.meta.url));
  await once(child, "message");
  return {
    async during(kubeconfigPath, work) {
      child.send(kubeconfigPath);
      await work();
      child.send("stop");
      return (await once(child, "message"))[0] as Latency;
    },
    stop: () => child.disconnect(),
  };
}

/** Resolves with the times of the calls, in rising order. */
async function callUntil(api: Client, end: Promise<unknown>): Promise<number[]> {
  const time = async (i: number): Promise<number> => {
    const startMs = performance.now();
    await CALLS[i % CALLS.length]?.(api, i);
    return performance.now() - startMs;
  };
  const calls = [time(0)];
  const timer = setInterval(() => calls.push(time(calls.length)), INTERVAL_MS);
  await end;
  clearInterval(timer);
  const times = await Promise.all(calls);
  await nextTurn();
  api.close();
  return times.sort((a, b) => a - b);
}

const at = (times: readonly number[], share: number): number =>
  Math.round(times[Math.ceil(times.length * share) - 1] ?? NaN);

async function serve(): Promise<void> {
  process.send?.("ready");
  for (;;) {
    const path = String((await once(process, "message"))[0]);
    const end = once(process, "message");
    const [other, same] = await Promise.all([
      callUntil(new Client(path, ANOTHER_USER), end),
      callUntil(new Client(path), end),
    ]);
    process.send?.({ p99Ms: at(other, 0.99), maxMs: at(other, 1), sameUserP99Ms: at(same, 0.99) } satisfies Latency);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  process.on("disconnect", () => process.exit());
  await serve();
}
