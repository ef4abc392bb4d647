import { expect, test } from "vitest";
import { builtInKinds } from "../../src/api/kinds/index.ts";
import { catalogOf } from "../../src/server/catalog.ts";
import { GNOSTIC_ACCEPT, OpenApi } from "../../src/server/openapi/index.ts";
import { gadgetKind } from "./gadget.ts";

const catalog = catalogOf([...builtInKinds, gadgetKind], []);
const openApi = new OpenApi("v1.34.3");

async function read(path: string, from = catalog, source = openApi) {
  return JSON.parse(Buffer.from((await source.document(from, path)).body).toString());
}

test("each link of the index leads to a document with that hash, in which every reference resolves", async () => {
  const { paths } = await read("/openapi/v3");
  expect(Object.keys(paths)).toEqual(expect.arrayContaining(["api/v1", "apis/apps/v1", "apis/example.com/v1"]));
  for (const { serverRelativeURL } of Object.values<any>(paths)) {
    const [path, hash] = serverRelativeURL.split("?hash=");
    const document = await openApi.document(catalog, path);
    expect(document.hash).toBe(hash);
    const text = Buffer.from(document.body).toString();
    const referred = new Set<string>([...text.matchAll(/"#\/components\/schemas\/([^"]+)"/g)].map(([, name]) => name));
    expect(Object.keys(JSON.parse(text).components.schemas)).toEqual([...referred].sort());
  }
});

test.each([
  { version: "apis/apps/v1", plural: "deployments", kind: "Deployment", isStrategic: true },
  { version: "apis/example.com/v1", plural: "gadgets", kind: "Gadget", isStrategic: false },
])("a $kind's PATCH tells kubectl how to validate and to patch", async ({ version, plural, kind, isStrategic }) => {
  const { patch } = (await read(`/openapi/v3/${version}`)).paths[`/${version}/namespaces/{namespace}/${plural}/{name}`];
  expect(patch["x-kubernetes-group-version-kind"].kind).toBe(kind);
  expect(patch.parameters).toContainEqual({ name: "fieldValidation", in: "query", schema: { type: "string" } });
  expect("application/strategic-merge-patch+json" in patch.requestBody.content).toBe(isStrategic);
});

test("a custom kind keeps its descriptions, and version 2 allows whatever it cannot express", async () => {
  const { description, properties } = (await read("/openapi/v2")).definitions["com.example.v1.Gadget"];
  expect(description).toBe("A gadget.");
  expect(properties.spec.required).toEqual(["size", "mode"]);
  expect(properties.spec.properties.maybeParts).toEqual({});
  expect(properties.spec.properties.open).toEqual({ "x-kubernetes-preserve-unknown-fields": true });
});

test("a changed definition changes its own document alone, and a removed one takes it away", async () => {
  const source = new OpenApi("v1.34.3");
  const changed = catalogOf([...builtInKinds, { ...gadgetKind, openApiSchema: { type: "object" } }], []);
  const [before, after] = [
    (await read("/openapi/v3", catalog, source)).paths,
    (await read("/openapi/v3", changed, source)).paths,
  ];
  const differing = Object.keys(after).filter((key) => after[key].serverRelativeURL !== before[key].serverRelativeURL);
  expect(differing).toEqual(["apis/example.com/v1"]);
  expect(await source.document(catalogOf(builtInKinds, []), "/openapi/v3/apis/example.com/v1")).toBeUndefined();
});

test("version 2 comes as protobuf to those who ask", async () => {
  const { contentType, body } = await openApi.document(catalog, "/openapi/v2", GNOSTIC_ACCEPT);
  expect(contentType).toBe("application/com.github.proto-openapi.spec.v2.v1.0+protobuf");
  expect(Buffer.from(body).toString("latin1", 0, 5)).toBe("\n\x032.0");
});
