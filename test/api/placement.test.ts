import { expect, test } from "vitest";
import { compilePreferredNodeAffinity, compileRequiredNodeAffinity } from "../../src/api/node-affinity.ts";
import { podLimits, podRequests } from "../../src/api/pod-resources.ts";
import { formatQuantity } from "../../src/api/quantity.ts";
import { blockingTaint, toleratedSeconds } from "../../src/api/taints.ts";

const asking = (cpu, more = {}) => ({ name: "c", resources: { requests: { cpu } }, ...more });
const sidecar = (cpu) => asking(cpu, { restartPolicy: "Always" });

test.each([
  ["containers add up", { containers: [asking("1"), asking("500m")] }, "1500m"],
  ["init containers run one at a time", { initContainers: [asking("3"), asking("2")] }, "3"],
  ["a sidecar runs beside later init containers", { initContainers: [sidecar("2"), asking("3")] }, "5"],
  ["but not beside earlier ones", { initContainers: [asking("4"), sidecar("2")] }, "4"],
  ["a limit stands in for a request", { containers: [{ name: "c", resources: { limits: { cpu: "2" } } }] }, "2"],
  [
    "the pod's own request wins, and overhead is added",
    { resources: { requests: { cpu: "4" } }, overhead: { cpu: "1" } },
    "5",
  ],
])("requests: %s", (_, spec, cpu) => {
  expect(formatQuantity(podRequests({ containers: [asking("1")], ...spec }).get("cpu"))).toBe(cpu);
});

test("overhead makes no limit", () => {
  expect(podLimits({ containers: [asking("1")], overhead: { cpu: "1" } }).size).toBe(0);
});

const node = { name: "n1", labels: { zone: "a", gpus: "8" } };
const term = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });

test.each([
  [[term("gpus", "Gt", "4")], true],
  [[term("gpus", "Lt", "8")], false],
  [[term("zone", "In", "b"), term("rack", "DoesNotExist")], true],
  [[{ matchFields: [{ key: "metadata.name", operator: "NotIn", values: ["n1"] }] }], false],
  [[{}], false],
])("node affinity %j: %s", (nodeSelectorTerms, matches) => {
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  expect(compileRequiredNodeAffinity({ affinity, nodeSelector: { zone: "a" } })(node)).toBe(matches);
  expect(compileRequiredNodeAffinity({ affinity, nodeSelector: { zone: "b" } })(node)).toBe(false);
});

test("preferences add their weights", () => {
  const preferred = ["zone", "gpus", "rack"].map((key, i) => ({ weight: 10 ** i, preference: term(key, "Exists") }));
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } };
  expect(compilePreferredNodeAffinity({ affinity })(node)).toBe(11);
});

const taints = [
  { key: "soft", effect: "PreferNoSchedule" },
  { key: "gpu", value: "a100", effect: "NoExecute" },
];

test.each([
  [{ key: "gpu", value: "h100" }, "gpu", 0],
  [{ key: "gpu", operator: "Exists", effect: "NoSchedule" }, "gpu", 0],
  [{ key: "gpu", value: "a100", tolerationSeconds: 30 }, undefined, 30],
  [{ operator: "Exists" }, undefined, Infinity],
])("toleration %j", (toleration, blockedBy, seconds) => {
  expect([blockingTaint(taints, [toleration])?.key, toleratedSeconds(taints, [toleration])]).toEqual([
    blockedBy,
    seconds,
  ]);
});
