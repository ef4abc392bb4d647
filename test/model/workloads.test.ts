import { describe, expect, test } from "vitest";
import { slotsWantedBy } from "../../src/model/job.ts";
import { podModelOf } from "../../src/model/pod.ts";
import { queueItems } from "../../src/model/queue-reader.ts";
import { rowAt } from "../../src/model/queue-rows.ts";
import { renderItem } from "../../src/model/wrapped-item.ts";
import { readWrapper, wrapperWorkloadOf } from "../../src/model/wrapper.ts";
import { gangPod, GPU, job, jobItem, pod, podSpec, wrapper } from "../dispatch/manifests.ts";

test.each([
  [{ parallelism: 4, completions: 2 }, {}, 2],
  [{ parallelism: 4, completions: 10 }, { succeeded: 7, uncountedTerminatedPods: { succeeded: ["uid"] } }, 2],
  [{ parallelism: 4, completions: 6 }, { failedIndexes: "0,2-4" }, 2],
  [{ parallelism: 4 }, {}, 4],
  [{ parallelism: 4 }, { succeeded: 1 }, 0],
  [{ parallelism: 4 }, { conditions: [{ type: "FailureTarget", status: "True" }] }, 0],
])("a Job of %j with status %j wants %i slots", (spec, status, want) => {
  expect(slotsWantedBy({ metadata: {}, spec, status })).toBe(want);
});

test.each([
  ["is bound", {}, { nodeName: "n0" }],
  ["gains a toleration", {}, { tolerations: [{ key: "a", operator: "Exists" }] }],
  ["loses its node selector", {}, { nodeSelector: undefined }],
  ["is resized", {}, { containers: podSpec(2).containers }],
  ["is relabelled", { labels: { app: "b" } }, {}],
])("a pod that %s has the shape that a new one would", (_, metadata, spec) => {
  const classes = { priority: new Map(), runtime: new Map() };
  const spread = {
    maxSkew: 1,
    topologyKey: "zone",
    whenUnsatisfiable: "DoNotSchedule",
    labelSelector: { matchLabels: { app: "a" } },
  };
  const old = pod("p", 1, { spec: { nodeSelector: { zone: "a" }, topologySpreadConstraints: [spread] } });
  old.metadata.labels = { app: "a" };
  const changed = { metadata: { ...old.metadata, ...metadata }, spec: { ...old.spec, ...spec } };
  const earlier = { pod: old, shape: podModelOf(old, classes).shape };
  expect(podModelOf(changed, classes, earlier).shape.key).toBe(podModelOf(changed, classes).shape.key);
});

describe("wrapped items", () => {
  const classes = { priority: new Map(), runtime: new Map() };
  const groups = (...specs) => ({
    generictemplate: {
      apiVersion: "example.com/v1",
      kind: "Cluster",
      metadata: { name: "c", labels: { team: "a" } },
      spec: { groups: specs.map((spec) => ({ template: { spec: podSpec(1, spec) } })) },
    },
  });
  const declare = (item, ...custompodresources) => ({ ...item, custompodresources });

  test.each([
    ["a Job's parallelism", jobItem("a", 3, 2, { completions: 9 }), [[3, { [GPU]: 2 }]]],
    ["no more than its completions", jobItem("a", 3, 2, { completions: 1 }), [[1, { [GPU]: 2 }]]],
    ["item replicas multiply nothing", { ...jobItem("a", 1, 2), replicas: 5 }, [[1, { [GPU]: 2 }]]],
    ["a Pod", { generictemplate: { apiVersion: "v1", kind: "Pod", ...pod("p", 4) } }, [[1, { [GPU]: 4 }]]],
    ["an unknown layout asks for nothing", groups({}), []],
    [
      "declared, with limits for zero or absent requests",
      declare(groups({}), {
        replicas: 2,
        requests: { cpu: 0, memory: "1Ki" },
        limits: { cpu: 2, memory: "2Ki", [GPU]: 1 },
      }),
      [[2, { cpu: 2000, memory: 1024, [GPU]: 1 }]],
    ],
  ])("demand: %s", (_, item, want) => {
    const manifest = wrapper("w", [item]);
    const { podSets } = wrapperWorkloadOf(manifest, readWrapper(manifest, classes, ["berth"]));
    expect(podSets.map(({ count, shape }) => [count, Object.fromEntries(shape.requests)])).toEqual(
      want.map(([count, requests]) => [count, { ...requests, pods: 1 }]),
    );
  });

  test("nested templates get the labels, the node selector and, unless they chose one, the scheduler", () => {
    const item = groups(
      { schedulerName: undefined },
      { schedulerName: "default-scheduler" },
      { schedulerName: "other" },
    );
    const { spec } = renderItem(wrapper("w", [item], { schedulingSpec: { nodeSelector: { zone: "a" } } }), 0, "berth");
    const labels = { team: "a", "appwrapper.mcad.ibm.com": "w", resourceName: "c" };
    expect(spec.groups.map(({ template }) => template)).toMatchObject(
      ["berth", "berth", "other"].map((schedulerName) => ({
        metadata: { labels },
        spec: { schedulerName, nodeSelector: { zone: "a" } },
      })),
    );
  });
});

test("the queue lists one row per workload, with those that wait in order", () => {
  const at = (second, object, metadata = {}) => ({
    ...object,
    metadata: {
      ...object.metadata,
      uid: object.metadata.name,
      creationTimestamp: new Date(second * 1000).toISOString(),
      ...metadata,
    },
  });
  const running = (object) => ({ ...object, spec: { ...object.spec, nodeName: "n0" }, status: { phase: "Running" } });
  const refused = { conditions: [{ type: "PodScheduled", status: "False", message: "pod's reason" }] };
  const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name: "busy", uid: "busy", controller: true }];
  const listing = {
    wrappers: [
      at(5, { ...wrapper("urgent", [jobItem("u", 2, 8)], { priority: 1 }), status: { message: "wrapper's reason" } }),
    ],
    jobs: [
      at(0, { ...job("done", 2, 1), status: { succeeded: 2, conditions: [{ type: "Complete", status: "True" }] } }),
      at(1, job("busy", 1, 4, { suspend: false })),
      at(3, job("held", 2, 2), { annotations: { "berth.dev/reason": "job's reason" } }),
    ],
    pods: [
      at(1, running(pod("busy-x", 4)), { ownerReferences }),
      at(2, { ...gangPod("gang", 0, 3, 1), status: refused }),
      at(4, pod("lone", 1)),
      at(4, pod("foreign", 1, { spec: { schedulerName: "other" } })),
    ],
  };
  expect(
    queueItems(listing)
      .map((item) => rowAt(item, 10_000))
      .map((row) => [row.kind, row.name, row.pods, row.gpus, row.state, row.reason, row.ageMs]),
  ).toEqual([
    ["Job", "busy", 1, 4, "Running", "", 9000],
    ["AppWrapper", "urgent", 2, 16, "Waiting", "wrapper's reason", 5000],
    ["Gang", "gang", 3, 3, "Waiting", "pod's reason", 8000],
    ["Job", "held", 2, 4, "Waiting", "job's reason", 7000],
    ["Pod", "lone", 1, 1, "Waiting", "", 6000],
    ["Job", "done", 2, 2, "Completed", "", 10_000],
  ]);
});
