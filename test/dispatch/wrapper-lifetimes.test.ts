import { expect, test } from "vitest";
import { appWrappers, quotaSubtrees } from "../../src/api/berth/index.ts";
import { configMaps, customResourceDefinitions, jobs, nodes, pods, services } from "../../src/api/resources.ts";
import { DEFAULT_QUEUE_SETTINGS } from "../../src/model/queue-settings.ts";
import { GPU, jobItem, namespace, plainJob, pod, podSpec, range, wrapper } from "./manifests.ts";
import { stage } from "./stage.ts";

const history = ({ conditions }) => conditions.map(({ type, reason }) => `${type}/${reason}`);
const needing = (minAvailable, requeuing) => ({ schedulingSpec: { minAvailable, requeuing } });
const lasting = (dispatchDuration) => ({ schedulingSpec: { dispatchDuration } });
const stuck = () => [jobItem("a", 1, 8, { suspend: true })];

/** The seconds at which the wrapper was requeued or given up. */
async function endsOfAttempts(s, seconds) {
  const ends = [];
  for (const second of range(seconds)) {
    await s.advance(1000);
    const { numberOfRequeueings = 0, state } = await s.status("a");
    if (numberOfRequeueings + Number(state === "Deleted") > ends.length) ends.push(second + 1);
  }
  return ends;
}

test.each([
  { requeuing: { timeInSeconds: 5 }, ends: [5, 15, 35], wait: 40 },
  { requeuing: { timeInSeconds: 5, growthType: "linear" }, ends: [5, 15, 30], wait: 20 },
  { requeuing: { timeInSeconds: 12, growthType: "none" }, ends: [12, 24, 36], wait: 12 },
  { requeuing: { timeInSeconds: 12, growthType: "odd" }, ends: [12, 24, 36], wait: 12 },
  { requeuing: { initialTimeInSeconds: 6, maxTimeInSeconds: 10 }, ends: [6, 16, 26, 36], wait: 10 },
  { requeuing: { timeInSeconds: 2, maxNumRequeuings: 2 }, ends: [2, 6, 14], wait: 8, state: "Deleted" },
  { requeuing: { timeInSeconds: 2, maxNumRequeuings: 2, numRequeuings: 2 }, ends: [2], wait: 2, state: "Deleted" },
  { requeuing: undefined, ends: [], wait: 300 },
])(
  "below minAvailable with $requeuing, attempts end at $ends",
  async ({ requeuing, ends, wait, state = "Running" }) => {
    const s = await stage(1);
    await s.create(appWrappers, wrapper("a", stuck(), needing(1, requeuing)));
    expect(await endsOfAttempts(s, 40)).toEqual(ends);
    expect(await s.status("a")).toMatchObject({ state, requeueingTimeInSeconds: wait, template: 1 });
    expect(await s.names(jobs)).toEqual(state === "Deleted" ? [] : ["a"]);
  },
);

test("a wait longer than the limit on empty slots is kept to, across a restart", async () => {
  const s = await stage(1);
  await s.create(appWrappers, wrapper("a", stuck(), needing(1, { timeInSeconds: 1000 })));
  await s.advance(500_000);
  s.kill();
  await s.start();
  await s.advance(499_000);
  expect((await s.status("a")).numberOfRequeueings).toBeUndefined();
  await s.advance(1000);
  expect((await s.status("a")).numberOfRequeueings).toBe(1);
});

test("a pod that is replaced costs no requeue, and one that is not does", async () => {
  const s = await stage(1);
  const bare = { generictemplate: { apiVersion: "v1", kind: "Pod", metadata: { name: "bare" }, spec: podSpec(1) } };
  await s.create(appWrappers, wrapper("a", [bare, jobItem("a", 1, 1, { runFor: "9h" })], needing(2, {})));
  await s.advance(400_000);
  await s.delete(pods, (await s.names(pods))[0]);
  await s.advance(200_000);
  expect(await s.status("a")).toMatchObject({ state: "Running", running: 2 });
  await s.delete(pods, "bare");
  await s.advance(59_000);
  expect((await s.status("a")).numberOfRequeueings).toBeUndefined();
  await s.advance(10_000);
  expect(await s.status("a")).toMatchObject({ state: "Running", running: 2, numberOfRequeueings: 1 });
});

