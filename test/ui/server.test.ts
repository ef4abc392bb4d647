import { request } from "node:http";
import { expect, test } from "vitest";
import { queues } from "../../src/api/berth/queue.ts";
import { quotaSubtrees } from "../../src/api/berth/quota-subtree.ts";
import { customResourceDefinitions, jobs, namespaces, roleBindings } from "../../src/api/resources.ts";
import { withStockKinds } from "../../src/model/job-kinds/configuration.ts";
import { resourceOf, STOCK_JOB_KINDS } from "../../src/model/job-kinds/table.ts";
import { openDashboard } from "../../src/ui/index.ts";
import { linkTo } from "../../src/ui/links.ts";
import { looseCrd } from "../dispatch/custom-kinds.ts";
import { fleetCluster, job, podSpec } from "./support.ts";

async function dashboard(c, user, namespace = "default") {
  const cluster = c.server.context.clusterAs(user);
  const door = await openDashboard({ ...c.runtime, cluster, title: "test", namespace, schedulerNames: ["berth"] }, 0);
  const send = (method, path, headers) =>
    new Promise((resolve, reject) => {
      const given = Object.entries({ origin: door.url, ...headers }).filter(([, value]) => value !== undefined);
      request(door.url + path, { method, headers: Object.fromEntries(given) }, (reply) =>
        resolve(
          reply.toArray().then((parts) => ({ status: reply.statusCode, headers: reply.headers, text: parts.join("") })),
        ),
      )
        .on("error", reject)
        .end();
    });
  const newToken = (at = door) => linkTo(at, c.clock.nowMs()).split("=")[1];
  const spend = (token) => send("POST", "/api/session", { "berth-key": token });
  const { headers, text } = await spend(newToken());
  const session = { cookie: headers["set-cookie"][0].split(";")[0], "berth-key": text };
  const ask = (method, path, changes) => send(method, path, { ...session, ...changes });
  const view = async (path) => JSON.parse((await ask("GET", `/api/${path}`)).text);
  return { door, newToken, spend, ask, view };
}

test("a link works once, for an hour, and only with the server that it is for", async () => {
  const c = await fleetCluster("1xa100-1");
  const { door, newToken, spend } = await dashboard(c);
  const [token, late] = [newToken(), newToken()];
  expect((await spend(token)).headers["set-cookie"][0]).toMatch(/HttpOnly; SameSite=Strict/);
  for (const bad of [token, `${token}.`, "", newToken({ ...door, linkKey: "other" })])
    expect((await spend(bad)).status).toBe(401);
  await c.advance(3_600_000);
  expect((await spend(late)).status).toBe(401);
});

test.each([
  ["the page itself", {}, 204],
  ["the cookie alone, which other ports are sent too", { "berth-key": undefined }, 401],
  ["the key alone", { cookie: undefined }, 401],
  ["another port's page", { origin: "http://127.0.0.1:1" }, 403],
  ["no origin", { origin: undefined }, 403],
  ["another host name", { host: "example.test", origin: "http://example.test" }, 403],
])("an order from %s", async (_, changes, status) => {
  const c = await fleetCluster("1xa100-1");
  await c.add(jobs, job("train"));
  const { ask } = await dashboard(c);
  const reply = await ask("POST", `/api/order?verb=cancel&id=${(await c.row("train")).id}`, changes);
  expect(reply).toMatchObject({
    status,
    headers: { "content-security-policy": expect.stringMatching(/^default-src 'none'/) },
  });
  await c.advance(60_000);
  expect((await c.row("train")) === undefined).toBe(status === 204);
});

