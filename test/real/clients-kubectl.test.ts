import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { apiVersionOf } from "../../src/api/resource.ts";
import { lettingIn } from "../node/support.ts";
import { berthBin, kubectlPath } from "../support/real-cluster.ts";
import { deployment } from "./differential/objects.ts";
import { useBerth } from "./clients/support.ts";

const here = useBerth([...lettingIn("colleague"), "--simulate", "3xa100-8"]);
const { kubectl } = here;
const PATIENT = { timeout: 30_000 };

test.each([
  "namespace made",
  "configmap made --from-literal a=1",
  "secret generic made --from-literal a=1",
  "serviceaccount made",
  "deployment made --image web:1",
  "job made --image web:1",
  "cronjob made --image web:1 --schedule @daily",
  "service nodeport made --tcp 80:80",
  "ingress made --rule example.com/=made:80",
  "quota made --hard pods=50",
  "poddisruptionbudget made --selector app=none --min-available 1",
  "priorityclass made --value 5",
  "role made --verb get --resource pods",
  "rolebinding made --role made --user somebody",
])("create %s", async (line) => {
  const { code, stdout, stderr } = await kubectl.outcome(`create ${line}`);
  expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: expect.stringMatching(/\/made created\n$/), stderr: "" });
});

test.each(["", " --server-side"])("apply%s adds, changes and removes, and diff foretells it", async (way) => {
  const name = way ? "on-server" : "on-client";
  const withEnv = (...names) => ({
    input: deployment(
      name,
      { replicas: 0 },
      { containers: [{ name: "main", image: "web:1", env: names.map((each) => ({ name: each })) }] },
    ),
  });
  await kubectl(`apply${way} -f -`, withEnv("A", "B"));
  await kubectl(`set env deployment/${name} OTHERS=1`);
  const diff = await kubectl.outcome(`diff${way} -f -`, withEnv("A", "C"));
  expect(diff).toMatchObject({ code: 1, stdout: expect.stringMatching(/^- +- name: B$[^]*^\+ +- name: C$/m) });
  await kubectl(`apply${way} -f -`, withEnv("A", "C"));
  expect(await kubectl.outcome(`diff${way} -f -`, withEnv("A", "C"))).toEqual({ code: 0, stdout: "", stderr: "" });
  const names = await kubectl(`get deployment/${name} -o jsonpath={..env[*].name}`);
  expect(names.split(" ").sort()).toEqual(["A", "C", "OTHERS"]);
  const misspelt = await kubectl.outcome(`apply${way} -f -`, { input: deployment(name, { replcas: 1 }) });
  expect(misspelt).toMatchObject({ code: 1, stderr: expect.stringContaining("spec.replcas") });
});

test("a server-side apply names the manager that it conflicts with", async () => {
  const input = deployment("contested", { replicas: 0 });
  await kubectl("apply --server-side -f -", { input });
  await kubectl("scale deployment/contested --replicas 1");
  expect((await kubectl.outcome("apply --server-side -f -", { input })).stderr).toMatch(
    /conflict with "kubectl" with subresource "scale".*\.spec\.replicas/,
  );
  expect((await kubectl.json("apply --server-side --force-conflicts -f -", { input })).spec.replicas).toBe(0);
});

test("edit", async () => {
  await kubectl("create configmap edited --from-literal key=before");
  await kubectl("edit configmap/edited", { env: { KUBE_EDITOR: "sed -i.old s/before/after/", TMPDIR: here.dir } });
  expect((await kubectl.json("get configmap/edited")).data).toEqual({ key: "after" });
});

test.each(["plaintext", "plaintext-openapiv2"])("explain, in %s", async (output) => {
  expect(await kubectl(`explain pods.spec.containers --output ${output}`)).toMatch(/name\s+<string> -required-/);
  expect(await kubectl(`explain jobs --recursive --output ${output}`)).toMatch(/backoffLimit\s+<integer>/);
});

test("get -w follows a scale, wait returns, and drain moves the pods within their budget", async () => {
  await kubectl("create namespace busy");
  await kubectl("-n busy create deployment web --image web:1");
  const watch = spawn(kubectlPath(), "-n busy get deployment web -w".split(" "), { env: here.envOf() });
  onTestFinished(() => void watch.kill());
  let seen = "";
  watch.stdout.on("data", (text) => (seen += text));
  await expect.poll(() => seen, PATIENT).toMatch(/^NAME +READY/);
  await kubectl("-n busy scale deployment/web --current-replicas 1 --replicas 3");
  await kubectl("-n busy wait deployment/web --for jsonpath={.status.readyReplicas}=3");
  await expect.poll(() => seen, PATIENT).toMatch(/web +3\/3/);

  const nodesInUse = async () => (await kubectl("-n busy get pods -o jsonpath={..nodeName}")).split(" ");
  const [node] = await nodesInUse();
  const drain = `drain ${node} --pod-selector app=web`;
  await kubectl("-n busy create poddisruptionbudget web --selector app=web --min-available 3");
  expect((await kubectl.outcome(`${drain} --timeout 1s`)).stderr).toContain(
    "would violate the pod's disruption budget",
  );
  await kubectl("-n busy delete poddisruptionbudget web");
  expect(await kubectl(drain)).toContain(`node/${node} drained`);
  await kubectl("-n busy wait deployment/web --for condition=Available");
  expect(await nodesInUse()).not.toContain(node);
  await kubectl(`uncordon ${node}`);
  await kubectl("delete namespace busy --wait");
});

