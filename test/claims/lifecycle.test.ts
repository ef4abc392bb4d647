import { describe, expect, test } from "vitest";
import { deviceTaintRules, events, pods, resourceClaims, resourceQuotas } from "../../src/api/resources.ts";
import { controllers } from "../../src/controllers/index.ts";
import { berthWorld } from "../controllers/support/berth.ts";
import { TestJournal } from "../support/cluster.ts";
import { FROM_TEMPLATE, HOT, SHARED, Stage, storiesOf } from "./stories.ts";

async function open(kubeVersion = "1.34", options = {}) {
  const { plane, world } = await berthWorld({ kubeVersion, ...options });
  return { plane, w: await world.open(), s: new Stage(world, kubeVersion, expect) };
}

const warnings = async (w) =>
  (await w.list(events)).filter(({ type }) => type === "Warning").map(({ message }) => message);
const writesTo = (plane, plural) => plane.journal.written.filter(({ table }) => table.startsWith(plural));

describe.each(["1.34", "1.30"])("under %s", (version) => {
  test.for(storiesOf(version).map((story) => [story.name, story] as const))("%s", async ([, story]) => {
    const { plane, w, s } = await open(version);
    await story.run(s, w);
    expect(plane.errors).toEqual([]);
  });

  test("a finished pod leaves reservedFor once and for good", async () => {
    const { plane, w, s } = await open(version);
    await s.addClaim("shared");
    await s.allocate("shared", [await s.addPod("a", SHARED), await s.addPod("b", SHARED)]);
    await w.start();
    const before = writesTo(plane, "resourceclaims").length;
    await s.end("a");
    await w.patch(pods, "a", { metadata: { labels: { touched: "yes" } } });
    await w.pass(3_600_000);
    expect(await s.stateOf("shared")).toBe("allocated protected b");
    expect(writesTo(plane, "resourceclaims")).toHaveLength(before + 1);
  });

  test("a reservation does not pass to a later pod of the same name, and other consumers keep theirs", async () => {
    const { w, s } = await open(version);
    await s.addClaim("shared");
    await s.addPod("a", SHARED);
    const reservedFor = [
      { resource: "pods", name: "a", uid: "earlier" },
      { apiGroup: "example.com", resource: "pods", name: "vm", uid: "vm" },
    ];
    await s.allocate("shared", []);
    await w.patch(s.api.claims, "shared", { status: { reservedFor } }, "status");
    expect(await s.stateOf("shared")).toBe("allocated protected vm");
  });

  test.each([
    ["the longest name", "p".repeat(253)],
    ["a dot where its name is cut", `${"p".repeat(52)}.q`],
  ])("the claim of a pod with %s has a valid name, and costs two writes", async (_, name) => {
    const { plane, s } = await open(version);
    await s.addTemplate();
    await s.addPod(name, FROM_TEMPLATE);
    expect(await s.claimNameOf(name)).toMatch(/^p+-gpu-\w{5}$/);
    expect([writesTo(plane, "resourceclaims.").length, writesTo(plane, "pods").length]).toEqual([1, 2]);
  });

  test("a pod says which template it lacks", async () => {
    const { w, s } = await open(version);
    await s.addPod("a", FROM_TEMPLATE);
    expect(await warnings(w)).toEqual(['PodResourceClaim gpu: resource claim template "one" not found']);
  });

  test.each([
    "count/resourceclaims.resource.k8s.io",
    ...(version === "1.34" ? ["gpu.deviceclass.resource.k8s.io/devices"] : []),
  ])("a pod over the quota for %s says so, and gets its claim when another has ended", async (entry) => {
    const { plane, w, s } = await open(version);
    await w.create(resourceQuotas, { metadata: { name: "devices" }, spec: { hard: { [entry]: "1" } } });
    await s.addTemplate();
    await s.addPod("a", FROM_TEMPLATE);
    await s.addPod("b", FROM_TEMPLATE);
    expect(await warnings(w)).toEqual([expect.stringContaining("exceeded quota: devices")]);
    await s.end("a");
    await w.pass(1000);
    expect(await w.names(s.api.claims)).toEqual([await s.claimNameOf("b")]);
    expect(plane.errors).toEqual([]);
  });

  test("what ended while the controller was away is released at its next start", async () => {
    const journal = new TestJournal();
    const { plane, w, s } = await open(version, { journal, controllers: "serviceaccount" });
    await s.addClaim("shared");
    await s.allocate("shared", [await s.addPod("a", SHARED)]);
    await w.delete(pods, "a");
    await plane.stop();
    const { world } = await berthWorld({ journal, kubeVersion: version });
    expect(await new Stage(world, version, expect).stateOf("shared")).toBe("free");
  });

  test("a simulated node starts a pod only once its claim is reserved for it", async () => {
    const { w, s } = await open(version, { controllers: "serviceaccount,simulated-nodes" });
    const pod = await s.addPod("a", SHARED, { nodeName: w.nodeName("a") });
    const state = async () => {
      const { phase, containerStatuses } = (await w.get(pods, "a")).status;
      return [phase, containerStatuses[0].state.waiting?.message];
    };
    expect(await state()).toEqual(["Pending", 'resourceclaim "shared" does not exist']);
    await s.addClaim("shared");
    expect(await state()).toEqual(["Pending", 'resourceclaim "shared" is not allocated']);
    await s.allocate("shared", []);
    expect(await state()).toEqual(["Pending", 'resourceclaim "shared" is not reserved for this pod']);
    await s.allocate("shared", [pod]);
    expect(await state()).toEqual(["Running", undefined]);
  });
});

