import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { decodeProtobuf } from "../../src/api/codec/protobuf.ts";
import { parseYaml } from "../../src/api/codec/yaml.ts";
import { schemaNamed } from "../../src/api/facts/index.ts";
import { configMaps } from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";
import { open, send } from "../support/http.ts";

const PATH = "/api/v1/namespaces/default/configmaps";
const TABLE = ";as=Table;g=meta.k8s.io;v=v1";

async function serverWith(count, text) {
  const server = await testCluster({ controllers: "" });
  const create = (_, i) =>
    server.cluster.create(configMaps, { metadata: { namespace: "default", name: `map-${i}` }, data: { text } });
  await Promise.all(Array.from({ length: count }, create));
  return server;
}

test.for([0, 1, 40])("a list of %i reads the same in every kind of text", async (count) => {
  const server = await serverWith(count, `${"a line\n".repeat(1000)}\n`);
  for (const form of ["", TABLE]) {
    const get = (type, query = "") => send(server, "GET", PATH + query, { headers: { accept: type + form } });
    const { body } = await get("application/json");
    expect(form ? body.rows : body.items).toHaveLength(count);
    expect((await get("application/json", "?pretty=true")).raw).toBe(`${JSON.stringify(body, undefined, 2)}\n`);
    expect(parseYaml((await get("application/yaml")).raw)).toEqual(body);
  }
});

test.for([0, 1, 20])("a list of %i megabytes is whole in protobuf", async (count) => {
  const server = await serverWith(count, "x".repeat(1_000_000));
  const reply = await open(server, "GET", PATH, { headers: { accept: "application/vnd.kubernetes.protobuf" } });
  const { items = [], metadata } = decodeProtobuf(await buffer(reply), () =>
    schemaNamed("io.k8s.api.core.v1.ConfigMap"),
  );
  const stored = await server.cluster.list(configMaps);
  expect(metadata.resourceVersion).toBe(stored.resourceVersion);
  const gist = ({ metadata, data }) => [metadata.name, data.text.length];
  expect(items.map(gist)).toEqual(stored.items.map(gist));
});