test("a token from create token has the rights of its account", async () => {
  await kubectl("create serviceaccount robot");
  await kubectl("create rolebinding robot --clusterrole view --serviceaccount default:robot");
  const config = await kubectl.json("config view --raw");
  const { server, "certificate-authority-data": authority } = config.clusters[0].cluster;
  const env = { KUBECONFIG: join(here.dir, "robot") };
  await kubectl(`config set-cluster berth --server ${server}`, { env });
  await kubectl(`config set clusters.berth.certificate-authority-data ${authority}`, { env });
  const as = `--cluster berth --token ${await kubectl("create token robot --duration 10m")}`;
  expect((await kubectl.json(`${as} auth whoami`, { env })).status.userInfo.username).toBe(
    "system:serviceaccount:default:robot",
  );
  expect(await kubectl(`${as} auth can-i list pods`, { env })).toBe("yes");
  expect(await kubectl(`${as} auth can-i --list`, { env })).toMatch(/^deployments\.apps .*\[get list watch\]/m);
  expect(await kubectl.outcome(`${as} auth can-i get secrets`, { env })).toMatchObject({ code: 1, stdout: "no\n" });
  expect(await kubectl("auth can-i get pods --as system:serviceaccount:default:robot")).toBe("yes");
});

test("berth user add gives a colleague a namespace, and the host only when asked", async () => {
  const berth = (args: string[], options = {}) =>
    here.run(process.execPath, [berthBin, ...args], { cwd: "/", ...options });
  const file = join(here.dir, "colleague");
  const env = { KUBECONFIG: file };
  const add = ["user", "add", "colleague", "--role", "edit", "--group", "team", "--output", file];
  await berth(add);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect((await kubectl.json("auth whoami", { env })).status.userInfo).toMatchObject({
    username: "colleague",
    groups: ["team", "system:authenticated"],
  });
  expect((await kubectl.json("create configmap mine", { env })).metadata.namespace).toBe("colleague");
  expect((await kubectl.outcome("-n default get secrets", { env })).stderr).toContain('User "colleague" cannot list');
  expect(await kubectl("get certificatesigningrequests -o name")).toBe("");

  const submit = ["submit", "--kubeconfig", file, "--name", "greet", "--wait", "--", "echo", "hello"];
  expect((await berth(submit, { mayFail: true })).stderr).toContain("cannot run processes on the host");
  await berth([...add, "--host"]);
  expect((await berth(submit)).stdout).toBe("hello\n");
  const own = async (...args) => (await berth([...args, "--kubeconfig", file])).stdout;
  expect(JSON.parse(await own("queue", "-o", "json"))).toMatchObject([
    { namespace: "colleague", name: "greet", reason: "" },
  ]);
  expect(await own("logs", "greet")).toBe("hello\n");
  expect(await own("cancel", "greet")).toBe("job/greet cancelled\n");
  await kubectl("-n colleague create quota none --hard pods=0");
  expect((await berth(["submit", "--kubeconfig", file, "--", "true"])).stderr).toContain(
    "wait for room: exceeded quota",
  );
  await kubectl("label namespace colleague pod-security.kubernetes.io/enforce=baseline");
  expect(await berth(submit, { mayFail: true })).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("violates PodSecurity"),
  });
  await kubectl("-n colleague delete rolebinding berth:colleague:edit");
  expect((await kubectl.outcome("get pods", { env })).stderr).toContain("Forbidden");
});

// Last, since the samples include classes and policies that apply to the whole cluster.
test("describe and get work on every kind", async () => {
  const files = import.meta.glob("../support/samples/*.ts", { eager: true });
  const exported: any[] = Object.values(files).flatMap((file) => Object.values(file).flat());
  const served = (await kubectl("api-versions")).split("\n");
  const samples = [...new Set(exported)].filter(
    (sample) => sample?.object && served.includes(apiVersionOf(sample.resource)),
  );
  const objectSelector = { matchLabels: { "example.com/matches": "nothing" } };
  const items = samples.map(({ resource, object }) => ({
    ...object,
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    webhooks: object.webhooks?.map((hook) => ({ ...hook, objectSelector })),
  }));
  await kubectl("create namespace samples");
  await kubectl.outcome("-n samples create --validate=false -f -", {
    input: { apiVersion: "v1", kind: "List", items },
  });

  const kinds = (await kubectl("api-resources --verbs list -o name")).split("\n");
  const listed = await kubectl(`get ${kinds.join()} -A -o wide --show-kind`);
  const present = new Set((await kubectl.json(`get ${kinds.join()} -A`)).items.map(({ kind }) => kind));
  expect(samples.map(({ resource }) => resource.kind).filter((kind) => !present.has(kind))).toEqual([]);
  expect(listed).toMatch(/deployment\.apps\/made +1\/1/);
  const described = await kubectl.outcome(`-n samples describe ${kinds.join()} --show-events=false`);
  expect([described.code, described.stderr.replaceAll(/^Warning: .*\n/gm, "")]).toEqual([0, ""]);
  expect(described.stdout.match(/^Name: /gm).length).toBeGreaterThan(samples.length);
  expect(await kubectl("describe deployment/made")).toMatch(/Events:[^]*ScalingReplicaSet/);
});