test("a pod that was given a node gets no devices that lie on another", async () => {
  const { w, s } = await open("1.34", { controllers: `${Object.keys(controllers).join()},simulated-nodes` });
  const nodeSelector = {
    nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["far"] }] }],
  };
  await s.addClaim("shared");
  await w.patch(resourceClaims, "shared", { status: { allocation: { nodeSelector } } }, "status");
  await s.addPod("a", SHARED, { nodeName: w.nodeName("a") });
  expect((await w.get(pods, "a")).status.phase).toBe("Pending");
  expect(await warnings(w)).toEqual([expect.stringContaining("cannot reach")]);
});

describe("device taints", () => {
  const tolerating = (more) => ({ key: HOT.key, operator: "Exists", ...more });
  const briefly = (tolerationSeconds) => tolerating({ effect: "NoExecute", tolerationSeconds });
  const secondsUntilEvicted = async (w) => {
    for (let seconds = 0; seconds <= 120; seconds += 30) {
      if ((await w.pods()).length === 0) return seconds;
      await w.pass(30_000);
    }
    return Infinity;
  };

  test.each([
    [undefined, 0],
    [[tolerating({ key: "example.com/other" })], 0],
    [[briefly(-1)], 0],
    [[briefly(60)], 60],
    [[briefly(90), briefly(30)], 30],
    [[briefly(30), tolerating({})], Infinity],
    [[{ operator: "Exists" }], Infinity],
  ])("the tolerations %j hold for %d seconds", async (tolerations, seconds) => {
    const { w, s } = await open();
    await s.occupy("gpu-0", tolerations);
    await w.pass(600_000);
    await s.addRule({});
    expect(await secondsUntilEvicted(w)).toBe(seconds);
  });

  test("a request's tolerations count where the scheduler left them out of the result", async () => {
    const { w, s } = await open();
    await s.addClaim("shared", {
      devices: { requests: [{ name: "gpu", exactly: { deviceClassName: "gpu", tolerations: [tolerating({})] } }] },
    });
    await s.allocate("shared", [await s.addPod("a", SHARED)]);
    await w.start();
    await s.addRule({});
    expect(await secondsUntilEvicted(w)).toBe(Infinity);
  });

  test.each([
    ["a rule that is withdrawn in time", (s, w) => s.addRule({}).then(() => w.delete(deviceTaintRules, w.namespace))],
    ["a rule without a selector", (s) => s.addRule(undefined)],
    ["a rule for another device", (s) => s.addRule({ device: "gpu-1" })],
    ["a rule whose class is missing", (s) => s.addRule({ deviceClassName: "absent" })],
    [
      "a rule whose selector fails",
      (s) =>
        s
          .publish([{ name: "gpu-0" }])
          .then(() => s.addRule({ selectors: [{ cel: { expression: "device.attributes['a'].b" } }] })),
    ],
    [
      "a taint in an outdated slice",
      (s) => s.publish([{ name: "gpu-0", taints: [HOT] }]).then(() => s.publish([{ name: "gpu-0" }], 2)),
    ],
  ])("%s evicts nobody", async (_, act) => {
    const { plane, w, s } = await open();
    await s.occupy("gpu-0", [briefly(30)]);
    await act(s, w);
    expect(await secondsUntilEvicted(w)).toBe(Infinity);
    expect(plane.errors).toEqual([]);
  });

  test("a pod that is bound after the taint came is evicted too", async () => {
    const { w, s } = await open();
    await s.addRule({});
    await s.occupy("gpu-0");
    await w.pass(1000);
    expect(await w.pods()).toEqual([]);
  });
});
