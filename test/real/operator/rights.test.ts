import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { spawnBerth } from "../../../harness/berth.ts";
import { queues } from "../../../src/api/berth/index.ts";
import { queueReports } from "../../../src/api/berth/queue-report.ts";
import * as r from "../../../src/api/resources.ts";
import { jobKindsIn } from "../../../src/dispatch/queue/report-notes.ts";
import { resourceOf, STOCK_JOB_KINDS } from "../../../src/model/job-kinds/table.ts";
import { berth } from "../../cli/support.ts";
import { labelled, looseCrd, threePods } from "../../dispatch/custom-kinds.ts";
import { GPU, job, namespace, pod, podSpec } from "../../dispatch/manifests.ts";
import { addNode } from "./load.ts";
import { HOME, installedSite, PATIENT, printed } from "./site.ts";

const tfJob = { ...STOCK_JOB_KINDS[1], kind: "TFJob", plural: "tfjobs" };
let site, operator;
const get = (resource, name) => site.api.get(resource, { namespace, name });
const list = async (resource) => (await site.api.list(resource, { namespace })).items;

beforeAll(async () => {
  const settings = ["webhook.enabled=false", "replicas=0", "wrappable=[]", `jobKinds=${JSON.stringify([tfJob])}`];
  site = await installedSite(printed(["install", ...settings.flatMap((setting) => ["--set", setting])]));
  operator = site.operate(["--preemption", "--job-kinds", JSON.stringify([tfJob])]);
  await addNode(site.api, "n");
  await site.api.create(r.priorityClasses, { metadata: { name: "high" }, value: 100 });
  await site.api.create(queues, { metadata: { name: "default" }, spec: { limit: { [GPU]: "8" } } });
  await vi.waitFor(() => get(r.serviceAccounts, "default"), PATIENT);
});
afterAll(() => site?.stop());

test("the service account may preempt a Job and a pod, and report on a quota", async () => {
  await site.api.create(r.jobs, job("low", 1, 4));
  await site.api.create(r.pods, pod("lone", 4));
  await expect.poll(async () => (await list(r.pods)).map(({ spec }) => spec.nodeName), PATIENT).toEqual(["n", "n"]);
  await site.api.create(r.jobs, job("high", 1, 8, { podSpec: { priorityClassName: "high" } }));
  await expect
    .poll(async () => (await list(r.pods)).filter(({ metadata }) => metadata.deletionTimestamp), PATIENT)
    .toHaveLength(2);
  await site.api.deleteCollection(r.pods, { namespace }, { gracePeriodSeconds: 0 });
  await expect.poll(async () => (await get(r.jobs, "high")).spec.suspend, PATIENT).toBe(false);
  await expect
    .poll(async () => (await get(queues, "default")).status, PATIENT)
    .toMatchObject({ admitted: 1, waiting: 1, used: { [GPU]: "8" } });
  expect(site.denials()).toEqual([]);
});

test("a user with `edit` in one namespace and the viewer's role sees their place and the usage", async () => {
  site.kubectl(["create", "rolebinding", "ann", "--clusterrole=edit", "--serviceaccount=default:default"]);
  site.kubectl([
    "create",
    "clusterrolebinding",
    "all",
    "--clusterrole=berth:queue-viewer",
    "--group=system:authenticated",
  ]);
  const path = site.kubeconfigOf("default");
  const run = (...args) => berth([...args, "--kubeconfig", path]);
  await expect.poll(() => run("why", "low"), PATIENT).toMatchObject({ stdout: expect.stringMatching(/Position: +1/) });
  expect(await run("usage")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^default +.*8/m) });
  expect(await run("queue")).toMatchObject({ code: 0, stdout: expect.stringContaining("high") });
});

