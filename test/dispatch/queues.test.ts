import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { queues } from "../../src/api/berth/queue.ts";
import { queueReports } from "../../src/api/berth/queue-report.ts";
import { quotaSubtrees } from "../../src/api/berth/quota-subtree.ts";
import {
  deviceTaintRules,
  jobs,
  nodes,
  podDisruptionBudgets,
  pods,
  priorityClasses,
  resourceClaims,
  resourceClaimTemplates,
} from "../../src/api/resources.ts";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { ticketOf } from "../../src/dispatch/queue/report.ts";
import { DEFAULT_QUEUE_SETTINGS } from "../../src/model/queue-settings.ts";
import { claim, claiming, gpus as devices, template } from "../devices/objects.ts";
import { deviceStage } from "../devices/stage.ts";
import { gangPod, GPU, job, jobItem, namespace, pod, podSpec, range, wrapper } from "./manifests.ts";
import { stage } from "./stage.ts";

const HOUR = 3_600_000;
const flags = (more) => ({ settings: { ...DEFAULT_QUEUE_SETTINGS, ...more } });
const queue = (name, spec = {}) => ({ metadata: { name }, spec });
const inQueue = (name, object) => ({
  ...object,
  metadata: { ...object.metadata, labels: { "berth.dev/queue": name } },
});
const URGENT_CLASS = { metadata: { name: "urgent" }, value: 1000 };
const URGENT = { priorityClassName: "urgent" };
const LONG = { runFor: "100h" };
const conditionOf = ({ status }, type) => status.conditions.find((condition) => condition.type === type);

function tree(total, leaves) {
  const child = ([name, count]) => ({ name, quotas: { requests: { [GPU]: count } } });
  const subtree = (name, spec) => ({ metadata: { namespace, name, labels: { tree: "t" } }, spec });
  return [
    subtree("root", { children: [child(["root", total])] }),
    subtree("leaves", { parent: "root", children: Object.entries(leaves).map(child) }),
  ];
}
const inLeaf = (leaf, name, gpus, spec = {}) =>
  wrapper(name, [jobItem(name, 1, gpus, LONG)], spec, { labels: { t: leaf } });

