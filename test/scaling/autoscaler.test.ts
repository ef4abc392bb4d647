import { expect, test } from "vitest";
import {
  customResourceDefinitions,
  deployments,
  events,
  horizontalPodAutoscalers,
  pods,
} from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";
import { definition, open, resourceOf, version } from "../support/custom-resources.ts";
import { CASES, container, custom, external, resource, specOf, template, workload } from "./support.ts";

const PERIOD_MS = 15_000;
const cpu = [resource("cpu", 50)];

async function stage(deployment, use?) {
  const c = await testCluster();
  const web = workload(c.cluster);
  await web.addNode();
  await web.create(deployment);
  await c.advance(2000);
  if (use) await web.use(use);
  const start = async (spec, name?) => {
    await web.autoscale(spec, name);
    await c.settle();
  };
  /** The count now, and after each further period. */
  const counts = async (periods) => {
    const seen = [await web.replicas()];
    while (seen.length <= periods) seen.push(await c.advance(PERIOD_MS).then(web.replicas));
    expect(c.errors).toEqual([]);
    return seen;
  };
  return { c, web, start, counts };
}

test.for(CASES)("first decision: $name", async (row) => {
  const { start, counts } = await stage({ replicas: row.use.length, containers: row.containers }, row.use);
  await start(specOf(row));
  expect(await counts(0)).toEqual([row.want]);
});

const rate = (type, value, periodSeconds) => ({ type, value, periodSeconds });
test.for([
  { name: "with no rules it doubles", replicas: 1, usage: "cpu=5", want: [4, 8, 16, 20, 20] },
  { name: "default rules add four or double", replicas: 1, usage: "cpu=5", behavior: {}, want: [5, 10, 20] },
  {
    name: "a policy counts changes within its period",
    replicas: 1,
    usage: "cpu=5",
    behavior: { scaleUp: { policies: [rate("Pods", 2, 40)] } },
    want: [3, 3, 3, 5, 5, 5, 7],
  },
  {
    name: "growth waits for its window",
    replicas: 2,
    usage: "cpu=100m",
    behavior: { scaleUp: { stabilizationWindowSeconds: 40 } },
    want: [2, 2, 2, 4, 4, 4, 8],
  },
  {
    name: "shrinking takes the looser policy",
    replicas: 12,
    usage: "cpu=0",
    behavior: {
      scaleDown: { stabilizationWindowSeconds: 20, policies: [rate("Pods", 2, 15), rate("Percent", 30, 15)] },
    },
    want: [12, 12, 8, 5, 3, 1],
  },
  { name: "shrinking waits five minutes", replicas: 4, usage: "cpu=0", want: [...Array(20).fill(4), 1] },
])("over time, $name", async ({ replicas, usage, behavior, want }) => {
  const { start, counts } = await stage({ replicas, usage });
  await start({ metrics: cpu, behavior, maxReplicas: 20 });
  expect(await counts(want.length - 1)).toEqual(want);
});

test.for([
  { name: "CPU", metric: resource("cpu", 50), want: 3 },
  { name: "memory", metric: resource("memory", 50), want: 4 },
])("a pod that never became ready, for $name", async ({ metric, want }) => {
  const { c, web, start } = await stage({ replicas: 2, usage: "cpu=100m,memory=100Mi" });
  await web.use("cpu=140m,memory=100Mi");
  const [pod] = await web.pods();
  const body = { status: { conditions: [{ type: "Ready", status: "False" }] } };
  await c.cluster.patch(pods, pod.metadata, { type: "strategic", body }, { subresource: "status" });
  await start({ metrics: [metric] });
  expect(await web.replicas()).toBe(want);
});

