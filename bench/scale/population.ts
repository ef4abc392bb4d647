// What a large cluster holds. Counts are for scale 1.
import type { Client } from "../client.ts";
import { GPU, inParallel, range, ZONE } from "../fixtures.ts";

export const SIMULATED_NODES = 4000;
const PLAIN_NODES = 1000;
const TEAMS = 20;
const PLAIN = { key: "example.com/pool", value: "plain" };
const ON_PLAIN_NODES = { nodeSelector: { [PLAIN.key]: PLAIN.value }, tolerations: [PLAIN] };

export const WITH_CLAIM = { resourceClaims: [{ name: "gpu", resourceClaimTemplateName: "gpu" }] };

type Creation = readonly [path: string, object: object];

interface Group {
  readonly count: number;
  readonly podsEach: number;
  readonly make: (name: string, i: number) => Creation;
}

const teamOf = (i: number): string => `team-${i % TEAMS}`;

export function podTemplate(name: string, i: number, spec: object = {}, gpus = 0): { metadata: object; spec: object } {
  const requests = { cpu: `${250 * (1 + (i % 4))}m`, memory: `${1 + (i % 3)}Gi`, ...(gpus > 0 && { [GPU]: gpus }) };
  const container = {
    name: "main",
    image: `example.com/${teamOf(i)}/app:1.${i % 50}`,
    command: ["python", "-m", "app"],
    args: [`--run=${name}`],
    env: [
      { name: "LOG_LEVEL", value: "info" },
      { name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    ],
    resources: { requests, limits: requests, ...("resourceClaims" in spec && { claims: [{ name: "gpu" }] }) },
  };
  const labels = { "app.kubernetes.io/name": name, team: teamOf(i), pool: "nodeSelector" in spec ? "plain" : "any" };
  return { metadata: { labels }, spec: { containers: [container], ...spec } };
}

function deployment(name: string, i: number): Creation {
  const selector = { matchLabels: { "app.kubernetes.io/name": name } };
  const spec = { replicas: 100, selector, template: podTemplate(name, i) };
  return [`/apis/apps/v1/namespaces/${teamOf(i)}/deployments`, { metadata: { name }, spec }];
}

function job(name: string, i: number, podSpec: object, isQueued: boolean): Creation {
  const template = podTemplate(name, i, { restartPolicy: "Never", ...podSpec });
  const metadata = { name, labels: isQueued ? { "berth.dev/queue": "default" } : {} };
  const spec = { parallelism: 10, completions: 10, suspend: isQueued, template };
  return [`/apis/batch/v1/namespaces/${teamOf(i)}/jobs`, { metadata, spec }];
}

function pod(name: string, i: number, podSpec?: object, gpus?: number): Creation {
  const { metadata, spec } = podTemplate(name, i, podSpec, gpus);
  return [`/api/v1/namespaces/${teamOf(i)}/pods`, { metadata: { ...metadata, name }, spec }];
}

const GROUPS: Readonly<Record<string, Group>> = {
  web: { count: 600, podsEach: 100, make: deployment },
  batch: { count: 2900, podsEach: 10, make: (name, i) => job(name, i, {}, false) },
  train: { count: 1600, podsEach: 10, make: (name, i) => job(name, i, WITH_CLAIM, true) },
  task: { count: 13_000, podsEach: 1, make: pod },
  serve: { count: 12_000, podsEach: 1, make: (name, i) => pod(name, i, {}, 1) },
  plain: { count: 13_000, podsEach: 1, make: (name, i) => pod(name, i, ON_PLAIN_NODES) },
  "plain-gpu": { count: 7000, podsEach: 1, make: (name, i) => pod(name, i, ON_PLAIN_NODES, 1) },
};

export async function createTeam(api: Client, name: string): Promise<void> {
  await api.call("POST", "/api/v1/namespaces", { metadata: { name } });
  await api.send("POST", `/api/v1/namespaces/${name}/serviceaccounts`, { metadata: { name: "default" } });
  const devices = { requests: [{ name: "gpu", exactly: { deviceClassName: "gpu.nvidia.com" } }] };
  const template = { metadata: { name: "gpu" }, spec: { spec: { devices } } };
  await api.call("POST", `/apis/resource.k8s.io/v1/namespaces/${name}/resourceclaimtemplates`, template);
}

async function createPlainNode(api: Client, i: number): Promise<void> {
  const name = `plain-${i}`;
  const size = { cpu: "64", memory: "512Gi", pods: "110", [GPU]: "8" };
  await api.call("POST", "/api/v1/nodes", {
    metadata: { name, labels: { "kubernetes.io/hostname": name, [ZONE]: `zone-${i % 4}`, [PLAIN.key]: PLAIN.value } },
    status: { capacity: size, allocatable: size, conditions: [{ type: "Ready", status: "True" }] },
  });
  await api.patch(`/api/v1/nodes/${name}`, { spec: { taints: [{ ...PLAIN, effect: "NoSchedule" }] } });
}

/** Sends the groups mixed evenly. Resolves with the number of pods that are to come. */
export async function populate(api: Client, scale: number): Promise<number> {
  await inParallel(range(TEAMS), (i) => createTeam(api, teamOf(i)));
  await inParallel(range(Math.ceil(PLAIN_NODES * scale)), (i) => createPlainNode(api, i));
  const members = Object.entries(GROUPS).flatMap(([prefix, group]) =>
    range(Math.ceil(group.count * scale)).map((i) => ({ name: `${prefix}-${i}`, i, group })),
  );
  members.sort((a, b) => a.i / a.group.count - b.i / b.group.count);
  await inParallel(members, ({ name, i, group }) => api.call("POST", ...group.make(name, i)));
  return members.reduce((sum, { group }) => sum + group.podsEach, 0);
}
