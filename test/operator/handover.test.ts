import { expect, test } from "vitest";
import { ApiError } from "../../src/api/errors.ts";
import { configMaps, jobs, pods } from "../../src/api/resources.ts";
import { Handover } from "../../src/operator/handover.ts";
import { job, namespace, pod, range } from "../dispatch/manifests.ts";
import { testCluster } from "../support/cluster.ts";

const options = { jobKinds: [], authors: undefined, namespace: "kube-system" };
const newCluster = () => testCluster({ controllers: "garbagecollector,serviceaccount" });

async function handOver(c, cluster = c.cluster) {
  const handover = new Handover({ ...c.runtime, cluster }, options);
  let isDone = false;
  const run = async () => {
    for (const step of ["interrupted", "dependants"]) for (const one of await handover[step]()) await one.handOver?.();
  };
  const running = run()
    .catch(() => {})
    .finally(() => (isDone = true));
  for (const _ of range(100)) if (!isDone) await c.advance(10_000);
  await running;
}

/** From its `nth` write on, for `count` writes, it fails: either before the write or after it. */
function failing(cluster, nth, count, lands) {
  let writes = 0;
  const wrap =
    (method) =>
    async (...args) => {
      const isBroken = method in { create: 1, delete: 1 } && ++writes >= nth && writes < nth + count;
      const reply =
        isBroken && !(lands && writes === nth)
          ? undefined
          : await cluster[method](...args).catch((error) => (isBroken ? undefined : Promise.reject(error)));
      if (isBroken) throw new ApiError(500, "InternalError", "no answer");
      return reply;
    };
  return Object.fromEntries(["get", "list", "create", "delete", "patch"].map((method) => [method, wrap(method)]));
}

const faults = range(5).flatMap((i) =>
  [1, Infinity].flatMap((count) => [true, false].map((lands) => [i + 1, count, lands])),
);

test.each(faults)("nothing is lost if write %i and %d in all fail (it lands: %s)", async (nth, count, lands) => {
  for (const [resource, object] of [
    [jobs, job("work", 1, 1)],
    [pods, pod("work", 1)],
  ]) {
    const c = await newCluster();
    await c.settle();
    await c.cluster.create(resource, object);
    await handOver(c, failing(c.cluster, nth, count, lands));
    await handOver(c);
    const { spec } = await c.cluster.get(resource, { namespace, name: "work" });
    expect((spec.template?.spec ?? spec).schedulerName).toBe("default-scheduler");
    expect((await c.cluster.list(configMaps, { labelSelector: "berth.dev/replacement" })).items).toEqual([]);
  }
});

test.each([
  [{}, false],
  [{ "berth.dev/hold": "true" }, true],
  [{ "berth.dev/after": "other" }, true],
])("a Job with the annotations %j is left suspended: %s", async (annotations, suspend) => {
  const c = await newCluster();
  const { metadata, ...rest } = job("work", 1, 1);
  await c.cluster.create(jobs, { ...rest, metadata: { ...metadata, annotations } });
  await handOver(c);
  expect((await c.cluster.get(jobs, metadata)).spec).toMatchObject({
    suspend,
    template: { spec: { schedulerName: "default-scheduler" } },
  });
});
