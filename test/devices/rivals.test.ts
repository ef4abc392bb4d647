import { expect, test, vi } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import * as r from "../../src/api/resources.ts";
import { gangPod, job, jobItem, pod, wrapper } from "../dispatch/manifests.ts";
import { attribute, claim, claiming, device, DRIVER, gpus, namespace, range, slice, template } from "./objects.ts";
import { deviceStage } from "./stage.ts";

const { pods, resourceClaims: claims } = r;
const claimant = (name, source = "one") => pod(name, 0, { spec: claiming(source) });
const PLACEHOLDER = "berth.dev/placeholder";
const UNSCHEDULABLE = { status: { conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] } };
const STATUS = { subresource: "status" };
const SHARE = "11111111-1111-4111-8111-111111111111";

/** Another scheduler's claim, which `take` allocates whatever else has the device. */
async function contested(nodes, devices = gpus(1), { request = {}, isEmbedded, ...sliceFields } = {}) {
  const s = await deviceStage(nodes, undefined, { isEmbedded });
  await s.create(r.resourceSlices, ...range(nodes).map((i) => slice(`n${i}`, devices, sliceFields)));
  await s.patch(r.namespaces, namespace, { metadata: { labels: { "resource.kubernetes.io/admin-access": "true" } } });
  await s.create(r.resourceClaimTemplates, template("one", [request]));
  await s.create(claims, claim("theirs"));
  // By which the other scheduler is known to exist.
  const metadata = { namespace: "kube-system", name: "answered" };
  await s.create(pods, { ...pod("", 0, { spec: { schedulerName: "other" } }), metadata });
  await s.cluster.patch(pods, metadata, { type: "merge", body: UNSCHEDULABLE }, STATUS);
  const taken = new Set();
  const lapses = [];
  const mirror = s.runtime.informers.of(claims);
  const idsOf = (one) =>
    (one?.status?.allocation?.devices.results ?? [])
      .filter((it) => !it.adminAccess && !it.shareID)
      .map((it) => `${it.pool}/${it.device}`);
  const forgotten = () => idsOf(mirror.get(`${namespace}/theirs`)).filter((id) => !taken.has(id));
  mirror.subscribe((now, old) => {
    if (idsOf(old).length === 0) for (const id of idsOf(now)) taken.add(id);
    if (idsOf(now).length === 0) for (const id of idsOf(old)) taken.delete(id);
    lapses.push(...forgotten());
  });
  return Object.assign(s, {
    ask: (spec, name = "rival") =>
      s.create(pods, pod(name, 0, { spec: { ...claiming("=theirs"), schedulerName: "other", ...spec } })),
    /** When kube-scheduler's set of taken devices lacked one that a claim of another scheduler had. */
    lapses,
    forgotten,
    placeholders: async () => (await s.cluster.list(claims, { labelSelector: PLACEHOLDER })).items,
    async secondsToBind(name, eachSecond = async () => {}) {
      await s.create(pods, claimant(name));
      let seconds = 0;
      for (; (await s.nodesOf(name)).length === 0 && seconds < 60; seconds++) {
        await eachSecond(`${name}${seconds}`);
        await s.advance(1000);
      }
      return seconds;
    },
    async take(result = {}) {
      const results = [{ request: "r0", driver: DRIVER, pool: "n0", device: "gpu-0", ...result }];
      await s.patch(claims, "theirs", { status: { allocation: { devices: { results } } } }, STATUS);
    },
    conflicts: async () =>
      (await s.cluster.list(r.events)).items.flatMap(({ reason, message }) =>
        reason === "DeviceConflict" ? message : [],
      ),
    /** A device is given twice on purpose, but must not stay so. */
    async expectUntangled() {
      const all = (await s.claimsOf("")).filter(({ metadata }) => !metadata.labels?.[PLACEHOLDER]).flatMap(idsOf);
      expect([all, forgotten()]).toEqual([[...new Set(all)], []]);
      s.givenTwice.clear();
    },
  });
}

const shared = [device("gpu-0", { isShared: true, capacity: { memory: 10 } })];
const share = (memory) => ({ shareID: SHARE, consumedCapacity: { memory: String(memory) } });
const parts = [device("gpu-0", { consumes: { slots: 2 } }), device("gpu-1", { consumes: { slots: 3 } })];

test.each([
  ["the same device", "n1", gpus(1), {}, {}],
  ["another device", "n0", gpus(2), {}, { device: "gpu-1" }],
  ["it with admin access", "n0", gpus(1), {}, { adminAccess: true }],
  ["too large a share", "n1", shared, { request: { capacity: { memory: 6 } } }, share(5)],
  ["a share that fits", "n0", shared, { request: { capacity: { memory: 6 } } }, share(4)],
  ["too much of its counter", "n1", parts, { counters: { set: { slots: 4 } } }, { device: "gpu-1" }],
  ["the rest of its counter", "n0", parts, { counters: { set: { slots: 5 } } }, { device: "gpu-1" }],
])("when an unseen, earlier write has taken %s, the pod goes to %s", async (_, node, devices, more, result) => {
  const s = await contested(2, devices, more);
  await s.create(claims, claim("ours", [more.request ?? {}]));
  const catchUp = s.lag(claims);
  await s.take(result);
  await s.create(pods, claimant("a", "=ours"));
  expect((await s.get(claims, "ours")).status.allocation.devices.results).toMatchObject([
    { pool: "n0", device: "gpu-0" },
  ]);
  expect(await s.nodesOf("a")).toEqual([]);
  await catchUp();
  expect([await s.nodesOf("a"), await s.conflicts()]).toEqual([[node], []]);
  await s.expectUntangled();
});

