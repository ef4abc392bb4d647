// Every door of the product, tried without credentials and as a user with no rights.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import tls from "node:tls";
import { describe, expect, onTestFinished, test } from "vitest";
import * as joining from "../../src/api/berth/joining.ts";
import { customResourceDefinitions, jobs, mutatingWebhookConfigurations } from "../../src/api/resources.ts";
import { openMetrics } from "../../src/cli/doors.ts";
import { serveHealthProbe } from "../../src/cli/health-probe.ts";
import { manifestsFor } from "../../src/operator/install/manifests.ts";
import { valuesWith } from "../../src/operator/install/values.ts";
import * as operatorNames from "../../src/operator/names.ts";
import { serveWebhook } from "../../src/operator/webhook/index.ts";
import { issueCertificate } from "../../src/server/access/certificates.ts";
import { openDashboard } from "../../src/ui/index.ts";
import { linkTo } from "../../src/ui/links.ts";
import { joinedMachine } from "../machines/support.ts";
import { testCluster } from "../support/cluster.ts";
import { definition, open, version } from "../support/custom-resources.ts";
import { send } from "../support/http.ts";
import { freePorts } from "../support/real-cluster.ts";
import { METHODS, OPEN_TO_ALL, OPEN_TO_USERS, openAmong, routesOf } from "../support/routes.ts";
import { fleetCluster, job } from "../ui/support.ts";

const pathsIn = (names: object): string[] =>
  Object.entries(names).flatMap(([name, path]) => (name.endsWith("_PATH") ? path : []));
const nobodyOf = (c) => issueCertificate(c.credentials.authority, { commonName: "nobody" });

function caller(url: string, options = {}) {
  const { Agent, request } = url.startsWith("https") ? https : http;
  const agent = new Agent({ keepAlive: true, ...options });
  onTestFinished(() => agent.destroy());
  return (method, path, headers = {}): Promise<http.IncomingMessage> =>
    new Promise((resolve, reject) =>
      request(url, { method, path, headers, agent }, resolve).on("upgrade", resolve).on("error", reject).end(),
    );
}

function asker(url: string, options = {}, identity = {}) {
  const call = caller(url, options);
  return async (method, path, headers?) => (await call(method, path, { ...headers, ...identity })).resume().statusCode;
}

const everyMethodOn = (paths: readonly string[]) =>
  paths.flatMap((path) => METHODS.map((method) => ({ method, path })));

describe("the API server", () => {
  test.each([
    {
      kubeVersion: "1.34",
      oldApi: true,
      has: "/apis/extensions/v1beta1/namespaces/default/deployments/default/rollback",
    },
    { kubeVersion: "1.30", oldApi: false, has: "/apis/resource.k8s.io/v1alpha2/resourceclasses" },
  ])(
    "as Kubernetes $kubeVersion opens only health, version, discovery and asking about oneself",
    async ({ has, ...options }) => {
      const c = await testCluster({ ...options, controllers: "" });
      await c.cluster.create(
        customResourceDefinitions,
        definition([version("v1", open, { subresources: { status: {} } })]),
      );
      await c.settle();
      const routes = await routesOf(async (path) => (await send(c, "GET", path)).body, pathsIn(joining));
      const walked = routes.map(({ path }) => path);
      for (const path of [has, "/apis/example.com/v1/namespaces/default/widgets/default/status", joining.JOIN_PATH])
        expect(walked).toContain(path);

      const ca = c.credentials.authority.cert;
      const writesBefore = c.journal.written.length;
      expect(await openAmong(routes, asker(c.url, { ca }), [401])).toEqual(OPEN_TO_ALL);
      // Joining takes a token of its own.
      const isJoining = ({ method, path }) => method === "POST" && path === joining.JOIN_PATH;
      const asNobody = asker(c.url, { ca, ...(await nobodyOf(c)) });
      expect(await openAmong(routes.filter(isJoining), asNobody, [401])).toEqual([]);
      expect(
        await openAmong(
          routes.filter((route) => !isJoining(route)),
          asNobody,
          [403],
        ),
      ).toEqual(OPEN_TO_USERS);
      expect([c.journal.written.length, c.errors]).toEqual([writesBefore, []]);
    },
  );
});

