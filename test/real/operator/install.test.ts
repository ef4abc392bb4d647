import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../../../bench/client.ts";
import { trialOf, workloads } from "../../../bench/measure.ts";
import { helmPath } from "../../../harness/binaries.ts";
import { scratch } from "../../../harness/process.ts";
import { freePorts, startPart } from "../../../harness/real-cluster.ts";
import { appWrappers } from "../../../src/api/berth/index.ts";
import { parseYamlDocuments } from "../../../src/api/codec/yaml.ts";
import * as r from "../../../src/api/resources.ts";
import { STOCK_JOB_KINDS, resourceOf } from "../../../src/model/job-kinds/table.ts";
import { berth } from "../../cli/support.ts";
import { labelled, looseCrd, threePods } from "../../dispatch/custom-kinds.ts";
import { job, jobItem, namespace, plainJob, pod, podSpec, wrapper } from "../../dispatch/manifests.ts";
import { addNode } from "./load.ts";
import { HOME, installedSite, PATIENT, printed } from "./site.ts";

const folder = scratch();
afterAll(folder.remove);
const tfJob = { ...STOCK_JOB_KINDS[1], kind: "TFJob", plural: "tfjobs" };

function rendered(values, home = HOME) {
  const path = join(folder.dir, "values.json");
  writeFileSync(path, JSON.stringify(values));
  const helm = execFileSync(helmPath(), ["template", "berth", "charts/berth", "--no-hooks", "-n", home, "-f", path], {
    stdio: "pipe",
  });
  return { helm: helm.toString(), own: printed(["install", "-n", home, "-f", path]) };
}

test.each([
  [{}, HOME],
  [
    {
      webhook: { enabled: false },
      replicas: 1,
      args: ["--preemption", "a: {{b}}"],
      agentsSecret: "agents",
      wrappable: [],
    },
    "123",
  ],
  [
    {
      webhook: { url: "https://127.0.0.1:1" },
      jobKinds: [tfJob, STOCK_JOB_KINDS[3]],
      resources: { limits: { memory: "1Gi" } },
    },
    "on",
  ],
])("the chart and `berth install` give the same manifests for %j", (values, home) => {
  const byName = (text) =>
    Object.fromEntries(
      parseYamlDocuments(text).flatMap((object) =>
        object ? [[`${object.kind}/${object.metadata.name}`, object]] : [],
      ),
    );
  const { helm, own } = rendered(values, home);
  expect({ ...byName(helm), [`Namespace/${home}`]: expect.anything() }).toEqual(byName(own));
});

