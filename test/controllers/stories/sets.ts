import { expect } from "vitest";
import {
  controllerRevisions,
  daemonSets,
  nodes,
  persistentVolumeClaims,
  pods,
  statefulSets,
} from "../../../src/api/resources.ts";
import { image, imageOf, isLive, type Story, template, workload } from "../support/world.ts";

const images = async (w) => (await w.pods()).map(imageOf);
const revisions = async (w) =>
  Object.fromEntries((await w.list(controllerRevisions)).map((one) => [imageOf(one.data.spec.template), one.revision]));
const daemon = (w, name = "v1") => template(name, { nodeSelector: { story: w.namespace } });
const claims = {
  serviceName: "web",
  volumeClaimTemplates: [
    {
      metadata: { name: "data" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    },
  ],
};

async function runDaemons(w, spec = {}) {
  await w.addNode("b");
  await w.addNode("c");
  await w.create(daemonSets, workload({ template: daemon(w), ...spec }));
  await w.converge();
}

async function runStateful(w, spec) {
  await w.create(statefulSets, workload({ serviceName: "web", replicas: 3, ...spec }));
  await w.converge();
}

export const setStories: Story[] = [
  {
    name: "a DaemonSet follows nodes, their labels and their taints",
    async run(w) {
      await runDaemons(w);
      const taints = [{ key: "special", effect: "NoSchedule" }];
      await w.addNode("d", { taints });
      // Kubernetes does not recount for this change alone.
      await w.cluster.patch(nodes, { name: w.nodeName("b") }, { type: "merge", body: { spec: { taints } } });
      await w.patch(nodes, w.nodeName("c"), { metadata: { labels: { story: null } } });
      await w.reap();
      expect((await w.pods()).map((pod) => pod.spec.nodeName).sort()).toEqual([w.nodeName("a"), w.nodeName("b")]);
      expect((await w.get(daemonSets, "web")).status).toMatchObject({
        desiredNumberScheduled: 1,
        numberMisscheduled: 1,
      });
    },
  },
  ...[
    { updateStrategy: {}, atFirst: ["v1", "v1"], atLast: "v2" },
    {
      updateStrategy: { rollingUpdate: { maxSurge: 2, maxUnavailable: 0 } },
      atFirst: ["v1", "v1", "v1", "v2", "v2"],
      atLast: "v2",
    },
    { updateStrategy: { type: "OnDelete" }, atFirst: ["v1", "v1", "v1"], atLast: "v1" },
  ].map(({ updateStrategy, atFirst, atLast }) => ({
    name: `a DaemonSet updates by the strategy ${JSON.stringify(updateStrategy)}`,
    async run(w) {
      await runDaemons(w, { updateStrategy });
      // The status describes each node's oldest pod, and creation times are whole seconds.
      await w.pass(1000);
      await w.patch(daemonSets, "web", { spec: { template: daemon(w, "v2") } });
      expect((await images(w)).sort()).toEqual(atFirst);
      await w.converge();
      expect([await images(w), await revisions(w)]).toEqual([[atLast, atLast, atLast], { v1: 1, v2: 2 }]);
    },
  })),
  {
    name: "a daemon that keeps failing is replaced ever more slowly",
    isVirtualOnly: true,
    async run(w) {
      await w.create(daemonSets, workload());
      for (const seconds of [0, 1, 2, 4]) {
        await w.end(1);
        expect(await w.pods()).toHaveLength(seconds === 0 ? 1 : 0);
        await w.pass(seconds * 1000);
        expect(await w.pods()).toHaveLength(1);
      }
    },
  },
  {
    name: "a StatefulSet starts in order and stops in reverse",
    async run(w) {
      await w.create(statefulSets, workload({ replicas: 3, ...claims }));
      expect(await w.names(pods)).toEqual(["web-0"]);
      await w.converge();
      await w.patch(statefulSets, "web", { spec: { replicas: 1 } });
      expect((await w.pods(isLive)).map((pod) => pod.metadata.name)).toEqual(["web-0", "web-1"]);
      await w.converge();
      expect(await w.names(persistentVolumeClaims)).toEqual(["data-web-0", "data-web-1", "data-web-2"]);
    },
  },
  {
    name: "a parallel StatefulSet starts at once, from its first ordinal",
    async run(w) {
      await w.create(statefulSets, workload({ replicas: 2, podManagementPolicy: "Parallel", ordinals: { start: 5 } }));
      expect(await w.names(pods)).toEqual(["web-5", "web-6"]);
    },
  },
  {
    name: "a StatefulSet updates down to its partition, and can return",
    async run(w) {
      await runStateful(w, { updateStrategy: { type: "RollingUpdate", rollingUpdate: { partition: 1 } } });
      await w.patch(statefulSets, "web", image("v2"));
      await w.converge();
      await w.delete(pods, "web-0");
      await w.converge();
      expect(await images(w)).toEqual(["v1", "v2", "v2"]);
      await w.patch(statefulSets, "web", image("v1"));
      await w.converge();
      expect([await images(w), await revisions(w)]).toEqual([["v1", "v1", "v1"], { v1: 3, v2: 2 }]);
    },
  },
  {
    name: "a StatefulSet replaces a failed pod and prunes its history",
    async run(w) {
      await runStateful(w, { replicas: 1, revisionHistoryLimit: 1 });
      for (const name of ["v2", "v3"]) {
        await w.patch(statefulSets, "web", image(name));
        await w.converge();
      }
      await w.end(1);
      expect([await images(w), await revisions(w)]).toEqual([["v3"], { v2: 2, v3: 3 }]);
    },
  },
  {
    name: "claims go with their pod or their set, as the retention policy says",
    async run(w) {
      await runStateful(w, {
        ...claims,
        persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete", whenDeleted: "Delete" },
      });
      await w.patch(statefulSets, "web", { spec: { replicas: 2 } });
      await w.converge();
      expect(await w.names(persistentVolumeClaims)).toEqual(["data-web-0", "data-web-1"]);
      await w.delete(statefulSets, "web");
      expect(await w.names(persistentVolumeClaims)).toHaveLength(2);
      await w.reap();
      expect(await w.names(persistentVolumeClaims)).toEqual([]);
    },
  },
];