test("pods that succeeded and were deleted still count, so finished work is not run again", async () => {
  const s = await stage(1);
  const item = { ...jobItem("a", 2, 1, { ttlSecondsAfterFinished: 0 }), completionstatus: undefined };
  await s.create(appWrappers, wrapper("a", [item], needing(2, { timeInSeconds: 5 })));
  await s.advance(100_000);
  s.kill();
  await s.start();
  await s.advance(1_000_000);
  expect([await s.status("a"), await s.names(jobs)]).toMatchObject([{ state: "Running", Succeeded: 2 }, []]);
  expect((await s.status("a")).numberOfRequeueings).toBeUndefined();
});

test.each([
  { duration: { limit: 30 }, states: ["Running", "Failed", "Failed"] },
  { duration: { limit: 30, overrun: true }, states: ["Running", "Running", "Completed"] },
  { duration: { expected: 30 }, states: ["Running", "Running", "Completed"] },
  { duration: { limit: 65 }, states: ["Running", "Running", "Completed"] },
])("a job of 60 s with $duration is $states", async ({ duration, states }) => {
  const s = await stage(1);
  await s.create(pods, pod("before", 8, { annotations: { "berth.dev/run-for": "100s" } }));
  await s.create(appWrappers, wrapper("a", [jobItem("a", 1, 8)], lasting(duration)));
  const seen = [];
  for (const span of [129_000, 2000, 100_000]) seen.push(await s.advance(span).then(() => s.status("a")));
  expect(seen.map(({ state }) => state)).toEqual(states);
  const hasFailed = states[1] === "Failed";
  expect(history(seen[2]).includes("PreemptCandidate/DispatchDeadlineExceeded")).toBe(hasFailed);
  expect(await s.names(jobs)).toEqual(hasFailed ? [] : ["a"]);
});

test("the time limit counts from the first dispatch, through requeues and a restart", async () => {
  const s = await stage(1);
  const schedulingSpec = { minAvailable: 1, requeuing: { timeInSeconds: 10 }, dispatchDuration: { limit: 25 } };
  await s.create(appWrappers, wrapper("a", stuck(), { schedulingSpec }));
  await s.advance(20_000);
  s.kill();
  await s.start();
  await s.advance(5000);
  expect(await s.status("a")).toMatchObject({ state: "Failed", canrun: false, numberOfRequeueings: 1 });
});

test("an item that was renamed after dispatch is removed too", async () => {
  const s = await stage(1);
  const named = (name) => [{ generictemplate: { apiVersion: "v1", kind: "ConfigMap", metadata: { name } } }];
  await s.create(appWrappers, wrapper("a", named("old"), lasting({ limit: 5 })));
  await s.patch(appWrappers, "a", { spec: { resources: { GenericItems: named("new") } } });
  await s.advance(5000);
  expect(await s.names(configMaps)).toEqual([]);
});

test.each([
  { name: "a", spec: {}, made: [] },
  { name: "a", spec: { ports: [{ port: 80 }] }, made: [["a", { "appwrapper.mcad.ibm.com": "a" }]] },
  { name: "01.a", spec: { clusterIP: "None", selector: { app: "x" } }, made: [["aw-01-a", { app: "x" }]] },
])("service $spec makes $made", async ({ name, spec, made }) => {
  const s = await stage(1);
  await s.create(appWrappers, wrapper(name, [jobItem("a", 1, 1)], { service: { spec } }));
  const { items } = await s.cluster.list(services, { labelSelector: "appwrapper.mcad.ibm.com" });
  expect(items.map((service) => [service.metadata.name, service.spec.selector])).toEqual(made);
  expect((await s.status(name)).state).toBe("Running");
});

