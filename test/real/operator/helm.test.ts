import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { spawnBerth } from "../../../harness/berth.ts";
import { helmPath } from "../../../harness/binaries.ts";
import { freePorts } from "../../../harness/real-cluster.ts";
import { appWrappers } from "../../../src/api/berth/index.ts";
import { queueReports } from "../../../src/api/berth/queue-report.ts";
import * as r from "../../../src/api/resources.ts";
import { job, jobItem, namespace, plainJob, pod, wrapper } from "../../dispatch/manifests.ts";
import { addNode } from "./load.ts";
import { HOME, PATIENT, siteAfter } from "./site.ts";

const SUBMITTER = "berth.dev/submitter";
const unscheduled = { suspend: false, podSpec: { schedulerName: undefined } };
let site, operator, port, probePort;

const helmAt = (kubeconfig, ...args) =>
  promisify(execFile)(helmPath(), [...args, "-n", HOME, "--kubeconfig", kubeconfig]);
const helm = (...args) => helmAt(site.kubeconfigPath, ...args);
const get = (resource, name) => site.api.get(resource, { namespace, name });
const asUser = (user, args, object) => site.kubectl([`--as=${user}`, ...args], object && JSON.stringify(object));
const asJob = (object) => ({ apiVersion: "batch/v1", kind: "Job", ...object });
const submitterOf = async (resource, name) => (await get(resource, name)).metadata.annotations?.[SUBMITTER];

/** There is no kubelet, so the Deployment's command runs here. */
async function runDeployment() {
  await operator?.stop("SIGTERM");
  const { spec } = await site.api.get(r.deployments, { namespace: HOME, name: "berth-operator" });
  const addresses = [`--webhook-listen-addr=127.0.0.1:${port}`, `--health-probe-listen-addr=127.0.0.1:${probePort}`];
  operator = site.operate([...spec.template.spec.containers[0].args.slice(1), ...addresses]);
  await vi.waitFor(async () => expect((await fetch(`http://127.0.0.1:${probePort}/readyz`)).ok).toBe(true), PATIENT);
  await vi.waitFor(() => site.api.create(r.jobs, job("probe", 1, 1), { dryRun: true }), PATIENT);
}

/** Runs the command of the hook's pod here, and reports its end as a kubelet would. */
async function runHook(meanwhile = async () => {}) {
  const { metadata, spec } = await vi.waitFor(async () => {
    const { items } = await site.api.list(r.pods, { namespace: HOME, labelSelector: "job-name=berth-uninstall" });
    return items.find(({ status }) => status.phase === "Pending") ?? expect.unreachable();
  }, PATIENT);
  const hook = spawnBerth([...spec.containers[0].args, "--kubeconfig", site.accountKubeconfig()]);
  await meanwhile(hook);
  const phase = (await hook.exited) === 0 ? "Succeeded" : "Failed";
  await site.api.patch(r.pods, metadata, { type: "merge", body: { status: { phase } } }, { subresource: "status" });
  return hook.log();
}

beforeAll(async () => {
  [port, probePort] = await freePorts(2);
  const settings = ["--set", `webhook.url=https://127.0.0.1:${port},uninstallTimeout=1s`];
  site = await siteAfter(({ kubeconfigPath }) =>
    helmAt(kubeconfigPath, "install", "berth", "charts/berth", "--create-namespace", ...settings),
  );
  await runDeployment();
  await addNode(site.api, "n");
  site.kubectl(["create", "rolebinding", "editors", "--clusterrole=edit", "--user=ann", "--user=bob"]);
  await vi.waitFor(() => site.kubectl(["auth", "can-i", "create", "appwrappers", "--as=ann"]), PATIENT);
});
afterAll(() => site?.stop());