test.for([
  { spec: { metrics: cpu }, reasons: "ReadyForNewScale ValidMetricFound DesiredWithinRange" },
  {
    spec: { metrics: [resource("cpu", 10)], maxReplicas: 2 },
    reasons: "ReadyForNewScale ValidMetricFound TooManyReplicas",
  },
  { spec: { metrics: [resource("cpu", 500)] }, reasons: "ScaleDownStabilized ValidMetricFound DesiredWithinRange" },
  {
    spec: { metrics: [external] },
    reasons: "SucceededGetScale FailedGetExternalMetric",
    says: "nothing serves External",
  },
  {
    spec: { metrics: [custom("rps", "1")] },
    reasons: "SucceededGetScale FailedGetPodsMetric",
    says: "none of the pods",
  },
  { spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "x" } }, reasons: "FailedGetScale" },
  {
    spec: { scaleTargetRef: { apiVersion: "batch/v1", kind: "Job", name: "x" } },
    reasons: "FailedGetScale",
    says: "no scale",
  },
])("a steady autoscaler says $reasons and writes it once", async ({ spec, reasons, says = "" }) => {
  const { web, start, counts } = await stage({ replicas: 2, usage: "cpu=50m" });
  await start(spec);
  const first = await web.autoscaler();
  expect(await web.reasons()).toBe(reasons);
  expect(first.status.conditions.at(-1).message).toContain(says);
  expect(await counts(3)).toEqual([2, 2, 2, 2]);
  expect((await web.autoscaler()).metadata.resourceVersion).toBe(first.metadata.resourceVersion);
});

test("a rescale is recorded, and a new spec takes effect at once", async () => {
  const { c, web, start } = await stage({ replicas: 2, usage: "cpu=75m" });
  await start({ metrics: cpu });
  expect((await web.autoscaler()).status).toMatchObject({
    currentReplicas: 2,
    desiredReplicas: 3,
    lastScaleTime: "2030-01-01T00:00:02Z",
    currentMetrics: [{ resource: { name: "cpu", current: { averageUtilization: 75, averageValue: "75m" } } }],
  });
  const { items } = await c.cluster.list(events, { fieldSelector: "reason=SuccessfulRescale" });
  expect(items.map(({ message }) => message)).toEqual([
    "New size: 3; reason: cpu resource utilization (percentage of request) above target",
  ]);
  await c.cluster.patch(horizontalPodAutoscalers, web.named, { type: "merge", body: { spec: { maxReplicas: 1 } } });
  await c.settle();
  expect(await web.replicas()).toBe(1);
});

test("two autoscalers on the same pods both stop, until one goes", async () => {
  const { c, web, start, counts } = await stage({ replicas: 2, usage: "cpu=50m" });
  await start({ metrics: cpu });
  await start({ metrics: cpu }, "rival");
  await web.use("cpu=100m");
  expect(await counts(2)).toEqual([2, 2, 2]);
  expect(await web.reasons()).toContain("AmbiguousSelector");
  await c.cluster.delete(horizontalPodAutoscalers, { ...web.named, name: "rival" });
  expect(await counts(1)).toEqual([2, 4]);
});

test("scaling to zero by hand turns it off, and scaling up turns it on", async () => {
  const { c, web, start, counts } = await stage({ replicas: 0, usage: "cpu=100m" });
  await start({ metrics: cpu });
  expect(await web.reasons()).toBe("SucceededGetScale ScalingDisabled");
  await c.cluster.patch(deployments, web.named, { type: "merge", body: { spec: { replicas: 1 } } });
  expect(await counts(1)).toEqual([1, 2]);
});

test.for([
  { selector: "app=worker", want: 3 },
  { selector: "app in (worker,other)", want: 3 },
  { selector: undefined, want: 1 },
  { selector: "a b", want: 1 },
])("a custom kind with selector $selector", async ({ selector, want }) => {
  const { c, web, start } = await stage({ replicas: 0 });
  const scale = {
    specReplicasPath: ".spec.size",
    statusReplicasPath: ".status.size",
    labelSelectorPath: ".status.pods",
  };
  const crd = definition([version("v1", open, { subresources: { scale } })]);
  await c.cluster.create(customResourceDefinitions, crd);
  const { metadata, spec } = template("worker", "cpu=150m", [container()]);
  await c.cluster.create(pods, { metadata: { ...metadata, ...web.named }, spec });
  await c.advance(2000);
  const type = { apiVersion: "example.com/v1", kind: "Widget" };
  await c.cluster.create(resourceOf(crd), {
    ...type,
    metadata: web.named,
    spec: { size: 1 },
    status: { pods: selector },
  });
  await start({ metrics: cpu, scaleTargetRef: { ...type, name: "web" } });
  expect((await c.cluster.get(resourceOf(crd), web.named)).spec.size).toBe(want);
  expect(await web.reasons()).toContain(want === 1 ? "InvalidSelector" : "ValidMetricFound");
});
