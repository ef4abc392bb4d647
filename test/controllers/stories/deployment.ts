import { expect } from "vitest";
import { deployments, pods, replicaSets, replicationControllers } from "../../../src/api/resources.ts";
import { condition, image, imageOf, isReady, type Story, template, workload } from "../support/world.ts";

const REVISION = "deployment.kubernetes.io/revision";
const rolling = (maxSurge, maxUnavailable) => ({ rollingUpdate: { maxSurge, maxUnavailable } });
const byImage = async (w, valueOf) =>
  Object.fromEntries((await w.list(replicaSets)).map((set) => [imageOf(set.spec.template), valueOf(set)]));
const sizes = (w) => byImage(w, (set) => set.spec.replicas);
const revisions = (w) => byImage(w, (set) => set.metadata.annotations[REVISION]);
const progress = async (w) => condition(await w.get(deployments, "web"), "Progressing").reason;

async function deploy(w, spec, ...images) {
  await w.create(deployments, workload(spec));
  await w.converge();
  for (const name of images) {
    await w.patch(deployments, "web", image(name));
    await w.converge();
  }
}

export const deploymentStories: Story[] = [
  ...[
    { resource: replicaSets, selector: { matchLabels: { app: "web" } } },
    { resource: replicationControllers, selector: { app: "web" } },
  ].map(({ resource, selector }) => ({
    name: `a ${resource.kind} adopts, replaces, releases and scales down its least ready pods`,
    async run(w) {
      await w.create(pods, { ...template(), metadata: { name: "stray", labels: { app: "web" } } });
      await w.create(resource, workload({ selector, replicas: 3 }));
      expect((await w.get(pods, "stray")).metadata.ownerReferences).toMatchObject([{ name: "web", controller: true }]);
      await w.start();
      await w.patch(pods, "stray", { metadata: { labels: { app: "debug" } } });
      expect((await w.get(pods, "stray")).metadata.ownerReferences).toBeUndefined();
      expect((await w.get(resource, "web")).status).toMatchObject({ replicas: 3, readyReplicas: 2 });
      await w.patch(resource, "web", { spec: { replicas: 2 } });
      expect((await w.pods()).map(isReady)).toEqual([true, true, true]);
    },
  })),
  {
    name: "a rolling update moves as pods become available",
    async run(w) {
      await deploy(w, { replicas: 4 });
      await w.patch(deployments, "web", image("v2"));
      expect(await sizes(w)).toEqual({ v1: 3, v2: 2 });
      await w.converge();
      expect([await sizes(w), await progress(w)]).toEqual([{ v1: 0, v2: 4 }, "NewReplicaSetAvailable"]);
    },
  },
  {
    name: "scaling in the middle of a rollout is proportional",
    async run(w) {
      await deploy(w, { replicas: 10, strategy: rolling(3, 2) });
      await w.patch(deployments, "web", image("broken"));
      expect(await sizes(w)).toEqual({ v1: 8, broken: 5 });
      await w.patch(deployments, "web", { spec: { replicas: 15 } });
      expect(await sizes(w)).toEqual({ v1: 11, broken: 7 });
      await w.patch(deployments, "web", { spec: { replicas: 0 } });
      expect(await sizes(w)).toEqual({ v1: 0, broken: 0 });
    },
  },
  {
    name: "a new rollout replaces one that is stuck",
    async run(w) {
      await deploy(w, { replicas: 3, strategy: rolling(1, 0) });
      await w.patch(deployments, "web", image("broken"));
      await w.patch(deployments, "web", image("v3"));
      await w.converge((pod) => imageOf(pod) !== "broken");
      expect(await sizes(w)).toEqual({ v1: 0, broken: 0, v3: 3 });
    },
  },
  {
    name: "Recreate waits until the old pods have gone",
    async run(w) {
      await deploy(w, { replicas: 2, strategy: { type: "Recreate" } });
      await w.patch(deployments, "web", image("v2"));
      expect(await sizes(w)).toEqual({ v1: 0 });
      await w.converge();
      expect(await sizes(w)).toEqual({ v1: 0, v2: 2 });
    },
  },
  {
    name: "a paused Deployment scales but does not roll",
    async run(w) {
      await deploy(w, { replicas: 1 });
      await w.patch(deployments, "web", { spec: { paused: true } });
      await w.patch(deployments, "web", { spec: { replicas: 2, template: template("v2") } });
      expect([await sizes(w), await progress(w)]).toEqual([{ v1: 2 }, "DeploymentPaused"]);
      await w.start();
      await w.patch(deployments, "web", { spec: { paused: false } });
      await w.converge();
      expect(await sizes(w)).toEqual({ v1: 0, v2: 2 });
    },
  },
  {
    name: "returning to a template renumbers its revision, and old ones are pruned",
    async run(w) {
      await deploy(w, { revisionHistoryLimit: 2 }, "v2", "v1");
      expect(await revisions(w)).toEqual({ v1: "3", v2: "2" });
      for (const name of ["v3", "v4"]) {
        await w.patch(deployments, "web", image(name));
        await w.converge();
      }
      expect(await revisions(w)).toEqual({ v1: "3", v3: "4", v4: "5" });
    },
  },
  ...[
    { to: "0", want: { v1: "1", v2: "4", v3: "3" } },
    { to: "1", want: { v1: "4", v2: "2", v3: "3" } },
    { to: "9", want: { v1: "1", v2: "2", v3: "3" } },
  ].map(({ to, want }) => ({
    name: `the rollback annotation for revision ${to} is acted on and cleared`,
    async run(w) {
      await deploy(w, {}, "v2", "v3");
      await w.patch(deployments, "web", { metadata: { annotations: { "deprecated.deployment.rollback.to": to } } });
      await w.converge();
      expect(await revisions(w)).toEqual(want);
      expect(Object.keys((await w.get(deployments, "web")).metadata.annotations)).toEqual([REVISION]);
    },
  })),
  {
    name: "a rollout that stalls passes its progress deadline, and recovers",
    isVirtualOnly: true,
    async run(w) {
      await deploy(w, { progressDeadlineSeconds: 60 });
      await w.pass(600_000);
      await w.patch(deployments, "web", image("v2"));
      await w.pass(59_000);
      expect(await progress(w)).toBe("ReplicaSetUpdated");
      await w.pass(2000);
      expect(await progress(w)).toBe("ProgressDeadlineExceeded");
      await w.converge();
      expect(await progress(w)).toBe("NewReplicaSetAvailable");
    },
  },
  {
    name: "a Deployment whose pods are refused says why, and recovers",
    isVirtualOnly: true,
    async run(w) {
      await deploy(w, { replicas: 100, template: template(" padded ") });
      await w.pass(60_000);
      expect(condition(await w.get(deployments, "web"), "ReplicaFailure")).toMatchObject({
        reason: "FailedCreate",
        message: expect.stringContaining("whitespace"),
      });
      await w.patch(deployments, "web", image("v2"));
      await w.converge();
      await w.pass(30_000);
      expect(await w.pods()).toHaveLength(100);
      expect(condition(await w.get(deployments, "web"), "ReplicaFailure")).toBeUndefined();
    },
  },
  {
    name: "pods are available only after minReadySeconds",
    async run(w) {
      await deploy(w, { minReadySeconds: 8 });
      expect((await w.get(deployments, "web")).status).toMatchObject({ readyReplicas: 1, unavailableReplicas: 1 });
      await w.pass(8000);
      expect((await w.get(deployments, "web")).status).toMatchObject({ availableReplicas: 1 });
    },
  },
  {
    name: "foreground deletion holds a Deployment until its pods have gone",
    async run(w) {
      await deploy(w, { replicas: 2 });
      await w.delete(deployments, "web", { propagationPolicy: "Foreground" });
      expect(await w.names(deployments)).toEqual(["web"]);
      await w.reap();
      expect([await w.names(deployments), await w.names(replicaSets), await w.names(pods)]).toEqual([[], [], []]);
    },
  },
  {
    name: "a Deployment made again adopts the ReplicaSet that its namesake orphaned",
    async run(w) {
      await deploy(w, { replicas: 2 });
      const before = await w.names(pods);
      await w.delete(deployments, "web", { propagationPolicy: "Orphan" });
      await deploy(w, { replicas: 2 });
      expect(await w.names(pods)).toEqual(before);
      await w.delete(deployments, "web");
      await w.reap();
      expect(await w.names(pods)).toEqual([]);
    },
  },
];
