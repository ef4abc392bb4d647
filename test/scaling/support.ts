import { deployments, horizontalPodAutoscalers, nodes, pods } from "../../src/api/resources.ts";

export const USAGE = "berth.dev/usage";
const size = { cpu: "1000", memory: "1000Gi", pods: "1000" };

export const simulatedNode = (name = "sim", labels = {}) => ({
  metadata: { name, labels, annotations: { "berth.dev/simulated": "true" } },
  status: { capacity: size, allocatable: size },
});

export const container = (name = "main", requests: object = { cpu: "100m", memory: "100Mi" }) => ({
  name,
  image: "app",
  resources: { requests },
});

export const template = (app, usage, containers = [container()]) => ({
  metadata: { labels: { app }, annotations: usage === undefined ? {} : { [USAGE]: usage } },
  spec: { containers },
});

const target = (goal) =>
  typeof goal === "number"
    ? { type: "Utilization", averageUtilization: goal }
    : { type: "AverageValue", averageValue: goal };
/** A number is a utilization, and a text an average value. */
export const resource = (name, goal) => ({ type: "Resource", resource: { name, target: target(goal) } });
export const ofContainer = (container, name, goal) => ({
  type: "ContainerResource",
  containerResource: { name, container, target: target(goal) },
});
export const custom = (name, goal) => ({ type: "Pods", pods: { metric: { name }, target: target(goal) } });
export const external = { type: "External", external: { metric: { name: "lag" }, target: target("1") } };

/** A Deployment on a simulated node, and ways to drive and watch its autoscaler. */
export function workload(cluster, name = "web") {
  const named = { namespace: "default", name };
  const ownPods = async () => (await cluster.list(pods, { labelSelector: `app=${name}` })).items;
  return {
    named,
    pods: ownPods,
    addNode: () => cluster.create(nodes, simulatedNode()),
    create: ({ replicas, usage, containers }: any) =>
      cluster.create(deployments, {
        metadata: named,
        spec: { replicas, selector: { matchLabels: { app: name } }, template: template(name, usage, containers) },
      }),
    autoscale: (spec, autoscalerName = name) =>
      cluster.create(horizontalPodAutoscalers, {
        metadata: { ...named, name: autoscalerName },
        spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name }, maxReplicas: 100, ...spec },
      }),
    /** One text for all pods, or one for each; `null` removes the annotation. */
    async use(usage) {
      for (const [i, pod] of (await ownPods()).entries()) {
        const annotations = { [USAGE]: Array.isArray(usage) ? usage[i] : usage };
        await cluster.patch(pods, pod.metadata, { type: "merge", body: { metadata: { annotations } } });
      }
    },
    replicas: async () => (await cluster.get(deployments, named)).spec.replicas,
    autoscaler: () => cluster.get(horizontalPodAutoscalers, named),
    async reasons() {
      const { status } = await cluster.get(horizontalPodAutoscalers, named);
      return (status?.conditions ?? []).map(({ reason }) => reason).join(" ");
    },
  };
}

const eager = { scaleDown: { stabilizationWindowSeconds: 0 } };
const cpu = [resource("cpu", 50)];
const two = [container(), container("proxy")];

/**
 * First decisions. Pods that the autoscaler adds report nothing, so each case then stands still, and Kubernetes' own
 * autoscaler can be held to the same counts.
 */
