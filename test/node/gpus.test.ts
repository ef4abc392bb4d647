import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { nodes, resourceClaimTemplates, resourceSlices, resourceSlicesV1alpha2 } from "../../src/api/resources.ts";
import { gpuRequestOf } from "../../src/cli/submit/gpu-request.ts";
import { parseSurvey } from "../../src/node/host/gpus/survey.ts";
import { hostFixture } from "./host-support.ts";
import { SAMPLE } from "./nvidia-smi.ts";
import { eventually, UNTIL_GO } from "./support.ts";

const sample = parseSurvey(SAMPLE.cards, SAMPLE.details, SAMPLE.listing);
const GIB = 2 ** 30;

test.each([
  {
    name: "whole cards and MIG instances",
    texts: [SAMPLE.cards, SAMPLE.details, SAMPLE.listing],
    want: [
      { uuid: "GPU-a", memoryMib: 81_920, driverVersion: "550.54.15", computeCapability: "8.0.0" },
      { uuid: "GPU-b", product: "NVIDIA A10" },
      { uuid: "MIG-c0", memoryMib: 19_073, mig: { profile: "3g.20gb", parentUuid: "GPU-c" } },
      { uuid: "MIG-c1" },
    ],
  },
  { name: "a split card with no instances", texts: ["GPU-a, 1, A", "GPU-a, Enabled, 535.104.05, 8.0", ""], want: [] },
  {
    name: "warnings, CRLF, unified memory and an old driver",
    texts: [
      "WARNING: infoROM is corrupted\r\nGPU-a, [N/A], NVIDIA GB10\r\n",
      'Field "compute_cap" is not a valid field to query.',
      "",
    ],
    want: [{ uuid: "GPU-a", product: "NVIDIA GB10", memoryMib: undefined, driverVersion: undefined }],
  },
  {
    name: "the ids of driver 450",
    texts: ["GPU-a, 1, A", "", "GPU 0: A (UUID: GPU-a)\n  MIG 1c.3g.20gb Device 0: (UUID: MIG-GPU-a/1/0)"],
    want: [{ uuid: "MIG-GPU-a/1/0", mig: { profile: "1c.3g.20gb" } }],
  },
])("nvidia-smi is read: $name", ({ texts: [cards, details, listing], want }) => {
  expect(parseSurvey(cards, details, listing).gpus).toMatchObject(want);
});

test("no output gives an id that would add a GPU to CUDA_VISIBLE_DEVICES", () => {
  const pieces = [...Object.values(SAMPLE).flatMap((text) => text.split(/(?<=[\n,:(])/)), ",", "\n", "[N/A]"];
  const text = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));
  const holds = (a, b, c) => parseSurvey(SAMPLE.cards + a, b, c).gpus.every(({ uuid }) => /^[^,\n]+$/.test(uuid));
  fc.assert(fc.property(text, text, text, holds), { seed: 1 });
});

