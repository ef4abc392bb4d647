// An API server decodes whatever its etcd holds and validates none of it, so seeded objects that are put there pass
// through its protobuf reader, and come back through both of its writers.
import { readFileSync } from "node:fs";
import { customResourceDefinitions, fromJson, fromProtobuf, parseManifests, toJson, toProtobuf } from "berth/api";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { RELEASES } from "../../scripts/facts/releases.ts";
import { apiVersionOf } from "../../src/api/resource.ts";
import { pathOf } from "../../src/server/catalog.ts";
import { arbitraryObject, builtInResources } from "../support/arbitrary-objects.ts";
import { type RealCluster, startRealCluster } from "../support/real-cluster.ts";
import { connect, type Connection } from "./differential/http.ts";

const PROTOBUF = "application/vnd.kubernetes.protobuf";

/** Where etcd's folder is not the plural. */
const FOLDERS = {
  endpoints: "services/endpoints",
  ingresses: "ingress",
  nodes: "minions",
  podsecuritypolicies: "podsecuritypolicy",
  replicationcontrollers: "controllers",
  services: "services/specs",
};

/** The server itself acts on these, and relies on their being valid. */
const ACTED_ON = new Set([
  "apiservices",
  "customresourcedefinitions",
  "flowschemas",
  "prioritylevelconfigurations",
  "servicecidrs",
]);

const REVIEWS = {
  TokenReview: { token: "naïve", audiences: ["a", "b"] },
  SubjectAccessReview: {
    user: "a",
    groups: ["b"],
    extra: { k: ["1", "2"] },
    resourceAttributes: { verb: "get", resource: "pods" },
  },
  LocalSubjectAccessReview: { user: "a", resourceAttributes: { namespace: "default", verb: "get", resource: "pods" } },
  SelfSubjectAccessReview: { nonResourceAttributes: { verb: "get", path: "/" } },
  SelfSubjectRulesReview: { namespace: "default" },
  SelfSubjectReview: undefined,
};

const collectionOf = (resource) =>
  `/${pathOf(resource)}/${resource.namespaced ? "namespaces/default/" : ""}${resource.plural}`;

/** Protobuf cannot tell an empty list from none, and has no place for the type of an inner object. */
function comparable(object) {
  for (const claim of object.spec?.volumeClaimTemplates ?? [])
    Object.assign(claim, { kind: undefined, apiVersion: undefined });
  // The server dates an undated taint anew each time that it reads it.
  const isJustDefaulted = (key, value) => key === "timeAdded" && Math.abs(Date.parse(value) - Date.now()) < 60_000;
  const kept = (key, value) =>
    value === null ||
    key === "resourceVersion" ||
    isJustDefaulted(key, value) ||
    (Array.isArray(value) && value.length === 0)
      ? undefined
      : value;
  return JSON.parse(
    JSON.stringify(object, (key, value) => (typeof value === "bigint" ? `${value}n` : kept(key, value))),
  );
}