test("a custom kind's pods are found by the selector, fill its slots, and its condition completes it", async () => {
  const s = await stage(2);
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const trainings = { group: "example.com", version: "v1", kind: "Training", plural: "trainings", namespaced: true };
  await s.create(customResourceDefinitions, {
    metadata: { name: "trainings.example.com" },
    spec: {
      group: trainings.group,
      scope: "Namespaced",
      names: { kind: trainings.kind, plural: trainings.plural },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
  const item = {
    completionstatus: "Succeeded",
    custompodresources: [{ replicas: 2, requests: { [GPU]: 8 } }],
    generictemplate: { apiVersion: "example.com/v1", kind: "Training", metadata: { name: "t" } },
  };
  await s.create(appWrappers, wrapper("a", [item], { selector: { matchLabels: { run: "t" } } }));
  const metadata = { labels: { run: "t" }, annotations: { "berth.dev/run-for": "10s" } };
  await s.create(pods, pod("other", 8), pod("t-0", 8, metadata), pod("t-1", 8, metadata));
  await s.advance(1000);
  expect([await s.nodesOf("t-"), await s.nodesOf("other")]).toEqual([["n0", "n1"], []]);
  expect(await s.status("a")).toMatchObject({ running: 2, totalgpu: 16 });
  await s.advance(10_000);
  await s.patch(trainings, "t", { status: { conditions: [{ type: "Succeeded", status: "True" }] } });
  expect([(await s.status("a")).state, (await s.nodesOf("other")).length]).toEqual(["Completed", 1]);
});

test("room on a tainted node, or outside the node selector, is no room", async () => {
  const s = await stage(2);
  await s.patch(nodes, "n0", { spec: { taints: [{ key: "team", effect: "NoSchedule" }] } });
  await s.patch(nodes, "n0", { metadata: { labels: { pool: "x" } } });
  await s.create(appWrappers, wrapper("a", [jobItem("a", 1, 8)], { schedulingSpec: { nodeSelector: { pool: "x" } } }));
  expect([await s.status("a"), await s.names(jobs)]).toMatchObject([
    { state: "Pending", message: expect.stringContaining("tainted team") },
    [],
  ]);
  await s.patch(nodes, "n0", { spec: { taints: null } });
  expect(await s.nodesOf("a")).toEqual(["n0"]);
});

test("with quota on, a refusal carries MCAD's words for that", async () => {
  const s = await stage(1, { settings: { ...DEFAULT_QUEUE_SETTINGS, quotaEnabled: true } });
  await s.create(appWrappers, wrapper("a", [jobItem("a", 2, 8)]));
  expect((await s.status("a")).conditions.at(-1)).toMatchObject({
    type: "Backoff",
    reason: "quota limit exceeded",
    message: "Insufficient quota and/or resources to dispatch AppWrapper.",
  });
});

test.each([
  [{ resources: { GenericItems: { a: 1 } } }, "spec.resources.GenericItems"],
  [{ resources: { GenericItems: [null, 5] } }, "spec.resources.GenericItems["],
  [{ resources: { Items: [{}] } }, 'unknown field "spec.resources.Items"; list the objects in GenericItems'],
  [{ resources: {}, service: { spec: "x" } }, "spec.service.spec"],
  [{ resources: {}, constructor: 1 }, 'unknown field "spec.constructor"'],
])("the spec %j is refused", async (spec, message) => {
  const s = await stage(0);
  const refusal = await s.cluster.create(appWrappers, { metadata: { namespace, name: "a" }, spec }).catch((e) => e);
  expect([refusal.code < 500, refusal.message]).toEqual([true, expect.stringContaining(message)]);
});

test("a wrapper that chose no leaf of a tree is labelled with the default one", async () => {
  const s = await stage(1, { settings: { ...DEFAULT_QUEUE_SETTINGS, quotaEnabled: true } });
  const subtree = (name, parent) => ({
    metadata: { namespace, name, labels: { tree: "teams" } },
    spec: { parent, children: [{ name, quotas: { requests: { [GPU]: 8 } } }] },
  });
  await s.create(quotaSubtrees, subtree("root"), subtree("default", "root"));
  await s.create(appWrappers, wrapper("a", [jobItem("a", 1, 8)]));
  expect((await s.get(appWrappers, "a")).metadata.labels).toEqual({ teams: "default" });
});

test("a wrapper that runs under MCAD is taken over though its author is unchecked, and a waiting one is not started", async () => {
  const s = await stage(2, { isStarted: false, authors: { obstacleTo: () => "unchecked", faultOf: () => undefined } });
  await s.create(appWrappers, wrapper("a", [jobItem("a", 1, 8)], needing(1)), wrapper("b", [jobItem("b", 1, 8)]));
  const { apiVersion, kind, metadata } = await s.get(appWrappers, "a");
  const ownerReferences = [{ apiVersion, kind, name: "a", uid: metadata.uid, controller: true }];
  const made = plainJob("a", 1, 8, { podSpec: { schedulerName: undefined, nodeName: "n0" } });
  made.spec.template.metadata.labels = { "appwrapper.mcad.ibm.com": "a" };
  await s.create(jobs, { ...made, metadata: { namespace, name: "a", ownerReferences } });
  await s.patch(appWrappers, "a", { status: { state: "Running", canrun: true } }, { subresource: "status" });
  await s.start();
  await s.advance(5000);
  expect(await s.status("a")).toMatchObject({ state: "Running", canrun: true, running: 1 });
  await s.advance(60_000);
  expect([await s.status("a"), await s.status("b")]).toMatchObject([
    { state: "Completed" },
    { state: "Pending", message: "unchecked" },
  ]);
  expect(s.writes.filter((write) => /^(create|delete) jobs/.test(write))).toEqual([]);
});

const podItem = (name, gpus, more = {}) => ({
  generictemplate: { apiVersion: "v1", kind: "Pod", ...pod(name, gpus, more) },
});

test("after a restart, what an earlier attempt left does not shrink a waiting wrapper", async () => {
  const s = await stage(1, { settings: { ...DEFAULT_QUEUE_SETTINGS, preemption: true } });
  await s.create(appWrappers, wrapper("a", [podItem("a", 8, { finalizers: ["example.com/keep"] })]));
  await s.create(appWrappers, wrapper("b", [jobItem("b", 1, 8)], { priority: 1 }));
  await s.advance(5000);
  s.kill();
  await s.start();
  await s.patch(pods, "a", { metadata: { finalizers: null } });
  await s.advance(5000);
  expect(await s.status("a")).toMatchObject({ state: "Pending", canrun: false });
  await s.advance(60_000);
  expect(await s.nodesOf("a")).toEqual(["n0"]);
});

test("an item that finished and was deleted before a restart still counts as done", async () => {
  const s = await stage(1);
  const items = [jobItem("early", 1, 1, { runFor: "5s", ttlSecondsAfterFinished: 0 }), jobItem("late", 1, 1)];
  await s.create(appWrappers, wrapper("a", items));
  await s.advance(10_000);
  expect(await s.names(jobs)).toEqual(["late"]);
  s.kill();
  await s.start();
  expect((await s.status("a")).state).toBe("Running");
  await s.advance(60_000);
  expect((await s.status("a")).state).toBe("Completed");
});

test.each([
  { loses: "a node", resource: nodes, name: "n0", spec: {}, running: ["n1", "n2"] },
  { loses: "a node that it can spare", resource: nodes, name: "n0", spec: needing(1), running: ["n1"] },
  { loses: "a pod to its user", resource: pods, name: "a-0", spec: {}, running: ["n1"] },
])("a wrapper of bare pods that loses $loses runs on $running", async ({ resource, name, spec, running }) => {
  const s = await stage(3);
  await s.create(appWrappers, wrapper("a", [podItem("a-0", 8), podItem("a-1", 8)], spec));
  await s.delete(resource, name);
  await s.advance(120_000);
  expect(await s.nodesOf("a")).toEqual(running);
});

test("two items that are one object fail the wrapper", async () => {
  const s = await stage(1);
  await s.create(appWrappers, wrapper("a", [jobItem("same", 1, 1), jobItem("same", 1, 2)]));
  expect(await s.status("a")).toMatchObject({
    state: "Failed",
    message: 'spec.resources.GenericItems[1].generictemplate: an earlier item is the Job "same" too',
  });
});
