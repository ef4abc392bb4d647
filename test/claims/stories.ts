/** The life of claims, where the test is the scheduler and the kubelet. Each story runs on Berth and on Kubernetes. */
import { CLAIM_FINALIZERS } from "../../src/api/pod-claims.ts";
import * as resources from "../../src/api/resources.ts";
import { isLive, template, type World } from "../controllers/support/world.ts";

const { pods } = resources;
export const driver = "gpu.example.com";

/** What differs between the generations. `device` is in the pool that is named after the namespace. */
export const GENERATIONS = {
  "1.34": {
    claims: resources.resourceClaims,
    templates: resources.resourceClaimTemplates,
    finalizer: CLAIM_FINALIZERS.v1,
    entry: (source) => ({ name: "gpu", ...source }),
    spec: { devices: { requests: [{ name: "gpu", exactly: { deviceClassName: "gpu" } }] } },
    allocated: (pool, device, more?) => ({
      allocation: { devices: { results: [{ request: "gpu", driver, pool, device, ...more }] } },
    }),
  },
  "1.30": {
    claims: resources.resourceClaimsV1alpha2,
    templates: resources.resourceClaimTemplatesV1alpha2,
    finalizer: CLAIM_FINALIZERS.v1alpha2,
    entry: (source) => ({ name: "gpu", source }),
    spec: { resourceClassName: "gpu" },
    allocated: (_pool, data) => ({
      driverName: driver,
      allocation: { shareable: true, resourceHandles: [{ driverName: driver, data }] },
    }),
  },
};

export class Stage {
  readonly api;

  constructor(
    readonly world: World,
    version,
    readonly expect,
  ) {
    this.api = GENERATIONS[version];
  }

  sees(read, expected) {
    return this.expect.poll(read, { timeout: 30_000, interval: 100 }).toEqual(expected);
  }

  addPod(name, source, spec = {}, metadata = {}) {
    const pod = template("v1", { resourceClaims: [this.api.entry(source)], ...spec });
    return this.world.create(pods, { ...pod, metadata: { name, ...metadata } });
  }

  addTemplate(metadata = {}) {
    return this.world.create(this.api.templates, {
      metadata: { name: "one" },
      spec: { metadata, spec: this.api.spec },
    });
  }

  addClaim(name, spec = {}, metadata = {}) {
    return this.world.create(this.api.claims, { metadata: { name, ...metadata }, spec: { ...this.api.spec, ...spec } });
  }

  async claimNameOf(pod) {
    const read = async () => (await this.world.get(pods, pod)).status.resourceClaimStatuses?.[0].resourceClaimName;
    await this.sees(read, this.expect.any(String));
    return read();
  }

  async allocate(name, consumers, { finalizers = [this.api.finalizer], device = "gpu-0", result = {} } = {}) {
    const reservedFor = consumers.map(({ metadata }) => ({ resource: "pods", name: metadata.name, uid: metadata.uid }));
    await this.world.patch(this.api.claims, name, { metadata: { finalizers } });
    await this.world.patch(
      this.api.claims,
      name,
      { status: { ...this.api.allocated(this.world.namespace, device, result), reservedFor } },
      "status",
    );
  }

  /** Such as `allocated protected a b`. */
  async stateOf(name) {
    const claim = await this.world.get(this.api.claims, name);
    if (!claim) return "gone";
    const { allocation, deallocationRequested, reservedFor = [] } = claim.status;
    const isProtected = claim.metadata.finalizers?.includes(this.api.finalizer);
    const words = [
      allocation ? "allocated" : "free",
      deallocationRequested && "deallocating",
      isProtected && "protected",
    ];
    return [...words, ...reservedFor.map((consumer) => consumer.name)].filter(Boolean).join(" ");
  }

  reaches(name, state) {
    return this.sees(() => this.stateOf(name), state);
  }

  end(name) {
    return this.world.end(0, ({ metadata }) => metadata.name === name);
  }

  keeps(...names) {
    return this.sees(async () => (await this.world.pods(isLive)).map(({ metadata }) => metadata.name).sort(), names);
  }

  /** A running pod with a claim of its own name, on the device of that name. */
  async occupy(device, tolerations?) {
    const requests = [{ name: "gpu", exactly: { deviceClassName: "gpu", tolerations } }];
    await this.addClaim(device, { devices: { requests } });
    const pod = await this.addPod(device, { resourceClaimName: device });
    await this.allocate(device, [pod], { device, result: { tolerations } });
    await this.world.start();
  }

  publish(devices, generation = 1) {
    const name = this.world.namespace;
    const spec = { driver, allNodes: true, pool: { name, generation, resourceSliceCount: 1 }, devices };
    return this.world.create(resources.resourceSlices, { metadata: { name: `${name}-${generation}` }, spec });
  }

  addRule(selector, taint = HOT) {
    const pool = this.world.namespace;
    return this.world.create(resources.deviceTaintRules, {
      metadata: { name: pool },
      spec: { deviceSelector: selector && { pool, ...selector }, taint },
    });
  }
}

export const HOT = { key: "example.com/hot", effect: "NoExecute" };
export const SHARED = { resourceClaimName: "shared" };
export const FROM_TEMPLATE = { resourceClaimTemplateName: "one" };

