import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { ApiError } from "../../src/api/errors.ts";
import {
  deviceClasses,
  deviceTaintRules,
  jobs,
  mutatingWebhookConfigurations,
  pods,
  resourceClaims,
  resourceClaimTemplates as templates,
  resourceSlices,
} from "../../src/api/resources.ts";
import { fleetFromShortForm } from "../../src/model/fleet.ts";
import { installFleet } from "../../src/node/simulated/fleet.ts";
import { gangPod, GPU, job, jobItem, pod, wrapper } from "../dispatch/manifests.ts";
import { patchOf, serveWebhooks } from "../support/webhooks.ts";
import { claim, claiming, device, deviceClass, DRIVER, gpus, range, slice, template } from "./objects.ts";
import { deviceStage } from "./stage.ts";

const claimant = (name, ...claims) => pod(name, 0, { spec: claiming(...claims) });
const gangOf = (name, size, ...claims) => range(size).map((i) => gangPod(name, i, size, 0, claiming(...claims)));
const claimJob = (name, size, more = {}) => job(name, size, 0, { podSpec: claiming("one"), ...more });
const ON_N0 = {
  devices: { results: [{ request: "r0", driver: DRIVER, pool: "n0", device: "gpu-0" }] },
  nodeSelector: { nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["n0"] }] }] },
};
const refusal = () => new ApiError(403, "Forbidden", "injected");

async function withTemplate(nodes, devices, options) {
  const s = await deviceStage(nodes, devices, options);
  await s.create(templates, template("one"));
  return s;
}

test.each([
  { where: "on Kubernetes, where the finalizer comes first", isEmbedded: false, updates: 2 },
  { where: "in `berth up`", isEmbedded: true, updates: 1 },
])("a claim's finalizer, allocation and reservation take $updates writes $where", async ({ isEmbedded, updates }) => {
  const s = await withTemplate(1, gpus(1), { isEmbedded });
  await s.create(pods, claimant("a", "one"));
  const [{ metadata, status }] = await s.claimsOf("a");
  expect(s.writes).toEqual([...range(updates).map(() => `update resourceclaims ${metadata.name}`), "call pods a"]);
  expect(metadata.finalizers).toEqual(["resource.kubernetes.io/delete-protection"]);
  expect(status).toEqual({
    allocation: {
      devices: { results: [{ request: "r0", driver: DRIVER, pool: "n0", device: "gpu-0" }] },
      nodeSelector: {
        nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["n0"] }] }],
      },
    },
    reservedFor: [{ resource: "pods", name: "a", uid: (await s.get(pods, "a")).metadata.uid }],
  });
  expect((await s.get(pods, "a")).status.phase).toBe("Running");
});

test("in `berth up` a claim keeps its own finalizers, whatever a webhook does to its status", async () => {
  const s = await deviceStage(1, gpus(1), { isEmbedded: true });
  const hooks = await serveWebhooks({ drop: () => patchOf({ op: "add", path: "/metadata/finalizers", value: [] }) });
  onTestFinished(hooks.close);
  const rule = { apiGroups: ["resource.k8s.io"], apiVersions: ["*"], resources: ["resourceclaims/status"] };
  await s.create(mutatingWebhookConfigurations, { metadata: { name: "w" }, webhooks: [hooks.hook("drop", rule)] });
  const finalizers = async () => (await s.get(resourceClaims, "c")).metadata.finalizers;
  await s.create(resourceClaims, { ...claim("c"), metadata: { ...claim("c").metadata, finalizers: ["a.b/own"] } });
  await s.create(pods, claimant("a", "=c"));
  await expect.poll(finalizers).toEqual(["a.b/own", "resource.kubernetes.io/delete-protection"]);
  await s.finish("a");
  await expect.poll(finalizers).toEqual(["a.b/own"]);
});

