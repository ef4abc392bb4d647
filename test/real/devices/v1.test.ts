import { describe, expect, onTestFinished, test } from "vitest";
import { deviceTaintRules, jobs, pods, resourceClaims, resourceSlices } from "../../../src/api/resources.ts";
import { gpuSlicesOf } from "../../../src/model/devices/nvidia.ts";
import { fleetFromShortForm } from "../../../src/model/fleet.ts";
import { device, range, slice } from "../../devices/objects.ts";
import { DRA_FEATURE_GATES } from "../../support/real-cluster.ts";
import { manifestsUnder, places, read, soon, useSite } from "./site.ts";

const STATUS = { subresource: "status" };
const resultsOf = (claim) => claim.status.allocation.devices.results;
const devicesOf = (running) => running.map((claims) => claims.flatMap(resultsOf).map((result) => result.device));
const configOf = ([[claim]]) =>
  claim.status.allocation.devices.config.map(
    ({ source, requests, opaque }) => `${source} ${requests} ${opaque.parameters.sharing.strategy}`,
  );

const cards =
  (count, more = () => ({}), options = {}) =>
  (node) => [
    slice(
      node,
      range(count).map((i) =>
        device(`gpu-${i}`, { attributes: { model: "LATEST-GPU-MODEL" }, capacity: { memory: "80Gi" }, ...more(i) }),
      ),
      options,
    ),
  ];
const older = { attributes: { model: "OLD" } };
const nvidia = (shape) => (name) => {
  const [node] = fleetFromShortForm(`1x${shape}`);
  return gpuSlicesOf({ ...node, metadata: { ...node.metadata, name } });
};
const gets = (devices) => async (s) => expect(devicesOf(await s.running(devices.length))).toEqual(devices);
const getsOneEach = (count) => async (s) => expect(new Set(devicesOf(await s.running(count)).flat()).size).toBe(count);
const configured =
  (...want) =>
  async (s) =>
    expect(configOf(await s.running(1))).toEqual(want);

/** By file: the slices that it is given, and what must come of it. */
const STORIES = {
  "example/admin-access.yaml": [
    cards(3),
    async (s) => {
      expect(resultsOf((await s.running(1))[0][0]).map(({ adminAccess }) => adminAccess)).toEqual([true, true, true]);
      await s.apply(
        read("v1/example/basic-resourceclaimtemplate.yaml").filter(({ metadata }) => metadata.name !== "pod0"),
      );
      await s.running(2);
    },
  ],
  "example/basic-multiple-requests.yaml": [cards(2), gets([["gpu-0", "gpu-1"]])],
  "example/basic-resourceclaim-opaque-config.yaml": [
    cards(2),
    configured("FromClaim ts-gpu TimeSlicing", "FromClaim sp-gpu SpacePartitioning"),
  ],
  "example/basic-resourceclaimtemplate.yaml": [cards(2), getsOneEach(2)],
  "example/basic-shared-claim-across-pods.yaml": [cards(2), gets([["gpu-0"], ["gpu-0"]])],
  "example/binding-conditions.yaml": [
    cards(1, () => ({ bindingConditions: ["Ready"], bindingFailureConditions: ["Failed"] })),
    async (s) => {
      await s.waiting("to report Ready");
      const [claim] = await s.list(resourceClaims);
      const { driver, pool, device: name } = resultsOf(claim)[0];
      const conditions = [
        { type: "Ready", status: "True", reason: "Attached", message: "", lastTransitionTime: "2030-01-01T00:00:00Z" },
      ];
      await s.cluster.patch(
        resourceClaims,
        claim.metadata,
        { type: "merge", body: { status: { devices: [{ driver, pool, device: name, conditions }] } } },
        STATUS,
      );
      await s.running(1);
    },
  ],
  "example/cel-selector.yaml": [cards(3, (i) => [older, { capacity: { memory: "2Gi" } }, {}][i]), gets([["gpu-2"]])],
  "example/gpu-allow-multiple-allocations.yaml": [
    cards(2, () => ({ isShared: true, capacity: { memory: "80Gi", compute: 100 } })),
    async (s) => {
      const results = (await s.running(2)).flat().flatMap(resultsOf);
      expect(results).toMatchObject(
        range(2).map(() => ({ device: "gpu-0", consumedCapacity: { memory: "16Gi", compute: "20" } })),
      );
      expect(results[0].shareID).not.toBe(results[1].shareID);
    },
  ],
  "example/partitionable-devices.yaml": [
    cards(3, (i) => ({ consumes: { memory: i === 0 ? "80Gi" : "40Gi" } }), { counters: { set: { memory: "80Gi" } } }),
    gets([["gpu-1", "gpu-2"]]),
  ],
  "example/prioritized-alternatives.yaml": [
    cards(2),
    async (s) =>
      expect((await s.running(2)).flat().map((claim) => resultsOf(claim)[0].request)).toEqual([
        "gpu/older-gpu",
        "gpu/latest-gpu",
      ]),
  ],
  "nvidia/extended-gpu-full.yaml": [nvidia("a100-2"), gets([["gpu-0"]])],
  "nvidia/gpu-2pods-1gpu.yaml": [nvidia("a100-2"), gets([["gpu-0"], ["gpu-0"]])],
  "nvidia/gpu-anymig.yaml": [nvidia("a100-1-mig"), gets([["gpu-0-mig-1g10gb-19-6"]])],
  "nvidia/gpu-job-rct.yaml": [
    nvidia("a100-1"),
    async (s) => {
      for (const succeeded of [1, 2]) {
        expect(devicesOf(await s.running(1))).toEqual([["gpu-0"]]);
        const pod = (await s.list(pods)).find(({ status }) => status.phase !== "Succeeded");
        await s.cluster.patch(pods, pod.metadata, { type: "merge", body: { status: { phase: "Succeeded" } } }, STATUS);
        await soon(async () => expect((await s.list(jobs))[0].status.succeeded).toBe(succeeded));
      }
    },
  ],
  "nvidia/gpu-simple-mig.yaml": [nvidia("a100-1-mig"), gets([["gpu-0-mig-1g20gb-15-6"]])],
  "nvidia/gpu-test-mps.yaml": [nvidia("a100-1"), configured("FromClaim mps-gpu MPS")],
  "nvidia/gpu-test-vfiopci.yaml": [
    (node) => [
      slice(
        node,
        ["gpu", "vfio"].map((type) => device(type, { attributes: { type } })),
        { driver: "gpu.nvidia.com" },
      ),
    ],
    gets([["vfio"]]),
  ],
  "nvidia/gpu-test1.yaml": [nvidia("a100-2"), getsOneEach(2)],
  "nvidia/gpu-test2.yaml": [nvidia("a100-2"), gets([["gpu-0"]])],
  "nvidia/gpu-test4.yaml": [
    nvidia("a100pcie-4-mig"),
    async (s) => {
      const parents = devicesOf(await s.running(4)).map((names) => names.map((name) => name.split("-")[1]).join(""));
      expect(parents.sort((a, b) => a.localeCompare(b))).toEqual(["0000", "1111", "2222", "3333"]);
    },
  ],
  "nvidia/gpu-test6.yaml": [nvidia("a100-8"), (s) => s.waiting("failed: no such key: index")],
  "nvidia/gpu-timeslicing.yaml": [nvidia("a100-1"), configured("FromClaim gpu TimeSlicing")],
};