describe("quota", () => {
  test("work waits for its queue, is held to its limit, and shows in its status", async () => {
    const s = await stage(2);
    await s.create(jobs, inQueue("a", job("first", 2, 3)), inQueue("a", job("second", 1, 4)));
    expect(await s.jobReason("first")).toBe('queue "a" does not exist');
    await s.create(queues, queue("a", { guarantee: { [GPU]: 4 }, limit: { [GPU]: 8 } }));
    expect(await s.jobReason("second")).toMatch(/queue "a" holds 6 of its limit of 8 \(2 short\)/);
    await s.advance(2000);
    expect((await s.get(queues, "a")).status).toEqual({
      used: { [GPU]: "6", pods: "2" },
      borrowed: { [GPU]: "2" },
      admitted: 1,
      waiting: 1,
    });
    await s.advance(60_000);
    expect(await s.nodesOf("second")).toHaveLength(1);
  });

  test("in the example, a team borrows up to the ceiling and gives way to the owner", async () => {
    const s = await stage(9);
    await s.create(queues, ...parseYamlDocuments(readFileSync("examples/queues/teams.yaml")));
    await s.create(jobs, ...range(7).map((i) => inQueue("speech", job(`speech-${i}`, 1, 8, LONG))));
    expect(await s.nodesOf("speech")).toHaveLength(6);
    await s.create(jobs, inQueue("vision", job("vision", 4, 8, LONG)));
    await s.advance(31_000);
    expect([(await s.nodesOf("speech")).length, (await s.nodesOf("vision")).length]).toEqual([4, 4]);
  });

  test("the charge is in the record, so relabelling and a restart do not move it", async () => {
    const s = await stage(2);
    await s.create(queues, queue("a", { limit: { [GPU]: 8 } }));
    await s.create(jobs, inQueue("a", job("first", 1, 8, LONG)));
    await s.patch(jobs, "first", { metadata: { labels: { "berth.dev/queue": "default" } } });
    s.kill();
    await s.create(pods, inQueue("a", pod("second", 1)));
    await s.start();
    expect(await s.podReason("second")).toMatch(/Insufficient quota/);
  });

  test("what a pod takes beyond its wrapper's declared charge must fit too", async () => {
    const s = await stage(2);
    await s.create(queues, queue("default", { limit: { [GPU]: 4 } }));
    const custompodresources = [{ replicas: 2, requests: { [GPU]: 1 } }];
    await s.create(appWrappers, wrapper("w", [{ ...jobItem("w", 2, 3, LONG), custompodresources }]));
    expect(await s.nodesOf("w")).toHaveLength(1);
    await s.patch(queues, "default", { spec: { limit: { [GPU]: 6 } } });
    expect(await s.nodesOf("w")).toHaveLength(2);
  });

  test("a restart with quota newly on and no tree yet keeps what runs, and charges it once there is one", async () => {
    const { settings } = flags({});
    const s = await stage(2, { settings });
    await s.create(appWrappers, inLeaf("gold", "old", 8));
    s.kill();
    settings.quotaEnabled = true;
    await s.start();
    await s.create(appWrappers, inLeaf("gold", "new", 4));
    expect((await s.status("old")).state).toBe("Running");
    expect(await s.status("new")).toMatchObject({
      state: "Pending",
      message: expect.stringContaining("no QuotaSubtree"),
    });
    await s.create(quotaSubtrees, ...tree(10, { gold: 10 }));
    expect((await s.status("new")).message).toMatch(/holds 8 of its limit of 10/);
    await s.advance(2000);
    expect((await s.get(quotaSubtrees, "leaves")).status.children).toEqual([
      { name: "gold", namespace, path: "/root/gold", allocated: { requests: { [GPU]: "8" } } },
    ]);
    await s.delete(appWrappers, "old");
    await s.advance(31_000);
    expect((await s.status("new")).state).toBe("Running");
  });

  test("a queue's maximum run time fails a Job, a wrapper and a pod", async () => {
    const s = await stage(3);
    await s.create(queues, queue("default", { maxRunTime: "1h" }));
    await s.create(jobs, job("j", 1, 8, LONG));
    await s.create(appWrappers, wrapper("w", [jobItem("wrapped", 1, 8, LONG)]));
    await s.create(pods, pod("p", 8));
    await s.advance(HOUR - 1000);
    expect(await s.nodesOf("")).toHaveLength(3);
    await s.advance(60_000);
    expect(await s.nodesOf("")).toEqual([]);
    expect(conditionOf(await s.get(jobs, "j"), "Failed").reason).toBe("DeadlineExceeded");
    expect(await s.status("w")).toMatchObject({
      state: "Failed",
      message: 'it ran for 1h0m0s, the most that queue "default" allows',
    });
    expect((await s.get(pods, "p")).status.phase).toBe("Failed");
  });

  test("a device class has a limit, and a shared claim counts once", async () => {
    const s = await deviceStage(1, devices(8));
    await s.create(resourceClaimTemplates, template("two", [{ count: 2 }]));
    await s.create(resourceClaims, claim("common"));
    await s.create(queues, queue("default", { limit: { gpu: 4 } }));
    await s.create(pods, ...range(3).map((i) => pod(`sharer-${i}`, 0, { spec: claiming("=common") })));
    await s.create(pods, ...range(2).map((i) => pod(`own-${i}`, 0, { spec: claiming("two") })));
    expect([(await s.nodesOf("sharer")).length, (await s.nodesOf("own")).length]).toEqual([3, 1]);
    expect(await s.podReason("own-1")).toMatch(/needs 2 gpu, but queue "default" holds 3 of its limit of 4/);
  });
});

