import protobuf from "protobufjs/minimal.js";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { builtInKinds } from "../../src/api/kinds/index.ts";
import { catalogOf, pathOf } from "../../src/server/catalog.ts";
import { GNOSTIC_ACCEPT, OpenApi } from "../../src/server/openapi/index.ts";
import { type RealCluster, startRealCluster } from "../support/real-cluster.ts";
import { gadgetDefinition, gadgetKind } from "../openapi/gadget.ts";
import { connect, type Connection } from "./differential/http.ts";

const KINDS = "x-kubernetes-group-version-kind";

let cluster: RealCluster;
let api: Connection;

beforeAll(async () => {
  cluster = await startRealCluster();
  api = connect(cluster.kubeconfigPath);
  await api.send("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", { body: gadgetDefinition });
  for (const path of ["/openapi/v2", "/openapi/v3"])
    await vi.waitUntil(async () => (await api.send("GET", path)).bytes.includes("example.com"), 30_000);
});

afterAll(async () => {
  api?.close();
  await cluster?.stop();
});

const catalog = catalogOf([...builtInKinds.filter(({ resource }) => resource.version !== "v1alpha3"), gadgetKind], []);
const openApi = new OpenApi("v1.34.3");

/** Drops the descriptions, and what only restates the default of a keyword or a type. */
function essentials(key: string, value) {
  if (key === "description" && typeof value === "string") return undefined;
  if (key === "x-kubernetes-unions" || (key === "x-kubernetes-list-type" && value === "atomic")) return undefined;
  if (key === "default" && (value === "" || value === 0 || JSON.stringify(value) === "{}")) return undefined;
  if (key === "x-kubernetes-map-type" && value === "granular") return undefined;
  if (value?.allOf?.length === 1 && value.allOf[0].$ref) return { ...value, allOf: undefined, ...value.allOf[0] };
  return value;
}

test.each([
  "/openapi/v2",
  ...catalog.flatMap(({ versions }) => versions).map((version) => `/openapi/v3/${pathOf(version)}`),
])("%s says what Kubernetes' says", async (path) => {
  const read = (bytes) => JSON.parse(Buffer.from(bytes).toString(), essentials);
  const [ours, theirs] = [
    read((await openApi.document(catalog, path)).body),
    read((await api.send("GET", path)).bytes),
  ];
  const schemasOf = (document) => document.definitions ?? document.components.schemas;
  for (const [name, schema] of Object.entries<object>(schemasOf(ours))) {
    // Berth names a type's kind only where that kind is served.
    const kinds = KINDS in schema ? {} : { [KINDS]: undefined };
    expect.soft(schema, name).toEqual({ ...schemasOf(theirs)[name], ...kinds });
  }
  for (const [address, { parameters: _, ...operations }] of Object.entries<any>(ours.paths)) {
    for (const [method, operation] of Object.entries<any>(operations)) {
      const marks = (from) => [from?.["x-kubernetes-action"], from?.[KINDS]];
      expect.soft(marks(operation), `${method} ${address}`).toEqual(marks(theirs.paths[address]?.[method]));
    }
  }
});

/** The numbers on the way to each value in a message, found without its descriptor. */
function numberPaths(bytes: Uint8Array, above = "", found = new Set<string>()): Set<string> {
  const fields: [tag: number, inner?: Uint8Array][] = [];
  try {
    for (const reader = protobuf.Reader.create(bytes); reader.pos < reader.len;) {
      const tag = reader.tag();
      if (tag > 255 || (tag & 7) > 2) return found;
      fields.push((tag & 7) === 2 ? [tag, reader.bytes()] : (reader.skipType(tag & 7), [tag]));
    }
  } catch {
    return found;
  }
  for (const [tag, inner] of fields) {
    found.add(`${above}.${tag >>> 3}:${tag & 7}`);
    // An operation is the same message under any method, and a schema wherever it is nested.
    const place = `${above}.${tag >>> 3}`
      .replace(/^\.8\.2\.2\.[23458]$/, "operation")
      .replace(/^(\.9\.1\.2|schema\.(25\.1\.2|21\.1|23\.1))$/, "schema");
    if (inner?.some((byte) => byte < 32)) numberPaths(inner, place, found);
  }
  return found;
}

test("OpenAPI 2 in protobuf uses Kubernetes' field numbers", async () => {
  const theirs = numberPaths((await api.send("GET", "/openapi/v2", { accept: GNOSTIC_ACCEPT })).bytes);
  const ours = numberPaths((await openApi.document(catalog, "/openapi/v2", GNOSTIC_ACCEPT)).body);
  expect(ours.size).toBeGreaterThan(80);
  expect([...ours].filter((path) => !theirs.has(path))).toEqual([]);
});
