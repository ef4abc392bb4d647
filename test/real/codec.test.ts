import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { RELEASES } from "../../scripts/facts/releases.ts";
import { decodeObject } from "../../src/api/codec/decode.ts";
import { parseJson, stringifyJson } from "../../src/api/codec/json.ts";
import { decodeProtobuf, encodeProtobuf, encodeWatchFrame } from "../../src/api/codec/protobuf.ts";
import { builtIn } from "../../src/api/facts/index.ts";
import { listSchemaOf } from "../../src/api/facts/lists.ts";
import { apiVersionOf } from "../../src/api/resource.ts";
import { pathOf } from "../../src/server/catalog.ts";
import { YAML_CASES } from "../codec/yaml-cases.ts";
import { arbitraryInput, builtInResources } from "../support/arbitrary-objects.ts";
import { kubectlPath, type RealCluster, startRealCluster } from "../support/real-cluster.ts";
import { coreSamples } from "../support/samples/core.ts";
import { groupSamples } from "../support/samples/groups.ts";
import { connect, type Connection } from "./differential/http.ts";

const PROTOBUF = "application/vnd.kubernetes.protobuf";
const SHOWN = { shown: "true" };

let cluster: RealCluster;
let api: Connection;
let mirror: https.Server;

const collectionOf = (resource) =>
  `/${pathOf(resource)}/${resource.namespaced ? "namespaces/default/" : ""}${resource.plural}`;

function schemaFor(apiVersion: string, kind: string) {
  const resource = builtInResources.find((other) => other.kind === kind && apiVersionOf(other) === apiVersion);
  return resource && builtIn(resource).schema;
}

