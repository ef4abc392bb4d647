import { expect, test } from "vitest";
import { customResourceDefinitions, jobs, pods } from "../../src/api/resources.ts";
import { readQueue } from "../../src/cli/workloads.ts";
import { adapterFor } from "../../src/model/job-kinds/adapter.ts";
import { assertJobKinds, withStockKinds } from "../../src/model/job-kinds/configuration.ts";
import { STOCK_JOB_KINDS } from "../../src/model/job-kinds/table.ts";
import { rowAt } from "../../src/model/queue-rows.ts";
import { jobSets, labelled, looseCrd, ownedBy, rayClusters, rayJobs, threePods } from "./custom-kinds.ts";
import { job, namespace, pod, podSpec, range } from "./manifests.ts";
import { stage } from "./stage.ts";

const isSuspended = ({ spec }) => (spec.runPolicy ?? spec).suspend;

/** Does what the kind's own controller would. */
async function makePods(s, resource) {
  let ownerReferences = ownedBy(await s.get(resource, "train"));
  if (resource === jobSets) {
    // The label of a child does not queue it a second time.
    const child = job("train-a", 3, 8, { suspend: false });
    return s.create(jobs, { ...child, metadata: { ...child.metadata, ownerReferences } });
  }
  if (resource === rayJobs) {
    await s.create(rayClusters, { metadata: { namespace, name: "cluster", ownerReferences } });
    ownerReferences = ownedBy(await s.get(rayClusters, "cluster"));
  }
  return s.create(pods, ...range(3).map((i) => pod(`train-${i}`, 8, { ownerReferences })));
}

test.each(threePods())(
  "a $resource.kind, installed later, is held until all its pods fit",
  async ({ resource, spec, ending }) => {
    const s = await stage(3);
    await s.create(pods, pod("blocker", 8));
    await s.create(customResourceDefinitions, looseCrd(resource), looseCrd(rayClusters));
    await s.create(resource, labelled("train", spec));
    const waiting = await s.get(resource, "train");
    expect(isSuspended(waiting)).toBe(true);
    expect(waiting.metadata.annotations["berth.dev/reason"]).toContain("needs 24");

    await s.delete(pods, "blocker");
    await s.advance(31_000);
    expect(isSuspended(await s.get(resource, "train"))).toBe(false);

    s.kill();
    await s.create(pods, pod("rival", 8));
    await s.start();
    await makePods(s, resource);
    expect(await s.nodesOf("train")).toEqual(["n0", "n1", "n2"]);
    expect(await s.nodesOf("rival")).toEqual([]);

    expect((await readQueue({ cluster: s.cluster, namespace })).items.map((item) => rowAt(item, 0))).toMatchObject([
      { kind: resource.kind, name: "train", gpus: 24, state: "Running", podNames: { length: 3 } },
      { name: "rival" },
    ]);

    // Its slots stay its own until it has ended.
    for (const name of await s.names(pods))
      if (name.startsWith("train"))
        await s.patch(pods, name, { status: { phase: "Succeeded" } }, { subresource: "status" });
    expect(await s.nodesOf("rival")).toEqual([]);
    await s.patch(resource, "train", { status: ending }, { subresource: "status" });
    expect(await s.nodesOf("rival")).toHaveLength(1);
  },
);

test.each([
  [{ ...threePods()[3].spec, shutdownAfterJobFinishes: false }, "only if spec.shutdownAfterJobFinishes is true"],
  [{ shutdownAfterJobFinishes: true, clusterSelector: { a: "b" } }, "it has no pod template at"],
  [
    { rayClusterSpec: { workerGroupSpecs: [{ replicas: "2", template: { spec: podSpec(1) } }] } },
    "spec.rayClusterSpec.workerGroupSpecs.0.replicas must be a whole number",
  ],
])("a job that cannot be queued says why (%#)", (spec, reason) => {
  const classes = { priority: new Map(), runtime: new Map() };
  expect(adapterFor(STOCK_JOB_KINDS[3]).workloadOf(labelled("a", spec), classes, ["berth"]).obstacle).toContain(reason);
});

test("a configured row is added to the stock ones, or replaces one", () => {
  const [jobSet, pyTorch] = STOCK_JOB_KINDS;
  const given = [
    { ...jobSet, version: "v2" },
    { ...pyTorch, kind: "TFJob", plural: "tfjobs" },
  ];
  assertJobKinds([...STOCK_JOB_KINDS, ...given]);
  expect(withStockKinds(given)).toEqual([given[0], ...STOCK_JOB_KINDS.slice(1), given[1]]);
});

test.each([
  [{ suspend: undefined }, "jobKinds[0].suspend must be a path such as spec.suspend"],
  [{ podsets: [] }, 'jobKinds[0] has the unknown field "podsets"'],
  [{ podSets: [] }, "jobKinds[0].podSets must be a list that is not empty"],
  [{ podSets: [{ at: "spec", template: "t", count: [3] }] }, "jobKinds[0].podSets[0].count[0] must be a path"],
])("a faulty row is refused with its place (%#)", (change, message) => {
  expect(() => assertJobKinds([{ ...STOCK_JOB_KINDS[0], ...change }])).toThrow(message);
});
