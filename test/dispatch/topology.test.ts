import { describe, expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import {
  jobs,
  namespaces,
  nodes,
  persistentVolumeClaims,
  persistentVolumes,
  pods,
  priorityClasses,
} from "../../src/api/resources.ts";
import { DEFAULT_QUEUE_SETTINGS } from "../../src/model/queue-settings.ts";
import { gangPod, job, jobItem, namespace, node, pod, podSpec, range, wrapper } from "./manifests.ts";
import { stage } from "./stage.ts";

const REQUIRE = "berth.dev/require-topology";
const PREFER = "berth.dev/prefer-topology";
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

/** One node for each rack that is listed. A rack's first letter is its zone. */
async function fleet(racks, options) {
  const s = await stage(0, options);
  const labelled = (rack, i) => {
    const made = node(`n${i}`);
    return { ...made, metadata: { ...made.metadata, labels: { host: `n${i}`, rack, zone: rack[0] } } };
  };
  await s.create(nodes, ...racks.map(labelled));
  const racksOf = async (prefix) => (await s.nodesOf(prefix)).map((name) => racks[Number(name.slice(1))]);
  return Object.assign(s, { racksOf });
}

const annotated = (object, annotations) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
});
const term = (topologyKey, matchLabels, more = {}) => ({ topologyKey, labelSelector: { matchLabels }, ...more });
const apart = (...terms) => ({ affinity: { podAntiAffinity: { [REQUIRED]: terms } } });
const near = (...terms) => ({ affinity: { podAffinity: { [REQUIRED]: terms } } });
const spread = (matchLabels, whenUnsatisfiable, more = {}) => ({
  topologySpreadConstraints: [term("zone", matchLabels, { maxSkew: 1, whenUnsatisfiable, ...more })],
});
const OWN = { "job-name": "j" };
const onPort = { containers: [{ name: "main", image: "x", ports: [{ containerPort: 80, hostPort: 80 }] }] };

