import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { configMaps, deployments, nodes, pods, selfSubjectReviews } from "../../src/api/resources.ts";
import { frozen } from "../api/frozen.ts";
import { testCluster } from "../support/cluster.ts";

const namespace = "default";
const named = (name: string, rest = {}) => ({ namespace, name, ...rest });
const podSpec = { containers: [{ name: "main", image: "example.com/app:1" }] };

describe.each(["in process", "over HTTP"])("a cluster %s", (way) => {
  async function start() {
    const c = await testCluster({ controllers: "serviceaccount" });
    return { ...c, api: way === "in process" ? c.cluster : c.remote() };
  }

  test("creates, reads, updates and deletes, without changing what it is given", async () => {
    const { api } = await start();
    const created = await api.create(configMaps, frozen({ metadata: named("a"), data: { k: "1" } }));
    expect(await api.get(configMaps, named("a"))).toEqual(created);
    expect((await api.list(configMaps, { namespace })).items).toEqual([created]);
    await expect(api.create(configMaps, { metadata: named("a") })).rejects.toMatchObject({
      code: 409,
      reason: "AlreadyExists",
    });
    const updated = await api.update(configMaps, frozen({ ...created, data: { k: "2" } }));
    await expect(api.update(configMaps, created)).rejects.toMatchObject({ code: 409, reason: "Conflict" });
    expect(await api.update(configMaps, updated)).toEqual(updated);
    await expect(api.delete(configMaps, named("a"), { preconditions: { uid: "other" } })).rejects.toMatchObject({
      code: 409,
    });
    await api.delete(configMaps, named("a"));
    await expect(api.get(configMaps, named("a"))).rejects.toMatchObject({
      code: 404,
      message: 'configmaps "a" not found',
    });
  });

  test.each([
    { type: "merge", body: { data: { k: "2" } } },
    { type: "strategic", body: { data: { k: "2" } } },
    { type: "json", body: [{ op: "replace", path: "/data/k", value: "2" }] },
    {
      type: "apply",
      force: true,
      body: { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: { k: "2" } },
    },
  ])("takes a $type patch", async (patch) => {
    const { api } = await start();
    await api.create(configMaps, { metadata: named("a"), data: { k: "1", other: "x" } });
    expect((await api.patch(configMaps, named("a"), patch, { dryRun: true })).data.k).toBe("2");
    expect((await api.get(configMaps, named("a"))).data.k).toBe("1");
    expect((await api.patch(configMaps, named("a"), patch)).data).toEqual({ k: "2", other: "x" });
  });

  test("loses none of many patches to one object", async () => {
    const { api } = await start();
    await api.create(configMaps, { metadata: named("a") });
    await Promise.all(
      Array.from({ length: 100 }, (_, i) =>
        api.patch(configMaps, named("a"), { type: "merge", body: { data: { [`k${i}`]: "" } } }),
      ),
    );
    expect(Object.keys((await api.get(configMaps, named("a"))).data)).toHaveLength(100);
  });

  test("watches objects enter and leave a selection", async () => {
    const { api } = await start();
    const { resourceVersion } = await api.list(configMaps);
    const label = (on) => api.patch(configMaps, named("a"), { type: "merge", body: { metadata: { labels: { on } } } });
    await api.create(configMaps, { metadata: named("a") });
    for (const on of ["1", "2", null, "3"]) await label(on);
    await api.deleteCollection(configMaps, { namespace, labelSelector: "on" });
    const events = [];
    const stop = new AbortController();
    await api.watch(configMaps, { resourceVersion, labelSelector: "on", signal: stop.signal }, ({ type, object }) => {
      if (events.push(`${type} ${object.metadata.labels.on}`) === 5) stop.abort();
    });
    expect(events).toEqual(["ADDED 1", "MODIFIED 2", "DELETED 2", "ADDED 3", "DELETED 3"]);
  });

  test("says that a version from before a restart has expired", async () => {
    const c = await start();
    await c.stop();
    const restarted = await testCluster({ journal: c.journal });
    const api = way === "in process" ? restarted.cluster : restarted.remote();
    await expect(
      api.watch(configMaps, { resourceVersion: "2", signal: new AbortController().signal }, () => {}),
    ).rejects.toMatchObject({ code: 410, reason: "Expired" });
  });

  test("binds a pod once, and writes its status apart from its spec", async () => {
    const { api } = await start();
    await api.create(nodes, { metadata: { name: "n", annotations: { "berth.dev/simulated": "true" } } });
    await api.create(pods, { metadata: named("p"), spec: podSpec });
    expect(await text(api.logs(named("p")))).toBe("");
    const bind = () =>
      api.call(pods, named("p"), {
        method: "POST",
        subresource: "binding",
        body: { metadata: { name: "p" }, target: { name: "n" } },
      });
    await bind();
    await expect(bind()).rejects.toMatchObject({ code: 409 });
    const body = { spec: { nodeName: "other" }, status: { phase: "Running" } };
    expect(await api.patch(pods, named("p"), { type: "merge", body }, { subresource: "status" })).toMatchObject({
      spec: { nodeName: "n" },
      status: { phase: "Running" },
    });
    await expect(text(api.logs(named("p"), { container: "other" }))).rejects.toMatchObject({ code: 400 });
  });

  test("scales, reviews and discovers", async () => {
    const { api } = await start();
    const labels = { app: "d" };
    await api.create(deployments, {
      metadata: named("d"),
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } },
    });
    const scale = await api.call(deployments, named("d"), { method: "GET", subresource: "scale" });
    await api.call(deployments, named("d"), {
      method: "PUT",
      subresource: "scale",
      body: { ...scale, spec: { replicas: 3 } },
    });
    expect(await api.get(deployments, named("d"))).toMatchObject({
      metadata: { generation: 2 },
      spec: { replicas: 3 },
    });
    expect(
      await api.call(selfSubjectReviews, { name: "" }, { method: "POST", subresource: "", body: {} }),
    ).toHaveProperty("status.userInfo.username");
    expect((await api.discover()).find(({ plural }) => plural === "deployments")).toMatchObject({
      ...deployments,
      isPreferred: true,
      subresources: ["scale", "status"],
    });
  });

  test("refuses a name or namespace that is missing or leads elsewhere", async () => {
    const { api } = await start();
    await api.create(configMaps, { metadata: named("a") });
    await expect(api.delete(configMaps, named(""))).rejects.toMatchObject({ code: 400 });
    await expect(api.deleteCollection(configMaps, {})).rejects.toMatchObject({ code: 400 });
    await expect(api.get(configMaps, named("../configmaps/a"))).rejects.toMatchObject({ name: "ApiError" });
  });

  test("reports a write that could not be saved, and recovers", async () => {
    const { api, journal } = await start();
    journal.failure = new Error("no space left on device");
    await expect(api.create(configMaps, { metadata: named("a") })).rejects.toMatchObject({
      code: 500,
      message: expect.stringContaining("no space left"),
    });
    journal.failure = undefined;
    await expect(api.create(configMaps, { metadata: named("a") })).resolves.toHaveProperty("metadata.uid");
  });
});
