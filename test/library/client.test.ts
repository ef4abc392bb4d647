import { once } from "node:events";
import net from "node:net";
import { startCluster } from "berth";
import { configMaps, connect, ExpiredError } from "berth/client";
import { build } from "esbuild";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { testCluster } from "../support/cluster.ts";
import { clientCases } from "./client-cases.ts";

describe.each([
  ["in process", async (cluster, options) => cluster.clientAs("admin", { groups: ["system:masters"], ...options })],
  ["over HTTP", (cluster, options) => connect({ kubeconfig: cluster.kubeconfig, ...options })],
])("%s", async (_, open) => {
  const cluster = await startCluster({ controllers: "" });
  afterAll(cluster.stop);
  clientCases((options) => open(cluster, options));

  test("a reader that falls far behind misses nothing", async () => {
    await using client = await open(cluster, {});
    const changes = client.watch(configMaps, { namespace: "kube-public" });
    const reading = changes.next();
    const create = (i) => cluster.client.create(configMaps, { metadata: { name: `n${i}`, namespace: "kube-public" } });
    await create("first");
    await reading;
    const created = await Promise.all(Array.from({ length: 4200 }, (_, i) => create(i)));
    const seen = [];
    for await (const { object } of changes) if (seen.push(object.metadata.name) === created.length) break;
    expect(seen).toEqual(created.map(({ metadata }) => metadata.name));
  });
});

test.each([
  ["text", /connect takes an object of options/],
  [{ kubeConfig: "" }, /no option "kubeConfig"/],
  [{ kubeconfig: "/a/path" }, /a file goes in kubeconfigPath/],
  [{ kubeconfig: "" }, /no current-context/],
  [{ kubeconfig: "{}", kubeconfigPath: "a" }, /not both/],
  [{ kubeconfig: "{}", context: "other" }, /no context named "other"/],
])("connect(%j) is refused", async (options: any, message) => {
  await expect(connect(options)).rejects.toThrow(message);
});

test("berth/client holds no server code", async () => {
  const options = {
    entryPoints: ["src/public/client.ts"],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
    metafile: true,
  } as const;
  const folders = Object.keys((await build(options as any)).metafile.inputs).map((path) => path.split("/")[1]);
  expect(new Set(folders)).toEqual(new Set(["api", "client", "public"]));
});

test("a watch resumes where its connection was lost", async () => {
  await using cluster = await startCluster({ controllers: "" });
  const sockets = [];
  const relay = net.createServer((socket) => {
    const onward = net.connect(Number(new URL(cluster.url).port), "127.0.0.1");
    sockets.push(
      socket.on("error", () => {}),
      onward.on("error", () => {}),
    );
    socket.pipe(onward).pipe(socket);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  const kubeconfig = cluster.kubeconfig.replace(
    cluster.url,
    `https://127.0.0.1:${(relay.address() as net.AddressInfo).port}`,
  );
  await using client = await connect({ kubeconfig, onError() {} });
  const changes = client.watch(configMaps);
  for (const name of ["a", "b", "c", "d"]) {
    await cluster.client.create(configMaps, { metadata: { name } });
    expect((await changes.next()).value).toMatchObject({ type: "ADDED", object: { metadata: { name } } });
    for (const socket of sockets.splice(0)) socket.destroy();
  }
});

test("a watch from a version that the server has forgotten says so", async () => {
  const first = await testCluster({ controllers: "" });
  await first.stop();
  const { kubeconfig } = await testCluster({ controllers: "", journal: first.journal });
  await using client = await connect({ kubeconfig });
  await expect(client.watch(configMaps, { resourceVersion: "2" }).next()).rejects.toThrow(ExpiredError);
});