test("a gang writes no allocation while a rival is busy, says so, and plans around it", async () => {
  const s = await contested(3);
  await s.ask();
  await s.create(pods, ...range(2).map((i) => gangPod("g", i, 2, 0, claiming("one"))));
  await s.advance(9000);
  expect([await s.devicesOf("g"), await s.podReason("g-0")]).toEqual([
    [],
    expect.stringContaining("another scheduler"),
  ]);
  await s.take();
  expect(await s.nodesOf("g")).toEqual(["n1", "n2"]);
});

test.each([
  ["another node", { nodeSelector: { "kubernetes.io/hostname": "elsewhere" } }, ["n0/gpu-1"]],
  ["another device", claiming("first"), ["n0/gpu-1"]],
  ["any device", claiming("one"), []],
  [
    "any device, by its count",
    {
      resourceClaims: undefined,
      containers: [{ name: "a", image: "a", resources: { limits: { "deviceclass.resource.kubernetes.io/gpu": "1" } } }],
    },
    [],
  ],
])("beside a busy rival that wants %s, Berth takes from the far end at once, or waits", async (_, spec, devices) => {
  const s = await contested(1, gpus(2));
  await s.create(r.resourceClaimTemplates, template("first", [{ where: `${attribute("index")} == 0` }]));
  await s.ask(spec);
  await s.create(pods, claimant("a"));
  expect([await s.devicesOf("a"), (await s.nodesOf("a")).length]).toEqual([devices, devices.length]);
});

test("a claim whose pod has not been seen yet counts as a rival's", async () => {
  const s = await contested(2);
  await s.create(claims, claim("ours"));
  const ownerReferences = [{ apiVersion: "v1", kind: "Pod", name: "unseen", uid: "1", controller: true }];
  await s.create(claims, {
    ...claim(""),
    metadata: { namespace, name: "early", ownerReferences, finalizers: ["a.b/c"] },
  });
  await s.create(pods, claimant("a", "=ours"));
  expect(await s.devicesOf("ours")).toEqual([]);
  await s.patch(claims, "early", { metadata: { finalizers: null } });
  expect(await s.nodesOf("a")).toEqual(["n0"]);
});

test.each(
  ["stays up", "restarts", "is down"].flatMap((fate) => [
    [fate, false],
    [fate, true],
  ]),
)(
  "a rival that arrives during the write is waited for, and given way to, while Berth %s (embedded: %s)",
  async (fate, isEmbedded) => {
    const s = await contested(2, undefined, { isEmbedded });
    s.intercept = (write, send) => {
      if (write.startsWith("update") && s.writes.length === (isEmbedded ? 1 : 2)) catchUp = s.lag(claims);
      return send();
    };
    let catchUp;
    await s.create(pods, claimant("a"));
    await s.ask();
    await catchUp();
    await s.advance(20_000);
    if (fate !== "stays up") s.kill();
    if (fate === "restarts") await s.start();
    expect([await s.devicesOf("a"), await s.nodesOf("a")]).toEqual([["n0/gpu-0"], []]);
    await s.take();
    if (fate === "is down") await s.start();
    expect(await s.nodesOf("a")).toEqual(["n1"]);
    await s.expectUntangled();
  },
);

test("a rival that is unschedulable costs 3 s, and one that nobody schedules 30 s once", async () => {
  const s = await contested(3);
  await s.ask();
  expect([await s.secondsToBind("a"), await s.secondsToBind("b")]).toEqual([30, 3]);
  await s.patch(pods, "rival", UNSCHEDULABLE, STATUS);
  await s.restart();
  expect(await s.secondsToBind("c")).toBe(3);
});

test.each([
  ["name a scheduler that does not exist", (name) => ({ schedulerName: name }), [0, 0]],
  ["are gated", () => ({ schedulingGates: [{ name: "a.b/c" }] }), [0, 0]],
  ["name a claim that does not exist", () => claiming("=absent"), [0, 0]],
  ["name a template that does not exist", () => claiming("absent"), [0, 0]],
  ["name a scheduler that has stopped", () => ({}), [30, 3]],
])("an endless stream of pods that %s does not stall Berth", async (_, specOf, seconds) => {
  const s = await contested(2);
  const ask = (name) => s.ask(specOf(name), `rival-${name}`);
  await ask("first");
  expect([await s.secondsToBind("a", ask), await s.secondsToBind("b", ask)]).toEqual(seconds);
});