describe("a gang that stays together", () => {
  const RACKS = ["a1", "a1", "a1", "a2", "a2", "b1"];

  test.each([
    { pods: 2, annotations: { [REQUIRE]: "rack" }, want: ["a2", "a2"] },
    { pods: 3, annotations: { [REQUIRE]: "rack" }, want: ["a1", "a1", "a1"] },
    { pods: 4, annotations: { [REQUIRE]: "zone", [PREFER]: "rack" }, want: ["a1", "a1", "a1", "a2"] },
    { pods: 5, annotations: { [PREFER]: "rack, zone" }, want: ["a1", "a1", "a1", "a2", "a2"] },
    { pods: 6, annotations: { [PREFER]: "rack,zone" }, want: RACKS },
    { pods: 4, annotations: { [REQUIRE]: "rack" }, reason: "at most 3 of 4 pods would fit in one (rack=a1)" },
    { pods: 1, annotations: { [REQUIRE]: "pod" }, reason: "node label pod, which no node with room has" },
  ])("$pods pods with $annotations", async ({ pods: count, annotations, want = [], reason }) => {
    const s = await fleet(RACKS);
    await s.create(jobs, annotated(job("j", count, 8), annotations));
    expect([await s.racksOf("j"), await s.jobReason("j")]).toEqual([want, reason && expect.stringContaining(reason)]);
  });

  test("can be a wrapper of several items, or pods", async () => {
    const s = await fleet(RACKS);
    await s.create(pods, ...range(2).map((i) => annotated(gangPod("g", i, 2, 8 - i), { [REQUIRE]: "rack" })));
    await s.create(
      appWrappers,
      annotated(wrapper("w", [jobItem("w1", 1, 7), jobItem("w2", 1, 8)]), { [REQUIRE]: "rack" }),
    );
    expect([await s.racksOf("g"), await s.racksOf("w")]).toEqual([
      ["a2", "a2"],
      ["a1", "a1"],
    ]);
  });

  test("is repaired only in its own domain, also after a restart", async () => {
    const s = await fleet(["a1", "a1", "b1", "b1", "b1"]);
    await s.create(jobs, annotated(job("j", 2, 8, { runFor: "9h" }), { [REQUIRE]: "rack" }));
    s.kill();
    await s.start();
    await s.delete(nodes, "n1");
    await s.advance(120_000);
    expect([await s.nodesOf("j"), await s.jobReason("j")]).toEqual([
      ["n0"],
      expect.stringContaining("other pods are in rack=a1"),
    ]);
    await s.advance(300_000);
    expect(await s.racksOf("j")).toEqual(["b1", "b1"]);
  });

  test("has one domain kept for it, while later work uses the others", async () => {
    const s = await fleet(["a1", "a1", "b1", "b1"]);
    const lasting = (host, time) =>
      pod(`on-${host}`, 8, {
        annotations: { "berth.dev/run-for": time, "berth.dev/estimate": time },
        spec: { nodeSelector: { host } },
      });
    await s.create(pods, lasting("n0", "1h"), lasting("n2", "1m"));
    await s.create(jobs, annotated(job("j", 2, 8), { [REQUIRE]: "rack" }));
    await s.advance(1000);
    await s.create(pods, pod("late-0", 8), pod("late-1", 8));
    await s.advance(61_000);
    expect([await s.nodesOf("j"), await s.nodesOf("late")]).toEqual([["n2", "n3"], ["n1"]]);
  });

  test("takes its victims in one domain", async () => {
    const s = await fleet(["a1", "a1", "b1", "b1"], { settings: { ...DEFAULT_QUEUE_SETTINGS, preemption: true } });
    await s.create(priorityClasses, { metadata: { name: "high" }, value: 9 });
    await s.create(
      pods,
      ...["n0", "n1", "n2"].map((host) => pod(`low-${host}`, 8, { spec: { nodeSelector: { host } } })),
    );
    await s.create(jobs, annotated(job("j", 2, 8, { podSpec: { priorityClassName: "high" } }), { [REQUIRE]: "rack" }));
    await s.advance(31_000);
    expect([await s.nodesOf("j"), await s.nodesOf("low")]).toEqual([
      ["n2", "n3"],
      ["n0", "n1"],
    ]);
  });

  test("waits if another scheduler is to place it", async () => {
    const s = await fleet(RACKS);
    await s.create(jobs, annotated(job("j", 1, 8, { podSpec: { schedulerName: "other" } }), { [REQUIRE]: "rack" }));
    expect(await s.jobReason("j")).toContain("cannot be honoured");
  });
});

