import { describe, expect, test } from "vitest";
import { forbidden } from "../../src/api/errors.ts";
import { nodes, pods, priorityClasses } from "../../src/api/resources.ts";
import { gangPod, node, pod, range } from "./manifests.ts";
import { stage } from "./stage.ts";

describe("lone pods", () => {
  test("with 8 GPUs free across four nodes, an 8-GPU pod waits, holds nothing and says why, once", async () => {
    const s = await stage(4);
    await s.create(pods, ...range(4).map((i) => pod(`used-${i}`, 6)));
    s.writes.length = 0;
    await s.create(pods, pod("big", 8));
    expect(await s.podReason("big")).toBe(
      "Unschedulable: Insufficient nvidia.com/gpu: needs 8 on one node; 8 free, but at most 2 on any node",
    );
    await s.advance(600_000);
    expect(s.writes).toEqual(["patch pods big"]);
    await s.create(pods, ...range(4).map((i) => pod(`small-${i}`, 2)));
    expect(await s.nodesOf("small")).toEqual(["n0", "n1", "n2", "n3"]);
    await s.advance(2000);
    expect(await s.podReason("big")).toMatch(/0 of 32 free \(8 short\)/);
  });

  test("freed room goes to the highest priority class, then to the earliest", async () => {
    const s = await stage(1);
    await s.create(priorityClasses, { metadata: { name: "high" }, value: 10 });
    await s.create(
      pods,
      pod("used", 8),
      pod("z", 4),
      pod("a", 4),
      pod("urgent", 4, { spec: { priorityClassName: "high" } }),
    );
    await s.delete(pods, "used");
    expect([await s.nodesOf("urgent"), await s.nodesOf("z"), await s.nodesOf("a")]).toEqual([["n0"], ["n0"], []]);
  });

  test("a pod that names another scheduler is left alone, and counted once it is bound", async () => {
    const s = await stage(1);
    await s.create(pods, pod("theirs", 8, { spec: { schedulerName: "other" } }));
    await s.create(pods, pod("bound", 8, { spec: { schedulerName: "other", nodeName: "n0" } }), pod("ours", 1));
    expect(s.writes).toEqual(["patch pods ours"]);
  });

  test("a scheduling gate holds a pod until it is lifted", async () => {
    const s = await stage(1);
    await s.create(pods, pod("gated", 1, { spec: { schedulingGates: [{ name: "example.com/wait" }] } }));
    expect(s.writes).toEqual([]);
    await s.patch(pods, "gated", { spec: { schedulingGates: null } });
    expect(await s.nodesOf("gated")).toEqual(["n0"]);
  });

  test("a refused binding frees the room, is reported, and is tried again", async () => {
    const s = await stage(1);
    s.intercept = (write, send) => (write === "call pods a" ? Promise.reject(forbidden(pods, "a", "policy")) : send());
    await s.create(pods, pod("a", 8), pod("b", 8));
    expect(await s.nodesOf("b")).toEqual(["n0"]);
    expect(await s.podReason("a")).toMatch(/its binding was refused: .*policy/);
    s.intercept = (_, send) => send();
    await s.delete(pods, "b");
    await s.advance(30_000);
    expect(await s.nodesOf("a")).toEqual(["n0"]);
  });

  test("room stays held while the informer has not shown the binding", async () => {
    const s = await stage(0);
    await s.create(pods, pod("a", 8), pod("b", 8));
    const catchUp = s.lag(pods);
    await s.create(nodes, node("n0"));
    await s.advance(60_000);
    await catchUp();
    expect(s.writes.filter((write) => write.startsWith("call"))).toEqual(["call pods a"]);
  });
});

describe("pod gangs", () => {
  test("of two that each need over half the fleet, created interleaved, exactly one binds", async () => {
    const s = await stage(4);
    for (const i of range(3)) {
      expect(await s.nodesOf("")).toEqual([]);
      await s.create(pods, gangPod("a", i, 3, 8), gangPod("b", i, 3, 8));
    }
    expect([(await s.nodesOf("a")).length, (await s.nodesOf("b")).length]).toEqual([3, 0]);
    expect(await s.podReason("b-0")).toMatch(/needs 24 \(3 pods of 8\), but 8 of 32 free/);
    for (const i of range(3)) await s.delete(pods, `a-${i}`);
    expect(await s.nodesOf("b")).toHaveLength(3);
  });

  test.each([
    [[gangPod("g", 0, 3, 1), gangPod("g", 1, 3, 1)], "only 2 of the gang's 3 pods exist"],
    [[gangPod("g", 0, 2, 1), gangPod("g", 1, 3, 1)], "disagree on berth.dev/gang-size"],
    [[gangPod("g", 0, "two", 1)], "pod g-0 needs the annotation berth.dev/gang-size"],
    [
      [gangPod("g", 0, 2, 1), gangPod("g", 1, 2, 1, { schedulingGates: [{ name: "x" }] })],
      "pod g-1 of the gang: held by scheduling gates: x",
    ],
    [[gangPod("g", 0, 2, 1), gangPod("g", 1, 2, 9)], "the largest node has 8"],
  ])("waits whole: case %#", async (members, reason) => {
    const s = await stage(2);
    await s.create(pods, ...members);
    await s.advance(6000);
    expect(await s.nodesOf("g")).toEqual([]);
    expect(await s.podReason("g-0")).toContain(reason);
  });

  test("a name that is used again makes a new gang", async () => {
    const s = await stage(1);
    await s.create(pods, gangPod("g", 0, 2, 1), gangPod("g", 1, 2, 1));
    for (const i of range(2))
      await s.patch(pods, `g-${i}`, { status: { phase: "Succeeded" } }, { subresource: "status" });
    await s.create(pods, gangPod("g", 2, 2, 1));
    expect(await s.nodesOf("g")).toEqual([]);
    await s.create(pods, gangPod("g", 3, 2, 1));
    expect(await s.nodesOf("g")).toHaveLength(2);
  });

  test("one whose first pod is deleted as it is being bound binds nothing", async () => {
    const s = await stage(2);
    s.intercept = async (write, send) => {
      if (write.startsWith("call")) await s.cluster.delete(pods, s.named(pods, write.split(" ")[2]));
      return send();
    };
    await s.create(pods, gangPod("g", 0, 2, 8), gangPod("g", 1, 2, 8));
    expect(await s.names(pods)).toHaveLength(1);
    expect(await s.nodesOf("g")).toEqual([]);
  });

  test("one that a crash left half bound is completed before more urgent work", async () => {
    const s = await stage(3);
    await s.create(priorityClasses, { metadata: { name: "high" }, value: 10 });
    s.intercept = (write, send) => (write.startsWith("call") && s.kill(), send());
    await s.create(pods, ...range(3).map((i) => gangPod("g", i, 3, 8)));
    expect(await s.nodesOf("g")).toHaveLength(1);
    await s.create(pods, pod("urgent", 8, { spec: { priorityClassName: "high" } }));
    s.intercept = (_, send) => send();
    await s.start();
    expect(await s.nodesOf("g")).toEqual(["n0", "n1", "n2"]);
  });
});