describe("through the scheduler", () => {
  let survey = sample;
  const h = hostFixture({ gpus: async () => survey }, { controllers: "*" });
  const script = `echo "[$CUDA_VISIBLE_DEVICES]"; ${UNTIL_GO}`;
  const counted = (name, count) =>
    h.create(name, h.sh(script, { resources: { limits: { "nvidia.com/gpu": `${count}` } } }), { nodeName: undefined });
  async function claiming(name, options) {
    const requests = [gpuRequestOf(options, [81_920 * 2 ** 20, 23_028 * 2 ** 20])];
    await h.c.cluster.create(resourceClaimTemplates, {
      metadata: { namespace: "default", name },
      spec: { spec: { devices: { requests } } },
    });
    const resourceClaims = [{ name: "gpu", resourceClaimTemplateName: name }];
    await h.create(name, h.sh(script, { resources: { claims: [{ name: "gpu" }] } }), {
      nodeName: undefined,
      resourceClaims,
    });
  }
  const devices = async () => (await h.c.cluster.list(resourceSlices)).items.flatMap(({ spec }) => spec.devices);
  const waits = (name) => h.until(name, { conditions: [{ reason: "Unschedulable" }] }, 500);

  test.each([
    [{ gpuModel: "a10" }, "[GPU-b]"],
    [{ gpuModel: "A100" }, "[GPU-a]"],
    [{ gpuModel: "1g.5gb" }, "[MIG-c1]"],
    [{ gpus: 1, gpuMemory: 80 * GIB }, "[GPU-a]"],
    [{ gpus: 2, gpuMemory: 24 * GIB }, "[GPU-a,GPU-b]"],
    [{ gpuMemory: 30 * GIB }, "[GPU-a]"],
    [{ gpus: 0.5, gpuModel: "a10" }, "[GPU-b]"],
  ])("%j gets %s", async (options, want) => {
    await claiming("p", options);
    expect((await h.firstLine("p")).slice(1, -1).split(",").sort().join()).toBe(want.slice(1, -1));
  });

  test("shares and counts come from one account", async () => {
    for (const name of ["a", "b", "c"]) await claiming(name, { gpus: 0.333, gpuModel: "a10" });
    for (const name of ["a", "b", "c"]) expect(await h.firstLine(name)).toBe("[GPU-b]");
    await counted("whole", 1);
    expect(await h.firstLine("whole")).toBe("[GPU-a]");
    await Promise.all([counted("both", 2), claiming("more", { gpus: 0.1 })]);
    for (const name of ["both", "more"]) await waits(name);
    h.go();
    for (const name of ["both", "more"]) await h.until(name, { phase: "Succeeded" }, 500);
    expect(await h.log("both")).toBe("[GPU-a,GPU-b]\n");
  });

  test.each([
    { fault: undefined, effect: "NoExecute" },
    { fault: "nvidia-smi failed: Unknown Error", effect: "NoSchedule" },
  ])("a GPU that disappears is tainted $effect under its own name, until it is back", async ({ fault, effect }) => {
    await claiming("victim", { gpuModel: "a100" });
    await h.firstLine("victim");
    survey = { gpus: sample.gpus.slice(1), cards: ["GPU-b", "GPU-c"], fault };
    await h.c.advance(30_000);
    await h.restart();
    expect(await devices()).toMatchObject([
      { name: "gpu-0", taints: [{ key: "berth.dev/gpu-lost", effect }] },
      { name: "gpu-1", attributes: { uuid: { string: "GPU-b" } } },
      { name: "mig-2-3g20gb" },
      {},
    ]);
    expect((await h.c.cluster.get(nodes, { name: h.node.name })).status.allocatable["nvidia.com/gpu"]).toBe("1");
    if (fault) expect((await h.c.pod("victim")).metadata.deletionTimestamp).toBeUndefined();
    else await eventually(() => expect(h.c.pod("victim")).rejects.toThrow(/not found/));
    expect(h.c.errors.splice(0)).toHaveLength(fault ? 2 : 0);
    await counted("both", 2);
    await waits("both");
    survey = sample;
    h.go();
    await h.until("both", { phase: "Succeeded" }, 5000);
    expect((await devices()).filter(({ taints }) => taints)).toEqual([]);
  });
});

describe("as Kubernetes 1.30", () => {
  const h = hostFixture({ gpus: async () => sample }, { controllers: "*", kubeVersion: "1.30" });

  test("whole cards are published and handed over", async () => {
    const { items } = await h.c.cluster.list(resourceSlicesV1alpha2);
    expect(items).toMatchObject([{ namedResources: { instances: [{ name: "gpu-0" }, { name: "gpu-1" }] } }]);
    await h.create("p", h.sh("echo $CUDA_VISIBLE_DEVICES", { resources: { limits: { "nvidia.com/gpu": "2" } } }), {
      nodeName: undefined,
    });
    expect(await h.firstLine("p")).toBe("GPU-a,GPU-b");
  });
});