describe("rules between pods", () => {
  const wish = { weight: 1, podAffinityTerm: term("rack", OWN) };
  const wishing = { affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [wish] } } };

  test.each([
    { name: "anti-affinity", pods: 3, spec: apart(term("rack", OWN)), want: ["a1", "a2", "b1"] },
    {
      name: "anti-affinity",
      pods: 4,
      spec: apart(term("rack", OWN)),
      reason: "at most 3 of 4 pods would fit, because of its pod anti-affinity (job-name=j by rack)",
    },
    { name: "a wish for it", pods: 3, spec: wishing, want: ["a1", "a2", "b1"] },
    { name: "affinity", pods: 9, spec: near(term("rack", OWN)), want: Array(9).fill("a2") },
    {
      name: "affinity",
      pods: 1,
      spec: near(term("rack", { app: "db" })),
      reason: "4 are ruled out by its pod affinity (app=db by rack)",
    },
    { name: "spread", pods: 4, spec: spread(OWN, "DoNotSchedule"), want: ["a1", "a1", "b1", "b1"] },
    { name: "spread", pods: 18, spec: spread(OWN, "DoNotSchedule"), reason: "at most 17 of 18" },
    { name: "soft spread", pods: 4, spec: spread(OWN, "ScheduleAnyway"), want: ["a1", "a1", "b1", "b1"] },
    { name: "a host port", pods: 4, spec: onPort, want: ["a1", "a2", "a2", "b1"] },
    { name: "a host port", pods: 5, spec: onPort, reason: "host port 80/TCP" },
  ])("a Job of $pods with $name", async ({ pods: count, spec, want = [], reason }) => {
    const s = await fleet(["a1", "a2", "a2", "b1"]);
    await s.create(jobs, job("j", count, 1, { podSpec: spec }));
    expect([await s.racksOf("j"), await s.jobReason("j")]).toEqual([want, reason && expect.stringContaining(reason)]);
  });

  test("matchLabelKeys may name a label that a wrapped Deployment's pods have yet to get", async () => {
    const s = await fleet(["a1", "b1"]);
    const labels = { app: "web" };
    const rule = spread(labels, "DoNotSchedule", { matchLabelKeys: ["pod-template-hash"] });
    const template = { metadata: { labels }, spec: podSpec(2, { restartPolicy: "Always", ...rule }) };
    const spec = { replicas: 4, selector: { matchLabels: labels }, template };
    await s.create(pods, ...range(2).map((i) => pod(`old-${i}`, 0, { labels, spec: { nodeName: "n0" } })));
    const generictemplate = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" }, spec };
    await s.create(appWrappers, wrapper("w", [{ generictemplate }]));
    expect(await s.racksOf("web")).toEqual(["a1", "a1", "b1", "b1"]);
  });

  test("another scheduler's pod keeps away those that it selects, and no others of their shape", async () => {
    const s = await fleet(["a1", "a1"]);
    await s.create(pods, pod("full", 8, { spec: { nodeName: "n0" } }), pod("full2", 8, { spec: { nodeName: "n1" } }));
    await s.create(pods, pod("noisy", 1, { labels: { app: "noisy" } }), pod("quiet", 1));
    await s.create(pods, pod("shy", 0, { spec: { nodeName: "n0", ...apart(term("rack", { app: "noisy" })) } }));
    await s.delete(pods, "full2");
    await s.advance(2000);
    expect(await s.podReason("noisy")).toContain("another pod's anti-affinity (app=noisy by rack)");
    expect(await s.nodesOf("quiet")).toEqual(["n1"]);
    await s.delete(pods, "shy");
    expect(await s.nodesOf("noisy")).toEqual(["n1"]);
  });

  test("a slot that is only promised counts, and is moved if a stranger's pod rules it out", async () => {
    const s = await fleet(["a1", "b1"], { controllers: "serviceaccount,simulated-nodes" });
    const slotsOf = async () => (await s.get(jobs, "j")).metadata.annotations["berth.dev/admission"];
    await s.create(jobs, job("j", 1, 1));
    expect(await slotsOf()).toContain('"n0"');
    await s.create(pods, pod("stranger", 0, { spec: { nodeName: "n0", ...apart(term("zone", OWN)) } }));
    expect(await slotsOf()).toContain('"n1"');
    await s.create(pods, pod("friend", 0, { spec: near(term("zone", OWN)) }));
    expect(await s.nodesOf("friend")).toEqual(["n1"]);
  });

  test("a namespace selector follows the namespaces' labels", async () => {
    const s = await fleet(["a1", "b1"]);
    await s.create(namespaces, { metadata: { name: "other" } });
    await s.create(pods, pod("db", 0, { namespace: "other", labels: { app: "db" }, spec: { nodeName: "n1" } }));
    const namespaceSelector = { matchLabels: { team: "red" } };
    await s.create(pods, pod("p", 0, { spec: near(term("zone", { app: "db" }, { namespaceSelector })) }));
    expect(await s.nodesOf("p")).toEqual([]);
    await s.patch(namespaces, "other", { metadata: { labels: { team: "red" } } });
    expect(await s.nodesOf("p")).toEqual(["n1"]);
  });

  test("preemption evicts the holder of a host port", async () => {
    const s = await fleet(["a1"], { settings: { ...DEFAULT_QUEUE_SETTINGS, preemption: true } });
    await s.create(priorityClasses, { metadata: { name: "high" }, value: 9 });
    await s.create(pods, pod("bystander", 1), pod("low", 0, { spec: onPort }));
    await s.create(pods, pod("urgent", 0, { spec: { ...onPort, priorityClassName: "high" } }));
    await s.advance(31_000);
    expect([await s.nodesOf("urgent"), await s.nodesOf("low"), await s.nodesOf("by")]).toEqual([["n0"], [], ["n0"]]);
  });
});