describe.each(RELEASES)("Kubernetes $version", ({ version, apiServerFlags }) => {
  let cluster: RealCluster;
  let api: Connection;
  const served = [];

  beforeAll(async () => {
    cluster = await startRealCluster({ version, apiServerFlags: [...apiServerFlags, "--watch-cache=false"] });
    api = connect(cluster.kubeconfigPath);
    for (const resource of builtInResources) {
      const { body } = await api.send("GET", `/${pathOf(resource)}`);
      const verbs = body.resources?.find(({ name }) => name === resource.plural)?.verbs;
      if (verbs) served.push({ resource, verbs });
    }
    expect(served.length).toBeGreaterThan(40);
  });

  afterAll(async () => {
    api?.close();
    await cluster?.stop();
  });

  async function etcd(call: string, key: string, value: string | Uint8Array = "") {
    const body = JSON.stringify({ key: btoa(key), value: Buffer.from(value).toString("base64") || undefined });
    const reply = await fetch(`${cluster.etcdUrl}/v3/kv/${call}`, { method: "POST", body });
    expect(reply.status, await reply.text()).toBe(200);
  }

  /** The server may know fields that the table of facts does not. */
  const read = (reply) => fromJson(reply.bytes, { dropUnknownFields: true });

  test("reads our protobuf of every stored kind as it reads our JSON, and we read theirs as their JSON", async () => {
    for (const { resource } of served.filter(
      ({ resource, verbs }) => verbs.includes("update") && !ACTED_ON.has(resource.plural),
    )) {
      const name = "seeded";
      const key = [
        "/registry",
        FOLDERS[resource.plural] ?? resource.plural,
        ...(resource.namespaced ? ["default"] : []),
        name,
      ].join("/");
      const path = `${collectionOf(resource)}/${name}`;
      for (const [seed, density] of [1, 0.7, 0.4].entries()) {
        const [object]: any = fc.sample(arbitraryObject(resource, density), { seed, numRuns: 1 });
        object.metadata = { ...object.metadata, name, namespace: resource.namespaced ? "default" : undefined };
        const stored = async (value) => {
          await etcd("put", key, value);
          const [json, protobuf] = [await api.send("GET", path), await api.send("GET", path, { accept: PROTOBUF })];
          await etcd("deleterange", key);
          // 1.17 cannot convert an object that lacks what defaulting would have given it.
          if (density < 1 && version === "1.17.5" && json.code === 500) return json.body;
          expect(json.code, `${path}: ${json.body.message}`).toBe(200);
          expect
            .soft(comparable(fromProtobuf(protobuf.bytes)), `theirs, ${path}, seed ${seed}`)
            .toEqual(comparable(read(json)));
          return comparable(json.body);
        };
        expect
          .soft(await stored(toProtobuf(object)), `ours, ${path}, seed ${seed}`)
          .toEqual(await stored(toJson(object)));
      }
    }
  });

  test("takes back in protobuf the objects that it acts on itself", async () => {
    const definition = toProtobuf(parseManifests(readFileSync("examples/library/widgets.yaml"))[0]);
    const created = await api.send("POST", collectionOf(customResourceDefinitions), {
      body: Buffer.from(definition),
      type: PROTOBUF,
    });
    expect(created.code).toBe(201);
    for (const { resource } of served.filter(({ resource }) => ACTED_ON.has(resource.plural))) {
      // It may write an object's status between two of these requests.
      await vi.waitFor(async () => {
        const { items } = (await api.send("GET", collectionOf(resource))).body;
        expect(items.length).toBeGreaterThan(0);
        for (const item of items) {
          const body = Buffer.from(toProtobuf<any>(resource, item));
          const path = `${collectionOf(resource)}/${item.metadata.name}?dryRun=All`;
          const reply = await api.send("PUT", path, { body, type: PROTOBUF, accept: PROTOBUF });
          expect(comparable(fromProtobuf(reply.bytes))).toEqual(comparable(fromJson(resource, JSON.stringify(item))));
        }
      }, 10_000);
    }
  });

  test("answers each review in protobuf as it does in JSON", async () => {
    const reviews = served.filter(({ resource }) => resource.kind in REVIEWS);
    expect(reviews.length).toBeGreaterThan(4);
    for (const { resource } of reviews) {
      const review = {
        apiVersion: apiVersionOf(resource),
        kind: resource.kind,
        metadata: resource.namespaced ? { namespace: "default" } : {},
        spec: REVIEWS[resource.kind],
      };
      const json = await api.send("POST", collectionOf(resource), { body: toJson(review) });
      const protobuf = await api.send("POST", collectionOf(resource), {
        body: Buffer.from(toProtobuf(review)),
        type: PROTOBUF,
        accept: PROTOBUF,
      });
      expect([json.code, protobuf.code], resource.kind).toEqual([201, 201]);
      // Rules come in no fixed order.
      const answer = ({ spec, status }: any) => ({
        spec,
        ...status,
        resourceRules: new Set(status.resourceRules),
        nonResourceRules: new Set(status.nonResourceRules),
      });
      expect(answer(fromProtobuf(protobuf.bytes))).toEqual(answer(read(json)));
    }
  });
});
