import { setMaxListeners } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { appWrappers, queues } from "../../src/api/berth/index.ts";
import { forbidden } from "../../src/api/errors.ts";
import { jobs, namespaces, nodes, pods } from "../../src/api/resources.ts";
import { VirtualClock } from "../../src/api/virtual-clock.ts";
import { connectAgents } from "../../src/cli/agents-flag.ts";
import { createRuntime } from "../../src/client/create-runtime.ts";
import { startDispatcher } from "../../src/dispatch/index.ts";
import { dispatchToClusters } from "../../src/operator/clusters/index.ts";
import { GPU, jobItem, namespace, node, pod, wrapper } from "../dispatch/manifests.ts";
import { START_MS, testCluster } from "../support/cluster.ts";

const gang = (name, pods, gpus, metadata = {}) => wrapper(name, [jobItem(name, pods, gpus)], {}, metadata);

/** A dispatcher, and an agent for each list of node sizes. An agent can be cut off, or have its requests meddled with. */
async function federation(fleets) {
  const clock = new VirtualClock(START_MS);
  const hub = await testCluster({ clock, controllers: "" });
  const agents = {};
  for (const [name, sizes] of Object.entries(fleets)) {
    const agent = (agents[name] = {
      ...(await testCluster({ clock })),
      isCutOff: false,
      intercept: (_, send) => send(),
      ran: [],
    });
    for (const [i, gpus] of sizes.entries()) await agent.cluster.create(nodes, node(`n${i}`, gpus));
    agent.runtime.informers.of(jobs).subscribe((job, old) => job && !old && agent.ran.push(job.metadata.name));
  }
  let stopping, runtime;
  const linkTo = (agent) => {
    const link = Object.create(agent.cluster);
    for (const verb of ["get", "list", "create", "update", "delete"])
      link[verb] = async (...args) => {
        if (agent.isCutOff) throw new Error("cut off");
        return agent.intercept(verb, () => agent.cluster[verb](...args));
      };
    link.watch = (resource, options, onEvent) =>
      agent.cluster.watch(resource, options, (event) => agent.isCutOff || onEvent(event));
    return link;
  };
  const settle = async () => {
    for (let round = 0; round < 4; round++)
      for (const part of [runtime.activity, hub, ...Object.values(agents)]) await part.settle();
  };
  const f = {
    hub,
    ...agents,
    advance: (ms) => clock.advance(ms, settle),
    async restart() {
      stopping?.abort();
      stopping = new AbortController();
      setMaxListeners(0, stopping.signal);
      runtime = createRuntime({
        cluster: hub.cluster,
        clock,
        signal: stopping.signal,
        reportError: (doing, error) =>
          /cut off|injected/.test(error.message) || hub.errors.push(`${doing}: ${error.stack}`),
      });
      const links = new Map(Object.entries(agents).map(([name, agent]) => [name, linkTo(agent)]));
      await dispatchToClusters(runtime, { agents: links, authors: undefined });
      await settle();
    },
    stop: () => stopping.abort(),
    async submit(...wrappers) {
      for (const one of wrappers) await hub.cluster.create(appWrappers, one);
      await f.advance(100);
    },
    remove: (name) => hub.cluster.delete(appWrappers, { namespace, name }),
    status: async (name) => (await hub.cluster.get(appWrappers, { namespace, name })).status,
    copies: async (agent) => (await agent.cluster.list(appWrappers)).items.map(({ metadata }) => metadata.name),
  };
  onTestFinished(() => (f.stop(), expect(hub.errors).toEqual([])));
  await f.restart();
  return f;
}

test("a wrapper goes where its pods fit, is mirrored to its end, and takes its copy along when deleted", async () => {
  const f = await federation({ east: [4, 4, 4, 4], west: [8, 8] });
  await f.submit(gang("a", 2, 8, { labels: { team: "x" } }), gang("b", 2, 8), gang("c", 4, 4));
  await f.advance(2000);
  expect([f.east.ran, f.west.ran]).toEqual([["c"], ["a"]]);
  expect((await f.west.cluster.get(appWrappers, { namespace, name: "a" })).metadata.labels).toMatchObject({
    team: "x",
    IsDispatched: "true",
  });
  expect(await f.status("a")).toMatchObject({
    state: "Running",
    running: 2,
    isdispatched: true,
    targetClusterName: "west",
  });
  expect((await f.status("b")).message).toMatch(/^no cluster can take it: east: Insufficient .*; west: Insufficient /);

  await f.restart();
  await f.advance(62_000);
  expect((await f.status("a")).state).toBe("Completed");
  expect((await f.status("a")).running).toBeUndefined();
  expect(f.west.ran).toEqual(["a", "b"]);

  await f.hub.cluster.patch(appWrappers, { namespace, name: "b" }, { type: "merge", body: { spec: { priority: 7 } } });
  await f.remove("a");
  await f.advance(100);
  expect((await f.west.cluster.list(appWrappers)).items).toMatchObject([
    { metadata: { name: "b" }, spec: { priority: 7 } },
  ]);
  f.stop();
  await f.remove("b");
  await f.restart();
  expect(await f.copies(f.west)).toEqual([]);
  expect((await f.west.cluster.list(pods)).items).toEqual([]);
});

test("the agent's own pods count, and one that does not answer is passed over", async () => {
  const f = await federation({ east: [8], middle: [8], west: [8] });
  await f.east.cluster.create(pods, pod("local", 8));
  f.middle.isCutOff = true;
  await f.advance(2000);
  await f.submit(gang("a", 1, 8));
  expect(f.west.ran).toEqual(["a"]);
});