describe("volumes", () => {
  const mounting = { volumes: [{ name: "v", persistentVolumeClaim: { claimName: "data" } }] };
  const size = { storage: "1Gi" };
  const claim = (accessModes = ["ReadWriteMany"]) => ({
    metadata: { namespace, name: "data" },
    spec: { accessModes, resources: { requests: size } },
  });
  const inZoneB = {
    required: { nodeSelectorTerms: [{ matchExpressions: [{ key: "zone", operator: "In", values: ["b"] }] }] },
  };
  async function bind(s, spec, labels) {
    const source = { capacity: size, accessModes: ["ReadWriteMany"], nfs: { server: "files", path: "/" } };
    await s.create(persistentVolumes, { metadata: { name: "disk", labels }, spec: { ...source, ...spec } });
    await s.patch(persistentVolumeClaims, "data", { spec: { volumeName: "disk" } });
    await s.patch(persistentVolumeClaims, "data", { status: { phase: "Bound" } }, { subresource: "status" });
  }

  test("pods and Jobs wait for their claim, and then go where its volume is", async () => {
    const s = await fleet(["a1", "b1"]);
    await s.create(pods, pod("p", 1, { spec: mounting }));
    await s.create(jobs, job("j", 2, 1, { podSpec: mounting }));
    expect(await s.podReason("p")).toBe('Unschedulable: persistentvolumeclaim "data" not found');
    await s.create(persistentVolumeClaims, claim());
    expect(await s.jobReason("j")).toBe('persistentvolumeclaim "data" is not bound yet');
    await bind(s, { nodeAffinity: inZoneB });
    expect(await s.racksOf("")).toEqual(["b1", "b1", "b1"]);
    await s.create(pods, pod("far", 1, { spec: { ...mounting, nodeSelector: { zone: "a" } } }));
    expect(await s.podReason("far")).toContain('1 node is out of reach of the volume of claim "data"');
  });

  test("a volume's zone label counts too", async () => {
    const s = await fleet(["a1", "b1"]);
    const zoneOf = (zone) => ({ "topology.kubernetes.io/zone": zone });
    for (const [name, zone] of [
      ["n0", "a"],
      ["n1", "b"],
    ])
      await s.patch(nodes, name, { metadata: { labels: zoneOf(zone) } });
    await s.create(persistentVolumeClaims, claim());
    await bind(s, {}, zoneOf("b__c"));
    await s.create(pods, pod("p", 1, { spec: mounting }));
    expect(await s.racksOf("p")).toEqual(["b1"]);
  });

  test("a ReadWriteOncePod claim serves one pod at a time", async () => {
    const s = await fleet(["a1", "b1"]);
    await s.create(persistentVolumeClaims, claim(["ReadWriteOncePod"]));
    await bind(s, {});
    await s.create(pods, pod("first", 1, { spec: mounting }), pod("second", 1, { spec: mounting }));
    expect(await s.podReason("second")).toContain("ReadWriteOncePod claim default/data");
    await s.delete(pods, "first");
    await s.advance(31_000);
    expect(await s.nodesOf("second")).toHaveLength(1);
  });

  test("a wrapper may bring its own claim", async () => {
    const s = await fleet(["a1", "b1"]);
    const own = { generictemplate: { apiVersion: "v1", kind: "PersistentVolumeClaim", ...claim() } };
    await s.create(appWrappers, wrapper("w", [own, jobItem("j", 2, 4, { podSpec: mounting })]));
    expect([(await s.status("w")).state, await s.nodesOf("j")]).toEqual(["Running", []]);
    await bind(s, { nodeAffinity: inZoneB });
    expect(await s.racksOf("j")).toEqual(["b1", "b1"]);
  });

  test("a disk that is attached without a claim keeps the pod waiting", async () => {
    const s = await fleet(["a1"]);
    await s.create(pods, pod("p", 1, { spec: { volumes: [{ name: "v", gcePersistentDisk: { pdName: "d" } }] } }));
    expect(await s.podReason("p")).toContain("cannot honour");
  });
});
