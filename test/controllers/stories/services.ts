import { expect } from "vitest";
import {
  deployments,
  endpoints,
  endpointSlices,
  podDisruptionBudgets,
  pods,
  replicaSets,
  services,
} from "../../../src/api/resources.ts";
import { condition, isReady, type Story, template, workload } from "../support/world.ts";

const service = (spec = {}) => ({
  metadata: { name: "web", labels: { tier: "front" } },
  spec: { selector: { app: "web" }, ports: [{ name: "web", port: 80, targetPort: "http" }], ...spec },
});
const sliced = async (w) => (await w.list(endpointSlices)).flatMap((slice) => slice.endpoints ?? []);
const budget = (spec) => ({ metadata: { name: "web" }, spec: { selector: { matchLabels: { app: "web" } }, ...spec } });

export const serviceStories: Story[] = [
  {
    name: "endpoints follow the readiness and deletion of pods",
    async run(w) {
      await w.create(services, service());
      await w.create(replicaSets, workload({ replicas: 2 }));
      await w.start();
      await w.start(undefined, { ready: false, count: 1 });
      const [subset] = (await w.get(endpoints, "web")).subsets;
      expect([subset.addresses.length, subset.notReadyAddresses.length, subset.ports[0].port]).toEqual([1, 1, 8080]);
      await w.delete(pods, (await w.pods(isReady))[0].metadata.name);
      expect((await w.get(endpoints, "web")).subsets[0].addresses).toBeUndefined();
      expect((await sliced(w)).map((one) => one.conditions)).toContainEqual({
        ready: false,
        serving: true,
        terminating: true,
      });
      await w.delete(services, "web");
      expect([await w.names(endpoints), await w.names(endpointSlices)]).toEqual([[], []]);
    },
  },
  {
    name: "a headless Service publishes host names, ready or not",
    async run(w) {
      await w.create(services, service({ clusterIP: "None", ports: [], publishNotReadyAddresses: true }));
      await w.create(pods, {
        ...template("v1", { hostname: "rank-0", subdomain: "web" }),
        metadata: { name: "one", labels: { app: "web" } },
      });
      await w.start();
      await w.start(undefined, { ready: false });
      expect(await sliced(w)).toMatchObject([
        { hostname: "rank-0", zone: "west", conditions: { ready: true, serving: false } },
      ]);
      await w.patch(pods, "one", { metadata: { labels: { app: "other" } } });
      expect(await sliced(w)).toEqual([]);
    },
  },
  {
    name: "Endpoints written by hand are mirrored",
    async run(w) {
      await w.create(services, service({ selector: undefined }));
      await w.create(endpoints, {
        metadata: { name: "web" },
        subsets: [{ addresses: [{ ip: "192.0.2.1" }], ports: [{ name: "web", port: 81 }] }],
      });
      expect(await sliced(w)).toEqual([{ addresses: ["192.0.2.1"], conditions: { ready: true } }]);
    },
  },
  {
    name: "a change to one of many pods rewrites one slice",
    isVirtualOnly: true,
    async run(w) {
      await w.create(replicaSets, workload({ replicas: 210 }));
      await w.start();
      await w.create(services, service());
      const before = await w.list(endpointSlices);
      expect(before.map((slice) => slice.endpoints.length).sort()).toEqual([10, 100, 100]);
      await w.start(undefined, { ready: false, count: 1 });
      expect((await w.list(endpointSlices)).filter((slice) => !before.includes(slice))).toHaveLength(1);
    },
  },
  ...[
    { spec: { minAvailable: 1 }, desiredHealthy: 1 },
    { spec: { minAvailable: "50%" }, desiredHealthy: 3 },
    { spec: { maxUnavailable: "30%" }, desiredHealthy: 3 },
    { spec: { maxUnavailable: 0 }, desiredHealthy: 5 },
  ].map(({ spec, desiredHealthy }) => ({
    name: `a disruption budget of ${JSON.stringify(spec)} wants ${desiredHealthy} of 5 pods`,
    async run(w) {
      await w.create(deployments, workload({ replicas: 5 }));
      await w.create(podDisruptionBudgets, budget(spec));
      await w.start(undefined, { count: 4 });
      const disruptionsAllowed = Math.max(4 - desiredHealthy, 0);
      expect((await w.get(podDisruptionBudgets, "web")).status).toMatchObject({
        expectedPods: 5,
        currentHealthy: 4,
        desiredHealthy,
        disruptionsAllowed,
      });
    },
  })),
  {
    name: "an eviction that never happens stops counting against the budget",
    isVirtualOnly: true,
    async run(w) {
      await w.create(replicaSets, workload({ replicas: 2 }));
      await w.start();
      await w.create(podDisruptionBudgets, budget({ minAvailable: 1 }));
      const disruptedPods = { [(await w.names(pods))[0]]: new Date(w.host.nowMs()).toISOString() };
      await w.patch(podDisruptionBudgets, "web", { status: { disruptedPods } }, "status");
      expect(condition(await w.get(podDisruptionBudgets, "web"), "DisruptionAllowed").status).toBe("False");
      await w.pass(120_000);
      expect((await w.get(podDisruptionBudgets, "web")).status).toMatchObject({ disruptionsAllowed: 1 });
    },
  },
];
