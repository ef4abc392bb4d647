import { describe, expect, test } from "vitest";
import { engineWith, node, pod, slotsOf, workload } from "./fixtures.ts";

const times = (count, value) => Array.from({ length: count }, () => value);
const taint = (effect, key = "team") => ({ spec: { taints: [{ key, value: "a", effect }] } });
const tolerateAll = { tolerations: [{ operator: "Exists" }] };
const inZone = (zone) => ({ matchExpressions: [{ key: "zone", operator: "In", values: [zone] }] });
const requireZone = (zone) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [inZone(zone)] } } },
});
const preferZone = (zone) => ({
  affinity: {
    nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: inZone(zone) }] },
  },
});
const zones = [{ labels: { zone: "a" } }, { labels: { zone: "b" } }];
const HOST = { labels: { "berth.dev/host": "true" }, ...taint("NoSchedule", "berth.dev/host") };
const container = (cpu, more) => ({ name: "c", resources: { requests: { cpu } }, ...more });

function decide(nodes, sets) {
  const engine = engineWith(...nodes);
  engine.setWorkload("w", workload(sets));
  engine.decide();
  return engine;
}

describe("where a workload goes", () => {
  test.each([
    ["a gang spans nodes", [{ gpu: 8 }, { gpu: 4 }], [[3, { gpu: 4 }]], "n0 n0 n1"],
    [
      "a GPU pod fills the tightest gap",
      [{ gpu: 8 }, { gpu: 8, used: { gpu: 6 } }, { gpu: 8, used: { gpu: 2 } }],
      [[1, { gpu: 2 }]],
      "n1",
    ],
    ["small GPU pods share a node", times(3, { gpu: 8 }), [[4, { gpu: 1, cpu: 4 }]], "n0 n0 n0 n0"],
    ["CPU work keeps off GPU nodes", [{ gpu: 8, used: { cpu: 8 } }, {}], [[2, { cpu: 8 }]], "n1 n1"],
    [
      "CPU work prefers a node whose GPUs are busy",
      [{ gpu: 8 }, { gpu: 8, used: { gpu: 8 } }],
      [[1, { cpu: 8 }]],
      "n1",
    ],
    ["CPU work leaves every GPU some CPU", times(2, { gpu: 8 }), [[4, { cpu: 16 }]], "n0 n0 n1 n1"],
    ["the pod count is a resource", [{ pods: 1 }, { pods: 1 }], [[2, {}]], "n0 n1"],
    ["so is ephemeral storage", [{}, { "ephemeral-storage": "10Gi" }], [[1, { "ephemeral-storage": "1Gi" }]], "n1"],
    [
      "an init container counts",
      [{ cpu: 2 }, { cpu: 4 }],
      [[1, { cpu: 1 }, { initContainers: [container("3")] }]],
      "n1",
    ],
    [
      "a sidecar adds",
      [{ cpu: 2 }, { cpu: 4 }],
      [[1, { cpu: 2 }, { initContainers: [container("1", { restartPolicy: "Always" })] }]],
      "n1",
    ],
    ["overhead adds", [{ cpu: 2 }, { cpu: 4 }], [[1, { cpu: 2 }, { overhead: { cpu: "1m" } }]], "n1"],
    ["a node selector", zones, [[1, {}, { nodeSelector: { zone: "b" } }]], "n1"],
    ["required affinity", zones, [[1, {}, requireZone("b")]], "n1"],
    ["preferred affinity, then elsewhere", zones, [[2, { cpu: 64 }, preferZone("b")]], "n0 n1"],
    ["preferred affinity", zones, [[1, {}, preferZone("b")]], "n1"],
    ["a taint", [taint("NoSchedule"), {}], [[1, {}]], "n1"],
    ["a soft taint", [taint("PreferNoSchedule"), {}], [[1, {}]], "n1"],
    ["a toleration", [taint("NoExecute")], [[1, {}, tolerateAll]], "n0"],
    ["a host pod", [HOST], [[1, {}, { runtimeClassName: "host", ...tolerateAll }]], "n0"],
    [
      "the choosy shape gets its node",
      [{ gpu: 4, labels: { zone: "a" } }, { gpu: 8 }],
      [
        [1, { gpu: 4 }],
        [1, { gpu: 1 }, requireZone("a")],
      ],
      "n0 n1",
    ],
    [
      "shapes that no greedy order fits",
      times(2, { cpu: 7 }),
      [
        [2, { cpu: 3 }],
        [4, { cpu: 2 }],
      ],
      "n0 n0 n0 n1 n1 n1",
    ],
  ])("%s", (_, nodes, sets, want) => {
    expect(slotsOf(decide(nodes, sets), "w").join(" ")).toBe(want);
  });
});