describe("a node's agent", () => {
  test("listens on no port", async () => {
    const c = await testCluster();
    const listeners = () => process.getActiveResourcesInfo().filter((kind) => kind === "TCPServerWrap").length;
    const before = listeners();
    await joinedMachine(c, "worker");
    expect([before > 0, listeners()]).toEqual([true, before]);
  });

  test.each([
    ["without credentials", () => ({})],
    ["by a user with no rights", nobodyOf],
    ["by the administrator", (c) => c.credentials.admin],
  ])("cannot be posed as %s", async (_, identityOf) => {
    const c = await testCluster({ controllers: "" });
    const { hostname: host, port } = new URL(c.url);
    const ca = c.credentials.authority.cert;
    const socket = tls.connect({
      host,
      port: Number(port),
      ca,
      ALPNProtocols: [joining.LINK_PROTOCOL],
      ...(await identityOf(c)),
    });
    // The server speaks first on a link that it takes.
    const heard = await Promise.race(
      [once(socket, "data"), once(socket, "close")].map((event) => event.catch(() => [])),
    );
    expect(Buffer.isBuffer(heard[0])).toBe(false);
    expect([socket.alpnProtocol, c.machines.find("nobody")]).toEqual([joining.LINK_PROTOCOL, undefined]);
  });
});

describe("the dashboard", () => {
  const source = readdirSync("src/ui").map((name) => readFileSync(`src/ui/${name}`, "utf8"));
  const paths = [...new Set(source.join().match(/(?<=[" ])\/api\/[\w/-]+(?=")/g))];

  async function dashboard() {
    const c = await fleetCluster("1xa100-1");
    await c.add(jobs, job("secret-project"));
    const cluster = c.server.context.clusterAs({ name: "nobody", groups: ["system:authenticated"] });
    const door = await openDashboard(
      { ...c.runtime, cluster, title: "test", namespace: "default", schedulerNames: ["berth"] },
      0,
    );
    return { c, door };
  }

  test("answers no call without a session", async () => {
    const { door } = await dashboard();
    expect(paths).toEqual(expect.arrayContaining(["/api/fleet", "/api/log", "/api/order", "/api/session"]));
    expect(
      await openAmong(everyMethodOn([...paths, "/metrics"]), asker(door.url, {}, { origin: door.url }), [401]),
    ).toEqual([]);
  });

  test("shows nothing to a viewer with no rights, and changes nothing for them", async () => {
    const { c, door } = await dashboard();
    const call = caller(door.url);
    const token = linkTo(door, c.clock.nowMs()).split("=")[1];
    const session = await call("POST", "/api/session", { origin: door.url, "berth-key": token });
    expect(session.statusCode).toBe(200);
    const headers = {
      origin: door.url,
      cookie: session.headers["set-cookie"][0].split(";")[0],
      "berth-key": (await session.toArray()).join(""),
    };
    const query = new URLSearchParams({
      id: (await c.row("secret-project")).id,
      verb: "cancel",
      namespace: "default",
      pod: "a",
    });
    const writesBefore = c.journal.written.length;
    for (const { method, path } of everyMethodOn(paths)) {
      const reply = await call(method, `${path}?${query}`, headers);
      expect((await reply.toArray()).join(""), `${method} ${path}`).not.toMatch(/secret-project|a100-0/);
    }
    expect(c.journal.written.length).toBe(writesBefore);
  });
});

describe("a port without credentials serves only its own paths", () => {
  const routes = everyMethodOn([
    ..."/ /healthz /readyz /metrics /version /api/v1/secrets".split(" "),
    ...pathsIn(joining),
    ...pathsIn(operatorNames),
  ]);
  const servedBy = async (ask) => [
    ...new Set((await openAmong(routes, ask, [404])).map((route) => route.split(" ")[1])),
  ];

  test("--metrics-bind-address", async () => {
    const c = await testCluster({ controllers: "" });
    expect(await servedBy(asker(await openMetrics(c, { ip: "127.0.0.1", port: 0 })))).toEqual(["/metrics"]);
  });

  test("the operator's probes and metrics", async () => {
    const c = await testCluster({ controllers: "" });
    const [port] = await freePorts(1);
    const status = { isReady: () => true, scrape: async () => ({ contentType: "text/plain", body: "" }) };
    await serveHealthProbe({ host: "127.0.0.1", port }, c.runtime.signal, status);
    expect(await servedBy(asker(`http://127.0.0.1:${port}`))).toEqual(["/healthz", "/metrics", "/readyz"]);
  });

  test("the operator's webhook", async () => {
    const c = await testCluster({ controllers: "" });
    const [port] = await freePorts(1);
    const configuration = manifestsFor("default", valuesWith([])).find(
      ({ kind }) => kind === "MutatingWebhookConfiguration",
    );
    await c.cluster.create(mutatingWebhookConfigurations, configuration);
    const issue = async () => ({ ...c.credentials.server, authority: c.credentials.authority.cert });
    await serveWebhook(c.runtime, { address: { host: "127.0.0.1", port }, namespace: "default", jobKinds: [], issue });
    await c.advance(1000);
    const ask = asker(`https://127.0.0.1:${port}`, { ca: c.credentials.authority.cert });
    expect(await openAmong(routes, ask, [404])).toEqual(["POST /mutate", "POST /validate"]);
  });
});
