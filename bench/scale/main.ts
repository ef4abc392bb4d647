// Fills `berth up` with 5,000 nodes, 40,000 GPUs and 150,000 pods, lists them, leaves it idle and restarts it.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type RunningBerth, startBerth } from "../../harness/berth.ts";
import { scratch } from "../../harness/process.ts";
import { Client } from "../client.ts";
import { cpuSeconds, folderMb, peakMb } from "../cost.ts";
import { audit, round, until } from "../fixtures.ts";
import { podTemplate, populate, SIMULATED_NODES } from "./population.ts";
import { startProbe } from "./probe.ts";

const { values } = parseArgs({
  options: {
    scale: { type: "string", default: "1" },
    "idle-seconds": { type: "string", default: "20" },
    /** A new folder, to keep what was stored. */
    "data-dir": { type: "string" },
  },
});
const scale = Number(values.scale);
const dataDir = values["data-dir"] ?? scratch().dir;
const PODS = "/api/v1/pods";
const ENCODINGS = {
  JSON: "application/json",
  protobuf: "application/vnd.kubernetes.protobuf",
  YAML: "application/yaml",
  Table: "application/json;as=Table;g=meta.k8s.io;v=v1",
};
// Nothing renews the leases of the plain nodes.
const FLAGS = ["--simulate", `${Math.ceil(SIMULATED_NODES * scale)}xa100-8`, "--node-monitor-grace-period", "24h"];

const probe = await startProbe();

async function phase(name: string, berth: RunningBerth, work: (api: Client) => Promise<unknown>): Promise<void> {
  const api = new Client(berth.kubeconfigPath);
  const [startMs, startCpu] = [performance.now(), cpuSeconds(berth.pid)];
  const latency = await probe.during(berth.kubeconfigPath, () => Promise.race([work(api), api.failure]));
  const seconds = round((performance.now() - startMs) / 1000);
  report(name, { seconds, cpuSeconds: round(cpuSeconds(berth.pid) - startCpu), ...latency }, berth);
  await nextTurn();
  api.close();
}

function report(name: string, figures: object, { pid }: RunningBerth): void {
  console.log(name.padEnd(24), JSON.stringify({ ...figures, peakMb: peakMb([pid]) }));
}

async function idle(name: string, berth: RunningBerth): Promise<void> {
  const seconds = Number(values["idle-seconds"]);
  await sleep(seconds * 500);
  const startCpu = cpuSeconds(berth.pid);
  await sleep(seconds * 1000);
  report(name, { percentOfCore: round(((cpuSeconds(berth.pid) - startCpu) / seconds) * 100) }, berth);
}

async function countPods(api: Client): Promise<number> {
  const page = await api.call<{ metadata: { remainingItemCount?: number } }>("GET", `${PODS}?limit=1`);
  return 1 + (page.metadata.remainingItemCount ?? 0);
}

async function load(api: Client): Promise<void> {
  const expected = await populate(api, scale);
  const hasAny = async (query: string): Promise<boolean> => (await api.list(`${PODS}?limit=1&${query}`)).length > 0;
  while (
    (await countPods(api)) < expected ||
    (await hasAny("fieldSelector=spec.nodeName=")) ||
    (await hasAny("fieldSelector=status.phase!=Running&labelSelector=pool!=plain"))
  )
    await sleep(1000);
}

/** As kubectl does it. */
async function listInPages(api: Client): Promise<void> {
  for (let token: string | undefined = ""; token !== undefined;) {
    const [status, text] = await api.send("GET", `${PODS}?limit=500&continue=${token}`);
    audit(status === 200, `a page was answered with ${status}`);
    token = /"continue":"(.*?)"/.exec(text.slice(0, 1000))?.[1];
  }
}

async function runOnePod(api: Client): Promise<void> {
  const { spec } = podTemplate("after-restart", 0, {}, 1);
  const path = "/api/v1/namespaces/default/pods";
  await api.call("POST", path, { metadata: { name: "after-restart" }, spec });
  await until(
    async () =>
      (await api.call<{ status: { phase: string } }>("GET", `${path}/after-restart`)).status.phase === "Running",
  );
}

async function start(name: string, flags: readonly string[], folder?: string): Promise<RunningBerth> {
  const startMs = performance.now();
  const berth = await startBerth({ flags, dataDir: folder });
  report(name, { seconds: round((performance.now() - startMs) / 1000), cpuSeconds: cpuSeconds(berth.pid) }, berth);
  return berth;
}

const empty = await start("start, empty", []);
await idle("idle, empty", empty);
await empty.stop();

const first = await start("start with the fleet", FLAGS, dataDir);
let held = 0;
await phase("load and schedule", first, async (api) => (held = await load(api).then(() => countPods(api))));
for (const [name, accept] of Object.entries(ENCODINGS))
  await phase(`list as ${name}`, first, (api) => api.download(PODS, accept));
await phase("list in pages", first, listInPages);
await idle("idle, full", first);
report("held", { pods: held, folderMb: Math.round(folderMb(dataDir)) }, first);
await first.stop("SIGTERM");

const second = await start("restart", FLAGS, dataDir);
await phase("until a new pod runs", second, runOnePod);
await phase("the next 5 s", second, () => sleep(5000));
await phase("count after restart", second, async (api) => audit((await countPods(api)) === held + 1, "pods were lost"));
await second.stop("SIGTERM");
probe.stop();
