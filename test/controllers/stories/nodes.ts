import { expect } from "vitest";
import { leases, nodes, pods } from "../../../src/api/resources.ts";
import { formatMicroTime } from "../../../src/api/time.ts";
import { condition, isReady, type Story, template } from "../support/world.ts";

const taints = async (w, name) =>
  ((await w.get(nodes, name)).spec?.taints ?? []).map(({ key, effect }) => `${key.split("/").at(-1)} ${effect}`);
const setConditions = (w, name, statuses) =>
  w.patch(
    nodes,
    name,
    { status: { conditions: Object.entries(statuses).map(([type, status]) => ({ type, status })) } },
    "status",
  );
const addRealNode = (w, name) =>
  w.create(nodes, { metadata: { name }, status: { conditions: [{ type: "Ready", status: "True" }] } });
const tolerating = (tolerationSeconds) => ({
  tolerations: [{ operator: "Exists", effect: "NoExecute", tolerationSeconds }],
});

async function runPod(w, name, nodeName, spec = {}) {
  await w.create(pods, { ...template("v1", { nodeName, ...spec }), metadata: { name } });
  await w.start();
}

const stories: Story[] = [
  {
    name: "conditions become taints, and the taints go with them",
    async run(w) {
      const name = w.nodeName("a");
      await w.addNode("b");
      await w.patch(nodes, name, { spec: { unschedulable: true, taints: [{ key: "own", effect: "NoSchedule" }] } });
      await setConditions(w, name, { Ready: "False", DiskPressure: "True" });
      expect(await taints(w, name)).toEqual([
        "own NoSchedule",
        "unschedulable NoSchedule",
        "not-ready NoSchedule",
        "disk-pressure NoSchedule",
        "not-ready NoExecute",
      ]);
      await w.patch(nodes, name, { spec: { unschedulable: false } });
      await setConditions(w, name, { Ready: "True" });
      expect(await taints(w, name)).toEqual(["own NoSchedule"]);
    },
  },
  {
    name: "a node that stops renewing its lease becomes unreachable, and loses its pods",
    async run(w) {
      await addRealNode(w, "real");
      await runPod(w, "patient", "real", tolerating(300));
      await w.pass(40_000);
      await w.cluster.create(leases, {
        metadata: { namespace: "kube-node-lease", name: "real" },
        spec: { renewTime: formatMicroTime(0) },
      });
      await w.pass(49_000);
      expect(await taints(w, "real")).toEqual([]);
      await w.pass(1000);
      expect(await taints(w, "real")).toEqual(["unreachable NoSchedule", "unreachable NoExecute"]);
      expect(await taints(w, w.nodeName("a"))).toEqual([]);
      await w.pass(299_000);
      expect((await w.pods()).map(isReady)).toEqual([false]);
      await w.pass(1000);
      expect(await w.pods()).toEqual([]);
      expect(condition(await w.get(pods, "patient"), "DisruptionTarget").reason).toBe("DeletionByTaintManager");
      await w.patch(nodes, "real", {
        spec: { taints: [{ key: "node.kubernetes.io/out-of-service", effect: "NoExecute" }] },
      });
      expect(await w.names(pods)).toEqual([]);
    },
  },
  {
    name: "nothing is evicted while every node is down",
    async run(w) {
      await setConditions(w, w.nodeName("a"), { Ready: "Unknown" });
      expect(await taints(w, w.nodeName("a"))).toEqual(["unreachable NoSchedule"]);
      await w.addNode("b");
      expect(await taints(w, w.nodeName("a"))).toContain("unreachable NoExecute");
    },
  },
  {
    name: "nodes that fail together are emptied one at a time",
    async run(w) {
      for (const suffix of ["b", "c"]) await w.addNode(suffix);
      for (const suffix of ["b", "c"]) await setConditions(w, w.nodeName(suffix), { Ready: "False" });
      expect(await taints(w, w.nodeName("c"))).toEqual(["not-ready NoSchedule"]);
      await w.pass(10_000);
      expect(await taints(w, w.nodeName("c"))).toContain("not-ready NoExecute");
    },
  },
  {
    name: "a NoExecute taint evicts by toleration, unless it is lifted in time",
    async run(w) {
      const name = w.nodeName("a");
      await runPod(w, "intolerant", name);
      await runPod(w, "patient", name, tolerating(60));
      await w.patch(nodes, name, { spec: { taints: [{ key: "drain", effect: "NoExecute" }] } });
      await w.pass(59_000);
      await w.patch(nodes, name, { spec: { taints: null } });
      await w.patch(nodes, name, { spec: { taints: [{ key: "drain", effect: "NoExecute" }] } });
      await w.pass(59_000);
      expect((await w.pods()).map((pod) => pod.metadata.name)).toEqual(["patient"]);
    },
  },
  {
    name: "the pods of a deleted node go, unless it comes back",
    async run(w) {
      await w.addNode("b");
      for (const suffix of ["a", "b"]) {
        await runPod(w, suffix, w.nodeName(suffix));
        await w.delete(nodes, w.nodeName(suffix));
      }
      await w.pass(30_000);
      await w.addNode("b");
      await w.pass(10_000);
      expect(await w.names(pods)).toEqual(["b"]);
    },
  },
];

/** These take minutes, and depend on the health of every node in the cluster. */
export const nodeStories = stories.map((story) => ({ ...story, isVirtualOnly: true }));
