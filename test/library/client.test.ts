import { startCluster } from "berth";
import { configMaps, connect } from "berth/client";
import { build } from "esbuild";
import { afterAll, describe, expect, test } from "vitest";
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