test("a client cannot set a claim's finalizers through its status", async () => {
  const s = await deviceStage(0);
  await s.create(resourceClaims, claim("c"));
  const stored = await s.get(resourceClaims, "c");
  const changed = { ...stored, metadata: { ...stored.metadata, finalizers: ["a.b/own"] } };
  const reply = await s.remote().update(resourceClaims, changed, { subresource: "status", addedFinalizer: "a.b/own" });
  expect(reply.metadata.finalizers).toBeUndefined();
});

test("a claim made from a template is the one that a client would have made", async () => {
  const s = await deviceStage(0);
  const requests = [{ count: 2, tolerations: [{ key: "ill" }] }, [{}, { count: "All" }]];
  await s.create(templates, template("t", requests));
  await s.create(pods, claimant("a", "t"));
  const [made] = await s.claimsOf("a");
  const sent = await s.remote().create(resourceClaims, claim("sent", requests));
  const ownedSpec = ({ metadata }) => metadata.managedFields[0].fieldsV1["f:spec"];
  expect([made.spec, ownedSpec(made)]).toEqual([sent.spec, ownedSpec(sent)]);
});

test("a burst that uses up every device gives none twice, though the informer of claims lags", async () => {
  const s = await deviceStage(3, gpus(8));
  await s.create(resourceClaims, ...range(30).map((i) => claim(`c${i}`)));
  const catchUp = s.lag(resourceClaims);
  await s.create(pods, ...range(30).map((i) => claimant(`p${i}`, `=c${i}`)));
  expect(await s.devicesOf("c")).toHaveLength(24);
  await catchUp();
  expect(await s.nodesOf("p")).toHaveLength(24);
  expect(await s.podReason("p29")).toMatch(/Insufficient devices: .* 24 in class gpu, 0 free/);
  await s.finish("p0");
  expect(await s.nodesOf("p24")).toHaveLength(1);
  expect(await s.devicesOf("c")).toHaveLength(24);
});

test("a finished pod leaves reservedFor once and for good", async () => {
  const s = await deviceStage(2, gpus(1));
  await s.create(resourceClaims, claim("team"));
  await s.create(pods, claimant("a", "=team"), claimant("b", "=team"), claimant("c", "=team"));
  expect(await s.nodesOf("")).toEqual(["n0", "n0", "n0"]);
  await s.finish("a");
  s.writes.length = 0;
  await s.advance(600_000);
  expect((await s.get(resourceClaims, "team")).status.reservedFor.map(({ name }) => name)).toEqual(["b", "c"]);
  expect(s.writes).toEqual([]);
});

test("an allocated shared claim and an unallocated own claim are met together", async () => {
  const s = await withTemplate(2, gpus(2));
  await s.create(resourceClaims, claim("team"));
  await s.create(pods, claimant("a", "=team"));
  await s.create(pods, claimant("b", "=team", "one"), claimant("c", "=team", "one"));
  expect([...(await s.devicesOf("team")), ...(await s.devicesOf("b"))]).toEqual(["n0/gpu-0", "n0/gpu-1"]);
  expect(await s.podReason("c")).toContain("Insufficient devices");
});

test("pods on two nodes share a network-attached device", async () => {
  const s = await deviceStage(2);
  await s.create(resourceSlices, slice({ allNodes: true }, [device("disk")]));
  await s.create(resourceClaims, claim("team"));
  const containers = [{ name: "main", image: "train", resources: { requests: { cpu: "60" } } }];
  await s.create(pods, ...range(2).map((i) => gangPod("g", i, 2, 0, { ...claiming("=team"), containers })));
  expect(await s.nodesOf("g")).toEqual(["n0", "n1"]);
  expect((await s.get(resourceClaims, "team")).status.allocation.nodeSelector).toBeUndefined();
});

