import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http2 from "node:http2";
import https from "node:https";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { configMaps } from "../../src/api/resources.ts";
import { createRuntime } from "../../src/client/create-runtime.ts";
import { certificateKubeconfig, currentContext, loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { loadCredentials } from "../../src/server/access/credentials.ts";

const credentials = await loadCredentials(undefined);
const item = (name: string, resourceVersion = "1") => ({
  metadata: { namespace: "n", name, uid: name, resourceVersion },
});

/** Every wait is over at once, and is noted. */
function hastyClock() {
  const waitsMs = [];
  const wakeAt = (atMs, wake) => {
    waitsMs.push(atMs);
    const immediate = setImmediate(() => wake());
    return () => clearImmediate(immediate);
  };
  return { waitsMs, nowMs: () => 0, wakeAt };
}

async function clientOf(server) {
  const clock = hastyClock();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cluster = {
    server: `https://127.0.0.1:${server.address().port}`,
    "certificate-authority-data": btoa(credentials.authority.cert),
  };
  const config = certificateKubeconfig(cluster, "u", credentials.admin);
  const api = connect(config, clock);
  onTestFinished(() => {
    api.close();
    server.close();
  });
  return { api, clock, config };
}

/** Answers the nth request with the nth step. */
async function scripted(...steps) {
  const paths = [];
  const server = http2.createSecureServer(credentials.server, (request, response) => {
    request.stream.on("error", () => {});
    steps[paths.push(request.url) - 1]?.(response, request);
  });
  return { ...(await clientOf(server)), paths };
}

const reply =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(`${JSON.stringify(body)}\n`);
const status = (code, reason) => ({ kind: "Status", code, reason, message: reason });

describe("the remote client", () => {
  test("asks after one group without waiting on the others, and does not take its outage for its absence", async () => {
    const groups = ["silent", "wanted"].map((name) => ({ name, versions: [{ groupVersion: `${name}/v1` }] }));
    const { api, paths } = await scripted(reply({ groups }), reply(status(503, "ServiceUnavailable"), 503));
    await expect(api.discover("wanted")).rejects.toMatchObject({ code: 503 });
    expect(paths).toEqual(["/apis", "/apis/wanted/v1"]);
  });

  test("waits as told after 429", async () => {
    const { api, clock } = await scripted(
      reply(status(429, "TooManyRequests"), 429, { "retry-after": "3" }),
      reply(item("a"), 201),
    );
    expect(await api.create(configMaps, item("a"))).toEqual(item("a"));
    expect(clock.waitsMs).toEqual([3000]);
  });

  test("sends again what GOAWAY says was not processed, and finishes what was", async () => {
    let first;
    const { api } = await scripted(
      (response) => (first = response),
      (_, { stream }) => {
        stream.session.goaway(http2.constants.NGHTTP2_NO_ERROR, first.stream.id);
        reply(item("a"))(first);
      },
      reply(item("b")),
    );
    expect(await Promise.all([api.create(configMaps, item("a")), api.create(configMaps, item("b"))])).toEqual([
      item("a"),
      item("b"),
    ]);
  });

  test("does not repeat a write whose reply was lost, and reconnects for the next", async () => {
    const { api, paths } = await scripted((_, { stream }) => stream.session.destroy(), reply(item("b")));
    await expect(api.create(configMaps, item("a"))).rejects.toThrow();
    expect(await api.create(configMaps, item("b"))).toEqual(item("b"));
    expect(paths).toHaveLength(2);
  });

  test("takes a denial as final, unless the server may just have restarted", async () => {
    const denial = reply({ ...status(403, "Forbidden"), message: 'User "u" cannot create resource "configmaps"' }, 403);
    const { api } = await scripted(denial, (_, { stream }) => stream.session.destroy(), denial, reply(item("a")));
    await expect(api.create(configMaps, item("a"))).rejects.toMatchObject({ code: 403 });
    await expect(api.create(configMaps, item("a"))).rejects.toThrow();
    expect(await api.create(configMaps, item("a"))).toEqual(item("a"));
  });

  test("speaks HTTP/1.1 to a server that has no HTTP/2", async () => {
    const { api } = await clientOf(https.createServer(credentials.server, (_, response) => reply(item("a"))(response)));
    expect(await api.get(configMaps, item("a").metadata)).toEqual(item("a"));
  });

  test("refuses a server that its authority did not sign", async () => {
    const { api } = await clientOf(http2.createSecureServer((await loadCredentials(undefined)).server));
    await expect(api.get(configMaps, item("a").metadata)).rejects.toThrow(/certificate/);
  });

  test("lists whole when its pages expire", async () => {
    const page = (items, metadata) => reply({ items, metadata });
    const { api } = await scripted(
      page([item("a")], { continue: "x" }),
      reply(status(410, "Expired"), 410),
      page([item("b")], { resourceVersion: "9" }),
    );
    expect(await api.list(configMaps)).toMatchObject({
      resourceVersion: "9",
      items: [{ kind: "ConfigMap", ...item("b") }],
    });
  });

  test("an informer resumes a watch that ends, and lists again after 410", async () => {
    const { api, clock, paths } = await scripted(
      reply({ items: [item("a"), item("b")], metadata: { resourceVersion: "1" } }),
      reply({ type: "MODIFIED", object: item("a", "2") }),
      reply({ type: "ERROR", object: status(410, "Expired") }),
      reply({ items: [item("a", "2"), item("c", "7")], metadata: { resourceVersion: "7" } }),
    );
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const seen = [];
    createRuntime({ cluster: api, clock, signal: stop.signal, reportError: (_, error) => seen.push(error) })
      .informers.of(configMaps)
      .subscribe((now, old) => seen.push(`${now ? (old ? "~" : "+") : "-"}${(now ?? old).metadata.name}`));
    await expect.poll(() => paths.length).toBe(5);
    expect(seen).toEqual(["+a", "+b", "~a", "-b", "+c"]);
    expect(paths.map((path) => /resourceVersion=(\d+)/.exec(path)?.[1])).toEqual([undefined, "1", "2", undefined, "7"]);
  });
});

describe("a kubeconfig", () => {
  const YAML =
    "current-context: c\ncontexts:\n- name: c\n  context: {cluster: k, user: u, namespace: team}\nclusters:\n- name: k\n  cluster: {server: 'https://127.0.0.1:1', certificate-authority: ca.crt}\nusers:\n- name: u\n  user: {token: t}\n";

  function saved(...texts) {
    const folder = mkdtempSync(join(tmpdir(), "berth-config-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const paths = texts.map((text, i) => (writeFileSync(join(folder, `${i}`), text), join(folder, `${i}`)));
    return { folder, paths };
  }

  test.each([
    ["plain", YAML],
    ["with a BOM and CRLF", `\uFEFF${YAML.replaceAll("\n", "\r\n")}`],
    ["in UTF-16", Buffer.from(`\uFEFF${YAML}`, "utf16le")],
  ])("is read %s, with paths relative to itself", async (_, text) => {
    const { folder, paths } = saved(text);
    expect(currentContext(await loadKubeconfig(paths[0]))).toEqual({
      cluster: { server: "https://127.0.0.1:1", "certificate-authority": join(folder, "ca.crt") },
      user: { token: "t" },
      namespace: "team",
    });
  });

  test("is merged from KUBECONFIG, the first entry winning", async () => {
    const { paths } = saved("users:\n- name: u\n  user: {token: first}\n", YAML);
    const config = await loadKubeconfig(undefined, { KUBECONFIG: [`${paths[0]}-missing`, ...paths].join(delimiter) });
    expect(currentContext(config).user).toEqual({ token: "first" });
  });

  test.each([
    ["a: [", /cannot read the kubeconfig .*line/],
    ["users: 3", /"users" must be a list/],
    ["", /no current-context/],
    [YAML.replace("cluster: k,", "cluster: other,"), /no cluster named "other"/],
    [YAML.replace("{token: t}", "{auth-provider: {name: oidc}}"), /"auth-provider", which Berth does not support/],
  ])("that is broken is refused with the cause (%#)", async (text, message) => {
    await expect(loadKubeconfig(saved(text).paths[0]).then(currentContext)).rejects.toThrow(message);
  });
});
