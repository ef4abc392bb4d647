import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { containers, labels, OLD, old, samples, securityPolicy, template, thirdParty } from "../legacy/manifests.ts";
import { securityCases } from "../legacy/security-cases.ts";
import { berthBin, kubectlPath, scratch, startBerth, startRealCluster } from "../support/real-cluster.ts";
import { connect } from "./differential/http.ts";

const DATA = join(process.env.BERTH_TEST_DATA ?? join(import.meta.dirname, "../../../shared/data"), "legacy");
const files = readdirSync(DATA).filter((name) => name.endsWith(".yaml"));
const read = (name: string) => readFileSync(join(DATA, name), "utf8");

const cache = scratch();
const servers = {};

beforeAll(async () => {
  const policies = ["--enable-admission-plugins=PodSecurityPolicy", "--disable-admission-plugins=ServiceAccount"];
  const starting = {
    berth: startBerth({
      flags: [
        "--in-memory",
        "--no-host-node",
        "--runtime-config",
        `${OLD}=true`,
        "--controllers",
        "*,-deployment,-replicaset,-daemonset",
      ],
    }),
    today: startRealCluster(),
    past: startRealCluster({ version: "1.17.5", apiServerFlags: policies }),
  };
  for (const [name, start] of Object.entries(starting)) {
    const server = await start;
    servers[name] = { ...server, api: connect(server.kubeconfigPath) };
    for (const namespace of ["demos", "sock-shop", "compared"])
      await servers[name].api.send("POST", "/api/v1/namespaces", { body: { metadata: { name: namespace } } });
  }
});

afterAll(async () => {
  for (const { api, stop } of Object.values(servers)) {
    api.close();
    await stop();
  }
  cache.remove();
});

function run(command: string, args: string[], input?: string) {
  const { status, stdout, stderr } = spawnSync(command, args, { input, encoding: "utf8" });
  return { status, stdout, stderr };
}
const kubectl = ({ kubeconfigPath }, args: string, input?: string) =>
  run(kubectlPath(), ["--kubeconfig", kubeconfigPath, "--cache-dir", cache.dir, ...args.split(" ")], input);
const convert = (input: string) => run(process.execPath, [berthBin, "convert"], input);
const succeeds = ({ status, stderr }) => expect(status, stderr).toBe(0);

