// Keeps `berth up` under a steady load of short jobs, and prints whether its memory and its folder level off.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startBerth } from "../../harness/berth.ts";
import { scratch } from "../../harness/process.ts";
import { Client } from "../client.ts";
import { cpuSeconds, folderMb, residentMb } from "../cost.ts";
import { audit, round } from "../fixtures.ts";
import { createTeam, podTemplate, WITH_CLAIM } from "./population.ts";

const { values } = parseArgs({
  options: { minutes: { type: "string", default: "30" }, "jobs-per-second": { type: "string", default: "5" } },
});
const [minutes, jobsPerSecond] = [Number(values.minutes), Number(values["jobs-per-second"])];
const JOBS = "/apis/batch/v1/namespaces/churn/jobs";
const PODS = "/api/v1/namespaces/churn/pods";
const EVENTS = "/api/v1/namespaces/churn/events";
const SAMPLE_MS = 5000;
const SAMPLES_PER_LINE = 12;
const WATCH_MS = 3000;

const dataDir = scratch().dir;
const berth = await startBerth({ dataDir, flags: ["--simulate", `${Math.ceil(4 * jobsPerSecond)}xa100-8`] });
const api = new Client(berth.kubeconfigPath);

/** Two pods with a claim each. One job in ten fails. */
async function submit(i: number): Promise<void> {
  const name = `job-${i}`;
  const { metadata, spec } = podTemplate(name, i, { restartPolicy: "Never", ...WITH_CLAIM });
  const annotations = { "berth.dev/run-for": `${1 + (i % 9)}s`, "berth.dev/exit-code": i % 10 === 0 ? "1" : "0" };
  const template = { metadata: { ...metadata, annotations }, spec };
  await api.call("POST", JOBS, {
    metadata: { name, labels: { "berth.dev/queue": "default" } },
    spec: { suspend: true, parallelism: 2, completions: 2, backoffLimit: 0, template },
  });
  const involvedObject = { kind: "Job", namespace: "churn", name };
  await api.call("POST", EVENTS, { metadata: { name }, involvedObject, reason: "Submitted", type: "Normal" });
}

/** On a connection of its own. */
async function watchBriefly(i: number): Promise<void> {
  const visitor = new Client(berth.kubeconfigPath);
  await visitor.download(`${PODS}?watch=1&labelSelector=job-name=job-${i}`, undefined, AbortSignal.timeout(WATCH_MS));
  await nextTurn();
  visitor.close();
}

async function count(path: string): Promise<number> {
  const page = await api.call<{ metadata: { remainingItemCount?: number }; items: [] }>("GET", `${path}?limit=1`);
  return page.items.length + (page.metadata.remainingItemCount ?? 0);
}

async function heapMb(): Promise<number> {
  const [, metrics] = await api.send("GET", "/metrics");
  return Number(/^nodejs_heap_size_used_bytes (\S+)/m.exec(metrics)?.[1]) / 2 ** 20;
}

/** By least squares. */
function slopePerMinute(samples: readonly number[]): number {
  const middle = (samples.length - 1) / 2;
  const sum = (term: (value: number, offset: number) => number): number =>
    samples.reduce((total, value, i) => total + term(value, i - middle), 0);
  return (sum((value, offset) => value * offset) / sum((_, offset) => offset ** 2)) * (60_000 / SAMPLE_MS);
}

await createTeam(api, "churn");
let submitted = 0;
const timers = [
  setInterval(() => void submit(submitted++).catch(api.fail), 1000 / jobsPerSecond),
  setInterval(() => void watchBriefly(submitted).catch(api.fail), 1000),
];
const series = { rssMb: Array<number>(), heapMb: Array<number>(), folderMb: Array<number>() };
for (let i = 1; i * SAMPLE_MS <= minutes * 60_000; i++) {
  await Promise.race([sleep(SAMPLE_MS), api.failure]);
  series.rssMb.push(residentMb(berth.pid));
  series.heapMb.push(await heapMb());
  series.folderMb.push(folderMb(dataDir));
  if (i % SAMPLES_PER_LINE > 0) continue;
  const means = Object.entries(series).map(([name, samples]) => [
    name,
    round(samples.slice(-SAMPLES_PER_LINE).reduce((a, b) => a + b) / SAMPLES_PER_LINE),
  ]);
  const counts = { jobs: await count(JOBS), pods: await count(PODS), events: await count(EVENTS) };
  console.log(JSON.stringify({ minute: i / SAMPLES_PER_LINE, ...Object.fromEntries(means), submitted, ...counts }));
}
timers.forEach(clearInterval);
await sleep(WATCH_MS);
const unfinished = (await api.list<{ status: { completionTime?: string; failed?: number } }>(JOBS)).filter(
  ({ status }) => !status.completionTime && !status.failed,
);
audit(unfinished.length < 30 * jobsPerSecond, `${unfinished.length} jobs have piled up`);
for (const [name, samples] of Object.entries(series))
  console.log(`${name} in the later half: ${slopePerMinute(samples.slice(samples.length >> 1)).toFixed(2)} a minute`);
console.log(`${round((cpuSeconds(berth.pid) / (minutes * 60)) * 100)}% of a core`);
await nextTurn();
api.close();
await berth.stop("SIGTERM");
