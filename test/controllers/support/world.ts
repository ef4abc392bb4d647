import { ignoreNotFound } from "../../../src/api/errors.ts";
import { namespaces, nodes, pods } from "../../../src/api/resources.ts";
import { formatTime } from "../../../src/api/time.ts";

export interface Host {
  cluster;
  nowMs(): number;
  /** Returns once the controllers have done all that they will in the given time. */
  pass(ms: number): Promise<void>;
}

/** A story runs on Berth in virtual time and, unless it needs long waits, on Kubernetes too. */
export interface Story {
  name: string;
  isVirtualOnly?: boolean;
  run(world: World): Promise<void>;
}

/** A pod template that no scheduler takes, so that the test places the pods. */
export function template(image = "v1", spec = {}, labels = { app: "web" }) {
  const containers = [{ name: "main", image, ports: [{ name: "http", containerPort: 8080 }] }];
  return { metadata: { labels }, spec: { schedulerName: "test", containers, ...spec } };
}

export function workload(spec = {}, name = "web") {
  return { metadata: { name }, spec: { selector: { matchLabels: { app: "web" } }, template: template(), ...spec } };
}

export const image = (name) => ({ spec: { template: template(name) } });
export const imageOf = (pod) => pod.spec.containers[0].image;
export const condition = (object, type) => object.status?.conditions?.find((one) => one.type === type);
export const isLive = (pod) => !pod.metadata.deletionTimestamp && !["Succeeded", "Failed"].includes(pod.status.phase);
export const isReady = (pod) => condition(pod, "Ready")?.status === "True";

/** One namespace, its nodes, and the kubelet of those nodes. Each action waits for the controllers to respond. */
export class World {
  readonly cluster;
  private addresses = 0;

  constructor(
    readonly host: Host,
    readonly namespace = "story",
  ) {
    this.cluster = host.cluster;
  }

  async open() {
    await this.cluster.create(namespaces, { metadata: { name: this.namespace } });
    await this.addNode("a");
    return this;
  }

  pass(ms = 0) {
    return this.host.pass(ms);
  }

  nodeName(suffix) {
    return `${this.namespace}-${suffix}`;
  }

  async addNode(suffix, spec = {}) {
    const metadata = {
      name: this.nodeName(suffix),
      labels: { story: this.namespace, "topology.kubernetes.io/zone": "west" },
      annotations: { "berth.dev/simulated": "true" },
    };
    await this.cluster.create(nodes, { metadata, spec, status: { conditions: [{ type: "Ready", status: "True" }] } });
    await this.pass();
  }

  private at(resource, name) {
    return { namespace: resource.namespaced ? this.namespace : undefined, name };
  }

  async create(resource, object) {
    const metadata = { ...object.metadata, ...this.at(resource, object.metadata.name) };
    const created = await this.cluster.create(resource, { ...object, metadata });
    await this.pass();
    return created;
  }

  async patch(resource, name, body, subresource?) {
    await this.cluster.patch(resource, this.at(resource, name), { type: "merge", body }, { subresource });
    await this.pass();
  }

  async delete(resource, name, options = { propagationPolicy: "Background" }) {
    await this.cluster.delete(resource, this.at(resource, name), options);
    await this.pass();
  }

  get(resource, name) {
    return this.cluster.get(resource, this.at(resource, name)).catch(ignoreNotFound);
  }

  async list(resource) {
    return (await this.cluster.list(resource, { namespace: this.at(resource, "").namespace })).items;
  }

  async names(resource) {
    return (await this.list(resource)).map((object) => object.metadata.name).sort();
  }

  async pods(matches = isLive) {
    return (await this.list(pods)).filter(matches);
  }

  private setStatus(pod, status) {
    return this.cluster.patch(pods, pod.metadata, { type: "strategic", body: { status } }, { subresource: "status" });
  }

  /** Binds and starts the live pods that match, at most `count` of them. */
  async start(matches = (_pod) => true, { count = Infinity, ready = true } = {}) {
    const waiting = await this.pods((pod) => isLive(pod) && isReady(pod) !== ready && matches(pod));
    await Promise.all(waiting.slice(0, count).map((pod) => this.run(pod, ready)));
    await this.pass();
  }

  async run(pod, ready = true) {
    const pinned = pod.spec.affinity?.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0];
    const target = { name: pinned?.matchFields[0].values[0] ?? this.nodeName("a") };
    const body = { apiVersion: "v1", kind: "Binding", metadata: { name: pod.metadata.name }, target };
    if (!pod.spec.nodeName)
      await this.cluster.call(pods, pod.metadata, { method: "POST", subresource: "binding", body });
    const ip = pod.status.podIP ?? `10.1.${++this.addresses >> 8}.${this.addresses & 255}`;
    const lastTransitionTime = formatTime(this.host.nowMs());
    const conditions = [{ type: "Ready", status: ready ? "True" : "False", lastTransitionTime }];
    await this.setStatus(pod, { phase: "Running", podIP: ip, podIPs: [{ ip }], conditions });
  }

  /** Ends live pods with an exit code. */
  async end(exitCode, matches = (_pod) => true, count = Infinity) {
    const chosen = (await this.pods((pod) => isLive(pod) && matches(pod))).slice(0, count);
    await Promise.all(chosen.map((pod) => this.exit(pod, exitCode)));
    await this.pass();
  }

  exit(pod, exitCode) {
    const state = { terminated: { exitCode, finishedAt: formatTime(this.host.nowMs()) } };
    return this.setStatus(pod, {
      phase: exitCode === 0 ? "Succeeded" : "Failed",
      conditions: [{ type: "Ready", status: "False" }],
      containerStatuses: [{ name: "main", image: imageOf(pod), imageID: "", ready: false, restartCount: 0, state }],
    });
  }

  /** Stops the pods that are being deleted. */
  async reap() {
    const leaving = await this.pods((pod) => pod.metadata.deletionGracePeriodSeconds > 0);
    for (const pod of leaving) {
      // Failed before deleted, as a kubelet does, but only where a Job is there to see it.
      if (pod.metadata.finalizers) await this.exit(pod, 137);
      const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
      await this.cluster.delete(pods, pod.metadata, options).catch(ignoreNotFound);
    }
    await this.pass();
  }

  /** Starts and stops pods until there are none to start or stop. */
  async converge(matches = (_pod) => true) {
    const isDue = (pod) =>
      pod.metadata.deletionGracePeriodSeconds > 0 || (isLive(pod) && !isReady(pod) && matches(pod));
    while ((await this.pods(isDue)).length > 0) {
      await this.reap();
      await this.start(matches);
    }
  }
}
