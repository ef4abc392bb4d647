/** Quota, preemption and the reports, with the operator on Kubernetes. */
import { expect, onTestFinished, test } from "vitest";
import { queues } from "../../src/api/berth/queue.ts";
import { queueReports } from "../../src/api/berth/queue-report.ts";
import { jobs, nodes } from "../../src/api/resources.ts";
import { GPU, job, namespace, node } from "../dispatch/manifests.ts";
import { playKubelet } from "./mcad/kubelet.ts";
import { onKubernetes, soon } from "./mcad/servers.ts";

test("an owner reclaims its loan from a Job, and the books outlive the operator", async () => {
  const { cluster, kubectl, restart, log } = await onKubernetes([], onTestFinished, { parts: ["controller-manager"] });
  const stopKubelet = playKubelet(cluster);
  onTestFinished(() => void stopKubelet());
  await cluster.create(nodes, node("n0"));
  await cluster.patch(nodes, { name: "n0" }, { type: "merge", body: { spec: { taints: null } } });
  await kubectl(["apply", "-f", "examples/queues/teams.yaml"]);
  const submit = (name, queue) => {
    const made = job(name, 2, 4, { backoffLimit: 0, activeDeadlineSeconds: 3600 });
    return cluster.create(jobs, { ...made, metadata: { ...made.metadata, labels: { "berth.dev/queue": queue } } });
  };
  const statusOf = async (name) => (await cluster.get(jobs, { namespace, name })).status;
  const reportOf = (name) => cluster.get(queueReports, { name });

  await submit("borrower", "default");
  await soon(async () => expect((await statusOf("borrower")).ready).toBe(2));
  await submit("owner", "vision");
  await soon(async () => expect((await statusOf("owner")).ready).toBe(2));
  const { conditions, failed = 0 } = await statusOf("borrower");
  expect([conditions.find(({ type }) => type === "Preempted").reason, failed]).toEqual(["Reclaim", 0]);
  await soon(async () => {
    expect((await cluster.get(queues, { name: "research" })).status.used[GPU]).toBe("8");
    expect((await reportOf("default")).places).toMatchObject([{ position: 1, start: expect.any(String) }]);
  });

  const { gpuHours } = (await reportOf("default")).usage;
  expect(gpuHours).toBeGreaterThan(0);
  expect(log()).not.toMatch(/reconciling|scheduling:|reading /);
  await restart();
  await cluster.delete(jobs, { namespace, name: "owner" }, { propagationPolicy: "Background" });
  await soon(async () => expect((await reportOf("default")).usage.gpus).toBe(8));
  expect((await reportOf("default")).usage.gpuHours).toBeGreaterThanOrEqual(gpuHours);
  await soon(async () => expect((await statusOf("borrower")).ready).toBe(2));
  expect(log()).not.toMatch(/reconciling|scheduling:|reading /);
}, 120_000);
