import { expect, vi } from "vitest";
import { appWrappers, queues } from "../../../src/api/berth/index.ts";
import { systemClock } from "../../../src/api/clock.ts";
import { isAlreadyExists, isNotFound } from "../../../src/api/errors.ts";
import * as r from "../../../src/api/resources.ts";
import { createRuntime } from "../../../src/client/create-runtime.ts";
import { WorkQueue } from "../../../src/client/work-queue.ts";
import { GPU, namespace, podSpec, range } from "../../dispatch/manifests.ts";
import { PATIENT } from "./site.ts";

const NODES = 4;
/** Of 32, so that the quota binds before the nodes do. */
const QUOTA = 24;
const DRIVER = "accelerator.example.com";

export function seeded(state) {
  return (bound) => ((state = (state * 48271) % 2147483647) >> 8) % bound;
}

export async function addNode(api, name, gpus = 8) {
  const size = { cpu: "64", memory: "512Gi", pods: "110", [GPU]: String(gpus) };
  await api.create(r.nodes, {
    metadata: { name },
    status: { capacity: size, allocatable: size, conditions: [{ type: "Ready", status: "True" }] },
  });
  await api.patch(r.nodes, { name }, { type: "merge", body: { spec: { taints: null } } });
}

const gpusOf = ({ spec }) => Number(spec.containers[0].resources.limits?.[GPU] ?? 0);

/**
 * Submits gangs of every sort and plays their kubelets: a gang finishes once all its pods are bound, so one that is
 * left half bound never does. Throughout, it checks every node, every device and the quota.
 */
export async function startLoad(api) {
  const stopping = new AbortController();
  const runtime = createRuntime({ cluster: api, clock: systemClock, signal: stopping.signal, reportError() {} });
  for (const i of range(NODES)) {
    const name = `n${i}`;
    await addNode(api, name);
    const devices = range(2).map((d) => ({ name: `d${d}` }));
    await api.create(r.resourceSlices, {
      metadata: { name },
      spec: { driver: DRIVER, nodeName: name, pool: { name, generation: 1, resourceSliceCount: 1 }, devices },
    });
  }
  await api.create(r.deviceClasses, { metadata: { name: "any" }, spec: {} });
  const requests = [{ name: "one", exactly: { deviceClassName: "any" } }];
  await api.create(r.resourceClaimTemplates, {
    metadata: { namespace, name: "one" },
    spec: { spec: { devices: { requests } } },
  });
  await api.create(queues, { metadata: { name: "default" }, spec: { limit: { [GPU]: String(QUOTA) } } });
  await vi.waitFor(() => api.get(r.serviceAccounts, { namespace, name: "default" }), PATIENT);

  const [pods, claims] = [runtime.informers.of(r.pods), runtime.informers.of(r.resourceClaims)];
  const byGang = pods.index(({ metadata }) => metadata.labels?.gang);
  const bound = (gang) => [...byGang.get(gang).values()].filter(({ spec }) => spec.nodeName);
  const sizes = new Map();
  const violations = new Set();
  const checks = new WorkQueue(runtime, {
    name: "audit",
    async reconcile() {
      const live = [...pods.values()].filter(({ spec, status }) => spec.nodeName && status.phase !== "Succeeded");
      const sum = (some) => some.reduce((total, pod) => total + gpusOf(pod), 0);
      if (sum(live) > QUOTA) violations.add(`${sum(live)} GPUs are held`);
      for (const i of range(NODES))
        if (sum(live.filter(({ spec }) => spec.nodeName === `n${i}`)) > 8) violations.add(`n${i} is overfull`);
      const devices = [...claims.values()].flatMap(({ status }) => status.allocation?.devices.results ?? []);
      if (new Set(devices.map(({ pool, device }) => `${pool}/${device}`)).size < devices.length)
        violations.add("a device is allocated twice");
    },
  });
  const kubelet = new WorkQueue(runtime, {
    name: "gang",
    async reconcile(gang) {
      if (bound(gang).length < sizes.get(gang)) return;
      const finish = { type: "merge", body: { status: { phase: "Succeeded" } } };
      for (const { metadata, status } of bound(gang))
        if (status.phase !== "Succeeded") await api.patch(r.pods, metadata, finish, { subresource: "status" });
    },
  });
  claims.subscribe(() => checks.add("all"));
  pods.subscribe((pod) => {
    checks.add("all");
    // Long enough for gangs to overlap.
    if (pod?.spec.nodeName) kubelet.addAt(pod.metadata.labels.gang, Date.now() + 100);
  });

  const create = (resource, object) =>
    api.create(resource, object).catch((error) => expect(isAlreadyExists(error) || isNotFound(error)).toBe(true));
  async function submit(sort, name, size, gpus) {
    sizes.set(name, size);
    const labels = { gang: name };
    const spec = podSpec(
      gpus,
      sort === "claims" ? { resourceClaims: [{ name: "one", resourceClaimTemplateName: "one" }] } : {},
    );
    const job = {
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name },
      spec: { parallelism: size, completions: size, template: { metadata: { labels }, spec } },
    };
    const annotations = { "berth.dev/gang": name, "berth.dev/gang-size": String(size) };
    if (sort === "pods")
      await Promise.all(
        range(size).map((i) =>
          create(r.pods, { metadata: { namespace, name: `${name}-${i}`, labels, annotations }, spec }),
        ),
      );
    else if (sort === "wrapper")
      await create(appWrappers, {
        metadata: { namespace, name },
        spec: { resources: { GenericItems: [{ completionstatus: "Complete", generictemplate: job }] } },
      });
    else
      await create(r.jobs, {
        metadata: { namespace, name, labels: { "berth.dev/queue": "default" } },
        spec: { ...job.spec, suspend: true },
      });
  }
  const unfinished = () =>
    [...sizes].flatMap(([gang, size]) => {
      const done = bound(gang).filter(({ status }) => status.phase === "Succeeded").length;
      const made = [...byGang.get(gang).values()];
      // Kubernetes' Job controller makes spare pods while its view of them is stale. A second Job would be a second run.
      const owners = new Set(made.map(({ metadata }) => metadata.ownerReferences?.[0].uid));
      return done >= size && owners.size === 1
        ? []
        : `${gang}: ${done} done, ${bound(gang).length} bound, ${made.length} made of ${size} by ${owners.size} owners`;
    });

  return {
    unfinished,
    /** About twice what the quota holds at once. */
    async offer(prefix, random) {
      const sorts = range(12).map((i) => ["job", "wrapper", "pods", "claims"][i % 4]);
      await Promise.all(sorts.map((sort, i) => submit(sort, `${prefix}-${sort}-${i}`, 2 + random(2), 1 + random(3))));
    },
    /** Ends with a gang that needs the whole quota, which would not start if any had leaked. */
    async drain(prefix) {
      await expect.poll(unfinished, PATIENT).toEqual([]);
      await submit("pods", `${prefix}-all`, QUOTA / 8, 8);
      await expect.poll(unfinished, PATIENT).toEqual([]);
      expect([...violations]).toEqual([]);
    },
    stop: () => stopping.abort(),
  };
}
