import { expect, test } from "vitest";
import * as api from "../../src/api/resources.ts";
import { gangPod, job, pod } from "../dispatch/manifests.ts";
import { classicDriver } from "./driver.ts";
import { DRIVER, namespace, range } from "./objects.ts";
import { deviceStage } from "./stage.ts";

const { pods, jobs, podSchedulingContexts: contexts, resourceClaimsV1alpha2: claims } = api;
const claiming = (...names) => ({
  resourceClaims: names.map((name, i) => ({
    name: `c${i}`,
    source: name.startsWith("=") ? { resourceClaimName: name.slice(1) } : { resourceClaimTemplateName: name },
  })),
});
const claimant = (name, ...names) => pod(name, 0, { spec: claiming(...names) });
const claim = (name, spec = {}) => ({ metadata: { namespace, name }, spec: { resourceClassName: "gpu", ...spec } });

async function oldStage(nodes, resourceClass) {
  const s = await deviceStage(nodes, undefined, { kubeVersion: "1.30", isEmbedded: true });
  await s.create(api.resourceClasses, { metadata: { name: "gpu" }, driverName: DRIVER, ...resourceClass });
  await s.create(api.resourceClaimTemplatesV1alpha2, {
    metadata: { namespace, name: "one" },
    spec: { spec: claim("").spec },
  });
  return s;
}

const instance = (i) => ({
  name: `gpu-${i}`,
  attributes: [
    { name: "memory", quantity: `${(i + 1) * 10}Gi` },
    { name: "odd", bool: i % 2 === 1 },
    { name: "index", int: i },
    { name: "links", intSlice: { ints: [i, 10 + i] } },
    { name: "model", string: `m${i}` },
    { name: "tags", stringSlice: { strings: [`t${i}`] } },
    { name: "driver", version: `1.${i}.0` },
  ],
});

async function structured(count, resourceClass = {}) {
  const s = await oldStage(1, { structuredParameters: true, ...resourceClass });
  const namedResources = { instances: range(count).map(instance) };
  await s.create(api.resourceSlicesV1alpha2, {
    metadata: { name: "n0" },
    nodeName: "n0",
    driverName: DRIVER,
    namedResources,
  });
  return s;
}

const parameters = (name, selectors, more = {}) => ({
  metadata: { namespace, name },
  driverRequests: [{ driverName: DRIVER, requests: selectors.map((selector) => ({ namedResources: { selector } })) }],
  ...more,
});
const inTree = (name) => ({ parametersRef: { apiGroup: "resource.k8s.io", kind: "ResourceClaimParameters", name } });

test("each of the seven types of attribute selects, and the search is complete", async () => {
  const s = await structured(8);
  const selectors = [
    "true",
    'attributes.quantity["memory"].isLessThan(quantity("15Gi"))',
    'attributes.bool["odd"] && attributes.int["index"] < 2',
    'attributes.int["index"] == 2',
    '13 in attributes.intslice["links"]',
    'attributes.string["model"] == "m4"',
    '"t5" in attributes.stringslice["tags"]',
    'attributes.version["driver"].isGreaterThan(semver("1.6.0"))',
  ];
  await s.create(api.resourceClaimParameters, parameters("p", selectors));
  await s.create(claims, claim("c", inTree("p")));
  await s.create(pods, claimant("a", "=c"));
  const { results } = (await s.get(claims, "c")).status.allocation.resourceHandles[0].structuredData;
  expect(results.map(({ namedResources }) => namedResources.name.at(-1)).join("")).toBe("60123457");
});

test("vendor parameters are found through generatedFrom and copied into the handle", async () => {
  const source = { apiGroup: "example.com", kind: "Vendor", name: "v" };
  const s = await structured(2, { parametersRef: { ...source, namespace } });
  await s.create(claims, claim("c", { parametersRef: source, allocationMode: "Immediate" }));
  await s.create(pods, claimant("a", "=c"));
  expect(await s.podReason("a")).toContain('no ResourceClassParameters has been generated from Vendor "v"');
  await s.create(api.resourceClassParameters, {
    metadata: { namespace, name: "k" },
    generatedFrom: { ...source, namespace },
    vendorParameters: [{ driverName: DRIVER, parameters: { of: "class" } }],
    filters: [{ driverName: DRIVER, namedResources: { selector: 'attributes.bool["odd"]' } }],
  });
  const requests = [{ vendorParameters: { of: "request", unset: null }, namedResources: { selector: "true" } }];
  const driverRequests = [{ driverName: DRIVER, vendorParameters: { of: "claim" }, requests }];
  await s.create(
    api.resourceClaimParameters,
    ...["p", "q"].map((name) => parameters(name, [], { generatedFrom: source, driverRequests })),
  );
  expect(await s.podReason("a")).toContain("are both generated from");
  await s.delete(api.resourceClaimParameters, "q");
  const { metadata, status } = await s.get(claims, "c");
  expect(metadata.finalizers).toEqual(["dra.k8s.io/delete-protection"]);
  const results = [{ vendorRequestParameters: { of: "request", unset: null }, namedResources: { name: "gpu-1" } }];
  const structuredData = {
    vendorClassParameters: { of: "class" },
    vendorClaimParameters: { of: "claim" },
    nodeName: "n0",
    results,
  };
  expect(status).toMatchObject({
    driverName: DRIVER,
    allocation: { resourceHandles: [{ driverName: DRIVER, structuredData }] },
  });
  await s.create(pods, claimant("b", "=c"));
  expect(await s.podReason("b")).toContain("is in use and not shareable");
  await s.finish("a");
  expect(await s.nodesOf("b")).toEqual(["n0"]);
});