test.each([
  ["=late", 'ResourceClaim "late" does not exist', (s) => s.create(resourceClaims, claim("late"))],
  ["classless", 'DeviceClass "late" does not exist', (s) => s.create(deviceClasses, deviceClass("late"))],
])("a pod and a Job that name %s wait, say so, and go on", async (name, reason, supply) => {
  const s = await deviceStage(1, gpus(2));
  await s.create(templates, template("classless", [{ deviceClassName: "late" }]));
  await s.create(pods, claimant("a", name));
  await s.create(jobs, job("j", 1, 0, { podSpec: claiming(name) }));
  expect([await s.podReason("a"), await s.jobReason("j")]).toEqual([
    expect.stringContaining(reason),
    expect.stringContaining(reason),
  ]);
  await supply(s);
  expect(await s.nodesOf("")).toHaveLength(2);
});

test("a pod whose claim is never made gives up its devices", async () => {
  const s = await deviceStage(1, gpus(1), { controllers: "serviceaccount,simulated-nodes" });
  await s.create(templates, template("one"));
  await s.create(resourceClaims, claim("own"));
  await s.create(pods, claimant("a", "one"), claimant("b", "=own"));
  await s.advance(31_000);
  expect(await s.podReason("a")).toContain('has not been made from template "one"');
  expect(await s.nodesOf("")).toEqual(["n0"]);
});

test("a gang whose devices cannot all be had holds nothing", async () => {
  const s = await withTemplate(2, gpus(2));
  await s.create(pods, ...gangOf("g", 5, "one"));
  await s.create(jobs, claimJob("j", 5));
  expect(await s.devicesOf("")).toEqual([]);
  expect(await s.jobReason("j")).toContain("enough for at most 4 of 5 pods");
  await s.create(pods, ...gangOf("h", 4, "one"));
  expect(await s.devicesOf("h")).toHaveLength(4);
});

test("a Job's later pods take over its devices, which nobody else gets between", async () => {
  const s = await withTemplate(1, gpus(2));
  await s.create(jobs, claimJob("j", 2, { completions: 4 }));
  await s.create(pods, claimant("other", "one"));
  await s.advance(61_000);
  expect([await s.nodesOf("j"), await s.nodesOf("other")]).toEqual([["n0", "n0"], []]);
  await s.restart();
  await s.advance(61_000);
  expect((await s.get(jobs, "j")).status.succeeded).toBe(4);
  expect(await s.nodesOf("other")).toEqual(["n0"]);
});

test("a restart holds the recorded devices of a Job that has no pods yet", async () => {
  const s = await deviceStage(1, gpus(3), { controllers: "serviceaccount,simulated-nodes,resource-claim" });
  await s.create(templates, template("one"));
  await s.create(pods, claimant("first", "one"));
  await s.create(jobs, claimJob("j", 2));
  await s.finish("first");
  await s.restart();
  await s.create(pods, claimant("a", "one"), claimant("b", "one"));
  expect([await s.devicesOf("a"), await s.devicesOf("b")]).toEqual([["n0/gpu-0"], []]);
});

test.each([
  ["template", "ResourceClaimTemplate", template("wrapped", [{ count: 2 }]), "wrapped", 4],
  ["claim", "ResourceClaim", claim("wrapped", [{ count: 4 }]), "=wrapped", 4],
])("a wrapper is planned from the %s that it wraps", async (_, kind, object, name, devices) => {
  const s = await deviceStage(1, gpus(4));
  const items = (suffix) => [
    { generictemplate: { apiVersion: "resource.k8s.io/v1", kind, ...object, metadata: { name: `wrapped${suffix}` } } },
    jobItem(`j${suffix}`, 2, 0, { podSpec: claiming(name + suffix) }),
  ];
  await s.create(appWrappers, wrapper("w1", items(1)), wrapper("w2", items(2)));
  expect(await s.nodesOf("j1")).toHaveLength(2);
  expect(await s.devicesOf("")).toHaveLength(devices);
  expect(await s.names(jobs)).toEqual(["j1"]);
});

test("a refused binding gives back the devices and the reservation", async () => {
  const s = await withTemplate(1, gpus(1));
  s.intercept = (write, send) => (write === "call pods a" ? Promise.reject(refusal()) : send());
  await s.create(pods, claimant("a", "one"), claimant("b", "one"));
  expect((await s.claimsOf("a"))[0].status).toEqual({});
  expect(await s.devicesOf("b")).toEqual(["n0/gpu-0"]);
});