describe("preemption", () => {
  test("an owner reclaims its loan from a wrapper, which says why and returns later", async () => {
    const s = await stage(4, flags({ quotaEnabled: true, preemption: true }));
    await s.create(quotaSubtrees, ...tree(8, { gold: 8, default: 0 }));
    await s.create(appWrappers, inLeaf("default", "borrower", 8, { priority: 9 }));
    await s.create(appWrappers, inLeaf("gold", "owner", 8));
    await s.advance(31_000);
    expect((await s.status("owner")).state).toBe("Running");
    expect(conditionOf({ status: await s.status("borrower") }, "Preempted")).toMatchObject({
      reason: "Reclaim",
      message: 'preempted by AppWrapper default/owner, to reclaim what quota "gold" of tree t is guaranteed',
    });
    await s.delete(appWrappers, "owner");
    await s.advance(31_000);
    expect(await s.nodesOf("borrower")).toHaveLength(1);
  });

  test("a high-priority arrival gets the room that it freed, once its victim's pods have gone", async () => {
    const s = await stage(2, flags({ preemption: true }));
    await s.create(priorityClasses, URGENT_CLASS);
    await s.create(jobs, job("low", 2, 8, { ...LONG, backoffLimit: 0 }), job("next", 1, 8, LONG));
    const release = s.lag(pods);
    await s.create(jobs, job("high", 2, 8, { podSpec: URGENT }));
    expect([await s.isSuspended("low"), await s.isSuspended("high")]).toEqual([true, true]);
    expect(conditionOf(await s.get(jobs, "low"), "Preempted")).toMatchObject({ status: "True", reason: "Priority" });
    await release();
    await s.advance(31_000);
    expect([await s.nodesOf("high"), await s.nodesOf("next")]).toEqual([["n0", "n1"], []]);
    await s.advance(60_000);
    expect(await s.nodesOf("low")).toHaveLength(2);
    expect(conditionOf(await s.get(jobs, "low"), "Preempted").status).toBe("False");
  });

  test("a gang of pods goes whole, but not against a disruption budget", async () => {
    const s = await stage(2, {
      ...flags({ preemption: true }),
      controllers: "serviceaccount,simulated-nodes,disruption",
    });
    await s.create(priorityClasses, URGENT_CLASS);
    await s.create(podDisruptionBudgets, {
      metadata: { namespace, name: "b" },
      spec: { minAvailable: 1, selector: {} },
    });
    await s.create(pods, ...range(2).map((i) => gangPod("low", i, 2, 8)));
    await s.create(pods, pod("high", 8, { spec: URGENT }));
    await s.advance(60_000);
    expect(await s.nodesOf("low")).toHaveLength(2);
    await s.delete(podDisruptionBudgets, "b");
    await s.advance(31_000);
    expect([await s.names(pods), (await s.nodesOf("high")).length]).toEqual([["high"], 1]);
  });

  test("the holder of a device claim is a victim like any other", async () => {
    const s = await deviceStage(1, devices(4), flags({ preemption: true }));
    await s.create(priorityClasses, URGENT_CLASS);
    await s.create(resourceClaimTemplates, template("two", [{ count: 2 }]));
    await s.create(pods, pod("old", 0, { spec: claiming("two") }));
    await s.advance(HOUR);
    await s.create(pods, pod("young", 0, { spec: claiming("two") }), pod("next", 0, { spec: claiming("two") }));
    const held = await s.devicesOf("young");
    await s.create(pods, pod("high", 0, { spec: { ...claiming("two"), ...URGENT } }));
    await s.advance(31_000);
    expect([await s.names(pods), await s.devicesOf("high")]).toEqual([["high", "next", "old"], held]);
  });
});

describe("room", () => {
  test("nodes do not drain for a wrapper that only a Deployment's end could make room for", async () => {
    const s = await stage(2);
    const selector = { matchLabels: { app: "service" } };
    const podTemplate = { metadata: { labels: selector.matchLabels }, spec: podSpec(8, { restartPolicy: undefined }) };
    const deployment = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "service" } };
    const generictemplate = { ...deployment, spec: { selector, template: podTemplate } };
    await s.create(appWrappers, wrapper("service", [{ generictemplate }]));
    await s.create(appWrappers, wrapper("big", [jobItem("big", 2, 8)]));
    await s.create(appWrappers, wrapper("small", [jobItem("small", 1, 1)]));
    await s.advance(6000);
    expect(await s.nodesOf("small")).toEqual(["n1"]);
    expect((await s.status("big")).message).toMatch(/holds nobody back/);
    await s.delete(appWrappers, "service");
    await s.advance(61_000);
    expect(await s.nodesOf("big")).toEqual(["n0", "n1"]);
  });

  test("a wrapper with room only on a tainted node creates nothing, and holds nobody back", async () => {
    const s = await stage(2);
    await s.patch(nodes, "n1", { spec: { taints: [{ key: "t", effect: "NoSchedule" }] } });
    await s.create(appWrappers, wrapper("w", [jobItem("w", 2, 8)]));
    await s.create(pods, pod("small", 1));
    expect([await s.names(jobs), await s.nodesOf("small")]).toEqual([[], ["n0"]]);
    expect((await s.status("w")).message).toMatch(/1 node is tainted t:NoSchedule/);
  });

  test.each([
    { name: "is repaired with a spare one", count: 3, want: ["n0/gpu-1", "n0/gpu-2"] },
    { name: "is requeued whole if there is none", count: 2, want: [] },
  ])("a gang that loses a device $name", async ({ count, want }) => {
    const s = await deviceStage(1, devices(count));
    await s.create(resourceClaimTemplates, template("one"));
    await s.create(jobs, job("gang", 2, 0, { ...LONG, podSpec: claiming("one") }));
    const spec = { deviceSelector: { device: "gpu-0" }, taint: { key: "broken", effect: "NoExecute" } };
    await s.create(deviceTaintRules, { metadata: { name: "broken" }, spec });
    await s.advance(600_000);
    expect([await s.devicesOf("gang"), await s.isSuspended("gang")]).toEqual([want, want.length === 0]);
  });
});

