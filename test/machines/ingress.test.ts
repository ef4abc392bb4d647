import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { systemClock } from "../../src/api/clock.ts";
import * as kinds from "../../src/api/resources.ts";
import { openIngress } from "../../src/cli/doors.ts";
import { installHostClasses } from "../../src/node/host/registration.ts";
import { createAuthority, issueCertificate } from "../../src/server/access/certificates.ts";
import { eventually } from "../node/support.ts";
import { testCluster } from "../support/cluster.ts";
import { freePorts } from "../support/real-cluster.ts";
import { at, joinedMachine, podIs } from "./support.ts";
import { ask, webContainer } from "./web-server.ts";

const { deployments, endpoints, events, ingresses, nodes, pods, secrets, services } = kinds;
const labels = { app: "web" };
const backend = (name) => ({ service: { name, port: { number: 80 } } });

/** A server of the test's own, which no pod runs. */
async function bystander() {
  const seen = [];
  const server = createServer((request, response) => response.end(JSON.stringify(seen.push(request.url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { seen, server, port: server.address().port };
}

async function stage(where, patienceMs = 15_000) {
  const c = await testCluster({ hostNode: where === "the server's machine", clock: systemClock });
  await installHostClasses(c.runtime);
  if (where === "a joined machine") await joinedMachine(c, "far");
  const url = await openIngress(c, { ip: "127.0.0.1", port: 0 }, { patienceMs });
  const [port] = await freePorts(1);
  const spec = (env?) => ({ runtimeClassName: "host", containers: [webContainer(port, env)] });
  const expose = (name, serviceSpec?) =>
    c.cluster.create(services, {
      metadata: at(name),
      spec: { selector: labels, ports: [{ port: 80, targetPort: "http" }], ...serviceSpec },
    });
  const route = (name, ingressSpec?, annotations?) =>
    c.cluster.create(ingresses, {
      metadata: { ...at(name), annotations },
      spec: {
        rules: [{ host: `${name}.test`, http: { paths: [{ path: "/", pathType: "Prefix", backend: backend(name) }] } }],
        ...ingressSpec,
      },
    });
  const get = (name, path = "/", options?) =>
    ask(url, path, { ...options, headers: { host: `${name}.test`, ...options?.headers } });
  async function serve(name = "web", env?) {
    await c.cluster.create(pods, { metadata: { ...at(name), labels }, spec: spec(env) });
    await podIs(c, name, { phase: "Running" });
  }
  await Promise.all([expose("web"), route("web")]);
  return { c, url, port, spec, expose, route, get, serve };
}

describe.each(["the server's machine", "a joined machine"])("on %s", (where) => {
  test("requests and WebSockets reach a pod", async () => {
    const { c, url, port, get, serve } = await stage(where);
    expect(await get("web")).toMatchObject({ status: 503, raw: expect.stringContaining("no ready pod") });
    await serve();
    const body = "x".repeat(3_000_000);
    const reply = await get("web", "/a%20b?c=d", { body, headers: { "x-forwarded-for": "192.0.2.1" } });
    expect({ ...reply, raw: "", body: reply.body === body }).toMatchObject({
      port,
      body: true,
      url: "/a%20b?c=d",
      headers: { host: "web.test", "x-forwarded-for": "127.0.0.1", "x-forwarded-proto": "http" },
    });
    expect((await get("web", "/", { body: "b", headers: { connection: "Upgrade", upgrade: "h2c" } })).body).toBe("b");
    const [download] = await once(
      request(`${url}/?bytes=9000000`, { headers: { host: "web.test" } }).end(),
      "response",
    );
    let received = 0;
    // A slow reader, so that the pod has closed long before the end arrives.
    for await (const chunk of download) received += await setTimeout(1, chunk.length);
    expect(received).toBe(9_000_000);
    const statusOf = async (...asked) => (await get(...asked)).status;
    expect(await Promise.all([statusOf("nobody"), statusOf("web", "/a/../b"), statusOf("web", "/?drop")])).toEqual([
      404, 400, 502,
    ]);

    const socket = new WebSocket(url.replace("http", "ws"), { headers: { host: "web.test" } });
    await once(socket, "open");
    socket.send("ping");
    expect(String(await once(socket, "message").then(([data]) => data))).toBe("ping");
    await c.cluster.delete(pods, at("web"), { gracePeriodSeconds: 1 });
    await once(socket, "close");
    const refused = new WebSocket(url.replace("http", "ws"), { headers: { host: "nobody.test" } });
    await expect(once(refused, "open")).rejects.toThrow("404");
    expect(c.errors).toEqual([]);
  });

  test("odd replies and requests get an answer, and harm nothing", async () => {
    const { c, url, get, serve } = await stage(where);
    await serve();
    const heads = {
      "099 Low": 502,
      "200 A\u0001B": 200,
      "200 OK\r\nTrailer: x": 200,
      "101 Unasked\r\nConnection: upgrade\r\nUpgrade: x": 502,
      nonsense: 502,
    };
    for (const [head, status] of Object.entries(heads))
      expect((await get("web", `/?raw=${encodeURIComponent(head)}`)).status, head).toBe(status);
    const client = connect(Number(new URL(url).port), "127.0.0.1");
    client.write("GET / HTTP/1.1\r\nHost: web.test\r\nTrailer: x\r\nConnection: close\r\n\r\n");
    expect(await text(client)).toMatch(/^HTTP\/1.1 200/);
    expect(c.errors).toEqual([]);
  });

  test("replicas share the machine, and a rolling update fails no request", async () => {
    const { c, spec, get } = await stage(where);
    const template = (VERSION) => ({ metadata: { labels }, spec: spec({ VERSION }) });
    await c.cluster.create(deployments, {
      metadata: at("web"),
      spec: { replicas: 2, selector: { matchLabels: labels }, template: template("1") },
    });
    await eventually(async () => {
      const [first, second] = [await get("web"), await get("web")];
      expect([first.status, second.status, first.port === second.port]).toEqual([200, 200, false]);
    });
    let isRolling = true;
    const failures = [];
    const clients = [undefined, "once", "once"].map(async (body) => {
      while (isRolling) {
        const reply = await get("web", "/?wait=60", { body });
        if (reply.status !== 200) failures.push({ body, ...reply });
      }
    });
    await c.cluster.patch(deployments, at("web"), { type: "merge", body: { spec: { template: template("2") } } });
    await eventually(async () => {
      const { items } = await c.cluster.list(pods);
      expect(items.map((pod) => pod.spec.containers[0].env[0].value)).toEqual(["2", "2"]);
    });
    isRolling = false;
    await Promise.all(clients);
    expect(failures).toEqual([]);
    expect((await get("web")).version).toBe("2");
  });
});

test("a server that ignores PORT is found on the port that it declares", async () => {
  const { c, port, get, serve, spec } = await stage("the server's machine");
  const idle = { ...spec().containers[0], command: ["sleep", "60"] };
  await c.cluster.create(pods, { metadata: at("earlier"), spec: { ...spec(), containers: [idle] } });
  await podIs(c, "earlier", { phase: "Running" });
  await serve("web", { FIXED_PORT: `${port}` });
  expect(await get("web")).toMatchObject({ pod: "web", port });
});

test("nothing that a user writes leads anywhere but to a pod's own socket", async () => {
  const { c, expose, route, get, serve } = await stage("the server's machine", 100);
  const { seen, port } = await bystander();
  await serve();
  await eventually(async () => expect((await get("web")).status).toBe(200));
  const ports = (targetPort) => [{ port: 80, targetPort }];
  await expose("neighbour", { ports: ports(port) });
  await expose("api", { ports: ports(Number(new URL(c.url).port)) });
  await expose("external", { type: "ExternalName", externalName: "localhost", ports: ports(port) });
  await expose("listed", { selector: undefined, ports: ports(port) });
  const address = { ip: "127.0.0.1" };
  // Validation may refuse such an address; either way it must not be reached.
  await c.cluster
    .create(endpoints, { metadata: at("listed"), subsets: [{ addresses: [address], ports: [{ port }] }] })
    .catch((error) => expect(error.reason).toBe("Invalid"));
  await c.cluster.create(nodes, { metadata: { name: "made-up" } });
  for (const [name, nodeName] of [
    ["forged", "made-up"],
    ["stopped", c.machines.own.name],
  ]) {
    const containers = [{ name: "c", image: "host", command: ["true"] }];
    const spec = {
      nodeName,
      runtimeClassName: "host",
      containers,
      resourceClaims: [{ name: "a", resourceClaimName: "none" }],
    };
    await c.cluster.create(pods, { metadata: { ...at(name), labels: { name } }, spec });
    const status = { podIP: address.ip, podIPs: [address], conditions: [{ type: "Ready", status: "True" }] };
    await c.cluster.patch(pods, at(name), { type: "merge", body: { status } }, { subresource: "status" });
    await expose(name, { selector: { name }, ports: ports(port), publishNotReadyAddresses: true });
  }
  const reasons = {
    neighbour: "no process of the pod listens",
    api: "no process of the pod listens",
    external: "selects no pods",
    listed: "selects no pods",
    forged: "no ready pod on a machine that Berth runs",
    stopped: "no process of the pod listens",
    missing: "does not exist",
  };
  for (const [name, reason] of Object.entries(reasons)) {
    await route(name);
    expect(await get(name), name).toEqual({ status: 503, raw: expect.stringContaining(reason) });
  }
  expect(seen).toEqual([]);
});

test("the certificate follows the server name, and its Secret", async () => {
  const { c, url, route, serve } = await stage("the server's machine");
  const authority = await createAuthority("test");
  const issue = async (host) => {
    const { cert, key } = await issueCertificate(authority, { commonName: host, hosts: [host] });
    return { "tls.crt": cert, "tls.key": key };
  };
  await serve();
  for (const [name, host] of [
    ["a", "a.test"],
    ["b.wild", "*.wild.test"],
    ["late", "late.test"],
  ]) {
    const stringData = name === "late" ? { "tls.crt": "not", "tls.key": "yet" } : await issue(host);
    await c.cluster.create(secrets, { metadata: at(name), type: "kubernetes.io/tls", stringData });
    await route(name, { tls: [{ hosts: [host], secretName: name }], rules: undefined, defaultBackend: backend("web") });
  }
  const secureUrl = url.replace("http", "https");
  const options = (host) => ({ servername: host, ca: authority.cert, headers: { host }, agent: false });
  for (const host of ["a.test", "b.wild.test"])
    expect((await ask(secureUrl, "/", options(host))).headers["x-forwarded-proto"]).toBe("https");
  for (const host of ["late.test", "web.test"]) await expect(ask(secureUrl, "/", options(host))).rejects.toThrow();
  const { items } = await c.cluster.list(events, { fieldSelector: "reason=BadCertificate" });
  expect(items.map(({ involvedObject }) => involvedObject.name)).toEqual(["late"]);
  await c.cluster.patch(secrets, at("late"), { type: "merge", body: { stringData: await issue("late.test") } });
  const socket = new WebSocket(url.replace("http", "wss"), options("late.test"));
  await once(socket, "open");
  socket.terminate();
});

test("only Ingresses of no class, or of Berth's, are routed and given an address", async () => {
  const { c, url, route, get } = await stage("no machine");
  await route("ours", { ingressClassName: "berth" });
  await route("theirs", { ingressClassName: "nginx" });
  await route("annotated", {}, { "kubernetes.io/ingress.class": "nginx" });
  const addressOf = async (name) => (await c.cluster.get(ingresses, at(name))).status.loadBalancer.ingress;
  const address = [{ ip: "127.0.0.1", ports: [{ port: Number(new URL(url).port), protocol: "TCP" }] }];
  await c.settle();
  const names = ["web", "ours", "theirs", "annotated"];
  expect(await Promise.all(names.map(addressOf))).toEqual([address, address, undefined, undefined]);
  expect(await Promise.all(names.map(async (name) => (await get(name)).status))).toEqual([503, 503, 404, 404]);
  await c.cluster.patch(ingresses, at("ours"), { type: "merge", body: { spec: { ingressClassName: "nginx" } } });
  await c.settle();
  expect([await addressOf("ours"), (await get("ours")).status]).toEqual([undefined, 404]);
});
