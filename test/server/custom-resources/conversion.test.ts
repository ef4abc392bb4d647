import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { customResourceDefinitions as crds, services } from "../../../src/api/resources.ts";
import { createAuthority, issueCertificate } from "../../../src/server/access/certificates.ts";
import { testCluster } from "../../support/cluster.ts";
import { definition, integer, object, resourceOf, version } from "../../support/custom-resources.ts";

const authority = await createAuthority("webhooks");
const keyPair = await issueCertificate(authority, { commonName: "hook", hosts: ["127.0.0.1", "hook.default.svc"] });
const base64 = (text: string) => Buffer.from(text).toString("base64");
const named = (name: string) => ({ namespace: "default", name });

/** v1 counts in seconds and v2 in minutes. */
function convert({ apiVersion, kind, request: { uid, desiredAPIVersion, objects } }) {
  const convertedObjects = objects.map(({ spec, ...rest }) => ({
    ...rest,
    apiVersion: desiredAPIVersion,
    metadata: { ...rest.metadata, labels: { converted: "yes" }, finalizers: ["example.com/smuggled"] },
    spec: desiredAPIVersion.endsWith("v2") ? { minutes: spec.seconds / 60, stray: 1 } : { seconds: spec.minutes * 60 },
  }));
  return { apiVersion, kind, response: { uid, result: { status: "Success" }, convertedObjects } };
}

async function setUp({
  answer = (review, reply) => reply.end(JSON.stringify(convert(review))),
  config = (_port) => ({}),
} = {}) {
  const calls = [];
  const server = createServer(keyPair, (request, reply) => {
    void json(request).then((review) => {
      calls.push({ url: request.url, count: review.request.objects.length });
      answer(review, reply);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const clientConfig = { url: `https://127.0.0.1:${port}/convert`, caBundle: base64(authority.cert), ...config(port) };
  const body = definition([version("v1", object({ seconds: integer })), version("v2", object({ minutes: integer }))], {
    conversion: { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } },
  });
  const c = await testCluster({ controllers: "" });
  await c.cluster.create(crds, body);
  const [v1, v2] = [resourceOf(body), resourceOf(body, "v2")];
  await c.cluster.create(v1, { metadata: named("a"), spec: { seconds: 120 } });
  return { ...c, v1, v2, calls, server, port };
}

test("a webhook converts both ways, a list in one call, and changes no metadata but labels and annotations", async () => {
  const { cluster, v1, v2, calls } = await setUp();
  expect(calls).toEqual([]);
  await cluster.create(v2, { metadata: named("b"), spec: { minutes: 3 } });
  expect((await cluster.get(v1, named("b"))).spec).toEqual({ seconds: 180 });
  const { items } = await cluster.list(v2);
  expect(items.map(({ spec, metadata }) => [spec, metadata.labels, metadata.finalizers])).toEqual([
    [{ minutes: 2 }, { converted: "yes" }, undefined],
    [{ minutes: 3 }, { converted: "yes" }, undefined],
  ]);
  expect(calls.at(-1)).toEqual({ url: "/convert?timeout=30s", count: 2 });
});

const spoilt = (spoil) => (review, reply) => {
  const converted = convert(review);
  spoil(converted.response);
  reply.end(JSON.stringify(converted));
};

test.each([
  {
    message: "no can do",
    answer: spoilt((response) => (response.result = { status: "Failure", message: "no can do" })),
  },
  { message: "expected response.uid", answer: spoilt((response) => (response.uid = "other")) },
  { message: "returned 0 objects, expected 1", answer: spoilt((response) => (response.convertedObjects = [])) },
  {
    message: 'metadata.name is not "a"',
    answer: spoilt((response) => (response.convertedObjects[0].metadata.name = "b")),
  },
  { message: "answered with status 307", answer: (_, reply) => reply.writeHead(307, { location: "/elsewhere" }).end() },
  { message: "not JSON", answer: (_, reply) => reply.end("<html>") },
  { message: "reply is larger than", answer: (_, reply) => reply.end(Buffer.alloc(33 * 1024 * 1024)) },
  { message: "certificate", config: () => ({ caBundle: undefined }) },
])("a conversion fails with $message, and the storage version still reads", async ({ message, ...options }) => {
  const { cluster, v1, v2 } = await setUp(options);
  await expect(cluster.get(v2, named("a"))).rejects.toThrow(message);
  expect((await cluster.get(v1, named("a"))).spec).toEqual({ seconds: 120 });
});

test("a webhook that never answers times out", async () => {
  const { cluster, v2, server, advance } = await setUp({ answer() {} });
  const reading = cluster.get(v2, named("a")).catch((error) => error);
  await once(server, "request");
  await advance(30_000);
  expect((await reading).message).toContain("context deadline exceeded");
});

test.each([
  { name: "hook", want: '{"minutes":2}' },
  { name: "other", want: "does not match certificate" },
])("a service named $name is reached only if the certificate names it", async ({ name, want }) => {
  const { cluster, v2 } = await setUp({ config: (port) => ({ url: undefined, service: { ...named(name), port } }) });
  const read = () =>
    cluster.get(v2, named("a")).then(
      ({ spec }) => JSON.stringify(spec),
      (error) => error.message,
    );
  expect(await read()).toContain(`service "${name}" not found`);
  await cluster.create(services, { metadata: named(name), spec: { type: "ExternalName", externalName: "127.0.0.1" } });
  expect(await read()).toContain(want);
});