describe("time", () => {
  const timed = (name, size, gpus, minutes, podSpec) =>
    job(name, size, gpus, { runFor: `${minutes}m`, activeDeadlineSeconds: minutes * 60 + 1, podSpec });
  const estimated = (name, size, gpus, minutes) => {
    const made = job(name, size, gpus, { runFor: `${minutes}m` });
    return { ...made, metadata: { ...made.metadata, annotations: { "berth.dev/estimate": `${minutes}m` } } };
  };

  test("the report tells position and start, and the starts come true", async () => {
    const s = await stage(2);
    await s.create(jobs, estimated("old", 1, 8, 30));
    await s.create(jobs, estimated("gang", 2, 8, 10));
    await s.create(jobs, estimated("long", 1, 1, 45), estimated("short", 1, 1, 20));
    await s.advance(2000);
    const { places } = await s.get(queueReports, "default");
    await s.advance(2 * HOUR);
    const [gang, long] = await Promise.all(["gang", "long"].map((name) => s.get(jobs, name)));
    const ticket = ticketOf(gang.metadata.uid);
    expect(places).toEqual([
      { ticket, position: 1, reserved: true, nodes: ["n0", "n1"], start: gang.status.startTime },
      {
        ticket: ticketOf(long.metadata.uid),
        position: 2,
        start: long.status.startTime,
        behind: [{ ticket, queue: "default" }],
      },
    ]);
  });

  test("devices are reserved as nodes are", async () => {
    const s = await deviceStage(1, devices(4));
    await s.create(resourceClaimTemplates, template("one"), template("three", [{ count: 3 }]));
    await s.create(jobs, timed("old", 2, 0, 30, claiming("one")));
    await s.create(jobs, timed("big", 1, 0, 1, claiming("three")));
    await s.create(jobs, timed("long", 2, 0, 90, claiming("one")));
    await s.create(jobs, timed("short", 1, 0, 10, claiming("one")));
    expect([await s.isSuspended("long"), await s.isSuspended("short")]).toEqual([true, false]);
    await s.advance(30 * 60_000 + 1000);
    expect(await s.devicesOf("big")).toHaveLength(3);
  });

  test("usage survives a restart, and decides who is next", async () => {
    const s = await stage(1);
    await s.create(queues, queue("a"), queue("b"));
    await s.create(jobs, inQueue("a", job("hog", 1, 8, { runFor: "2h" })));
    await s.advance(HOUR);
    s.kill();
    await s.advance(HOUR / 2);
    await s.start();
    await s.advance(HOUR);
    expect((await s.get(queueReports, "a")).usage).toMatchObject({ gpus: 0, gpuHours: 16 });
    s.kill();
    await s.create(jobs, inQueue("a", job("a", 1, 8)), inQueue("b", job("b", 1, 8)));
    await s.start();
    expect([await s.isSuspended("a"), await s.isSuspended("b")]).toEqual([true, false]);
  });

  test("a long queue on a busy cluster costs no write per waiting job per event", async () => {
    const s = await stage(1);
    await s.create(jobs, ...range(100).map((i) => estimated(`j${i}`, 1, 8, 1)));
    await s.advance(1000);
    await s.advance(3000);
    s.writes.length = s.bookWrites.length = 0;
    await s.advance(10 * 60_000);
    expect(s.writes.length).toBeLessThanOrEqual(3 * 10);
    expect(s.bookWrites.length).toBeLessThanOrEqual(3 * 10);
  });

  test("a mistyped estimate is named", async () => {
    const s = await stage(1);
    await s.create(pods, pod("p", 1, { annotations: { "berth.dev/estimate": "2 hours" } }));
    expect(await s.podReason("p")).toMatch(/must be a duration such as 90m, not "2 hours"/);
  });

  test.each([
    { dynamicPriority: true, want: "rising" },
    { dynamicPriority: false, want: "fixed" },
  ])("with dynamicPriority $dynamicPriority, $want is next", async ({ dynamicPriority, want }) => {
    const s = await stage(1, flags({ dynamicPriority }));
    await s.create(jobs, job("old", 1, 8));
    const rivals = { fixed: { priority: 30 }, rising: { priority: 0, priorityslope: 1 } };
    await s.create(
      appWrappers,
      ...Object.entries(rivals).map(([name, spec]) => wrapper(name, [jobItem(name, 1, 8)], spec)),
    );
    await s.advance(61_000);
    expect(await s.nodesOf(want)).toEqual(["n0"]);
  });
});
