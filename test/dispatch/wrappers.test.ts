import { expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { configMaps, customResourceDefinitions, deployments, jobs, namespaces, pods } from "../../src/api/resources.ts";
import { GPU, jobItem, pod, podSpec, wrapper } from "./manifests.ts";
import { stage } from "./stage.ts";

const history = ({ conditions }) => conditions.map(({ type, reason }) => [type, reason].filter(Boolean).join("/"));
const item = (apiVersion, kind, name, body = {}, metadata = {}) => ({
  generictemplate: { apiVersion, kind, metadata: { name, ...metadata }, ...body },
});
const configMap = (name, metadata) => item("v1", "ConfigMap", name, {}, metadata);
const deployment = (name, replicas, gpus) =>
  item("apps/v1", "Deployment", name, {
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: podSpec(gpus, { restartPolicy: "Always" }) },
    },
  });
const declared = (wrapped, replicas, gpus) => ({
  ...wrapped,
  custompodresources: [{ replicas, requests: { [GPU]: gpus } }],
});

test("a wrapper is dispatched, counted and completed, and then the next one is", async () => {
  const s = await stage(2);
  await s.create(
    appWrappers,
    wrapper("a", [configMap("settings"), jobItem("a", 2, 8)]),
    wrapper("b", [jobItem("b", 1, 1)]),
  );
  const { metadata, spec } = await s.get(jobs, "a");
  const labels = { "appwrapper.mcad.ibm.com": "a", resourceName: "a" };
  expect(metadata).toMatchObject({
    labels,
    ownerReferences: [{ kind: "AppWrapper", name: "a", controller: true, blockOwnerDeletion: true }],
  });
  expect(spec.template).toMatchObject({ metadata: { labels }, spec: { schedulerName: "berth" } });
  expect(await s.names(jobs)).toEqual(["a"]);
  const waiting = await s.status("b");
  expect(waiting).toMatchObject({ state: "Pending", queuejobstate: "Backoff", message: expect.stringContaining(GPU) });
  expect(waiting.conditions.at(-1)).toMatchObject({
    reason: "AppWrapperNotRunnable.",
    message: "Insufficient resources to dispatch AppWrapper.",
  });
  await s.advance(1000);
  expect(await s.status("a")).toMatchObject({ state: "Running", canrun: true, running: 2, totalgpu: 16 });
  await s.advance(62_000);
  const done = await s.status("a");
  expect(done).toMatchObject({ state: "Completed", canrun: false, Succeeded: 2 });
  expect(done.running).toBeUndefined();
  expect(history(done)).toEqual([
    "Init",
    "Queueing/AwaitingHeadOfLine",
    "HeadOfLine/FrontOfQueue.",
    "Dispatched/AppWrapperRunnable",
    "Running/PodsRunning",
    "Completed/PodsCompleted",
  ]);
  expect(await s.nodesOf("b")).toHaveLength(1);
});

test("an oversized wrapper is written once and blocks nobody", async () => {
  const s = await stage(1);
  await s.create(appWrappers, wrapper("huge", [jobItem("huge", 9, 8)], { priority: 9 }));
  await s.advance(3_600_000);
  expect(s.writes).toEqual(["patch appwrappers huge"]);
  await s.create(appWrappers, wrapper("small", [jobItem("small", 1, 8)]));
  expect(await s.nodesOf("small")).toEqual(["n0"]);
});

test("one name in two namespaces is two wrappers, and a long name still works", async () => {
  const s = await stage(2);
  const name = "w".repeat(70);
  await s.create(namespaces, { metadata: { name: "other" } });
  await s.create(
    appWrappers,
    ...["default", "other"].map((namespace) => wrapper(name, [jobItem("a", 1, 8)], {}, { namespace })),
  );
  await s.advance(1000);
  expect([await s.nodesOf("a"), (await s.status(name)).running]).toEqual([["n0", "n1"], 1]);
});

