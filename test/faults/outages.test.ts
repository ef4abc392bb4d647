import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { conditionOf } from "../../src/api/conditions.ts";
import { appWrappers } from "../../src/api/berth/app-wrapper.ts";
import * as resources from "../../src/api/resources.ts";
import { readFleet } from "../../src/cli/fleet-flag.ts";
import { describeMachine } from "../../src/node/host/machine.ts";
import { registerMachine } from "../../src/node/host/registration.ts";
import { installFleet } from "../../src/node/simulated/fleet.ts";
import { scratchFolder } from "../store/support.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";
import { randomOf } from "./clients.ts";

/** For a longer run: BERTH_OUTAGE_SEEDS=100 npx vitest run test/faults/outages */
const SEEDS = Number(process.env.BERTH_OUTAGE_SEEDS ?? 3);
const FULL = new Error("no space left on device");
const MINUTE_MS = 60_000;

const MORE = `
apiVersion: v1
kind: Namespace
metadata: { name: doomed }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: doomed, namespace: doomed }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 3
  selector: { matchLabels: { app: web } }
  template: { metadata: { labels: { app: web } }, spec: { containers: [{ name: web, image: web }] } }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { selector: { app: web }, ports: [{ port: 80 }] }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { plural: widgets, kind: Widget }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]
`;
const examples = ["gang-job", "pod-gang", "app-wrapper", "device-claims"].map((name) =>
  readFileSync(`examples/${name}.yaml`),
);
const manifests = [...examples, Buffer.from(MORE)]
  .flatMap((text) => parseYamlDocuments(text))
  .flatMap((document) => document.items ?? [document]);

test.each(Array.from({ length: SEEDS }, (_, i) => i + 1))(
  "all work ends as it should, though the disk is full by fits and starts (seed %i)",
  async (seed) => {
    const random = randomOf(seed);
    const c = await testCluster();
    await installFleet(c.runtime, [...(await readFleet("2xa100-8")), ...(await readFleet("1xa100pcie-8-mig"))]);
    const served = await c.cluster.discover();
    const commit = c.journal.commit.bind(c.journal);
    let attempts = 0;
    // Each failure starts an outage of up to 20 s.
    let fullUntilMs = 0;
    c.journal.commit = (revisions) => {
      attempts++;
      if (c.clock.nowMs() >= fullUntilMs && random(4) === 0)
        fullUntilMs = c.clock.nowMs() + 1 + random(2) * random(20_000);
      return c.clock.nowMs() < fullUntilMs ? Promise.reject(FULL) : commit(revisions);
    };
    const insist = async (write) => {
      while (
        await write().then(
          () => false,
          (error) => error.code === 500 || Promise.reject(error),
        )
      )
        await c.advance(1000);
    };
    for (const object of manifests) {
      const resource = served.find(({ kind, isPreferred }) => kind === object.kind && isPreferred);
      const metadata = resource.namespaced ? { namespace: "default", ...object.metadata } : object.metadata;
      await insist(() => c.cluster.create(resource, { ...object, metadata }));
    }
    await insist(() => c.cluster.delete(resources.namespaces, { name: "doomed" }));
    await c.advance(3 * MINUTE_MS);
    c.journal.commit = commit;
    await c.advance(15 * MINUTE_MS);

    const all = async (resource) => (await c.cluster.list(resource)).items;
    const pods = await all(resources.pods);
    const [{ spec: service }] = (await all(resources.services)).filter(({ metadata }) => metadata.name === "web");
    expect({
      jobs: (await all(resources.jobs)).map(({ metadata, status }) => [metadata.name, status.succeeded, status.failed]),
      wrappers: (await all(appWrappers)).map(({ status }) => status.state),
      unfinished: pods.filter(({ status }) => status.phase !== "Succeeded").map(({ metadata }) => metadata.labels?.app),
      ready: (await all(resources.deployments))[0].status.readyReplicas,
      endpoints: (await all(resources.endpointSlices)).flatMap(({ endpoints }) => endpoints).length,
      addresses: (await all(resources.ipAddresses)).map(({ metadata }) => metadata.name),
      claims: await all(resources.resourceClaims),
      widgets: (await send(c, "GET", "/apis/example.com/v1/widgets")).status,
      doomed: (await send(c, "GET", "/api/v1/namespaces/doomed")).status,
    }).toEqual({
      jobs: [
        ["evaluate", 4, undefined],
        ["train", 4, undefined],
        ["wrapped", 2, undefined],
      ],
      wrappers: ["Completed"],
      unfinished: ["web", "web", "web"],
      ready: 3,
      endpoints: 3,
      addresses: expect.arrayContaining([service.clusterIP]),
      claims: [],
      widgets: 200,
      doomed: 404,
    });
    expect(c.errors.filter((error) => !error.includes(FULL.message))).toEqual([]);
    // Nothing retries without a pause.
    expect(attempts).toBeLessThan(5000);
  },
);

test("readiness returns with the room, though nothing is written", async () => {
  const c = await testCluster({ controllers: "" });
  const readiness = async () => (await send(c, "GET", "/readyz")).status;
  c.journal.failure = FULL;
  await expect(c.cluster.create(resources.namespaces, { metadata: { name: "a" } })).rejects.toThrow(FULL.message);
  expect(await readiness()).toBe(500);
  c.journal.failure = undefined;
  expect(await readiness()).toBe(200);
});

test.each([45, 55, 115, 600])(
  "a node is not taken for lost because its heartbeats were refused for %i s",
  async (seconds) => {
    const c = await testCluster({ controllers: "nodelifecycle" });
    await registerMachine(c.runtime, describeMachine(scratchFolder(), { name: "healthy" }), false);
    await c.advance(MINUTE_MS);
    c.journal.failure = FULL;
    await c.advance(seconds * 1000);
    c.journal.failure = undefined;
    await c.advance(5 * MINUTE_MS);
    const states = c.journal.written
      .filter(({ table }) => table === "nodes")
      .map(({ object }) => conditionOf(object, "Ready")?.status);
    expect([states.at(-1), states.includes("Unknown")]).toEqual(["True", false]);
  },
);