test("a refused allocation frees the devices and is shown on the pod", async () => {
  const s = await withTemplate(1, gpus(1));
  s.intercept = (write, send) => (write.startsWith("update resourceclaims a") ? Promise.reject(refusal()) : send());
  await s.create(pods, claimant("a", "one"), claimant("b", "one"));
  expect(await s.podReason("a")).toContain("its allocation was refused");
  expect(await s.nodesOf("b")).toEqual(["n0"]);
});

test.each(range(9))("a crash or a lost reply at write %i leaves a gang and a Job whole", async (at) => {
  for (const crashes of [true, false]) {
    const s = await withTemplate(2, gpus(2));
    let writes = 0;
    s.intercept = async (_, send) => {
      if (writes++ !== at) return send();
      await send();
      if (crashes) s.kill();
      throw new Error("injected");
    };
    await s.create(jobs, claimJob("j", 2, { runFor: "1h" }));
    await s.create(pods, ...gangOf("g", 2, "one"), claimant("late", "one"));
    if (crashes) await s.start();
    await s.advance(40_000);
    expect([(await s.nodesOf("j")).length, (await s.nodesOf("g")).length, await s.devicesOf("late")]).toEqual([
      2,
      2,
      [],
    ]);
  }
});

test("what another scheduler has allocated is counted, and is let go if nobody uses it and it keeps a pod from fitting", async () => {
  const s = await withTemplate(2, gpus(1));
  await s.create(resourceClaims, claim("theirs"));
  await s.patch(resourceClaims, "theirs", { status: { allocation: ON_N0 } }, { subresource: "status" });
  await s.create(pods, claimant("a", "one"), claimant("b", "one"));
  expect(await s.nodesOf("")).toEqual(["n1"]);
  await s.delete(pods, "b");
  await s.finish("a");
  await s.create(
    pods,
    pod("c", 0, { spec: { ...claiming("=theirs"), nodeSelector: { "kubernetes.io/hostname": "n1" } } }),
  );
  expect(await s.devicesOf("theirs")).toEqual(["n1/gpu-0"]);
});

test("a taint rule keeps new pods off, and a tolerated NoExecute taint neither blocks nor evicts", async () => {
  const s = await withTemplate(1, gpus(3));
  await s.create(templates, template("tolerant", [{ tolerations: [{ key: "ill", operator: "Exists" }] }]));
  await s.create(pods, claimant("a", "tolerant"));
  await s.create(deviceTaintRules, {
    metadata: { name: "r" },
    spec: { deviceSelector: { deviceClassName: "gpu" }, taint: { key: "ill", effect: "NoExecute" } },
  });
  await s.create(pods, claimant("b", "tolerant"), claimant("c", "one"));
  await s.advance(600_000);
  expect(await s.nodesOf("")).toHaveLength(2);
  expect(await s.podReason("c")).toContain("0 without an untolerated taint");
  await s.delete(deviceTaintRules, "r");
  expect(await s.nodesOf("c")).toEqual(["n0"]);
});

const slowGpus = gpus(2, () => ({
  bindingConditions: ["Attached"],
  bindingFailureConditions: ["Broken"],
  bindsToNode: true,
}));

async function report(s, prefix, type) {
  const [{ metadata, status }] = await s.claimsOf(prefix);
  const { driver, pool, device: name } = status.allocation.devices.results[0];
  const conditions = [{ type, status: "True", reason: type, message: "", lastTransitionTime: "2030-01-01T00:00:00Z" }];
  await s.patch(
    resourceClaims,
    metadata.name,
    { status: { devices: [{ driver, pool, device: name, conditions }] } },
    { subresource: "status" },
  );
}

