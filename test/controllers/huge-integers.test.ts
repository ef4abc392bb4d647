/** Past 2^53 an int64 is a bigint, on which arithmetic with a number throws. */
import { expect, test } from "vitest";
import { builtIn } from "../../src/api/facts/index.ts";
import * as r from "../../src/api/resources.ts";
import { mutate, mutationsOf } from "../real/differential/mutations.ts";
import { testCluster } from "../support/cluster.ts";
import { berthWorld } from "./support/berth.ts";
import { template, workload } from "./support/world.ts";

const HUGE = 2n ** 63n - 1n;
/** The odd value that only an int64 is given. */
const WIDE = 4_294_967_296;

const files = import.meta.glob("../support/samples/*.ts", { eager: true });
const exported: any[] = Object.values(files).flatMap((file) => Object.values(file).flat());
const samples = [...new Set(exported.filter((sample) => sample?.resource && sample.object))];

const unlessRefused = (error) => {
  if (!(error.code >= 400 && error.code < 500)) throw error;
};

test("no sample with a huge integer upsets the server or a controller", async () => {
  const c = await testCluster();
  let stored = 0;
  for (const { resource, object } of samples) {
    const wide = mutationsOf(builtIn(resource).schema, object).filter(({ value }) => value === WIDE);
    for (const mutation of wide) {
      const changed = mutate(object, { ...mutation, value: HUGE });
      changed.metadata = { ...changed.metadata, name: `huge-${stored}`, namespace: "default" };
      const created = await c.cluster.create(resource, changed).catch(unlessRefused);
      if (!created) continue;
      stored++;
      if (mutation.path[0] === "status")
        await c.cluster.update(resource, changed, { subresource: "status" }).catch(unlessRefused);
      await c.advance(1000);
      await c.cluster.delete(resource, created.metadata, { propagationPolicy: "Background" }).catch(unlessRefused);
      await c.advance(1000);
      expect([mutation.label, c.errors]).toEqual([mutation.label, []]);
    }
  }
  expect(stored).toBeGreaterThan(20);
});

test("workloads with huge deadlines, grace periods and revisions run and end", async () => {
  const { world, plane } = await berthWorld();
  const w = await world.open();
  await w.create(r.resourceQuotas, { metadata: { name: "few" }, spec: { hard: { pods: "9" } } });
  const patient = template("v1", { terminationGracePeriodSeconds: HUGE, restartPolicy: "Never" }, { app: "job" });
  await w.create(r.jobs, { metadata: { name: "job" }, spec: { activeDeadlineSeconds: HUGE, template: patient } });
  await w.create(r.controllerRevisions, {
    metadata: { name: "old", labels: { app: "web" } },
    revision: HUGE - 1n,
    data: {},
  });
  await w.create(r.statefulSets, workload());
  await w.start();
  const [pod] = await w.pods((one) => one.metadata.labels.app === "job");
  await w.delete(r.pods, pod.metadata.name);
  expect((await w.get(r.pods, pod.metadata.name)).metadata.deletionGracePeriodSeconds).toBe(HUGE);
  await w.delete(r.pods, pod.metadata.name, { gracePeriodSeconds: HUGE - 1n });
  expect((await w.get(r.jobs, "job")).status.failed).toBe(1);
  expect((await w.list(r.controllerRevisions)).map(({ revision }) => revision)).toEqual([HUGE - 1n, HUGE]);
  expect(plane.errors).toEqual([]);
});

test("a definition with huge bounds checks its objects", async () => {
  const c = await testCluster();
  const text = { type: "string", maxLength: HUGE };
  const properties = {
    list: { type: "array", maxItems: HUGE, items: { ...text, "x-kubernetes-validations": [{ rule: "true" }] } },
    map: { type: "object", maxProperties: HUGE, additionalProperties: text },
    long: { ...text, minLength: HUGE },
  };
  const define = (schema) =>
    c.cluster.create(r.customResourceDefinitions, {
      metadata: { name: "things.example.com" },
      spec: {
        group: "example.com",
        scope: "Cluster",
        names: { kind: "Thing", plural: "things" },
        versions: [
          { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object", ...schema } } },
        ],
      },
    });
  await define({ properties });
  const things = { group: "example.com", version: "v1", kind: "Thing", plural: "things", namespaced: false };
  await c.cluster.create(things, { metadata: { name: "a" }, list: ["x"], map: { a: "x" } });
  await expect(c.cluster.create(things, { metadata: { name: "b" }, long: "x" })).rejects.toMatchObject({ code: 422 });
  await expect(
    define({ properties, "x-kubernetes-validations": [{ rule: "self.list.all(x, x in self.map)" }] }),
  ).rejects.toMatchObject({ code: 422 });
});