test("it holds completion while other items' pods run", async () => {
  const s = await stage(1);
  await s.create(
    appWrappers,
    wrapper("a", [deployment("server", 1, 1), jobItem("work", 1, 7, { ttlSecondsAfterFinished: 0 })]),
  );
  await s.advance(62_000);
  expect((await s.status("a")).state).toBe("RunningHoldCompletion");
  await s.create(pods, pod("next", 7));
  expect(await s.nodesOf("next")).toEqual(["n0"]);
  await s.delete(deployments, "server");
  expect((await s.status("a")).state).toBe("Completed");
});

test("completionstatus reads any kind, by trimmed fragment, and only conditions that are true", async () => {
  const s = await stage(1);
  await s.create(
    appWrappers,
    wrapper("a", [{ ...deployment("server", 1, 1), completionstatus: "nothing, availABLE" }]),
  );
  expect((await s.status("a")).state).toBe("RunningHoldCompletion");
  await s.create(
    appWrappers,
    wrapper("b", [{ ...declared(deployment("stuck", 1, 9), 1, 1), completionstatus: "Available" }]),
  );
  await s.advance(1000);
  expect(await s.status("b")).toMatchObject({
    state: "Running",
    pending: 1,
    pendingpodconditions: [{ conditions: [{ reason: "Unschedulable" }] }],
  });
});

test("without completionstatus it stays Running, frees its room and never runs its Job again", async () => {
  const s = await stage(1);
  await s.create(
    appWrappers,
    wrapper("a", [{ ...jobItem("a", 1, 8, { ttlSecondsAfterFinished: 5 }), completionstatus: undefined }]),
  );
  await s.advance(100_000);
  s.kill();
  await s.start();
  await s.create(pods, pod("next", 8));
  await s.advance(3_600_000);
  expect([(await s.status("a")).state, await s.names(jobs), await s.nodesOf("next")]).toEqual(["Running", [], ["n0"]]);
});

test("declared resources stand in for the template at admission", async () => {
  const s = await stage(1);
  await s.create(
    appWrappers,
    wrapper("over", [declared(jobItem("over", 1, 1), 2, 8)]),
    wrapper("under", [declared(jobItem("under", 2, 4), 1, 1)]),
  );
  expect([(await s.status("over")).state, await s.nodesOf("under")]).toEqual(["Pending", ["n0", "n0"]]);
});

test("declared pods that never come are given up without disturbing those that run", async () => {
  const s = await stage(2);
  await s.create(appWrappers, wrapper("a", [declared(deployment("server", 1, 8), 2, 8)]));
  await s.create(pods, pod("next", 8));
  expect(await s.nodesOf("next")).toEqual([]);
  await s.advance(301_000);
  expect([(await s.nodesOf("")).length, (await s.status("a")).numberOfRequeueings]).toEqual([2, undefined]);
});

test("a wrapped Job that is suspended holds no room and is not requeued, and starts whole once resumed", async () => {
  const s = await stage(2);
  await s.create(appWrappers, wrapper("a", [jobItem("a", 2, 8, { suspend: true })]));
  await s.advance(900_000);
  await s.create(appWrappers, wrapper("b", [jobItem("b", 1, 8)]));
  const { numberOfRequeueings, message } = await s.status("a");
  expect([numberOfRequeueings, message, await s.nodesOf("b")]).toEqual([
    undefined,
    expect.stringContaining("is suspended"),
    ["n0"],
  ]);
  await s.patch(jobs, "a", { spec: { suspend: false } });
  expect(await s.nodesOf("a")).toEqual([]);
  await s.delete(appWrappers, "b");
  await s.advance(31_000);
  expect([await s.nodesOf("a"), (await s.status("a")).message]).toEqual([["n0", "n1"], undefined]);
});