test("a gang is bound once every member's binding conditions are true", async () => {
  const s = await withTemplate(1, slowGpus);
  await s.create(pods, ...gangOf("g", 2, "one"));
  await report(s, "g-0", "Attached");
  await s.advance(5000);
  expect(await s.nodesOf("g")).toEqual([]);
  expect(await s.podReason("g-1")).toMatch(/waiting for device n0\/gpu-. to report Attached/);
  await report(s, "g-1", "Attached");
  expect(await s.nodesOf("g")).toEqual(["n0", "n0"]);
});

test.each([
  ["a failure condition", (s) => report(s, "g-1", "Broken"), "reports Broken"],
  ["ten minutes", (s) => s.advance(601_000), "waited 10m in vain"],
])("%s frees the claims of the whole gang, which then tries again", async (_, fail, reason) => {
  const s = await withTemplate(1, slowGpus);
  await s.create(pods, ...gangOf("g", 2, "one"));
  await report(s, "g-0", "Attached");
  await fail(s);
  expect(await s.devicesOf("g")).toEqual([]);
  expect(await s.podReason("g-1")).toContain(reason);
  await s.advance(31_000);
  expect(await s.devicesOf("g")).toHaveLength(2);
});

test("an extended resource that only a class backs gets a claim of its own", async () => {
  const s = await withTemplate(1, gpus(4));
  await s.create(deviceClasses, deviceClass("counted", { extendedResourceName: GPU }));
  await s.create(pods, pod("a", 2), pod("b", 1, { spec: claiming("one") }), pod("c", 1));
  const [{ metadata, status }] = await s.claimsOf("a");
  expect((await s.get(pods, "a")).status).toMatchObject({
    phase: "Running",
    extendedResourceClaimStatus: {
      resourceClaimName: metadata.name,
      requestMappings: [{ containerName: "main", resourceName: GPU, requestName: "container-0-request-0" }],
    },
  });
  expect(status.allocation.devices.results).toHaveLength(2);
  await s.restart();
  expect(await s.devicesOf("b")).toHaveLength(2);
  expect(await s.podReason("c")).toContain(`Insufficient ${GPU}: needs 1 on one node, but 0 of 4 free`);
  await s.finish("a");
  expect(await s.nodesOf("c")).toEqual(["n0"]);
});

test.each([undefined, "1.30"])(
  "a fleet's count and its devices are one account, in profile %s",
  async (kubeVersion) => {
    const s = await deviceStage(0, undefined, { kubeVersion });
    await installFleet(s.runtime, fleetFromShortForm("1xa100-4"));
    const [resource, spec, entry] = kubeVersion
      ? [
          { ...resourceClaims, version: "v1alpha2" },
          { resourceClassName: "gpu.nvidia.com" },
          (name) => ({ source: { resourceClaimName: name } }),
        ]
      : [
          resourceClaims,
          claim("c", [{ deviceClassName: "gpu.nvidia.com" }]).spec,
          (name) => ({ resourceClaimName: name }),
        ];
    const user = (name) => pod(name, 0, { spec: { resourceClaims: [{ name: "gpu", ...entry(name) }] } });
    await s.create(resource, ...["c1", "c2"].map((name) => ({ ...claim(name), spec })));
    await s.create(pods, user("c1"));
    s.writes.length = 0;
    await s.create(pods, pod("plain", 3));
    expect(s.writes).toEqual(["call pods plain"]);
    expect((await s.get(pods, "plain")).metadata.annotations["berth.dev/devices"].match(/gpu-\d/g)).toEqual([
      "gpu-1",
      "gpu-2",
      "gpu-3",
    ]);
    await s.finish("c1");
    await s.restart();
    await s.create(pods, user("c2"), pod("more", 1));
    expect(await s.devicesOf("c2")).toEqual(["a100-0/gpu-0"]);
    expect(await s.podReason("more")).toContain("0 of 4 free");
  },
);