describe("the chart, applied, with the webhook on and only the service account's rights", () => {
  let site, operator, probePort;
  const get = (resource, name) => site.api.get(resource, { namespace, name });
  const unscheduled = { suspend: false, podSpec: { schedulerName: undefined } };

  beforeAll(async () => {
    const [port, other] = await freePorts(2);
    probePort = other;
    const { helm } = rendered({ webhook: { url: `https://127.0.0.1:${port}` }, jobKinds: [tfJob] });
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    site = await installedSite(
      `${JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata: { name: HOME, labels } })}\n${helm}`.replace(
        /^/,
        "---\n",
      ),
    );
    const deployment = await site.api.get(r.deployments, { namespace: HOME, name: "berth-operator" });
    const [, ...flags] = deployment.spec.template.spec.containers[0].args;
    operator = site.operate([
      ...flags,
      `--webhook-listen-addr=127.0.0.1:${port}`,
      `--health-probe-listen-addr=127.0.0.1:${probePort}`,
    ]);
    await operator.until(() =>
      fetch(`http://127.0.0.1:${probePort}/readyz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    await site.api.create(r.namespaces, { metadata: { name: "bench" } });
    await vi.waitFor(() => site.api.get(r.serviceAccounts, { namespace: "bench", name: "default" }), PATIENT);
  });
  afterAll(() => site?.stop());

  test("makes two pods that the restricted Pod Security level admits", async () => {
    await expect.poll(async () => (await site.api.list(r.pods, { namespace: HOME })).items, PATIENT).toHaveLength(2);
    site.kubectl(["scale", "-n", HOME, "deployment/berth-operator", "--replicas=0"]);
  });

  test.each([
    ["pods", "berth"],
    ["gangs", "berth"],
    ["gangs", "appwrapper"],
    ["devices", "berth"],
  ])("passes the audited workload %s, queued by %s", async (name, queue) => {
    const api = new Client(site.kubeconfigPath);
    // A gang's pods are left to the webhook to hand over.
    const settings = { scale: 0.03, seed: 1, queue, schedulerName: name === "gangs" ? "default-scheduler" : "berth" };
    const figures = await Promise.race([workloads[name](trialOf(api, {}, settings)), api.failure]);
    onTestFinished(() => api.close());
    expect(figures.rate).toBeGreaterThan(0);
    for (const resource of [appWrappers, r.jobs, r.pods, r.nodes])
      await site.api.deleteCollection(
        resource,
        { namespace: "bench" },
        { gracePeriodSeconds: 0, propagationPolicy: "Background" },
      );
    expect(site.denials()).toEqual([]);
  });

  test("serves metrics, and logs JSON", async () => {
    const metrics = await (await fetch(`http://127.0.0.1:${probePort}/metrics`)).text();
    expect(metrics).toMatch(/^berth_wait_seconds_count\{queue="default"\} 24$/m);
    expect(
      operator
        .log()
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toContainEqual(expect.objectContaining({ level: "info", msg: "admitted", kind: "Job", name: "bench/job-0" }));
  });

  test("queues a configured kind whose CRD comes later, beside the pods of kube-scheduler", async () => {
    const scheduler = startPart("scheduler", site.kubeconfigPath);
    onTestFinished(() => scheduler.stop());
    await addNode(site.api, "shared");
    await site.api.create(r.pods, pod("theirs", 6, { spec: { schedulerName: undefined } }));
    await expect.poll(async () => (await get(r.pods, "theirs")).spec.nodeName, PATIENT).toBe("shared");
    await site.api.create(r.customResourceDefinitions, looseCrd(tfJob));
    const { spec } = threePods({ spec: podSpec(1, { schedulerName: undefined }) }, false)[1];
    await expect
      .poll(() => site.api.create(resourceOf(tfJob), labelled("tf", spec)), PATIENT)
      .toMatchObject({
        spec: threePods({ spec: podSpec(1) })[1].spec,
      });
    const state = () => get(resourceOf(tfJob), "tf");
    await expect
      .poll(async () => (await state()).metadata.annotations["berth.dev/reason"], PATIENT)
      .toContain("2 of 8 free");
    await site.api.delete(r.pods, { namespace, name: "theirs" }, { gracePeriodSeconds: 0 });
    await expect.poll(async () => (await state()).spec.runPolicy.suspend, PATIENT).toBe(false);
    expect(site.denials()).toEqual([]);
  });

  test("refuses a wrapper whose author may not create its items, by the webhook alone", async () => {
    site.kubectl(["create", "role", "wrap", "--verb=create", "--resource=appwrappers"]);
    site.kubectl(["create", "rolebinding", "wrap", "--role=wrap", "--user=ann"]);
    const manifest = JSON.stringify(wrapper("w", [jobItem("w", 1, 1)]));
    const binding = "validatingadmissionpolicybinding/appwrapper-authors.berth.dev";
    const setAction = (action) =>
      site.kubectl(["patch", binding, "--type=merge", "-p", JSON.stringify({ spec: { validationActions: [action] } })]);
    setAction("Audit");
    await expect
      .poll(
        () =>
          Promise.resolve()
            .then(() => site.kubectl(["create", "--as=ann", "--validate=false", "-f", "-"], manifest))
            .catch(String),
        PATIENT,
      )
      .toMatch(/authors.berth.dev" denied the request: .*"ann" cannot create jobs.batch/);
    setAction("Deny");
  });

  test("blocks only what opted in while it is down, and uninstalls without stranding work", async () => {
    await site.api.create(r.jobs, job("waiting", 2, 8, unscheduled));
    await site.api.create(appWrappers, wrapper("wrapped", [jobItem("item", 2, 8)]));
    await site.api.create(r.pods, pod("bare", 9));
    const hook = [
      "uninstall",
      "--kubeconfig",
      site.accountKubeconfig(),
      "--drain-only",
      "--job-kinds",
      JSON.stringify([tfJob]),
      "--timeout=1s",
    ];
    expect(await berth(hook)).toMatchObject({
      code: 6,
      stderr: expect.stringMatching(/nothing was changed.*TFJob default\/tf/),
    });
    await site.api.delete(resourceOf(tfJob), { namespace, name: "tf" });

    expect(await operator.stop("SIGTERM")).toBe(0);
    await site.api.create(r.jobs, { ...plainJob("plain", 1, 0, unscheduled), metadata: { namespace, name: "plain" } });
    await expect(site.api.create(r.jobs, job("late", 1, 1))).rejects.toThrow("failed calling webhook");

    expect(await berth(hook)).toMatchObject({ code: 0 });
    expect(await berth(["uninstall", "--kubeconfig", site.kubeconfigPath])).toMatchObject({ code: 0 });
    const schedulers = async () =>
      (await site.api.list(r.pods, { namespace })).items.map(
        ({ metadata, spec }) => `${metadata.name.split("-")[0]} ${spec.schedulerName}`,
      );
    await expect
      .poll(schedulers, PATIENT)
      .toEqual(["bare", "item", "item", "plain", "waiting", "waiting"].map((name) => `${name} default-scheduler`));
    const kinds =
      "clusterroles,clusterrolebindings,mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,deployments,secrets,leases";
    expect(site.kubectl(["get", kinds, "-n", HOME, "-o", "name"])).not.toContain("berth");
    site.kubectl(["delete", "crd", "appwrappers.workload.codeflare.dev", "--timeout=30s"]);
  });
});