test("an agent that denies the dispatcher a mirror says which role is missing, and is used once it is granted", async () => {
  const f = await federation({ east: [8] });
  const list = f.east.cluster.list.bind(f.east.cluster);
  const denial = vi
    .spyOn(f.east.cluster, "list")
    .mockImplementation((resource, ...rest) =>
      resource === nodes ? Promise.reject(forbidden(nodes, "", "injected")) : list(resource, ...rest),
    );
  await f.restart();
  await f.submit(gang("a", 1, 8));
  await f.advance(15_000);
  expect((await f.status("a")).message).toMatch(/east: its user lacks the ClusterRole berth:dispatcher .*nodes/);
  denial.mockRestore();
  await f.advance(5000);
  expect(f.east.ran).toEqual(["a"]);
});

test("a copy whose reply was lost is not sent elsewhere, however long its agent is silent", async () => {
  const f = await federation({ east: [8], west: [8] });
  f.east.intercept = async (verb, send) => {
    if (verb !== "create") return send();
    f.east.isCutOff = true;
    await send();
    throw new Error("injected");
  };
  await f.submit(gang("a", 1, 8));
  await f.advance(150_000);
  await f.restart();
  await f.advance(150_000);
  expect((await f.status("a")).message).toContain("cluster east does not answer");
  f.east.isCutOff = false;
  await f.advance(10_000);
  expect((await f.status("a")).state).toBe("Completed");
  expect([f.east.ran, f.west.ran]).toEqual([["a"], []]);
});

const noGpus = { metadata: { name: "default" }, spec: { limit: { [GPU]: "0" } } };

test("a copy that the agent's quota holds back moves to another", async () => {
  const f = await federation({ east: [8], west: [8] });
  await f.east.cluster.create(queues, noGpus);
  await f.submit(gang("a", 1, 8));
  expect((await f.status("a")).message).toMatch(/^queued on cluster east: .*queue/i);
  await f.advance(10_000);
  expect([await f.copies(f.east), f.east.ran, f.west.ran]).toEqual([[], [], ["a"]]);
  expect((await f.status("a")).targetClusterName).toBe("west");
});

test("a hold and its release reach a copy that waits on its agent", async () => {
  const f = await federation({ east: [8] });
  const hold = (value) => {
    const body = { metadata: { annotations: { "berth.dev/hold": value } } };
    return f.hub.cluster
      .patch(appWrappers, { namespace, name: "a" }, { type: "merge", body })
      .then(() => f.advance(100));
  };
  await f.east.cluster.create(queues, { metadata: { name: "default" }, spec: { limit: { [GPU]: "0" } } });
  await f.submit(gang("a", 1, 8));
  await hold("true");
  await f.east.cluster.delete(queues, { name: "default" });
  await f.advance(10_000);
  expect([await f.copies(f.east), f.east.ran]).toEqual([["a"], []]);
  await hold(null);
  expect(f.east.ran).toEqual(["a"]);
});

test("a copy that is admitted just as it is being withdrawn stays", async () => {
  const f = await federation({ east: [8], west: [8] });
  await f.east.cluster.create(queues, noGpus);
  f.east.intercept = async (verb, send) => {
    if (verb === "delete") await f.east.cluster.delete(queues, { name: "default" }).then(f.east.settle);
    return send();
  };
  await f.submit(gang("a", 1, 8));
  await f.advance(20_000);
  expect([f.east.ran, f.west.ran]).toEqual([["a"], []]);
  expect(await f.status("a")).toMatchObject({ state: "Running", targetClusterName: "east" });
});

test("an agent that lacks the namespace, or has a wrapper of the name, is passed over and left alone", async () => {
  const f = await federation({ east: [8], middle: [8], west: [8] });
  const metadata = { namespace: "team" };
  for (const { cluster } of [f.hub, f.middle, f.west]) await cluster.create(namespaces, { metadata: { name: "team" } });
  await f.middle.cluster.create(appWrappers, gang("a", 9, 8, metadata));
  await f.submit(gang("a", 1, 8, metadata));
  expect(f.west.ran).toEqual(["a"]);
  await f.hub.cluster.delete(appWrappers, { ...metadata, name: "a" });
  await f.advance(100);
  expect([await f.copies(f.middle), await f.copies(f.west)]).toEqual([["a"], []]);
});

test("a wrapper whose copy vanishes after it started fails, and one that was sent away never runs at home", async () => {
  const f = await federation({ east: [8, 8], west: [8] });
  await f.submit(gang("a", 1, 8), gang("b", 1, 8));
  await f.east.cluster.delete(appWrappers, { namespace, name: "a" });
  await f.advance(5000);
  expect(await f.status("a")).toMatchObject({ state: "Failed", message: expect.stringContaining("not sent again") });
  expect([f.east.ran, f.west.ran]).toEqual([["a", "b"], []]);

  f.stop();
  await f.hub.cluster.create(nodes, node("home"));
  await f.hub.cluster.patch(nodes, { name: "home" }, { type: "merge", body: { spec: { taints: null } } });
  void startDispatcher(f.hub.runtime, { schedulerNames: ["berth"] });
  await f.submit(gang("c", 1, 1));
  expect((await f.hub.cluster.list(jobs)).items.map(({ metadata }) => metadata.name)).toEqual(["c"]);
});

test.each([
  [{ dispatcher: true }, "needs --agentconfigs"],
  [{ agentConfigs: "a:b" }, "needs --dispatcher"],
  [{ dispatcher: true, agentConfigs: "file" }, '"file" must be KUBECONFIG:NAME'],
  [{ dispatcher: true, agentConfigs: "./no-such-file:east" }, "agent east: cannot read the kubeconfig"],
])("the flags %j are refused", (flags, message) => expect(connectAgents(flags)).rejects.toThrow(message));