test("beside a scheduler that is never idle, a pod waits 10 s, and then for the rivals of that moment", async () => {
  const s = await contested(2);
  let last = "rival";
  await s.ask();
  const seconds = await s.secondsToBind("a", async (name) => {
    await s.ask({}, `rival-${name}`);
    await s.patch(pods, last, UNSCHEDULABLE, STATUS);
    last = `rival-${name}`;
  });
  expect(seconds).toBe(12);
});

test.each([
  ["own claim, beside a rival, is kept until the rival goes", "one", true, 0],
  ["own claim, with no rival, is followed by a placeholder", "one", false, 1],
  ["named claim is followed by a placeholder", "=ours", true, 1],
])("kube-scheduler goes on knowing of its device when a pod's %s", async (_, source, hasRival, lapses) => {
  const s = await contested(2);
  const homes = async () => (await s.placeholders()).map(({ metadata }) => metadata.namespace);
  await s.create(claims, claim("ours"), claim("next"));
  let catchUp;
  s.intercept = async (write, send) => {
    const reply = await send();
    if (write.startsWith("update")) catchUp ??= s.lag(claims);
    return reply;
  };
  await s.create(pods, claimant("a", source));
  if (hasRival) await s.ask(claiming("=next"));
  await s.take();
  await catchUp();
  await s.advance(60_000);
  await s.restart();
  await s.advance(60_000);
  expect([await s.nodesOf("a"), s.forgotten(), Math.min(s.lapses.length, 1)]).toEqual([["n1"], [], lapses]);
  expect(await homes()).toEqual([lapses ? "kube-system" : namespace]);
  if (hasRival) await s.delete(pods, "rival");
  await s.advance(10_000);
  expect(await homes()).toEqual(["kube-system"]);
  await s.expectUntangled();
  await s.delete(claims, "theirs");
  await s.create(pods, claimant("b"));
  expect(await s.nodesOf("b")).toEqual(["n0"]);
  await s.finish("b");
  await s.advance(10_000);
  expect(await homes()).toEqual([]);
  await s.expectUntangled();
});

test.each([
  ["Job", r.jobs, job("j", 2, 0, { podSpec: claiming("one") }), false],
  ["Job, while Berth is down,", r.jobs, job("j", 2, 0, { podSpec: claiming("one") }), true],
  ["wrapper", appWrappers, wrapper("j", [jobItem("j", 2, 0, { podSpec: claiming("one") })]), false],
])("a running %s whose device is taken is requeued whole", async (_, resource, object, isDown) => {
  const s = await contested(3);
  await s.create(resource, object);
  const before = await s.names(pods);
  expect(await s.nodesOf("j")).toEqual(["n0", "n1"]);
  if (isDown) s.kill();
  await s.take();
  if (isDown) await s.start();
  await s.advance(40_000);
  expect(await s.nodesOf("j")).toEqual(["n1", "n2"]);
  expect((await s.names(pods)).filter((name) => before.includes(name))).toEqual([]);
  expect(await s.conflicts()).toEqual([
    `device ${DRIVER}/n0/gpu-0 is overcommitted with ResourceClaim default/theirs; its job is requeued`,
  ]);
  await s.expectUntangled();
});

test("of the Jobs on an overdrawn device, only as many leave as must, the latest first", async () => {
  const s = await contested(1, shared, { request: { capacity: { memory: 4 } } });
  for (const name of ["old", "young"]) await s.create(r.jobs, job(name, 1, 0, { podSpec: claiming("one") }));
  await s.take(share(5));
  await s.advance(40_000);
  expect([await s.isSuspended("old"), await s.isSuspended("young")]).toEqual([false, true]);
});

test("a bare pod whose device is taken stays and is told once, and no other pod joins its claim", async () => {
  const s = await contested(1);
  await s.create(claims, claim("team"));
  await s.create(pods, claimant("a", "=team"));
  await s.take();
  await s.create(pods, claimant("b", "=team"));
  await s.advance(40_000);
  expect([await s.nodesOf(""), await s.conflicts()]).toEqual([["n0"], [expect.stringContaining("delete this pod")]]);
  expect(await s.podReason("b")).toContain("is overcommitted with ResourceClaim default/theirs");
  await s.delete(claims, "theirs");
  await s.advance(60_000);
  expect(await s.nodesOf("")).toEqual(["n0", "n0"]);
  await s.expectUntangled();
});

test("the API for devices is picked up when it appears after the start", async () => {
  const s = await deviceStage(1, gpus(2));
  const hidden = vi.spyOn(s.cluster, "discover").mockResolvedValue([]);
  await s.restart();
  await s.create(r.resourceClaimTemplates, template("one"));
  await s.create(pods, claimant("a"));
  await s.create(r.jobs, job("j", 1, 0, { podSpec: claiming("one") }));
  expect([await s.podReason("a"), await s.jobReason("j")]).toEqual(
    Array(2).fill(expect.stringContaining("serves neither")),
  );
  hidden.mockRestore();
  await s.advance(10_000);
  expect(await s.devicesOf("")).toEqual(["n0/gpu-0", "n0/gpu-1"]);
  expect(await s.nodesOf("")).toEqual(["n0", "n0"]);
});