test("a gang that never assembles is removed and requeued behind the others", async () => {
  const s = await stage(1);
  await s.create(
    appWrappers,
    wrapper("a", [jobItem("a", 1, 8, { podSpec: { serviceAccountName: "missing" } })]),
    wrapper("b", [jobItem("b", 1, 8)]),
  );
  await s.advance(301_000);
  const status = await s.status("a");
  expect(status).toMatchObject({ state: "Pending", canrun: false, numberOfRequeueings: 1 });
  expect(history(status)).toEqual(
    expect.arrayContaining(["PreemptCandidate/MinPodsNotRunning", "Backoff/PreemptionTriggered"]),
  );
  expect(await s.names(jobs)).toEqual(["b"]);
  await s.advance(62_000);
  expect([(await s.status("a")).state, await s.names(jobs)]).toEqual(["Running", ["a", "b"]]);
});

test.each([
  [configMap("theirs"), "already exists and does not belong"],
  [configMap("elsewhere", { namespace: "kube-system" }), 'metadata.namespace is "kube-system"'],
  [configMap("Bad_Name"), "metadata.name: Invalid value"],
  [configMap(undefined), "metadata.name is missing"],
  [item("example.com/v1", "Thing", "x"), "the cluster serves no Thing in example.com/v1"],
  [item("v1", "Namespace", "x"), "cluster-scoped"],
  [item("v1", "Pod", "x", { spec: { containers: [{ resources: { limits: { cpu: "lots" } } }] } }), "cpu"],
  [item("v1", "Pod", "x", { spec: { containers: [], tolerations: "all" } }), "tolerations"],
  [deployment("x", -1, 1), "spec.replicas must be a whole number"],
])("an item that cannot be created fails the wrapper, and only its own are removed: case %#", async (bad, cause) => {
  const s = await stage(1);
  await s.create(configMaps, { metadata: s.named(configMaps, "theirs") });
  await s.create(appWrappers, wrapper("a", [configMap("ours"), bad]));
  const status = await s.status("a");
  expect(status).toMatchObject({ state: "Failed", canrun: false, message: expect.stringContaining(cause) });
  expect(status.message).toContain("GenericItems[1]");
  expect(history(status).at(-1)).toBe("Failed/ItemCreationFailure.");
  expect(await s.names(configMaps)).toEqual(["theirs"]);
});

test("deleted and applied again at once, it runs afresh", async () => {
  const s = await stage(1);
  const manifest = wrapper("a", [jobItem("a", 1, 4)]);
  await s.create(appWrappers, manifest);
  await s.cluster.delete(appWrappers, manifest.metadata);
  await s.create(appWrappers, manifest);
  await s.advance(3000);
  expect(await s.status("a")).toMatchObject({ state: "Running", running: 1 });
});

test("the pods of a deleted wrapper are not bound while they wait to be collected", async () => {
  const s = await stage(1, { controllers: "job,serviceaccount,simulated-nodes" });
  const catchUp = s.lag(pods);
  await s.create(appWrappers, wrapper("a", [jobItem("a", 2, 4)]));
  await s.delete(appWrappers, "a");
  await catchUp();
  expect([(await s.names(pods)).length, await s.nodesOf("a")]).toEqual([2, []]);
});

test("a status that says it may run counts for nothing", async () => {
  const s = await stage(1, { isStarted: false });
  await s.create(appWrappers, wrapper("a", [jobItem("a", 2, 8)]));
  await s.patch(
    appWrappers,
    "a",
    { status: { state: "Running", canrun: true, admission: "{} x" } },
    { subresource: "status" },
  );
  await s.start();
  expect([await s.status("a"), await s.names(jobs)]).toMatchObject([{ state: "Pending", canrun: false }, []]);
});

test("pods are placed while the CRD is missing, and wrappers once it is there", async () => {
  const s = await stage(2, { isStarted: false });
  await s.delete(customResourceDefinitions, "appwrappers.workload.codeflare.dev");
  await s.start();
  await s.create(pods, pod("p", 8));
  await s.installCrds();
  await s.create(appWrappers, wrapper("a", [jobItem("a", 1, 8)]));
  await s.advance(2000);
  expect(await s.nodesOf("")).toEqual(["n0", "n1"]);
});
