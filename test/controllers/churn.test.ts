import { Session } from "node:inspector/promises";
import { inspect } from "node:util";
import { expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/app-wrapper.ts";
import {
  deployments,
  events,
  jobs,
  namespaces,
  nodes,
  pods,
  resourceClaims,
  resourceClaimTemplates,
  secrets,
} from "../../src/api/resources.ts";
import { formatTime } from "../../src/api/time.ts";
import { VirtualClock } from "../../src/api/virtual-clock.ts";
import { readFleet } from "../../src/cli/fleet-flag.ts";
import { installFleet } from "../../src/node/simulated/fleet.ts";
import { memoryJournal } from "../../src/store/journal.ts";
import { START_MS, testCluster, TestJournal } from "../support/cluster.ts";

const MINUTE_MS = 60_000;
const range = (count) => Array.from({ length: count }, (_, i) => i);
const namespace = "default";

const podOf = (name, runFor, spec = {}) => ({
  metadata: { labels: { app: name }, annotations: runFor && { "berth.dev/run-for": runFor } },
  spec: { containers: [{ name: "main", image: "app", resources: { limits: { cpu: "1" } } }], ...spec },
});

const jobOf = (
  name,
  { runFor = "10s", labels = {}, annotations = {}, podSpec = {}, spec = {}, metadata = {} } = {},
) => ({
  metadata: { namespace, name, labels: { "berth.dev/queue": "default", ...labels }, annotations, ...metadata },
  spec: { suspend: true, template: podOf(name, runFor, { restartPolicy: "Never", ...podSpec }), ...spec },
});

async function stage(keptJobs) {
  const plane = await testCluster({ keptJobs, journal: memoryJournal });
  await installFleet(plane.runtime, await readFleet("8xa100-8"));
  const names = async (resource) => (await plane.cluster.list(resource)).items.map(({ metadata }) => metadata.name);
  const submit = async (...wanted) => {
    for (const job of wanted) await plane.cluster.create(jobs, job);
    await plane.settle();
  };
  return { ...plane, names, submit };
}

test("a finished Job goes with its pods once enough later ones have finished, and never in its first minutes", async () => {
  const { cluster, submit, advance, names, errors } = await stage(2);
  const { uid } = (await cluster.get(namespaces, { name: namespace })).metadata;
  await submit(
    jobOf("old", { runFor: "5s" }),
    jobOf("lasting", { runFor: "5s", spec: { ttlSecondsAfterFinished: 86_400 } }),
    jobOf("owned", { metadata: { ownerReferences: [{ apiVersion: "v1", kind: "Namespace", name: namespace, uid }] } }),
    jobOf("task-0", { runFor: "1s", labels: { "berth.dev/array": "task" } }),
    jobOf("task-1", { runFor: "1h", labels: { "berth.dev/array": "task" } }),
    jobOf("late-0", { runFor: "20s" }),
    jobOf("late-1", { runFor: "30s" }),
    jobOf("waiter", { annotations: { "berth.dev/after": "old,task-1" } }),
  );
  await advance(4 * MINUTE_MS);
  expect(await names(jobs)).toContain("old");
  await advance(2 * MINUTE_MS);
  expect(await names(jobs)).toEqual(["lasting", "late-0", "late-1", "owned", "task-0", "task-1", "waiter"]);
  expect((await names(pods)).filter((name) => name.startsWith("old"))).toEqual([]);
  await advance(70 * MINUTE_MS);
  expect(await names(jobs)).toEqual(["lasting", "owned", "task-0", "task-1", "waiter"]);
  expect((await cluster.get(jobs, { namespace, name: "waiter" })).status.succeeded).toBe(1);
  expect(errors).toEqual([]);
});

test("by default 1,000 finished Jobs are kept, besides those that were stored before the rule first applied", async () => {
  const options = { clock: new VirtualClock(START_MS), journal: new TestJournal(), controllers: "job-retention" };
  async function runFinishing(wanted, keptJobs?) {
    const { cluster, clock, advance, stop, errors } = await testCluster({ ...options, keptJobs });
    const finish = async (name) => {
      const now = formatTime(clock.nowMs());
      const conditions = ["FailureTarget", "Failed"].map((type) => ({ type, status: "True", lastTransitionTime: now }));
      const job = await cluster.create(jobs, jobOf(name, { spec: { suspend: false } }));
      await cluster.update(jobs, { ...job, status: { startTime: now, conditions } }, { subresource: "status" });
    };
    await Promise.all(wanted.map(finish));
    await advance(7 * MINUTE_MS);
    const { items } = await cluster.list(jobs);
    await stop();
    expect(errors).toEqual([]);
    return items.map(({ metadata }) => metadata.name);
  }
  const batch = (name, count) => range(count).map((i) => `${name}-${i}`);
  await runFinishing(["stored"], Infinity);
  expect(await runFinishing(batch("first", 1000))).toHaveLength(1001);
  const kept = await runFinishing(batch("second", 3));
  expect(kept).toHaveLength(1001);
  expect(kept).toEqual(expect.arrayContaining(["stored", ...batch("second", 3)]));
  expect(await runFinishing([], 1000)).not.toContain("stored");
});

test("the latest 4,000 Events are kept", async () => {
  const { cluster, advance } = await testCluster({ controllers: "event-ttl", journal: memoryJournal });
  const names = async () => (await cluster.list(events)).items.map(({ metadata }) => metadata.name);
  const record = (name) => cluster.create(events, { metadata: { namespace, name }, involvedObject: { namespace } });
  await record("first");
  await advance(1000);
  await Promise.all(range(4000).map((i) => record(`later-${i}`)));
  await advance(4 * MINUTE_MS);
  expect(await names()).toHaveLength(4001);
  await advance(2 * MINUTE_MS);
  expect(await names()).toHaveLength(4000);
  expect(await names()).not.toContain("first");
});

/** Of field sets and their steps, and of the topics of Events. */
const BOUNDED_CACHES = /SetBuilder|'k:\{|involvedObject/;

/** The size of every Map and Set that is alive. */
async function census() {
  const session = new Session();
  session.connect();
  const sizes = new WeakMap();
  const found = [];
  globalThis.countAll = (collections) => {
    for (const each of collections) if (each.constructor === Map || each.constructor === Set) found.push(each);
  };
  for (const expression of ["Map.prototype", "Set.prototype"]) {
    const { result } = await session.post("Runtime.evaluate", { expression });
    const { objects } = await session.post("Runtime.queryObjects", { prototypeObjectId: result.objectId });
    await session.post("Runtime.callFunctionOn", {
      objectId: objects.objectId,
      functionDeclaration: "function () { countAll(this) }",
    });
  }
  delete globalThis.countAll;
  session.disconnect();
  for (const each of found) sizes.set(each, each.size);
  return { sizes, found };
}

test("hours of work that comes and goes leave nothing behind", async () => {
  const EACH_ROUND = 6;
  const plane = await stage(0);
  const { cluster, submit, advance, names, errors } = plane;
  const devices = { requests: [{ name: "gpu", exactly: { deviceClassName: "gpu.nvidia.com" } }] };
  await cluster.create(resourceClaimTemplates, { metadata: { namespace, name: "gpu" }, spec: { spec: { devices } } });
  const withClaim = { resourceClaims: [{ name: "gpu", resourceClaimTemplateName: "gpu" }] };

  async function comeAndGo(name) {
    const { metadata, spec } = podOf(name, "10s", { restartPolicy: "Never" });
    const gang = { ...metadata.annotations, "berth.dev/gang": name, "berth.dev/gang-size": "1" };
    const selector = { matchLabels: { app: name } };
    const item = { apiVersion: "batch/v1", kind: "Job", ...jobOf(name, { spec: { suspend: false } }) };
    await submit(
      jobOf(`${name}-claims`, { podSpec: withClaim, spec: { parallelism: 2, completions: 2 } }),
      jobOf(`${name}-after`, { annotations: { "berth.dev/after": `${name}-claims` } }),
    );
    await cluster.create(namespaces, { metadata: { name } });
    await plane.settle();
    await cluster.create(nodes, { metadata: { name } });
    await cluster.create(secrets, { metadata: { namespace: name, name } });
    await cluster.create(
      jobs,
      jobOf(name, { podSpec: { nodeSelector: { never: "true" } }, metadata: { namespace: name, name: "stuck" } }),
    );
    await cluster.create(pods, { metadata: { namespace: name, name, annotations: gang }, spec });
    await cluster.create(deployments, {
      metadata: { namespace: name, name },
      spec: { selector, template: podOf(name) },
    });
    await cluster.create(appWrappers, {
      metadata: { namespace: name, name },
      spec: { resources: { GenericItems: [{ generictemplate: { ...item, metadata: { namespace: name, name } } }] } },
    });
  }

  async function round(number) {
    const batch = range(EACH_ROUND).map((i) => `churn-${number}-${i}`);
    for (const name of batch) await comeAndGo(name);
    await advance(MINUTE_MS);
    for (const name of batch) for (const resource of [namespaces, nodes]) await cluster.delete(resource, { name });
    await advance(90 * MINUTE_MS);
    for (const resource of [jobs, pods, resourceClaims, events]) expect(await names(resource)).toEqual([]);
  }

  await round(0);
  const { sizes } = await census();
  await round(1);
  const growing = (await census()).found.filter((each) => each.size >= (sizes.get(each) ?? Infinity) + EACH_ROUND);
  const latestKeys = growing.map((each) => `${inspect([...each].at(-1), { depth: 1, breakLength: Infinity })}`);
  expect(latestKeys.filter((entry) => !BOUNDED_CACHES.test(entry))).toEqual([]);
  expect(errors).toEqual([]);
});
