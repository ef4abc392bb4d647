// What a bystander waits for a write, for /readyz and for a pod's node, while another user floods `berth up`.
// Usage: npm run bench:fairness [-- FLOOD…]
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { berthBin, startBerth } from "../harness/berth.ts";
import { Client } from "./client.ts";
import { peakMb } from "./cost.ts";
import { type Flood, FLOODS } from "./fairness/floods.ts";
import { type BenchPod, createNodes, pod, podSpec, range } from "./fixtures.ts";

const WARM_UP_MS = 500;
const SPAN_MS = Number(process.env.FLOOD_SECONDS ?? 3) * 1000;
const INTERVAL_MS = 20;
const PATIENCE_MS = 10_000;
const OWN = "/api/v1/namespaces/bystander";

/** Calls at a fixed rate, however late the replies are, so that a stall counts for all of its length. */
async function percentiles(call: (index: number) => Promise<unknown>): Promise<string> {
  const waits = await Promise.all(
    range(SPAN_MS / INTERVAL_MS).map(async (index) => {
      await sleep(index * INTERVAL_MS);
      const startMs = performance.now();
      const timeUp = sleep(PATIENCE_MS, Infinity, { ref: false });
      return Promise.race([call(index).then(() => performance.now() - startMs), timeUp]);
    }),
  );
  waits.sort((a, b) => a - b);
  return [0.5, 0.99]
    .map((rank) => waits[Math.floor(rank * (waits.length - 1))]?.toFixed(0).replace("Infinity", `>${PATIENCE_MS}`))
    .join(" / ");
}

function addUser(adminPath: string, name: string, isAnonymous = false): string {
  const path = join(dirname(adminPath), name);
  execFileSync(
    process.execPath,
    [berthBin, "user", "add", name, "--role", "edit", "--output", path, "--kubeconfig", adminPath],
    { stdio: "pipe" },
  );
  if (isAnonymous)
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), users: [{ user: {} }] }));
  return path;
}

async function measure(name: string, flood: Flood): Promise<string[]> {
  const berth = await startBerth({ flags: ["--no-host-node", "--controllers", "*,-nodelifecycle"] });
  const floodersPath = addUser(berth.kubeconfigPath, "flooder", flood.isAnonymous);
  const [admin, bystander] = [new Client(berth.kubeconfigPath), new Client(addUser(berth.kubeconfigPath, "bystander"))];
  await admin.call("POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/flooder/rolebindings", {
    metadata: { name: "all" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "User", name: "flooder" }],
  });
  await createNodes(admin, range(64));
  await flood.prepare?.(admin);
  const whenBound = new Map<string, () => void>();
  await bystander.watch<BenchPod>(
    `${OWN}/pods`,
    (_, { metadata, spec }) => spec.nodeName && whenBound.get(metadata.name)?.(),
  );
  const schedule = async (index: number): Promise<void> => {
    const bound = new Promise<void>((resolve) => whenBound.set(`pod-${index}`, resolve));
    await bystander.call("POST", `${OWN}/pods`, pod(`pod-${index}`, podSpec("berth", { cpu: "1" })));
    await bound;
  };
  await schedule(-1);

  const flooder = fork(new URL("fairness/flooder.ts", import.meta.url), [name, floodersPath]);
  await once(flooder, "message");
  await sleep(WARM_UP_MS);
  const waits = await Promise.all([
    percentiles((index) => bystander.call("POST", `${OWN}/configmaps`, { metadata: { name: `map-${index}` } })),
    percentiles(() => bystander.send("GET", "/readyz")),
    percentiles(schedule),
  ]);
  flooder.send("tally");
  const [statuses] = (await once(flooder, "message")) as [Record<string, number>];
  const megabytes = peakMb([berth.pid]);
  flooder.kill("SIGKILL");
  await berth.stop();
  for (const client of [admin, bystander]) client.close();
  const replies = Object.entries(statuses).map(([status, count]) => `${count} × ${status}`);
  return [name, ...waits, `${megabytes}`, replies.join(", ")];
}

const printRow = (cells: readonly string[]): void =>
  console.log(
    cells
      .map((cell) => cell.padEnd(16))
      .join("")
      .trimEnd(),
  );

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
console.log("The bystander's waits are in ms: median / 99th percentile.");
printRow(["flood", "write", "/readyz", "pod bound", "server MB", "replies to the flood"]);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(FLOODS)) {
  const flood = FLOODS[name];
  if (flood === undefined) throw new Error(`no flood is called ${name}; choose from ${Object.keys(FLOODS).join(", ")}`);
  printRow(await measure(name, flood));
}