export const CASES = [
  { name: "utilization up", use: ["cpu=80m", "cpu=75m"], metrics: cpu, want: 4 },
  { name: "utilization down", use: Array(3).fill("cpu=30m"), metrics: cpu, behavior: eager, want: 2 },
  { name: "within tolerance", use: Array(3).fill("cpu=55m"), metrics: cpu, want: 3 },
  { name: "just past tolerance", use: Array(3).fill("cpu=56m"), metrics: cpu, want: 4 },
  { name: "held by stabilization", use: Array(4).fill("cpu=1m"), metrics: cpu, want: 4 },
  { name: "average value", use: ["memory=300Mi", "memory=100Mi"], metrics: [resource("memory", "150Mi")], want: 3 },
  { name: "a custom metric", use: ["rps=25", "rps=6"], metrics: [custom("rps", "10")], want: 4 },
  { name: "containers are summed", use: ["cpu=20m,proxy/cpu=270m"], containers: two, metrics: cpu, want: 3 },
  {
    name: "one container",
    use: ["cpu=900m,proxy/cpu=100m"],
    containers: two,
    metrics: [ofContainer("proxy", "cpu", 50)],
    want: 2,
  },
  { name: "the largest of several", use: ["cpu=100m,rps=30"], metrics: [...cpu, custom("rps", "10")], want: 3 },
  { name: "silent pods are idle going up", use: ["cpu=140m", null, null], metrics: cpu, want: 3 },
  { name: "silent pods are busy going down", use: ["cpu=1m", "cpu=1m", null], metrics: cpu, behavior: eager, want: 3 },
  { name: "a failed metric allows growth", use: ["cpu=100m"], metrics: [external, ...cpu], want: 2 },
  {
    name: "a failed metric forbids shrinking",
    use: ["cpu=1m", "cpu=1m"],
    metrics: [...cpu, custom("absent", "1")],
    behavior: eager,
    want: 2,
  },
  { name: "no request", use: ["cpu=900m"], containers: [container("main", {})], metrics: cpu, want: 1 },
  { name: "capped", use: ["cpu=900m"], metrics: cpu, maxReplicas: 3, want: 3 },
  { name: "floored", use: Array(4).fill("cpu=0"), metrics: cpu, minReplicas: 2, behavior: eager, want: 2 },
  {
    name: "floored, though not idle",
    use: Array(4).fill("cpu=5m"),
    metrics: cpu,
    minReplicas: 2,
    behavior: eager,
    want: 2,
  },
  { name: "idle at one", use: ["cpu=0"], metrics: cpu, behavior: eager, want: 1 },
  { name: "memory utilization", use: ["memory=70Mi"], metrics: [resource("memory", 50)], want: 2 },
  { name: "one container's memory", use: ["memory=70Mi"], metrics: [ofContainer("main", "memory", 50)], want: 2 },
  { name: "one container's average", use: ["memory=70Mi"], metrics: [ofContainer("main", "memory", "50Mi")], want: 2 },
  { name: "an absent container", use: ["cpu=1"], metrics: [ofContainer("db", "cpu", 50)], want: 1 },
  { name: "below the minimum", use: [null], metrics: cpu, minReplicas: 3, want: 3 },
  { name: "above the maximum", use: [null, null, null], metrics: cpu, maxReplicas: 2, want: 2 },
  { name: "no replicas", use: [], metrics: cpu, want: 0 },
  {
    name: "the stricter policy",
    use: Array(4).fill("cpu=900m"),
    metrics: cpu,
    behavior: {
      scaleUp: {
        selectPolicy: "Min",
        policies: [
          { type: "Pods", value: 3, periodSeconds: 600 },
          { type: "Percent", value: 30, periodSeconds: 600 },
        ],
      },
    },
    want: 6,
  },
  {
    name: "a rate going down",
    use: Array(7).fill("cpu=1m"),
    metrics: cpu,
    behavior: { scaleDown: { ...eager.scaleDown, policies: [{ type: "Percent", value: 30, periodSeconds: 600 }] } },
    want: 4,
  },
  {
    name: "growth disabled",
    use: ["cpu=900m"],
    metrics: cpu,
    behavior: { scaleUp: { selectPolicy: "Disabled" } },
    want: 1,
  },
];

export const specOf = ({ metrics, behavior, minReplicas, maxReplicas = 100 }: any) => ({
  metrics,
  behavior,
  minReplicas,
  maxReplicas,
});
