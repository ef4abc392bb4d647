import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratch } from "../../harness/process.ts";
import { configMaps } from "../../src/api/resources.ts";
import { VirtualClock } from "../../src/api/virtual-clock.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { proxyFor } from "../../src/client/remote/proxy.ts";
import { issueCertificate } from "../../src/server/access/certificates.ts";
import { loadCredentials } from "../../src/server/access/credentials.ts";

const credentials = await loadCredentials(undefined);
const name = { namespace: "n", name: "a" };
const V1 = "client.authentication.k8s.io/v1";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A client of a server that tells each caller who it is, and refuses those in `refused`. */
async function rig({ user = {}, cluster = {}, options = {}, answer, create = http2.createSecureServer } = {}) {
  const { dir, remove } = scratch();
  const refused = new Set();
  const urls = [];
  const whoAmI = ({ headers, socket }, response) => {
    const who = headers.authorization ?? socket.getPeerCertificate().subject?.CN ?? "nobody";
    response.writeHead(refused.has(who) ? 401 : 200).end(JSON.stringify(who));
  };
  const tls = { ...credentials.server, ca: credentials.authority.cert, requestCert: true, rejectUnauthorized: false };
  const port = await listening(
    create(tls, (request, response) => (urls.push(request.url), (answer ?? whoAmI)(request, response))),
  );
  const server = `https://127.0.0.1:${port}`;
  const write = (file, text) => writeFileSync(join(dir, file), text, { mode: 0o700 });
  write("ca", credentials.authority.cert);
  write("plugin", `#!/bin/sh\necho "$1 $WHO $KUBERNETES_EXEC_INFO" >> ${dir}/runs\ncat ${dir}/reply\n`);
  write(
    "config",
    JSON.stringify({
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "k", user: "u" } }],
      clusters: [{ name: "k", cluster: { server, "certificate-authority": "ca", ...cluster } }],
      users: [{ name: "u", user }],
    }),
  );
  const clock = new VirtualClock(0);
  const api = connect(await loadKubeconfig(join(dir, "config")), clock, options);
  onTestFinished(() => (api.close(), remove()));
  return {
    api,
    dir,
    port,
    server,
    refused,
    urls,
    write,
    advance: (ms) => clock.advance(ms, async () => {}),
    who: () => api.get(configMaps, name),
    grant: (status) => write("reply", JSON.stringify({ apiVersion: V1, kind: "ExecCredential", status })),
    runs: () => readFileSync(join(dir, "runs"), "utf8").trim().split("\n"),
  };
}

describe("an exec plugin", () => {
  const exec = { apiVersion: V1, command: "./plugin", interactiveMode: "Never" };

  test("is told of the cluster, and runs once until its token expires or is refused", async () => {
    const r = await rig({
      user: { exec: { ...exec, args: ["$arg"], env: [{ name: "WHO", value: "me" }], provideClusterInfo: true } },
    });
    r.grant({ token: "one", expirationTimestamp: "1970-01-01T01:00:00Z" });
    expect(await Promise.all([r.who(), r.who()])).toEqual(["Bearer one", "Bearer one"]);
    const [argument, variable, info] = r.runs()[0].split(" ");
    expect([argument, variable]).toEqual(["$arg", "me"]);
    expect(JSON.parse(info)).toEqual({
      kind: "ExecCredential",
      apiVersion: V1,
      spec: {
        interactive: false,
        cluster: { server: r.server, "certificate-authority-data": btoa(credentials.authority.cert), config: null },
      },
    });
    r.grant({ token: "two" });
    await r.advance(3_599_000);
    expect(await r.who()).toBe("Bearer one");
    await r.advance(1000);
    expect(await r.who()).toBe("Bearer two");
    r.grant({ token: "three" });
    r.refused.add("Bearer two");
    expect(await Promise.all([r.who(), r.who()])).toEqual(["Bearer three", "Bearer three"]);
    expect(r.runs()).toHaveLength(3);
  });

  test("may give certificates, and a new one gets a new connection", async () => {
    const r = await rig({ user: { exec } });
    for (const commonName of ["first", "second"]) {
      const { cert, key } = await issueCertificate(credentials.authority, { commonName });
      r.grant({ clientCertificateData: cert, clientKeyData: key });
      expect(await r.who()).toBe(commonName);
      r.refused.add(commonName);
    }
  });

  test.each([
    [{ command: "./absent", installHint: "Install it." }, "", /ENOENT. Install it\.$/],
    [{ command: "false" }, "", /exit code 1$/],
    [{ command: "yes" }, "", /more than 1 MiB$/],
    [{ apiVersion: "v0" }, "", /its apiVersion must be/],
    [{}, '{"token": "secret', /its output is not JSON$/],
    [{}, `{"kind": "ExecCredential", "apiVersion": "${V1}"}`, /neither a token nor a certificate$/],
  ])("that fails is named with the cause (%#)", async (change, reply, message) => {
    const r = await rig({ user: { exec: { ...exec, ...change } } });
    r.write("reply", reply);
    await expect(r.who()).rejects.toThrow(message);
  });
});

