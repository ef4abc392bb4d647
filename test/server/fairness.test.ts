import { once } from "node:events";
import http2 from "node:http2";
import { PassThrough, Writable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import tls from "node:tls";
import { describe, expect, onTestFinished, test } from "vitest";
import { configMaps, customResourceDefinitions, roleBindings } from "../../src/api/resources.ts";
import { VirtualClock } from "../../src/api/virtual-clock.ts";
import { issueCertificate } from "../../src/server/access/certificates.ts";
import { Outlet } from "../../src/server/http/outlet.ts";
import * as limits from "../../src/server/http/share.ts";
import {
  ALONE_AFTER_MS,
  Line,
  LONG_TURN_MS,
  OVERRUN_ALLOWANCE_MS,
  MOST_WRITES_PER_SLICE,
  SLICE_MS,
  Turns,
  turnstile,
} from "../../src/server/turns.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";

const range = (count: number) => [...Array(count).keys()];
const user = (name: string) => ({ name, groups: [] });

async function settle() {
  for (let i = 0; i < 50; i++) await nextTurn();
}

/** Time passes only as work spends it, or as the test moves it on. */
function thread(isClusterLarge = false) {
  const timers = new VirtualClock(0);
  let spentMs = 0;
  const clock = {
    nowMs: () => timers.nowMs() + spentMs,
    wakeAt: (atMs, wake) => timers.wakeAt(atMs - spentMs, wake),
  };
  const turns = new Turns(clock, () => isClusterLarge);
  const lines = new Map();
  const served: string[] = [];
  async function ask(name: string, costMs: number, connection?: { name: string }) {
    lines.set(name, lines.get(name) ?? new Line());
    await turns.take(lines.get(name), connection);
    // Work that follows from a turn belongs to it.
    await Promise.resolve();
    spentMs += costMs;
    served.push(connection?.name ?? name);
  }
  return { clock, served, ask, pass: (spanMs) => timers.advance(spanMs, settle) };
}

describe("turns", () => {
  test("a newcomer waits for one slice of a flood, and the sockets are read between slices", async () => {
    const { ask, served } = thread();
    const flood = range(100).map(() => ask("flood", 1));
    await nextTurn();
    expect(served).toHaveLength(SLICE_MS.alone);
    await Promise.all([ask("other", 1), ...flood]);
    expect(served.indexOf("other")).toBe(SLICE_MS.alone);
  });

  test("in a large cluster a slice is short, even for a user who is alone", async () => {
    const { ask, served } = thread(true);
    const flood = range(100).map(() => ask("flood", 1));
    await nextTurn();
    expect(served).toHaveLength(SLICE_MS.shared);
    await Promise.all(flood);
  });

  test("a user's connections take turns, and gain the user no time", async () => {
    const { ask, served } = thread();
    const [bulk, single] = [{ name: "bulk" }, { name: "single" }];
    await Promise.all([...range(3).map(() => ask("a", 0, bulk)), ask("a", 0, single)]);
    expect(served.splice(0)).toEqual(["bulk", "single", "bulk", "bulk"]);
    await Promise.all([...range(100).map(() => ask("a", 1, { name: "a" })), ...range(20).map(() => ask("b", 1))]);
    expect(served.lastIndexOf("b")).toBeLessThan(40 + SLICE_MS.alone);
  });

  test("a burst on one connection is not starved by many connections that each keep one request waiting", async () => {
    const { ask, served } = thread();
    const bulk = { name: "bulk" };
    const burst = range(200).map(() => ask("a", 0, bulk));
    const pool = range(50).map(async () => {
      const connection = { name: "pool" };
      for (const _ of range(100)) await ask("a", 0, connection);
    });
    await Promise.all([...burst, ...pool]);
    expect(served.lastIndexOf("bulk")).toBeLessThan(2 * burst.length);
    expect(served).toHaveLength(200 + 50 * 100);
  });

  test("a turnstile lets writes through in order, and the sockets are read meanwhile", async () => {
    const enter = turnstile(() => true);
    const begun = [];
    const writes = range(50_000).map(async (i) => void (await enter(), begun.push(i)));
    await nextTurn();
    expect(begun.length).toBeLessThan(writes.length);
    await Promise.all(writes);
    expect(begun.every((number, i) => number === i)).toBe(true);
  });

  test("a turnstile lets few writes through in a slice, however cheap they are", async () => {
    const enter = turnstile(() => false);
    let begun = 0;
    const writes = range(1000).map(() => enter().then(() => begun++));
    while (begun < writes.length) {
      const before = begun;
      await nextTurn();
      expect(begun - before).toBeLessThanOrEqual(MOST_WRITES_PER_SLICE);
    }
  });

  test("busy users get equal time, whatever their requests cost", async () => {
    const { ask, served } = thread();
    await Promise.all([...range(400).map(() => ask("cheap", 0.25)), ...range(100).map(() => ask("dear", 1))]);
    const lastOf = (name) => served.lastIndexOf(name);
    expect(Math.abs(lastOf("cheap") - lastOf("dear"))).toBeLessThanOrEqual(SLICE_MS.alone * 4);
  });

  test("a user whose turns overrun rests as long again, while the others are served", async () => {
    const { ask, served, pass } = thread();
    const costMs = 2 * OVERRUN_ALLOWANCE_MS;
    await ask("other", 0);
    for (const _ of range(3)) void ask("costly", costMs);
    await settle();
    await ask("other", 0);
    expect(served).toEqual(["other", "costly", "other"]);
    await pass(costMs);
    expect(served.slice(3)).toEqual(["costly"]);
    await pass(costMs / 4);
    expect(served.slice(3)).toEqual(["costly"]);
    await pass(costMs);
    expect(served.slice(3)).toEqual(["costly", "costly"]);
  });

  test.each([
    { name: "is alone", idleMs: ALONE_AFTER_MS, costMs: 1000 },
    { name: "overruns within the allowance", idleMs: 0, costMs: LONG_TURN_MS + OVERRUN_ALLOWANCE_MS / 6 },
  ])("a user who $name does not rest", async ({ idleMs, costMs }) => {
    const { ask, served, pass } = thread();
    await Promise.all([ask("other", 0), ask("costly", 0)]);
    await pass(idleMs);
    for (const _ of range(5)) void ask("costly", costMs);
    await settle();
    expect(served).toHaveLength(7);
  });
});

describe("a share", () => {
  function stage() {
    const { clock, pass } = thread();
    const shares = new limits.Shares(clock);
    return { shares, share: shares.of(user("a")), pass };
  }
  const stalled = () => new Writable({ write() {} }).on("error", () => {});
  const tooMany = { code: 429, details: { retryAfterSeconds: 1 } };

  function outcomeOf(promise: Promise<unknown>) {
    const outcome = { is: "waiting" as unknown };
    promise.then(
      () => (outcome.is = "served"),
      (error) => (outcome.is = error),
    );
    return outcome;
  }

  test("is one for all the service accounts of a namespace, except kube-system's", () => {
    const { shares } = stage();
    const of = (account) => shares.of(user(`system:serviceaccount:${account}`));
    expect([of("a:x") === of("a:y"), of("a:x") === of("b:x"), of("kube-system:x") === of("kube-system:y")]).toEqual([
      true,
      false,
      false,
    ]);
  });

  test("refuses a request that has waited too long, unless it is an administrator's", async () => {
    const { share, pass } = stage();
    await share.whileStreaming(limits.MOST_UNREAD_BYTES, () =>
      share.whileStreaming(limits.MOST_UNREAD_BYTES, () =>
        share.whileStreaming(1, async () => {
          const waits = [false, true].map((isExempt) => outcomeOf(share.requestTurn(stalled(), isExempt)));
          await pass(limits.LONGEST_WAIT_MS + 1000);
          expect(waits).toMatchObject([{ is: tooMany }, { is: "waiting" }]);
        }),
      ),
    );
  });

  test("does no work for a client that has gone", async () => {
    const { share } = stage();
    const output = stalled();
    const turn = share.requestTurn(output, false);
    output.destroy();
    await expect(turn).rejects.toThrow("cut short");
  });

  test("reads a few large bodies at once, in order, and refuses a crowd of them", async () => {
    const { share, pass } = stage();
    const requests = range(limits.UPLOADS_AT_ONCE + limits.MOST_WAITING_UPLOADS + 1).map(() => ({}));
    const uploads = requests.map((request) => outcomeOf(share.beginUpload(request, false)));
    const reading = () => uploads.flatMap(({ is }, i) => (is === "served" ? i : []));
    await settle();
    expect([reading(), uploads.at(-1).is]).toMatchObject([range(limits.UPLOADS_AT_ONCE), tooMany]);
    // One that gives up while it waits frees no seat.
    for (const i of [limits.UPLOADS_AT_ONCE, 0]) share.endUpload(requests[i]);
    await settle();
    expect(reading().slice(limits.UPLOADS_AT_ONCE)).toEqual([limits.UPLOADS_AT_ONCE + 1]);
    await pass(limits.UPLOAD_SEAT_MS);
    expect(reading()).toHaveLength(2 * limits.UPLOADS_AT_ONCE + 1);
  });

  test("leaves an unread reply alone, however large, until others of its user pile up behind it", async () => {
    const { shares, share, pass } = stage();
    const outputs = range(3).map(stalled);
    void share.untilRead(outputs[0], 10 * limits.MOST_UNREAD_BYTES);
    await pass(10 * limits.LONGEST_UNREAD_MS);
    await share.requestTurn(stalled(), false);
    expect(outputs[0].destroyed).toBe(false);

    for (const output of outputs.slice(1)) void share.untilRead(output, limits.MOST_UNREAD_BYTES / 2);
    await shares.of(user("b")).requestTurn(stalled(), false);
    await share.requestTurn(stalled(), false);
    expect(outputs.map(({ destroyed }) => destroyed)).toEqual([true, false, false]);
  });

  test("holds back a user's streams while too much is unread, and cuts off only those that stay so", async () => {
    const { share, pass } = stage();
    const [slow, ...dead] = [new PassThrough(), ...range(3).map(stalled)];
    void share.untilRead(slow, 1);
    for (const output of dead) void share.untilRead(output, limits.MOST_UNREAD_BYTES / 2);
    const next = outcomeOf(new Outlet(stalled(), share).turn());
    await pass(limits.LONGEST_UNREAD_MS - 1);
    slow.emit("drain");
    expect(next.is).toBe("waiting");
    await pass(1);
    expect([next.is, slow.destroyed, ...dead.map(({ destroyed }) => destroyed)]).toEqual([
      "served",
      false,
      true,
      true,
      true,
    ]);
  });
});

describe("over HTTP", () => {
  const MAPS = "/api/v1/namespaces/default/configmaps";

  async function stage() {
    const c = await testCluster({ controllers: "" });
    await c.cluster.create(roleBindings, {
      metadata: { namespace: "default", name: "flooder" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "User", name: "flooder" }],
    });
    const identity = {
      ca: c.credentials.authority.cert,
      ...(await issueCertificate(c.credentials.authority, { commonName: "flooder" })),
    };
    function connect() {
      const session = http2.connect(c.url, identity).on("error", () => {});
      onTestFinished(() => session.destroy());
      const request = (path, headers = {}) => session.request({ ":path": path, ...headers }).on("error", () => {});
      return { session, request };
    }
    const create = (name, data = {}) =>
      c.cluster.create(configMaps, { metadata: { namespace: "default", name }, data });
    return { c, identity, connect, create };
  }
  const headersOf = async (stream) => (await once(stream, "response"))[0];
  const statusOf = async (stream) => (await headersOf(stream.resume()))[":status"];

  test("a user past the limit is told to retry, nobody else is, and a lost connection frees its places", async () => {
    const { c, connect } = await stage();
    const connections = range(limits.MOST_OPEN_REQUESTS / 1000).map(connect);
    const watches = connections.flatMap(({ request }) => range(1000).map(() => statusOf(request(`${MAPS}?watch=1`))));
    expect(new Set(await Promise.all(watches))).toEqual(new Set([200]));
    const { request } = connect();
    expect(await headersOf(request(MAPS))).toMatchObject({ ":status": 429, "retry-after": "1" });
    expect([await statusOf(request("/readyz")), (await send(c, "GET", MAPS)).status]).toEqual([200, 200]);
    connections[0].session.destroy();
    await expect.poll(() => statusOf(request(MAPS)), { timeout: 20_000 }).toBe(200);
  });

  test("watches that take turns miss nothing, and keep their order", async () => {
    const { c, connect, create } = await stage();
    const { request } = connect();
    const watches = range(2 * limits.FEW_STREAMS).map(() => request(`${MAPS}?watch=1&timeoutSeconds=60`));
    await Promise.all(watches.map(headersOf));
    const texts = watches.map(() => "");
    watches.forEach((stream, i) => stream.on("data", (piece) => (texts[i] += piece)));
    const names = range(30).map((i) => `map-${i}`);
    for (const name of names) await create(name, { bulk: "x".repeat(10_000) });
    // A watch whose time is up ends at once, so each must have had the last event by then.
    await expect.poll(() => texts.every((text) => text.includes("map-29")), { timeout: 20_000 }).toBe(true);
    await Promise.all([...watches.map((stream) => once(stream, "end")), c.advance(60_000)]);
    for (const text of texts) expect(text.match(/map-\d+/g)).toEqual(names);
  });

  test("a watch that is behind when its kind is withdrawn still gets every deletion", async () => {
    const c = await testCluster();
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const metadata = { name: "things.example.com" };
    const versions = [{ name: "v1", served: true, storage: true, schema }];
    const spec = { group: "example.com", scope: "Cluster", names: { plural: "things", kind: "Thing" }, versions };
    await c.cluster.create(customResourceDefinitions, { metadata, spec });
    await c.settle();
    const path = "/apis/example.com/v1/things";
    const session = http2.connect(c.url, { ca: c.credentials.authority.cert, ...c.credentials.admin });
    onTestFinished(() => session.destroy());
    const stream = session.request({ ":path": `${path}?watch=1` });
    await headersOf(stream);
    const things = range(10).map((i) => ({ apiVersion: "example.com/v1", kind: "Thing", metadata: { name: `t${i}` } }));
    for (const thing of things) await send(c, "POST", path, { body: { ...thing, bulk: "x".repeat(100_000) } });
    await c.cluster.delete(customResourceDefinitions, metadata);
    await c.settle();
    expect((await send(c, "GET", path)).status).toBe(404);
    expect((await stream.toArray()).join("").match(/"DELETED"/g)).toHaveLength(things.length);
  });

  test("many large bodies at once are all served", async () => {
    const { connect } = await stage();
    const { request } = connect();
    const statuses = range(3 * limits.UPLOADS_AT_ONCE).map((i) => {
      const body = JSON.stringify({ metadata: { name: `map-${i}` }, data: { bulk: "x".repeat(400_000) } });
      return statusOf(request(MAPS, { ":method": "POST" }).end(body));
    });
    expect(new Set(await Promise.all(statuses))).toEqual(new Set([201]));
  });

  test("resets, and clients that vanish in mid-body or mid-reply, leave the server whole", async () => {
    const { c, connect, create } = await stage();
    await create("big", { bulk: "x".repeat(1_000_000) });
    const paths = [MAPS, `${MAPS}/big`, `${MAPS}?watch=1`];
    for (const round of range(4)) {
      const { session, request } = connect();
      await once(session, "connect");
      for (const i of range(300)) request(paths[i % 3]).close(http2.constants.NGHTTP2_CANCEL);
      for (const _ of range(limits.UPLOADS_AT_ONCE + 1))
        request(MAPS, { ":method": "POST" }).write(Buffer.alloc(200_000));
      await Promise.all(paths.map((path) => headersOf(request(path))));
      if (round % 2 === 0) session.destroy();
      else session.destroy(new Error("gone"));
    }
    const body = JSON.stringify({ metadata: { name: "after" } });
    expect(await statusOf(connect().request(MAPS, { ":method": "POST" }).end(body))).toBe(201);
    expect(c.errors).toEqual([]);
  });

  test("pipelined requests are answered in order, and a pile of them ends the connection", async () => {
    const { c, identity } = await stage();
    async function pipeline(paths) {
      const socket = tls.connect({ host: "127.0.0.1", port: Number(new URL(c.url).port), ...identity });
      const heads = paths.map(
        (path, i) => `GET ${path} HTTP/1.1\r\nhost: a\r\n${i === paths.length - 1 ? "connection: close\r\n" : ""}\r\n`,
      );
      socket.write(heads.join(""));
      return (await socket.toArray().catch(() => [])).join("").match(/(?<=HTTP\/1.1 )\d+/g) ?? [];
    }
    expect(await pipeline([MAPS, `${MAPS}/none`, "/readyz"])).toEqual(["200", "404", "200"]);
    expect(await pipeline(range(200).map(() => `${MAPS}?watch=1`))).toEqual([]);
  });
});