test("an annotation does not reach a class that a ResourceQuota limits, and clients learn the added kinds", async () => {
  const matchExpressions = [{ scopeName: "PriorityClass", operator: "In", values: ["high"] }];
  const spec = { hard: { pods: "0" }, scopeSelector: { matchExpressions } };
  await site.api.create(r.resourceQuotas, { metadata: { namespace, name: "rations" }, spec });
  await site.api.create(r.jobs, job("climber", 1, 8));
  const target = ["--kubeconfig", site.kubeconfigPath];
  expect(await berth(["priority", ...target, "climber", "high"])).toMatchObject({ code: 5 });
  site.kubectl(["annotate", "job", "climber", "berth.dev/priority-class=high"]);
  await expect
    .poll(async () => (await get(r.jobs, "climber")).metadata.annotations["berth.dev/reason"], PATIENT)
    .toContain('ResourceQuota "rations"');
  expect((await berth(["cancel", ...target, "climber"])).code).toBe(0);
  await site.api.delete(r.resourceQuotas, { namespace, name: "rations" });
  expect(jobKindsIn((await site.api.list(queueReports)).items)).toContainEqual(tfJob);
});

test("an operator that lacks a right of this version says how to upgrade, and never takes the Lease", async () => {
  const role = JSON.parse(site.kubectl(["get", "clusterrole", "berth-operator", "-o", "json"]));
  const rules = role.rules.map((rule) => ({
    ...rule,
    resources: rule.resources.filter((it) => it !== "resourcequotas"),
  }));
  await site.api.create(r.clusterRoles, { metadata: { name: "older" }, rules });
  site.kubectl(["create", "serviceaccount", "older"]);
  site.kubectl(["create", "clusterrolebinding", "older", "--clusterrole=older", "--serviceaccount=default:older"]);
  const older = spawnBerth(["operator", "--kubeconfig", site.kubeconfigOf("older"), "--health-probe-listen-addr=0"]);
  expect(await older.exited).toBe(5);
  expect(older.log()).toMatch(/helm upgrade.*resourcequotas/);
});

test("an observer that may only list and watch tells what it would do", async () => {
  await operator.stop();
  site.kubectl(["create", "serviceaccount", "observer"]);
  site.kubectl(["create", "clusterrole", "mirror", "--verb=list,watch", "--resource=*.*"]);
  site.kubectl(["create", "clusterrolebinding", "mirror", "--clusterrole=mirror", "--serviceaccount=default:observer"]);
  await site.api.create(r.pods, pod("seen", 0, { spec: { schedulerName: undefined } }));
  const flags = ["--observe", "--scheduler-name=default-scheduler", "--health-probe-listen-addr=0"];
  const { seen } = berth(["operator", "--kubeconfig", site.kubeconfigOf("observer"), ...flags]);
  await expect
    .poll(() => seen.stdout, PATIENT)
    .toContain('"would":"bind","kind":"Pod","namespace":"default","name":"seen"');
  expect(seen.stderr).not.toContain('"level":"error"');
  expect((await get(r.pods, "seen")).spec.nodeName).toBeUndefined();
});

test("uninstalling goes by the installation's namespace and kinds", async () => {
  const uninstall = (...flags) => berth(["uninstall", "--kubeconfig", site.kubeconfigPath, "--force", ...flags]);
  expect(await uninstall("--namespace=other")).toMatchObject({
    code: 6,
    stderr: expect.stringContaining(`add --namespace ${HOME}`),
  });
  const hook = await berth(["uninstall", "--kubeconfig", site.accountKubeconfig(), "--drain-only", "--force"]);
  expect(hook.stderr).toContain("Job default/low is now the default scheduler's");

  await site.api.create(r.customResourceDefinitions, looseCrd(tfJob));
  const { spec } = threePods({ spec: podSpec(1) })[1];
  await vi.waitFor(() => site.api.create(resourceOf(tfJob), labelled("tf", spec)), PATIENT);
  expect(await uninstall()).toMatchObject({ code: 0 });
  expect((await get(resourceOf(tfJob), "tf")).spec.runPolicy.suspend).toBe(false);
});