describe("Berth and Kubernetes 1.17 agree", () => {
  const pathOf = (plural: string, apiVersion = OLD) =>
    `/apis/${apiVersion}${plural === "podsecuritypolicies" ? "" : "/namespaces/compared"}/${plural}`;
  const TODAY = {
    Deployment: ["deployments", "apps/v1"],
    DaemonSet: ["daemonsets", "apps/v1"],
    ReplicaSet: ["replicasets", "apps/v1"],
    NetworkPolicy: ["networkpolicies", "networking.k8s.io/v1"],
    Ingress: ["ingresses"],
    PodSecurityPolicy: ["podsecuritypolicies"],
  };
  const named = (object, name: string) => ({ ...object, metadata: { ...object.metadata, name, namespace: undefined } });

  /** 1.17 writes a null time into templates, and its apps/v1 has no surge for daemons. */
  function shown({ code, body }) {
    if (body.kind === "Status") return { code, status: body.status, reason: body.reason };
    const { name, namespace, labels, annotations } = body.metadata;
    delete body.spec?.template?.metadata.creationTimestamp;
    if (body.apiVersion === "apps/v1" && body.spec.updateStrategy)
      delete body.spec.updateStrategy.rollingUpdate?.maxSurge;
    return { code, ...body, metadata: { name, namespace, labels, annotations } };
  }

  async function agree(method: string, path: string, body?: object, type?: string) {
    const [ours, theirs] = await Promise.all(
      [servers.berth, servers.past].map(({ api }) => api.send(method, path, { body, type })),
    );
    expect(shown(ours), `${method} ${path}: ${ours.body.message} / ${theirs.body.message}`).toEqual(shown(theirs));
    return ours;
  }

  const objects = [
    ...Object.values(samples),
    old("Deployment", { template: template(), strategy: { type: "Recreate" }, rollbackTo: { revision: 2 } }),
    old(
      "Deployment",
      { template: template(), strategy: { rollingUpdate: { maxSurge: "50%" } } },
      { labels: { own: "label" } },
    ),
    old("DaemonSet", { template: template(), updateStrategy: { type: "RollingUpdate" }, templateGeneration: 5 }),
    old("NetworkPolicy", { podSelector: {}, ingress: [{ from: [], ports: [] }], egress: [{}] }),
    ...files.flatMap((name) => parseYamlDocuments(read(name))),
  ].filter(({ apiVersion, kind }) => apiVersion === OLD && kind in TODAY);

  test.each(objects.map((object, index) => named(object, `o${index}`)))(
    "on the defaults and views of a $kind (%#)",
    async (object) => {
      const [plural, today] = TODAY[object.kind];
      const { name } = object.metadata;
      expect((await agree("POST", pathOf(plural), object)).code).toBe(201);
      await agree("GET", `${pathOf(plural)}/${name}?export=true`);
      if (today) await agree("GET", `${pathOf(plural, today)}/${name}`);
      await agree("DELETE", `${pathOf(plural)}/${name}?propagationPolicy=Background`);
    },
  );

  test.each(["Deployment", "DaemonSet", "ReplicaSet"])(
    "on a %s of today, and on editing its selector",
    async (kind) => {
      const [plural, apiVersion] = TODAY[kind];
      const object = {
        apiVersion,
        kind,
        metadata: { name: "a" },
        spec: { selector: { matchLabels: labels }, template: template() },
      };
      await agree("POST", pathOf(plural, apiVersion), object);
      await agree("GET", `${pathOf(plural)}/a`);
      const more = { tier: "front" };
      const patch = { spec: { selector: { matchLabels: more }, template: { metadata: { labels: more } } } };
      expect(
        (await agree("PATCH", `${pathOf(plural, apiVersion)}/a`, patch, "application/merge-patch+json")).code,
      ).toBe(422);
      expect((await agree("PATCH", `${pathOf(plural)}/a`, patch, "application/strategic-merge-patch+json")).code).toBe(
        200,
      );
    },
  );

  test("on scale and rollback", async () => {
    const path = `${pathOf("deployments")}/b`;
    await agree("POST", pathOf("deployments"), named(samples.deployments, "b"));
    await agree("GET", `${path}/scale`);
    for (const replicas of [3, -1])
      await agree("PUT", `${path}/scale`, {
        apiVersion: OLD,
        kind: "Scale",
        metadata: { name: "b", namespace: "compared" },
        spec: { replicas },
      });
    for (const [name, revision] of [
      ["b", 7],
      ["c", 1],
      ["b", -1],
      ["b", 0],
    ]) {
      await agree("POST", `${path}/rollback`, {
        apiVersion: OLD,
        kind: "DeploymentRollback",
        name,
        updatedAnnotations: { a: name },
        rollbackTo: { revision },
      });
      await agree("GET", path);
    }
  });

  test.each([
    old("Deployment", { template: { spec: { containers } } }),
    old("Ingress", { backend: { serviceName: "a", servicePort: "80" } }),
    old("Ingress", {
      rules: [{ http: { paths: [{ path: "/a/(", backend: { serviceName: "a", servicePort: 80 } }] } }],
    }),
    securityPolicy("a", { fsGroup: {} }),
  ])("on refusing a $kind (%#)", async (object) => {
    expect((await agree("POST", pathOf(TODAY[object.kind][0]), named(object, "bad"))).code).toBe(422);
  });

  test.each(securityCases)("on a policy and %s", async (title, rules, spec, want) => {
    // The policy's name shows when the old server's cache has it.
    const name = `p${securityCases.findIndex(([other]) => other === title)}`;
    await agree("POST", pathOf("podsecuritypolicies"), securityPolicy(name, rules));
    const admit = async ({ api }, podSpec) => {
      const body = { metadata: { name: "a" }, spec: { containers, automountServiceAccountToken: false, ...podSpec } };
      const { code, body: pod } = await api.send("POST", "/api/v1/namespaces/compared/pods?dryRun=All", { body });
      const contexts = [pod.spec, ...(pod.spec?.containers ?? [])].map((holder) => holder?.securityContext ?? {});
      return { code, policy: pod.metadata.annotations?.["kubernetes.io/psp"], contexts };
    };
    await vi.waitUntil(async () => (await admit(servers.past, {})).policy === name);
    const ours = await admit(servers.berth, spec);
    await vi.waitFor(async () => expect(ours).toEqual(await admit(servers.past, spec)));
    expect(ours.code).toBe(typeof want === "string" ? 403 : 201);
    await agree("DELETE", `${pathOf("podsecuritypolicies")}/${name}`);
    await vi.waitUntil(async () => (await admit(servers.past, {})).code === 403);
  });
});

describe.each(files)("%s", (name) => {
  test("applies to Berth", () => {
    const applied = kubectl(servers.berth, "apply -f -", read(name));
    // The old kubectl, too, refused its selector for having a field that selectors lack.
    if (name === "pi-job.yaml")
      expect(applied).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('unknown field "spec.selector.app"'),
      });
    else succeeds(applied);
  });

  test("converts, once and for all, to what Kubernetes 1.34 accepts", () => {
    const converted = convert(read(name));
    succeeds(converted);
    succeeds(kubectl(servers.today, "apply --dry-run=server --validate=strict -f -", converted.stdout));
    expect(convert(converted.stdout)).toEqual({ status: 0, stdout: converted.stdout, stderr: "" });
  });
});

test("kubectl works through the old group, and a converted manifest takes over without a rollout", async () => {
  const { berth } = servers;
  const manifest = JSON.stringify(samples.deployments);
  succeeds(kubectl(berth, "apply -f -", manifest));
  expect(kubectl(berth, "apply -f -", manifest).stdout).toContain("unchanged");
  const spec = () => kubectl(berth, "get deployment web -o jsonpath={.spec}").stdout;
  const before = spec();
  succeeds(kubectl(berth, "apply -f -", convert(manifest).stdout));
  expect(spec()).toBe(before);
  succeeds(kubectl(berth, "scale deployments.extensions web --replicas 3"));
  expect(kubectl(berth, "get deployments.extensions web --no-headers").stdout).toMatch(/^web +0\/3/);
  expect(kubectl(berth, "explain jobs.spec --api-version extensions/v1beta1").stdout).toContain("autoSelector");

  succeeds(kubectl(berth, "apply -f -", JSON.stringify(thirdParty("cron-tab.stable.example.com", "v1"))));
  const cronTab = {
    apiVersion: "stable.example.com/v1",
    kind: "CronTab",
    metadata: { name: "a" },
    cronSpec: "* * * * /5",
  };
  succeeds(kubectl(berth, "apply -f -", JSON.stringify(cronTab)));
  expect(kubectl(berth, "get crontabs a -o jsonpath={.cronSpec}").stdout).toBe(cronTab.cronSpec);
});