test("a selector that fails rules out its node alone", async () => {
  const s = await oldStage(2, { structuredParameters: true });
  const sliceOn = (nodeName, instances) => ({
    metadata: { name: nodeName },
    nodeName,
    driverName: DRIVER,
    namedResources: { instances },
  });
  await s.create(api.resourceSlicesV1alpha2, sliceOn("n0", [{ name: "bare" }]), sliceOn("n1", [instance(0)]));
  await s.create(api.resourceClaimParameters, parameters("p", ['attributes.int["index"] == 0']));
  await s.create(claims, claim("c", inTree("p")), claim("d", inTree("p")));
  await s.create(pods, claimant("a", "=c"), claimant("b", "=d"));
  expect(await s.nodesOf("a")).toEqual(["n1"]);
  expect(await s.podReason("b")).toContain("failed: no such key: index");
});

async function classic(room, resourceClass = {}) {
  const s = await oldStage(Object.keys(room).length, resourceClass);
  const driver = classicDriver(s.cluster, DRIVER, room);
  const drive = async (options) => {
    for (let steps = 0; (await driver.step(options)) > 0; steps++) {
      expect(steps).toBeLessThan(20);
      await s.settle();
    }
  };
  const allocated = async () => (await s.claimsOf("")).filter(({ status }) => status?.allocation).length;
  return Object.assign(s, { drive, allocated });
}

test("a driver's refusal moves the pod to another suitable node, and the context goes with the binding", async () => {
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "NotIn", values: ["n1"] }];
  const s = await classic({ n0: 0, n1: 1, n2: 1 }, { suitableNodes: { nodeSelectorTerms: [{ matchExpressions }] } });
  await s.create(pods, claimant("a", "one"));
  expect((await s.get(contexts, "a")).spec).toEqual({ selectedNode: "n0", potentialNodes: ["n0", "n2"] });
  await s.drive();
  expect(await s.nodesOf("a")).toEqual(["n2"]);
  expect(await s.names(contexts)).toEqual([]);
});

test("with two claims, no node is selected until the driver has reported on both", async () => {
  const s = await classic({ n0: 1, n1: 2 });
  await s.create(pods, claimant("a", "one", "one"));
  expect((await s.get(contexts, "a")).spec.selectedNode).toBeUndefined();
  await s.drive();
  expect(await s.nodesOf("a")).toEqual(["n1"]);
});

test("a pod that every node is unsuitable for says so, and goes on when the driver has room", async () => {
  const room = { n0: 0 };
  const s = await classic(room);
  await s.create(pods, claimant("a", "one"));
  await s.drive();
  expect(await s.podReason("a")).toContain("1 node is reported unsuitable");
  room.n0 = 1;
  await s.drive();
  expect(await s.nodesOf("a")).toEqual(["n0"]);
});

test("an Immediate claim is left to its driver, and its pods follow it", async () => {
  const s = await classic({ n0: 1, n1: 1 });
  await s.create(claims, claim("c", { allocationMode: "Immediate" }));
  await s.create(pods, claimant("a", "=c"));
  await s.create(jobs, job("j", 2, 0, { podSpec: claiming("=c") }));
  expect(await s.podReason("a")).toContain(`waiting for driver ${DRIVER}`);
  expect(await s.names(contexts)).toEqual([]);
  await s.drive();
  expect(await s.nodesOf("")).toEqual(["n1", "n1", "n1"]);
});

const submitters = {
  "pod gang": (s) => s.create(pods, ...range(3).map((i) => gangPod("g", i, 3, 0, claiming("one")))),
  Job: (s) => s.create(jobs, job("g", 3, 0, { podSpec: claiming("one"), runFor: "1h" })),
};

test.each(Object.keys(submitters))("a %s spreads as its driver requires, and is bound only whole", async (kind) => {
  const s = await classic({ n0: 1, n1: 1, n2: 1 });
  await submitters[kind](s);
  const [slowest] = await s.names(pods);
  await s.drive({ only: (name) => name !== slowest });
  expect(await s.nodesOf("g")).toEqual([]);
  await s.drive();
  expect(await s.nodesOf("g")).toEqual(["n0", "n1", "n2"]);
});

test.each(Object.keys(submitters))("a %s whose driver leaves one pod unanswered is rolled back", async (kind) => {
  const s = await classic({ n0: 3 });
  await submitters[kind](s);
  const [silent] = await s.names(pods);
  await s.drive({ only: (name) => name !== silent });
  expect(await s.allocated()).toBe(2);
  await s.advance(121_000);
  await s.drive({ only: () => false });
  expect([await s.allocated(), await s.nodesOf("g")]).toEqual([0, []]);
  await s.advance(31_000);
  await s.drive();
  expect(await s.nodesOf("g")).toEqual(["n0", "n0", "n0"]);
});

test("a gang that its driver cannot serve whole keeps nothing", async () => {
  const s = await classic({ n0: 2 });
  await submitters["pod gang"](s);
  await s.drive();
  expect([await s.allocated(), await s.nodesOf("g")]).toEqual([0, []]);
  expect((await s.cluster.list(contexts)).items.filter(({ spec }) => spec.selectedNode)).toEqual([]);
});