/** A webhook sees an object as soon as it is decoded, valid or not. This one refuses with what it saw. */
async function startMirror() {
  const [cert, key] = ["tls.crt", "tls.key"].map((name) => readFileSync(join(cluster.dir, name)));
  const reflect = async (incoming, reply) => {
    const { apiVersion, kind, request }: any = parseJson(await text(incoming));
    const status = { code: 418, message: stringifyJson(request.object) };
    reply.setHeader("content-type", "application/json");
    reply.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: false, status } }));
  };
  mirror = https.createServer({ cert, key }, (incoming, reply) => void reflect(incoming, reply));
  await once(mirror.listen(0, "127.0.0.1"), "listening");
  const webhook = {
    name: "mirror.example.com",
    clientConfig: {
      url: `https://127.0.0.1:${(mirror.address() as AddressInfo).port}`,
      caBundle: cert.toString("base64"),
    },
    rules: [{ operations: ["CREATE"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"] }],
    objectSelector: { matchLabels: SHOWN },
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  const body = { metadata: { name: "mirror" }, webhooks: [webhook] };
  await api.send("POST", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", { body });
  const probe = () => api.send("POST", "/api/v1/namespaces", { body: { metadata: { labels: SHOWN } } });
  await vi.waitUntil(async () => (await probe()).code === 418, 30_000);
}

beforeAll(async () => {
  const plugins = "ServiceAccount,Priority,RuntimeClass,DefaultTolerationSeconds";
  cluster = await startRealCluster({
    apiServerFlags: [...RELEASES[0].apiServerFlags, "--watch-cache=false", `--disable-admission-plugins=${plugins}`],
  });
  api = connect(cluster.kubeconfigPath);
  await startMirror();
});

afterAll(async () => {
  api?.close();
  await cluster?.stop();
  mirror?.close();
});

async function seenByServer(resource, body: string | Uint8Array): Promise<object> {
  const sent = typeof body === "string" ? { body } : { body: Buffer.from(body), type: PROTOBUF };
  const { code, body: status } = await api.send("POST", collectionOf(resource), sent);
  expect(code, status.message).toBe(418);
  return parseJson(status.message.replace(/^.*?denied the request: /, "")) as object;
}

/** Required fields that Go leaves out when empty, which validation then refuses. Berth holds their zero. */
const REQUIRED = new Set(["action", "keyType", "name", "operator", "request", "resource", "signerName"]);

/** Go also writes `null` where Berth leaves a field out or has an empty list, and so keeps an empty `webhook`. */
function withoutNulls(value): string {
  const replace = (key: string, member) => {
    const isEmptyList = Array.isArray(member) && member.length === 0;
    const isEmptyWebhook = key === "webhook" && !member?.clientConfig && !member?.conversionReviewVersions?.length;
    if (member === null || isEmptyList || isEmptyWebhook || (member === "" && REQUIRED.has(key))) return undefined;
    // It dates a device's taint that has no time as it decodes it, so two requests may differ by a second.
    if (key === "timeAdded" && Math.abs(Date.parse(member) - Date.now()) < 600_000) return "now";
    return typeof member === "bigint" ? `${member}n` : member;
  };
  return JSON.stringify(value, replace, 1);
}

const servedResources = builtInResources.filter(
  ({ group, version }) => group !== "extensions" && version !== "v1alpha2",
);

/** These never reach a webhook. */
const UNSEEN = /Review$|^ComponentStatus$|WebhookConfiguration$|^ValidatingAdmissionPolicy/;

test.each(servedResources.filter(({ kind }) => !UNSEEN.test(kind)))(
  "Kubernetes reads any $kind of $version as Berth does, from JSON and from Berth's protobuf",
  async (resource) => {
    const { schema } = builtIn(resource);
    for (const [seed, density] of [1, 1, 0.7, 0.5, 0.3].entries()) {
      const [input] = fc.sample(arbitraryInput(resource, density), { seed, numRuns: 1 });
      input.metadata = { ...input.metadata, name: "x", namespace: undefined, labels: SHOWN, managedFields: undefined };
      const decoded = decodeObject(schema, input);
      const seen = async (body) => {
        const object: any = await seenByServer(resource, body);
        delete object.metadata.managedFields;
        return object;
      };
      const held = await seen(stringifyJson(input));
      expect(withoutNulls(await seen(stringifyJson(decoded))), "decoded first").toBe(withoutNulls(held));
      expect(withoutNulls(await seen(encodeProtobuf(schema, decoded))), "as protobuf").toBe(withoutNulls(held));
      expect(withoutNulls(decodeObject(schema, held)), "decoded after").toBe(withoutNulls(held));
    }
  },
);

test("Berth reads Kubernetes' protobuf as it reads its JSON, for every list and sample", async () => {
  let created = 0;
  for (const { resource, object } of [...coreSamples, ...groupSamples]) {
    const { schema } = builtIn(resource);
    const body = Buffer.from(encodeProtobuf(schema, decodeObject(schema, object)));
    // A sample may depend on others, or take effect on them.
    const path = `${collectionOf(resource)}${resource.group.startsWith("admission") ? "?dryRun=All" : ""}`;
    const reply = await api.send("POST", path, { body, type: PROTOBUF, accept: PROTOBUF });
    if (decodeProtobuf(reply.bytes, schemaFor).kind === resource.kind) created++;
  }
  expect(created).toBeGreaterThan(0.9 * (coreSamples.length + groupSamples.length));

  for (const resource of servedResources.filter(({ kind }) => !/Review$|^Binding$|^ComponentStatus$/.test(kind))) {
    const path = `/${pathOf(resource)}/${resource.plural}`;
    const fromJson: any = parseJson((await api.send("GET", path)).bytes.toString());
    const same = `${path}?resourceVersionMatch=Exact&resourceVersion=${fromJson.metadata.resourceVersion}`;
    const fromProtobuf = decodeProtobuf((await api.send("GET", same, { accept: PROTOBUF })).bytes, schemaFor);
    // An inner object's type has no place in protobuf.
    for (const claim of fromJson.items.flatMap((item) => item.spec?.volumeClaimTemplates ?? []))
      Object.assign(claim, { kind: undefined, apiVersion: undefined });
    const list = listSchemaOf(builtIn(resource).schema);
    expect(decodeObject(list, fromProtobuf), path).toEqual(decodeObject(list, fromJson));
  }
});

test("Berth frames a protobuf watch's event as Kubernetes does", async () => {
  const path = "/api/v1/namespaces?watch=true&timeoutSeconds=1&fieldSelector=metadata.name=default";
  const { bytes } = await api.send("GET", path, { accept: PROTOBUF });
  const object = bytes.subarray(Buffer.from(bytes).indexOf("k8s\0"));
  expect(decodeProtobuf(object, schemaFor)).toMatchObject({ kind: "Namespace", metadata: { name: "default" } });
  expect([...encodeWatchFrame("ADDED", object)]).toEqual([...bytes]);
});

test("kubectl reads the YAML cases as they say", () => {
  const cases = YAML_CASES.map(([yaml]) => `- ${yaml}`).join("\n");
  const input = `apiVersion: example.com/v1\nkind: Cases\nmetadata: {name: x}\ncases:\n${cases}\n`;
  const args = ["--kubeconfig", cluster.kubeconfigPath, "label", "--local", "-f", "-", "a=b", "-o", "json"];
  const read: any = parseJson(execFileSync(kubectlPath(), args, { input }).toString());
  expect(read.cases).toEqual(YAML_CASES.map(([, value]) => value));
});
