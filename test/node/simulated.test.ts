import { afterEach, beforeEach, expect, test } from "vitest";
import { nodes, pods } from "../../src/api/resources.ts";
import { fleetFromShortForm } from "../../src/model/fleet.ts";
import { installFleet } from "../../src/node/simulated/fleet.ts";
import { startSimulatedNodes } from "../../src/node/simulated/index.ts";
import { readLogs } from "../../src/node/simulated/logs.ts";
import { nodeCluster, textOf } from "./support.ts";

let c, kubelet;
beforeEach(async () => {
  c = await nodeCluster();
  kubelet = c.incarnation();
  startSimulatedNodes(kubelet.runtime);
  await installFleet(c.runtime, fleetFromShortForm("1xa100-8"));
});
afterEach(() => c.stop());

async function run(name, runFor, spec = {}, metadata = {}) {
  const annotations = runFor === undefined ? {} : { "berth.dev/run-for": runFor };
  await c.cluster.create(pods, {
    metadata: { namespace: "default", name, annotations, ...metadata },
    spec: { nodeName: "a100-0", containers: [{ name: "main", image: "x" }], ...spec },
  });
  await c.settle();
  return c.pod(name);
}

test("an annotated node becomes Ready and untainted, and then is left alone; another is never touched", async () => {
  const spec = { taints: [{ key: "node.kubernetes.io/not-ready", effect: "NoSchedule" }] };
  await c.cluster.create(nodes, { metadata: { name: "sim", annotations: { "berth.dev/simulated": "true" } }, spec });
  const other = await c.cluster.create(nodes, { metadata: { name: "other" }, spec });
  expect((await run("p", "1s", { nodeName: "other" })).status.phase).toBe("Pending");
  const node = await c.cluster.get(nodes, { name: "sim" });
  expect(node.status.conditions).toMatchObject([{ type: "Ready", status: "True" }]);
  expect(node.spec.taints).toBeUndefined();
  await c.advance(600_000);
  expect(await c.cluster.get(nodes, { name: "sim" })).toEqual(node);
  expect(await c.cluster.get(nodes, { name: "other" })).toEqual(other);
});

test("a pod runs, with an address of its own, after one write", async () => {
  const versions = [];
  c.runtime.informers.of(pods).subscribe((pod) => versions.push(pod.metadata.name));
  const [a, b] = [await run("a", undefined, { initContainers: [{ name: "init", image: "x" }] }), await run("b")];
  expect(versions).toEqual(["a", "a", "b", "b"]);
  expect(a.status).toMatchObject({
    phase: "Running",
    containerStatuses: [{ ready: true, state: { running: {} } }],
    initContainerStatuses: [{ state: { terminated: { exitCode: 0 } } }],
  });
  expect(a.status.conditions.filter(({ status }) => status !== "True")).toEqual([]);
  expect(a.status.podIP).not.toBe(b.status.podIP);
  expect(await textOf(readLogs(a, {}))).toMatch(/simulated/);
});

test.each([
  { runFor: "90s", endsAtMs: 90_000, want: { phase: "Succeeded" } },
  { runFor: "250ms", endsAtMs: 250, want: { phase: "Succeeded" } },
  {
    runFor: "90s",
    spec: { activeDeadlineSeconds: 5 },
    endsAtMs: 5000,
    want: { phase: "Failed", reason: "DeadlineExceeded" },
  },
])("run-for $runFor ends after $endsAtMs ms", async ({ runFor, spec, endsAtMs, want }) => {
  await run("p", runFor, spec);
  await c.advance(endsAtMs - 1);
  expect((await c.pod("p")).status.phase).toBe("Running");
  await c.advance(1);
  expect((await c.pod("p")).status).toMatchObject(want);
});

test.each(["90", "soon", "-1s"])("run-for %j fails the pod and says why", async (runFor) => {
  expect((await run("p", runFor)).status).toMatchObject({
    phase: "Failed",
    message: expect.stringMatching(/not a duration/),
  });
});

test.each([
  ["3", { containerStatuses: [{ state: { terminated: { exitCode: 3 } } }] }],
  ["256", { reason: "InvalidExitCode" }],
  ["", { reason: "InvalidExitCode" }],
])("exit-code %j fails the pod", async (code, want) => {
  await run("p", "1s", {}, { annotations: { "berth.dev/run-for": "1s", "berth.dev/exit-code": code } });
  await c.advance(1000);
  expect((await c.pod("p")).status).toMatchObject({ phase: "Failed", ...want });
});

test("a restart keeps end times and addresses", async () => {
  const before = await run("z", "90s");
  await c.advance(60_000);
  kubelet.stop();
  await run("a");
  startSimulatedNodes(c.incarnation().runtime);
  await c.advance(29_000);
  expect(await c.pod("z")).toEqual(before);
  expect((await c.pod("a")).status).toMatchObject({
    phase: "Running",
    podIP: expect.not.stringMatching(before.status.podIP),
  });
  await c.advance(1000);
  expect((await c.pod("z")).status.phase).toBe("Succeeded");
});

test("graceful deletion is confirmed, and a pod that a finalizer keeps shows that it ended", async () => {
  const made = [await run("plain"), await run("kept", undefined, {}, { finalizers: ["example.com/keep"] })];
  for (const { metadata } of made) await c.cluster.delete(pods, metadata);
  await c.settle();
  expect((await c.cluster.list(pods)).items).toMatchObject([
    { metadata: { name: "kept", deletionGracePeriodSeconds: 0 }, status: { phase: "Failed" } },
  ]);
});

test("a new fleet replaces the old one, and keeps a cordon", async () => {
  await installFleet(c.runtime, fleetFromShortForm("2xa100-8"));
  await c.cluster.patch(nodes, { name: "a100-0" }, { type: "merge", body: { spec: { unschedulable: true } } });
  await installFleet(c.runtime, fleetFromShortForm("1xa100-4"));
  expect((await c.cluster.list(nodes)).items).toMatchObject([
    { spec: { unschedulable: true }, status: { allocatable: { "nvidia.com/gpu": "4" } } },
  ]);
});
