import { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { ignoreNotFound } from "../../src/api/errors.ts";
import { builtIn } from "../../src/api/facts/index.ts";
import { configMaps } from "../../src/api/resources.ts";
import { Format } from "../../src/server/http/format.ts";
import { Outlet } from "../../src/server/http/outlet.ts";
import { Shares } from "../../src/server/http/share.ts";
import { memoryJournal } from "../../src/store/journal.ts";
import { Encoded } from "../../src/store/revision.ts";
import { testCluster } from "../support/cluster.ts";
import { open, send } from "../support/http.ts";

const c = await testCluster({ keep: true, controllers: "" });
afterAll(() => c.stop());
const MAPS = "/api/v1/namespaces/default/configmaps";
const typed = (type: string) => ({ "content-type": type });
const aliasBomb = `a0: &a0 [x, x]\n${Array.from({ length: 40 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join("\n")}`;

describe("bad input is refused cleanly", () => {
  test.each([
    { name: "a body past 3 MiB", code: 413, body: { data: { a: "x".repeat(4 << 20) } } },
    {
      name: "an unsized body past 3 MiB",
      code: 413,
      body: "x".repeat(4 << 20),
      headers: { "transfer-encoding": "chunked" },
    },
    { name: "deep JSON", code: 400, body: "[".repeat(100_000) },
    { name: "deep YAML", code: 400, body: `a: ${"[".repeat(100_000)}`, headers: typed("application/yaml") },
    { name: "YAML aliases that multiply", code: 400, body: aliasBomb, headers: typed("application/yaml") },
    {
      name: "broken protobuf",
      code: 400,
      body: "k8s\0\x12\xff",
      headers: typed("application/vnd.kubernetes.protobuf"),
    },
    { name: "a body that is no object", code: 400, body: "[]" },
    { name: "a field of the wrong type", code: 400, body: { metadata: { name: 5 } } },
    { name: "an unknown media type", code: 415, body: "x", headers: typed("text/csv") },
    {
      name: "an unknown reply type",
      code: 406,
      body: { metadata: { name: "never" } },
      headers: { accept: "text/csv" },
    },
    { name: "a broken escape", code: 400, method: "GET", path: `${MAPS}/%zz` },
    { name: "an inherited property as a subresource", code: 404, method: "GET", path: `${MAPS}/a/constructor` },
    { name: "a made-up continue token", code: 400, method: "GET", path: `${MAPS}?continue=abc` },
    { name: "a limit that is no number", code: 400, method: "GET", path: `${MAPS}?limit=x` },
    { name: "a version from the future", code: 504, method: "GET", path: `${MAPS}?resourceVersion=99999999` },
  ])("$name", async ({ code, method = "POST", path = MAPS, body, headers }) => {
    expect((await send(c, method, path, { body, headers })).body).toMatchObject({ kind: "Status", code });
    expect(c.errors).toEqual([]);
  });
});

test("a pod can be bound through the top-level bindings", async () => {
  const metadata = { name: "unbound" };
  const base = "/api/v1/namespaces/default";
  const own = await testCluster({ controllers: "serviceaccount" });
  await send(own, "POST", `${base}/pods`, { body: { metadata, spec: { containers: [{ name: "a", image: "a" }] } } });
  const bind = async () =>
    (await send(own, "POST", `${base}/bindings`, { body: { metadata, target: { name: "n" } } })).status;
  expect([await bind(), await bind()]).toEqual([201, 409]);
  expect((await send(own, "GET", `${base}/pods/unbound`)).body.spec.nodeName).toBe("n");
});

test("an autoscaler's empty list of policies is refused, not defaulted", async () => {
  const spec = {
    scaleTargetRef: { kind: "Deployment", name: "web" },
    maxReplicas: 2,
    behavior: { scaleDown: { policies: [] } },
  };
  const path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";
  const { body } = await send(c, "POST", path, { body: { metadata: { name: "web" }, spec } });
  expect(body.details.causes).toMatchObject([{ field: "spec.behavior.scaleDown.policies" }]);
});

test("a warning carries a user's text without breaking the header", async () => {
  const reply = await send(c, "POST", `${MAPS}?dryRun=All`, { body: { metadata: { name: "w" }, 'é\r\n\u009b"': 1 } });
  expect(Buffer.from(reply.headers.warning, "latin1").toString()).toBe(
    String.raw`299 - "unknown field \"é\\r\\n \\\"\""`,
  );
});

test("a 64-bit generation survives updates and deletion", async () => {
  const body = '{"metadata":{"name":"big","generation":9007199254740993,"finalizers":["example.com/hold"]}}';
  await send(c, "POST", MAPS, { body });
  expect((await send(c, "DELETE", `${MAPS}/big`)).raw).toContain('"generation":9007199254740994');
});

test("pages show one version, whatever is written between them", async () => {
  const path = "/api/v1/namespaces/kube-public/configmaps";
  const named = (name: string) => ({ namespace: "kube-public", name });
  for (const name of ["c", "a", "d", "b"]) await c.cluster.create(configMaps, { metadata: named(name) });
  const first = (await send(c, "GET", `${path}?limit=2`)).body;
  await c.cluster.delete(configMaps, named("c"));
  await c.cluster.create(configMaps, { metadata: named("e") });
  const second = (await send(c, "GET", `${path}?limit=2&continue=${first.metadata.continue}`)).body;
  expect([...first.items, ...second.items].map(({ metadata }) => metadata.name)).toEqual(["a", "b", "c", "d"]);
  expect([first.metadata.remainingItemCount, second.metadata]).toEqual([
    2,
    { resourceVersion: first.metadata.resourceVersion },
  ]);
});

test("a first page is right after any writes since the last one", async () => {
  const own = await testCluster({ controllers: "" });
  const write = fc.record({
    namespace: fc.constantFrom("default", "kube-public"),
    name: fc.constantFrom("a", "b", "c", "d", "e"),
  });
  const property = fc.asyncProperty(fc.array(fc.tuple(write, fc.boolean())), async (writes) => {
    for (const [metadata, isDeletion] of writes) {
      const body = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { step: `${own.journal.savedVersion}` } };
      if (isDeletion) await own.cluster.delete(configMaps, metadata).catch(ignoreNotFound);
      else await own.cluster.patch(configMaps, metadata, { type: "apply", body });
    }
    for (const path of [MAPS, "/api/v1/configmaps"])
      expect((await send(own, "GET", `${path}?limit=99`)).raw).toBe((await send(own, "GET", path)).raw);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("the limit on an object is in bytes, and spares text that only JSON makes long", async () => {
  const quotes = { metadata: { name: "quotes" }, data: { a: '"'.repeat(1_000_000) } };
  expect((await send(c, "POST", MAPS, { body: quotes })).status).toBe(201);
  const body = { metadata: { name: "wide" }, revision: 1, data: { a: "語".repeat(600_000) } };
  expect((await send(c, "POST", "/apis/apps/v1/namespaces/default/controllerrevisions", { body })).status).toBe(413);
});

test("a body that never ends is given up on", async () => {
  const own = await testCluster({ controllers: "" });
  const replying = send(own, "POST", MAPS, { body: "{", headers: { "content-length": "100", connection: "close" } });
  let reply;
  void replying.then((arrived) => (reply = arrived));
  await expect.poll(() => own.advance(60_000).then(() => reply?.status)).toBe(408);
});

test("a watcher that is far behind is sent one piece at a time", async () => {
  const format = new Format(builtIn(configMaps), "stream", { accept: "", isPretty: false, clock: c.clock });
  const stalled = new Writable({ write() {} });
  const item = new Encoded({ metadata: {}, data: { bulk: "x".repeat(1_000_000) } });
  void (await format.eventWriter())(
    new Outlet(stalled, new Shares(c.clock).anonymous),
    Array.from({ length: 20 }, () => ({ type: "ADDED", item })),
  );
  expect(Math.round(stalled.writableLength / 1_000_000)).toBe(1);
});

test("a write that fails in the background is reported", async () => {
  const own = await testCluster({ controllers: "" });
  const commit = own.journal.commit.bind(own.journal);
  own.journal.commit = (revisions) =>
    revisions.some(({ table }) => table.startsWith("ipaddresses"))
      ? Promise.reject(new Error("disk full"))
      : commit(revisions);
  await send(own, "POST", "/api/v1/namespaces/default/services", {
    body: { metadata: { name: "s" }, spec: { ports: [{ port: 80 }] } },
  });
  await expect.poll(() => own.errors.join()).toMatch(/IPAddresses.*disk full/);
});

test("a watcher that stops reading is dropped once the history has moved on, with no gap before that", async () => {
  const own = await testCluster({ controllers: "", journal: memoryJournal });
  const { metadata } = await own.cluster.create(configMaps, {
    metadata: { namespace: "default", name: "a" },
    data: { bulk: "x".repeat(1_000_000) },
  });
  const stream = await open(own, "GET", `${MAPS}?watch=1&resourceVersion=${metadata.resourceVersion}`);
  for (let i = 0; i < 120; i++)
    await own.cluster.patch(configMaps, metadata, { type: "merge", body: { data: { step: `${i}` } } });
  const events = (await text(stream))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.pop()).toMatchObject({ type: "ERROR", object: { code: 410 } });
  expect(events.map(({ object }) => Number(object.data.step))).toEqual([...events.keys()]);
  expect(events.length).toBeLessThan(50);
});

test("a quiet watch gets bookmarks, and ends at its timeout", async () => {
  const own = await testCluster({ controllers: "" });
  const stream = await open(own, "GET", `${MAPS}?watch=1&allowWatchBookmarks=true&timeoutSeconds=90`);
  await own.advance(90_000);
  expect((await text(stream)).match(/"BOOKMARK"/g)).toHaveLength(2);
});

test("readiness and metrics tell the truth", async () => {
  const own = await testCluster({ controllers: "" });
  own.journal.failure = new Error("disk full");
  await send(own, "POST", MAPS, { body: { metadata: { name: "a" } } });
  expect([(await send(own, "GET", "/readyz")).status, (await send(own, "GET", "/livez")).status]).toEqual([500, 200]);
  expect((await send(own, "GET", "/metrics")).raw).toContain(
    'apiserver_request_total{verb="CREATE",group="",resource="configmaps",subresource="",code="500"} 1',
  );
});