const STORIES: { name: string; only?: string; run(s: Stage, w: World): Promise<void> }[] = [
  {
    name: "a pod gets a claim from its template, and loses it when it ends",
    async run(s, w) {
      const pod = await s.addPod("trainer", FROM_TEMPLATE);
      await s.addTemplate({ labels: { team: "a" }, annotations: { note: "b" } });
      const name = await s.claimNameOf("trainer");
      const { metadata } = await w.get(s.api.claims, name);
      s.expect(metadata).toMatchObject({ generateName: "trainer-gpu-", labels: { team: "a" } });
      s.expect(metadata.annotations).toEqual({ note: "b", "resource.kubernetes.io/pod-claim-name": "gpu" });
      const owner = {
        apiVersion: "v1",
        kind: "Pod",
        name: "trainer",
        uid: pod.metadata.uid,
        controller: true,
        blockOwnerDeletion: true,
      };
      s.expect(metadata.ownerReferences).toEqual([owner]);
      await s.reaches(name, "free");
      await s.allocate(name, [pod]);
      await w.start();
      await s.end("trainer");
      await s.sees(() => w.names(s.api.claims), []);
    },
  },
  {
    name: "a claim that was made but not recorded is found, and a deleted one is made again",
    async run(s, w) {
      const { metadata } = await s.addPod("trainer", FROM_TEMPLATE);
      const ownerReferences = [{ apiVersion: "v1", kind: "Pod", name: "trainer", uid: metadata.uid, controller: true }];
      await s.addClaim(
        "earlier",
        {},
        { ownerReferences, annotations: { "resource.kubernetes.io/pod-claim-name": "gpu" } },
      );
      await s.sees(() => s.claimNameOf("trainer"), "earlier");
      await s.addTemplate();
      await w.delete(s.api.claims, "earlier");
      await s.sees(() => s.claimNameOf("trainer"), s.expect.stringMatching(/^trainer-gpu-/));
    },
  },
  {
    name: "a shared claim is freed after its last pod has ended or gone",
    async run(s, w) {
      await s.addClaim("shared");
      const users = [
        await s.addPod("a", SHARED),
        await s.addPod("b", SHARED, {}, { finalizers: ["example.com/hold"] }),
        await s.addPod("c", SHARED),
      ];
      await s.allocate("shared", users);
      await w.start(({ metadata }) => metadata.name !== "b");
      await w.delete(pods, "c");
      await s.end("a");
      await s.reaches("shared", "allocated protected b c");
      await w.delete(pods, "b");
      await s.reaches("shared", "allocated protected c");
      await w.reap();
      await s.reaches("shared", "free");
    },
  },
  {
    name: "a deleted claim stays while it is in use",
    async run(s, w) {
      await s.addClaim("shared");
      await s.addClaim("idle");
      await s.allocate("shared", [await s.addPod("a", SHARED)]);
      await s.allocate("idle", []);
      await w.start();
      for (const name of ["shared", "idle"]) await w.delete(s.api.claims, name);
      await s.reaches("idle", "gone");
      await s.reaches("shared", "allocated protected a");
      await s.end("a");
      await s.reaches("shared", "gone");
    },
  },
  {
    name: "a pod that was given its node is added to the claim once that is allocated",
    async run(s, w) {
      await s.addClaim("shared");
      await s.addPod("pinned", SHARED, { nodeName: w.nodeName("a") });
      if (s.api === GENERATIONS["1.30"])
        await s.sees(async () => (await w.get(resources.podSchedulingContexts, "pinned"))?.spec, {
          selectedNode: w.nodeName("a"),
        });
      await s.allocate("shared", []);
      await s.reaches("shared", "allocated protected pinned");
    },
  },
  ...[
    {
      allocationMode: "WaitForFirstConsumer",
      finalizers: [`${driver}/deletion-protection`],
      after: "allocated deallocating",
    },
    { allocationMode: "Immediate", finalizers: [`${driver}/deletion-protection`], after: "allocated" },
    { allocationMode: "Immediate", finalizers: [CLAIM_FINALIZERS.v1alpha2], after: "allocated protected" },
  ].map(({ allocationMode, finalizers, after }) => ({
    name: `a claim in mode ${allocationMode} with ${finalizers[0]} is left ${after}`,
    only: "1.30",
    async run(s, w) {
      await s.addClaim("shared", { allocationMode });
      await s.allocate("shared", [await s.addPod("a", SHARED)], { finalizers });
      await w.start();
      await s.end("a");
      await s.reaches("shared", after);
    },
  })),
  {
    name: "a taint in a slice evicts only who does not tolerate it",
    only: "1.34",
    async run(s, w) {
      await s.occupy("bare");
      await s.occupy("tolerant", [{ ...HOT, operator: "Exists" }]);
      await s.occupy("unschedulable");
      const taintOf = (name) => (name === "unschedulable" ? { ...HOT, effect: "NoSchedule" } : HOT);
      await s.publish(["bare", "tolerant", "unschedulable"].map((name) => ({ name, taints: [taintOf(name)] })));
      await s.keeps("tolerant", "unschedulable");
      const disrupted = { type: "DisruptionTarget", status: "True", reason: "DeletionByDeviceTaintManager" };
      s.expect((await w.get(pods, "bare")).status.conditions).toContainEqual(s.expect.objectContaining(disrupted));
    },
  },
  {
    name: "a rule evicts from the devices that its class and selectors choose",
    only: "1.34",
    async run(s, w) {
      const over = (limit) => [{ cel: { expression: `device.attributes["${driver}"].index ${limit}` } }];
      const names = ["gpu-0", "gpu-1", "gpu-2"];
      await w.create(resources.deviceClasses, { metadata: { name: w.namespace }, spec: { selectors: over("> 0") } });
      await s.publish(names.map((name, int) => ({ name, attributes: { index: { int } } })));
      for (const name of names) await s.occupy(name);
      await s.addRule({ deviceClassName: w.namespace, selectors: over("< 2") });
      await s.keeps("gpu-0", "gpu-2");
    },
  },
];

export const storiesOf = (version) => STORIES.filter(({ only = version }) => only === version);