test("a MIG partition takes its GPU out of the count", async () => {
  const s = await deviceStage(0);
  await installFleet(s.runtime, fleetFromShortForm("1xh100-2-mig"));
  await s.create(templates, template("part", [{ deviceClassName: "mig.nvidia.com" }]));
  await s.create(pods, claimant("a", "part"), claimant("b", "part"));
  await s.create(pods, pod("two", 2), pod("one", 1));
  expect([await s.nodesOf("two"), await s.nodesOf("one")]).toEqual([[], ["h100-0"]]);
});

test("on a cluster with no API for devices, only pods with claims wait", async () => {
  const s = await withTemplate(1, gpus(1));
  s.cluster.discover = async () => [];
  await s.restart();
  await s.create(pods, claimant("a", "one"), pod("b", 0));
  expect(await s.podReason("a")).toContain("serves neither resource.k8s.io/v1 nor v1alpha2");
  expect(await s.nodesOf("b")).toEqual(["n0"]);
});

test("the example runs on the fleet that it names", async () => {
  const s = await deviceStage(0);
  await installFleet(s.runtime, fleetFromShortForm("2xa100pcie-8-mig"));
  const documents = parseYamlDocuments(readFileSync("examples/device-claims.yaml"));
  for (const [i, resource] of [templates, jobs].entries())
    await s.create(resource, { ...documents[i], metadata: { ...documents[i].metadata, namespace: "default" } });
  expect(await s.devicesOf("evaluate")).toEqual(
    range(4).flatMap((gpu) => [0, 4].map((start) => `a100pcie-0/gpu-${gpu}-mig-3g20gb-9-${start}`)),
  );
});

test.each([
  { init: 2, want: { a: 1, b: 2, init: 2 } },
  { init: 3, want: { a: 3, b: 3, init: 3 } },
  { init: 4, want: { a: 4, b: 4, init: 4 } },
])("an init container that asks for $init reuses the others' devices", async ({ init, want }) => {
  const s = await deviceStage(1, gpus(4));
  await s.create(deviceClasses, deviceClass("counted", { extendedResourceName: GPU }));
  const container = (name, count) => ({ name, image: "train", resources: { limits: { [GPU]: `${count}` } } });
  await s.create(
    pods,
    pod("p", 0, {
      spec: { initContainers: [container("init", init)], containers: [container("a", 1), container("b", 2)] },
    }),
  );
  const { results } = (await s.claimsOf("p"))[0].status.allocation.devices;
  const { requestMappings } = (await s.get(pods, "p")).status.extendedResourceClaimStatus;
  const given = requestMappings.map(({ containerName, requestName }) => [
    containerName,
    results.filter(({ request }) => request === requestName).length,
  ]);
  expect(Object.fromEntries(given)).toEqual(want);
  expect(results).toHaveLength(Math.max(init, 3));
});

test.each([
  { kind: "Job", resource: jobs, make: (podSpec) => job("a", 1, 0, { podSpec }) },
  { kind: "AppWrapper", resource: appWrappers, make: (podSpec) => wrapper("a", [jobItem("a", 1, 0, { podSpec })]) },
  { kind: "Pod", resource: pods, make: (spec) => pod("a", 0, { spec }) },
])(
  "an unused allocation on a full node is let go for a $kind once another node has room",
  async ({ resource, make }) => {
    const s = await withTemplate(2, gpus(1));
    const containers = [{ name: "main", image: "train", resources: { limits: { cpu: "64" } } }];
    await s.create(
      pods,
      ...["n0", "n1"].map((nodeName) => pod(`on-${nodeName}`, 0, { spec: { containers, nodeName } })),
    );
    await s.create(resourceClaims, claim("theirs"));
    await s.patch(resourceClaims, "theirs", { status: { allocation: ON_N0 } }, { subresource: "status" });
    await s.create(resource, make({ ...claiming("=theirs"), containers }));
    await s.advance(10_000);
    expect(await s.devicesOf("theirs")).toEqual(["n0/gpu-0"]);
    await s.finish("on-n1");
    expect([await s.nodesOf("a"), await s.devicesOf("theirs")]).toEqual([["n1"], ["n1/gpu-0"]]);
  },
);