const CLASSES = ["example/classes.yaml", "nvidia/classes.yaml"];
const POD_GROUPS = "example/podgroup-resourceclaimtemplate.yaml";
const TAINTS = ["example/taint-pod-noexecute", "example/taint-pod-noschedule"];

test("every manifest has a story", () => {
  const told = [...Object.keys(STORIES), ...CLASSES, POD_GROUPS, ...TAINTS];
  expect(manifestsUnder("v1").filter((file) => !told.some((name) => file.startsWith(name)))).toEqual([]);
});

const realOptions = {
  featureGates: DRA_FEATURE_GATES,
  apiServerFlags: ["--runtime-config=resource.k8s.io/v1alpha3=true"],
};

describe.each(places([], realOptions))("on $place", ({ start }) => {
  const site = useSite(start, resourceClaims);
  async function storyWith(slicesFor) {
    const s = await site.story();
    await s.apply(CLASSES.flatMap((file) => read(`v1/${file}`)));
    for (const each of slicesFor(s.name)) await s.cluster.create(resourceSlices, each);
    return s;
  }

  test.each(Object.keys(STORIES))("%s", async (file) => {
    const [slicesFor, check] = STORIES[file];
    const s = await storyWith(slicesFor);
    await s.apply(read(`v1/${file}`));
    await check(s);
  });

  test("a PodGroup is refused by name", async () => {
    const group = read(`v1/${POD_GROUPS}`).find(({ kind }) => kind === "PodGroup");
    await expect(site.server.kubectl(["apply", "-f", "-"], group)).rejects.toThrow('no matches for kind "PodGroup"');
  });

  test.each(TAINTS)("%s", async (folder) => {
    const s = await storyWith(cards(2));
    const [template, first, [rule], second] = manifestsUnder(`v1/${folder}`).map((file) =>
      read(`v1/${folder}/${file}`),
    );
    await s.apply([...template, ...first]);
    await s.running(1);
    await s.apply([{ ...rule, apiVersion: "resource.k8s.io/v1alpha3" }]);
    onTestFinished(() => s.cluster.delete(deviceTaintRules, rule.metadata));
    await s.apply(second);
    await s.waiting("0 without an untolerated taint", second[0].metadata.name);
    const isEvicted = async () =>
      (await s.cluster.get(pods, { ...first[0].metadata, namespace: s.name })).metadata.deletionTimestamp !== undefined;
    await soon(async () => expect(await isEvicted()).toBe(rule.spec.taint.effect === "NoExecute"));
  });

  test("a queued Job waits for devices, and keeps them through a restart", async () => {
    const s = await storyWith(nvidia("a100-2"));
    const [template, job] = read("v1/nvidia/gpu-job-rct.yaml");
    const queued = (name) => ({
      ...job,
      metadata: { name, labels: { "berth.dev/queue": "default" } },
      spec: { ...job.spec, parallelism: 2, suspend: true },
    });
    await s.apply([template, queued("a"), queued("b")]);
    await getsOneEach(2)(s);
    await site.server.restart();
    const isShort = async () => (await s.list(jobs))[1].metadata.annotations["berth.dev/reason"];
    await soon(async () => expect(await isShort()).toContain("2 in class gpu.nvidia.com, 0 free"));
    await s.cluster.delete(jobs, { namespace: s.name, name: "a" }, { propagationPolicy: "Orphan" });
    await soon(() =>
      s.cluster.deleteCollection(pods, { namespace: s.name, labelSelector: "job-name=a" }, { gracePeriodSeconds: 0 }),
    );
    await soon(async () =>
      expect((await s.list(pods)).map(({ metadata, spec }) => spec.nodeName && metadata.labels["job-name"])).toEqual([
        "b",
        "b",
      ]),
    );
  });
});