test("whoever may edit work can neither put it in another's name nor read the key that signs admissions", async () => {
  const forged = { annotations: { [SUBMITTER]: "eve" } };
  const { metadata, spec } = plainJob("later", 1, 9, { suspend: true });
  asUser("ann", ["create", "-f", "-"], asJob(job("running", 1, 4, unscheduled)));
  asUser("ann", ["create", "-f", "-"], wrapper("wrapped", [jobItem("item", 1, 9)]));
  asUser("ann", ["create", "-f", "-"], asJob({ metadata: { ...metadata, ...forged }, spec }));
  asUser("ann", ["create", "-f", "-"], { apiVersion: "v1", kind: "Pod", ...pod("bare", 1, forged) });
  asUser("ann", ["label", "job/later", "berth.dev/queue=default"]);
  for (const change of [`${SUBMITTER}=eve`, `${SUBMITTER}-`]) {
    asUser("bob", ["annotate", "--overwrite", "job/running", "appwrapper/wrapped", change]);
    const stamps = [submitterOf(r.jobs, "running"), submitterOf(appWrappers, "wrapped"), submitterOf(r.jobs, "later")];
    expect(await Promise.all(stamps)).toEqual(["ann", "ann", "ann"]);
  }
  await expect.poll(async () => (await get(r.pods, "bare")).spec.nodeName, PATIENT).toBe("n");
  await operator.stop("SIGTERM");
  // Other changes do not need the webhook.
  asUser("bob", ["annotate", "job/running", "appwrapper/wrapped", "note=seen"]);
  await runDeployment();
  const reports = async () => JSON.stringify((await site.api.list(queueReports)).items);
  await expect.poll(reports, PATIENT).toContain('"ann"');
  expect(await reports()).not.toContain('"eve"');
  expect(() => asUser("ann", ["get", "secret", "-n", HOME, "berth-admission-key"])).toThrow("Forbidden");
});

test("an upgrade keeps the certificate's authority and the work that runs", async () => {
  const bundles = async () =>
    (await site.api.get(r.mutatingWebhookConfigurations, { name: "berth-webhook" })).webhooks.map(
      ({ clientConfig }) => clientConfig.caBundle,
    );
  const before = [await bundles(), (await get(r.jobs, "running")).metadata.annotations];
  const kinds = [
    {
      group: "a.io",
      version: "v1",
      kind: "A",
      plural: "as",
      suspend: "spec.suspend",
      podSets: [{ at: "spec", template: "template" }],
      succeeded: ["Done"],
      failed: ["Failed"],
    },
  ];
  await helm(
    "upgrade",
    "berth",
    "charts/berth",
    "--reuse-values",
    "--set=args={--preemption}",
    `--set-json=jobKinds=${JSON.stringify(kinds)}`,
  );
  await site.api.create(r.jobs, job("waiting", 1, 9, unscheduled));
  await runDeployment();
  expect([await bundles(), (await get(r.jobs, "running")).metadata.annotations]).toEqual(before);
});

test("uninstalling refuses while work runs, and then strands nothing that is submitted meanwhile", async () => {
  const [refusal, log] = await Promise.all([helm("uninstall", "berth").catch(String), runHook()]);
  expect([refusal, log]).toEqual([
    expect.stringContaining("berth-uninstall"),
    expect.stringMatching(/nothing was changed.*running/),
  ]);
  await site.api.delete(r.jobs, { namespace, name: "running" }, { propagationPolicy: "Background" });
  await site.api.deleteCollection(r.pods, { namespace }, { gracePeriodSeconds: 0 });

  const submitLate = async (hook) => {
    await hook.until(() => hook.log().includes("removed the webhook"));
    // As the webhook's last call leaves it.
    await site.api.create(r.jobs, job("late", 1, 9));
  };
  await Promise.all([helm("uninstall", "berth"), runHook(submitLate)]);
  const left = (await site.api.list(r.jobs, { namespace })).items.map(
    ({ metadata, spec }) => `${metadata.name} ${spec.suspend} ${spec.template.spec.schedulerName}`,
  );
  expect(left).toEqual(["item", "late", "later", "waiting"].map((name) => `${name} false default-scheduler`));
  const kinds =
    "clusterroles,mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,deployments,jobs";
  expect(site.kubectl(["get", kinds, "-n", HOME, "-o", "name"])).not.toContain("berth");

  await helm("install", "berth", "charts/berth");
  expect((await get(appWrappers, "wrapped")).metadata.name).toBe("wrapped");
});
