/** Kubernetes' own scheduler and controllers, on Berth's API server and simulated nodes. */
import { afterAll, beforeAll, expect, test } from "vitest";
import { startPart, type Daemon } from "../support/real-cluster.ts";
import { deployment, pod } from "./differential/objects.ts";
import { useBerth } from "./clients/support.ts";

const here = useBerth(["--no-host-node", "--simulate", "2xa100-8", "--controllers", "simulated-nodes"]);
const { kubectl } = here;
const PATIENT = { timeout: 40_000, interval: 300 };
let parts: Daemon[] = [];

beforeAll(() => {
  const { kubeconfigPath } = here.server;
  parts = [
    startPart("controller-manager", kubeconfigPath, {
      flags: ["--leader-elect=true", "--use-service-account-credentials"],
    }),
    startPart("scheduler", kubeconfigPath, { flags: ["--leader-elect=true"] }),
  ];
});
afterAll(() => Promise.all(parts.map((part) => part.stop())));

async function inNamespace(name: string) {
  await kubectl(`create namespace ${name}`);
  await kubectl(`-n ${name} wait serviceaccount/default --for create --timeout 60s`);
  return (line: string, options?) => kubectl(`-n ${name} ${line}`, options);
}

test.concurrent("a Deployment rolls out, is served, and is collected with its owner", async ({ expect }) => {
  const run = await inNamespace("rolling");
  await run("create -f -", { input: deployment("web", { replicas: 3 }) });
  await run("expose deployment/web --port 80");
  await run("set image deployment/web main=web:2");
  await run("rollout status deployment/web --timeout 40s");
  await expect.poll(() => run("get endpointslices -o jsonpath={..conditions.ready}"), PATIENT).toBe("true true true");
  await run("delete deployment/web --cascade=foreground --timeout 40s");
  await run("delete service/web");
  await expect.poll(() => run("get replicasets,pods,endpointslices -o name"), PATIENT).toBe("");
});

test.concurrent("a Job runs to its end under a quota, and its pods can be orphaned", async ({ expect }) => {
  const run = await inNamespace("batch");
  await run("create quota few --hard pods=3");
  const { spec } = pod("", { restartPolicy: "Never" });
  const template = { metadata: { annotations: { "berth.dev/run-for": "50ms" } }, spec };
  const job = { completions: 4, parallelism: 2, completionMode: "Indexed", template };
  await run("create -f -", { input: { apiVersion: "batch/v1", kind: "Job", metadata: { name: "work" }, spec: job } });
  await run("wait job/work --for condition=Complete --timeout 40s");
  await run("delete job/work --cascade=orphan --timeout 40s");
  expect(await run("get pods -o jsonpath={..phase}{..ownerReferences}")).toBe(
    "Succeeded Succeeded Succeeded Succeeded",
  );
  await run("run idle --image web:1");
  await expect.poll(() => run("get quota few -o jsonpath={.status.used.pods}"), PATIENT).toBe("1");
});

test.concurrent("a namespace is emptied and goes", async ({ expect }) => {
  const run = await inNamespace("doomed");
  await run("create -f -", { input: deployment("web", { replicas: 2 }) });
  await run("wait deployment/web --for condition=Available --timeout 40s");
  await kubectl("delete namespace doomed --timeout 50s");
  expect(await run("get pods,deployments,serviceaccounts,events -o name")).toBe("");
});

test("neither found fault with the API", () => {
  // Any API server gives these, when controllers race over a named object.
  const usual =
    /the object has been modified|because it is being terminated|\\" not found|StorageError: invalid object/;
  const errors = parts
    .flatMap((part) => part.log().split("\n"))
    .filter((line) => /^[EF]\d{4} /.test(line) || /^W\d{4} .*(reflector|failed)/.test(line));
  expect(errors.filter((line) => !usual.test(line))).toEqual([]);
  expect(here.server.log()).not.toMatch(/error/i);
});