describe("why it waits, holding nothing", () => {
  const NEVER = "; it can never fit these nodes, so it holds nobody back";
  const GPUS = "Insufficient nvidia.com/gpu: needs";
  test.each([
    [[], [[1, {}]], "the cluster has no nodes"],
    [
      times(4, { gpu: 8, used: { gpu: 6 } }),
      [[1, { gpu: 8 }]],
      `${GPUS} 8 on one node; 8 free, but at most 2 on any node`,
    ],
    [[{ gpu: 8 }], [[1, { gpu: 16 }]], `${GPUS} 16 on one node, but the largest node has 8${NEVER}`],
    [[{}], [[1, { gpu: 1 }]], `${GPUS} 1 on one node, but no node has any${NEVER}`],
    [
      times(2, { gpu: 8, used: { gpu: 4 } }),
      [[3, { gpu: 4 }]],
      `${GPUS} 12 (3 pods of 4), but 8 of 16 free (4 short); 2 of 3 pods would fit`,
    ],
    [
      times(2, { gpu: 6 }),
      [[3, { gpu: 4 }]],
      `${GPUS} 12 (3 pods of 4); 12 free, but in pieces that hold only 2 pods; 2 of 3 pods would fit${NEVER}`,
    ],
    [
      [{ gpu: 8 }],
      [[2, { gpu: 8 }]],
      `${GPUS} 16 (2 pods of 8), but the nodes have only 8 in all; 1 of 2 pods would fit${NEVER}`,
    ],
    [
      [{ used: { memory: "511Gi" } }, taint("NoSchedule")],
      [[1, { memory: "1536Mi" }]],
      "Insufficient memory: needs 1.5Gi on one node, but 1Gi of 512Gi free (512Mi short); 1 node is tainted team=a:NoSchedule",
    ],
    [
      [{ gpu: 1, cpu: 1 }, {}],
      [[1, { gpu: 1, cpu: 2 }]],
      `Insufficient resources: enough of each is free, but not on the same nodes (of 2 nodes, 1 with under 1 nvidia.com/gpu, 1 with under 2 cpu)${NEVER}`,
    ],
    [
      [{ gpu: 8 }],
      [
        [1, { gpu: 6 }],
        [1, { gpu: 4 }],
      ],
      `${GPUS} 10 over all its pods, but the nodes have only 8 in all`,
    ],
    [
      [{ gpu: 8 }, { gpu: 3 }],
      [
        [1, { gpu: 6 }],
        [1, { gpu: 4 }],
      ],
      "Insufficient resources: each of its 2 kinds of pod would fit alone, but not together",
    ],
    [
      [{ spec: { unschedulable: true } }, { conditions: [{ type: "Ready", status: "Unknown" }] }],
      [[1, {}]],
      "no node is allowed: 1 node is cordoned, 1 node is not ready",
    ],
    [
      zones,
      [[1, {}, { nodeSelector: { zone: "c" } }]],
      "no node is allowed: 2 nodes are outside the node selector zone=c",
    ],
    [[HOST], [[1, {}, tolerateAll]], "no node can run containers: 1 node is only for pods with runtimeClassName: host"],
  ])("case %#", (nodes, sets, want) => {
    const engine = decide(nodes, sets);
    expect(engine.explainWorkload("w")).toBe(want);
    expect(slotsOf(engine, "w")).toEqual([]);
  });
});

describe("order", () => {
  test("priority, then arrival, then first sight; what does not fit is passed", () => {
    const engine = engineWith({ gpu: 8 });
    engine.setWorkload("late", workload([[1, { gpu: 1 }]], { arrivalMs: 2 }));
    engine.setWorkload("first", workload([[2, { gpu: 1 }]], { arrivalMs: 1 }));
    engine.setWorkload("second", workload([[1, { gpu: 1 }]], { arrivalMs: 1 }));
    engine.setWorkload("huge", workload([[9, { gpu: 1 }]], { priority: 9 }));
    engine.setWorkload("urgent", workload([[1, { gpu: 1 }]], { priority: 1, arrivalMs: 3 }));
    expect(engine.decide().admitted).toEqual(["urgent", "first", "second", "late"]);
  });

  test("a refused workload is not tried again until what it lacks is there", () => {
    const engine = engineWith({ gpu: 8, used: { gpu: 4 } });
    engine.setPod("small", pod({ gpu: 1, cpu: 8 }));
    engine.decide();
    engine.setWorkload("big", workload([[1, { gpu: 8 }]]));
    engine.decide();
    engine.removePod("small");
    engine.setNode(node("cpu-only"));
    engine.setWorkload("same", workload([[1, { gpu: 8 }]]));
    expect(engine.decide(1).isComplete).toBe(true);
    engine.removePod("used-n0");
    expect(engine.decide(2)).toMatchObject({ admitted: ["big"], isComplete: true });
  });
});