test("a viewer sees and does only what their own rights allow", async () => {
  const c = await fleetCluster("1xa100-2");
  await c.add(namespaces, { metadata: { name: "team" } });
  await c.add(roleBindings, {
    metadata: { namespace: "team", name: "reader" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view" },
    subjects: [{ kind: "User", name: "reader" }],
  });
  await c.add(jobs, job("theirs"), job("ours", { namespace: "team" }));
  const { ask, view } = await dashboard(c, { name: "reader", groups: ["system:authenticated"] }, "team");
  const { summary, view: queue } = await view("queue");
  expect(queue.lines.map(({ name }) => name)).toEqual(["ours"]);
  expect(summary).toMatchObject({
    nodes: 0,
    notices: [expect.stringContaining("team"), expect.stringContaining("nodes")],
  });
  const [theirs, ours] = [await c.row("theirs"), await c.row("ours")];
  expect((await view(`job?id=${theirs.id}`)).view).toBeNull();
  expect((await ask("POST", `/api/order?verb=cancel&id=${ours.id}`)).status).toBe(403);
  expect((await ask("GET", `/api/log?namespace=default&pod=${theirs.podNames[0]}`)).status).toBe(403);
});

test("the views tell of the reservation, backfill and use over time, and follow changes", async () => {
  const c = await fleetCluster("1xa100-8");
  await c.add(jobs, job("first", { gpus: 4 }), job("gang", { gpus: 8 }), job("short", { runFor: "10m" }));
  const { ask, view } = await dashboard(c);
  const [short, first, gang] = (await view("queue")).view.timeline;
  expect([short, first].map(({ name, isBackfill }) => [name, isBackfill])).toEqual([
    ["short", true],
    ["first", false],
  ]);
  expect(gang).toMatchObject({ name: "gang", position: 1, isReserved: true, startMs: first.endMs });
  expect((await view("queue?state=running&search=SHO&offset=-1e9")).view).toMatchObject({ total: 1, offset: 0 });
  const { headers } = await ask("GET", "/api/fleet");
  expect((await ask("GET", `/api/fleet?since=${headers["berth-version"]}`)).status).toBe(204);
  await c.advance(1_200_000);
  const { lines, history } = (await view("quota")).view;
  expect(lines).toMatchObject([{ name: "default", used: 4, running: 1, waiting: 1 }]);
  expect([history.series[0].gpus[30], history.series[0].gpus[90]]).toEqual([5, 4]);
});

test("a page opened later shows what deleted jobs used, and a parent apart from its children", async () => {
  const c = await fleetCluster("1xa100-8");
  await c.add(queues, { metadata: { name: "lab" } }, { metadata: { name: "team" }, spec: { parent: "lab" } });
  await c.add(jobs, job("own", { queue: "lab", gpus: 2 }), job("gone", { queue: "team", gpus: 3 }));
  await c.advance(600_000);
  await c.cluster.delete(jobs, { namespace: "default", name: "gone" }, { propagationPolicy: "Background" });
  await c.advance(600_000);
  const { series } = (await (await dashboard(c)).view("quota?spanMs=2400000")).view.history;
  expect(series.map(({ queue, gpus }) => [queue, gpus[30], gpus[75], gpus[105]])).toEqual([
    ["lab", 0, 2, 2],
    ["team", 0, 3, 0],
  ]);
});

test("the fleet follows changes, is searched by job, and tells of one node in full", async () => {
  const c = await fleetCluster("2xa100-2");
  const { view } = await dashboard(c);
  expect((await view("fleet")).summary.gpus).toMatchObject({ used: 0, idle: 4 });
  await c.add(jobs, job("train"));
  const [{ tiles }] = (await view("fleet?search=TRAIN")).view.groups;
  expect(tiles).toMatchObject([{ gpus: [[[0, 1]], []], vacancy: "idle" }]);
  expect((await view(`fleet?node=${tiles[0].name}`)).view.chosen.gpus[0]).toMatchObject([{ job: { name: "train" } }]);
});

test("kinds that the scheduler was given are listed and steered, by a page that was open before", async () => {
  const kind = { ...STOCK_JOB_KINDS[1], group: "example.com", kind: "Trainer", plural: "trainers" };
  const c = await fleetCluster("1xa100-1", { jobKinds: withStockKinds([kind]) });
  const { ask, view } = await dashboard(c);
  await view("queue");
  await c.add(customResourceDefinitions, looseCrd(resourceOf(kind)));
  const spec = {
    runPolicy: { suspend: true },
    pytorchReplicaSpecs: { Worker: { replicas: 2, template: { spec: podSpec() } } },
  };
  await c.add(resourceOf(kind), { metadata: { name: "big", labels: { "berth.dev/queue": "default" } }, spec });
  expect(await c.row("big")).toMatchObject({ kind: "Trainer", gpus: 2, state: "Waiting" });
  await view("queue");
  const [{ id }] = (await view("queue?search=trainer")).view.lines;
  await ask("POST", `/api/order?verb=cancel&id=${id}`);
  expect(await c.row("big")).toBeUndefined();
});

test("the quota view shows MCAD's trees", async () => {
  const c = await fleetCluster("1xa100-8");
  const subtree = (name, parent, gpus) => ({
    metadata: { namespace: "kube-system", name, labels: { tree: "teams" } },
    spec: { parent, children: [{ name, quotas: { requests: { "nvidia.com/gpu": `${gpus}`, cpu: "2" } } }] },
  });
  await c.add(quotaSubtrees, subtree("gold", "root", 3), subtree("root", undefined, 8));
  const { lines } = (await (await dashboard(c)).view("quota")).view;
  expect(lines.map(({ name, depth, guarantee, limit }) => [name, depth, guarantee, limit])).toEqual([
    ["teams/root", 0, 8, 8],
    ["gold", 1, 3, undefined],
  ]);
  expect(lines[1].notes).toContain("cpu: 0 of 2 used");
});