test("a token file is read again each minute and after a 401, which is final if it has not changed", async () => {
  const r = await rig({ user: { tokenFile: "token" } });
  r.write("token", "one\n");
  expect(await r.who()).toBe("Bearer one");
  r.write("token", "two\n");
  await r.advance(60_000);
  expect(await r.who()).toBe("Bearer two");
  r.write("token", "three\n");
  r.refused.add("Bearer two");
  expect(await r.who()).toBe("Bearer three");
  rmSync(join(r.dir, "token"));
  r.refused.add("Bearer three");
  await expect(r.who()).rejects.toMatchObject({ code: 401 });
  expect(r.urls).toHaveLength(5);
});

describe.each([
  ["HTTP/2", http2.createSecureServer],
  ["HTTP/1.1", https.createServer],
])("over %s", (_, create) => {
  test.each([
    ["never comes", () => {}],
    ["stops halfway", (_, response) => response.writeHead(200).write("{")],
  ])("a write whose reply %s fails at its deadline", async (_, answer) => {
    const { api } = await rig({ create, answer, options: { timeoutMs: 200 } });
    await expect(api.create(configMaps, { metadata: name })).rejects.toMatchObject({ code: "ETIMEDOUT" });
  });

  test("proxy-url is tunnelled through, with its login", async () => {
    const asked = [];
    const proxy = http.createServer().on("connect", ({ url, headers }, socket) => {
      asked.push(`${url} ${atob(headers["proxy-authorization"].slice(6))}`);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, r.port);
    });
    const r = await rig({ create, cluster: { "proxy-url": `http://me:p%40ss@127.0.0.1:${await listening(proxy)}` } });
    expect(await r.who()).toBe("nobody");
    expect(new Set(asked)).toEqual(new Set([`127.0.0.1:${r.port} me:p@ss`]));
  });

  test("it may be closed from the callback of a reply", async () => {
    const r = await rig({ create });
    await r.who().then(() => r.api.close());
    await expect(r.who()).rejects.toThrow("closed");
  });
});

function splice(socket, port) {
  const onward = net.connect(port, "127.0.0.1").on("error", () => {});
  socket
    .on("error", () => {})
    .pipe(onward)
    .pipe(socket);
}

test("a SOCKS5 proxy is tunnelled through", async () => {
  const ports = [];
  const serve = async (socket) => {
    await once(socket, "data");
    socket.write(Buffer.of(5, 0));
    ports.push((await once(socket, "data"))[0].readUInt16BE(8));
    socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    splice(socket, r.port);
  };
  const proxy = net.createServer((socket) => void serve(socket));
  const r = await rig({ cluster: { "proxy-url": `socks5://127.0.0.1:${await listening(proxy)}` } });
  expect(await r.who()).toBe("nobody");
  expect(ports).toEqual([r.port]);
});

test.each([
  ["api.example.com", "", true],
  ["api.example.com", "*", false],
  ["api.example.com", "other.test, EXAMPLE.com", false],
  ["example.com", ".example.com", true],
  ["api.example.com", "*.example.com", false],
  ["notexample.com", "example.com", true],
  ["example.com:6443", "example.com:443", true],
  ["example.com", "example.com:443", false],
  ["192.0.2.7", "192.0.2.0/24", false],
  ["192.0.2.7", "192.0.2.0/99,2001:db8::/32", true],
  ["[2001:db8::1]:6443", "[2001:db8::1]:6443", false],
  ["127.0.0.2", "", false],
  ["localhost", "", false],
])("HTTPS_PROXY is chosen for %s with NO_PROXY=%j: %s", (host, NO_PROXY, isProxied) => {
  const proxy = proxyFor(new URL(`https://${host}`), undefined, { HTTPS_PROXY: "proxy.test:3128", NO_PROXY });
  expect(proxy?.href).toBe(isProxied ? "http://proxy.test:3128/" : undefined);
});

test("the fence limits each write, and stops it unsent once it throws", async () => {
  let leftMs = 1500;
  const fence = () => leftMs || expect.fail("fenced");
  const r = await rig({ options: { fence } });
  await r.api.delete(configMaps, name);
  leftMs = 0;
  await expect(r.api.delete(configMaps, name)).rejects.toThrow("fenced");
  await r.who();
  expect(r.urls.map((url) => url.split("/").at(-1))).toEqual(["a?timeout=1500ms", "a"]);
});
