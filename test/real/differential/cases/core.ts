/** The written cases of the core kinds, and what else their samples do not reach. */
import fc from "fast-check";
import { coreKinds } from "../../../../src/api/kinds/core/index.ts";
import {
  limitRanges,
  persistentVolumeClaims,
  persistentVolumes,
  pods,
  replicationControllers,
  services,
} from "../../../../src/api/resources.ts";
import { coreRows, objectOf, podStates } from "../../../support/core-cases/index.ts";
import { pod, TABLE, UNCHECKED } from "../objects.ts";
import type { Api, Scenario } from "../scenario.ts";
import { numericSeed, randomRuns } from "../settings.ts";

const DRY = "?dryRun=All";

async function sendRows(api: Api, resource) {
  for (const [index, row] of coreRows.entries()) {
    if (row.resource !== resource) continue;
    const step = { label: row.name };
    const object = objectOf(row, `${api.namespace}-${index}`);
    const path = api.path(resource, object.metadata.name);
    await api.post(api.path(resource) + (row.patch ? "" : DRY), object, step);
    if (!row.patch) continue;
    if (row.status) await api.patch("merge", `${path}/status`, { status: row.status }, step);
    await api.patch("merge", row.subresource ? `${path}/${row.subresource}` : path, row.patch, step);
    await api.delete(path, undefined, UNCHECKED);
  }
}

const quantityTexts = fc.stringMatching(/^[+-]?[0-9]{0,5}(\.[0-9]{0,11})?(|[numkMG]|[KMG]i|[eE][+-]?[0-9]|K|ki|e)$/);

export const scenarios: Scenario[] = [
  ...[...new Set(coreRows.map((row) => row.resource))].map((resource) => ({
    name: `core rules of ${resource.plural}${resource.group && `.${resource.group}`}`,
    alone: !resource.namespaced,
    run: (api: Api) => sendRows(api, resource),
  })),
  {
    name: "core quantities are stored in one form",
    async run(api) {
      for (const text of fc.sample(quantityTexts, { seed: numericSeed, numRuns: randomRuns })) {
        const resources = { requests: { storage: "1" }, limits: { storage: text } };
        const claim = { metadata: { name: "c" }, spec: { accessModes: ["ReadWriteOnce"], resources } };
        const pick = (body) => body.spec.resources.limits;
        await api.post(api.path(persistentVolumeClaims) + DRY, claim, { label: JSON.stringify(text), pick });
      }
    },
  },
  {
    name: "core pod states are printed",
    async run(api) {
      await api.post(api.path(pods), pod("p", podStates.spec));
      for (const { shown, status } of podStates.rows) {
        await api.put(api.path(pods, "p/status"), { ...pod("p"), status }, { label: shown });
        await api.get(api.path(pods, "p?includeObject=None"), { accept: TABLE, label: shown });
      }
    },
  },
  {
    name: "core pods get their grace period",
    async run(api) {
      const stories = [
        { spec: {} },
        { spec: { nodeName: "n" } },
        { spec: { nodeName: "n" }, options: { gracePeriodSeconds: -1 } },
        { spec: { nodeName: "n", terminationGracePeriodSeconds: 0 }, options: { gracePeriodSeconds: 7 } },
        { spec: { nodeName: "n" }, status: { phase: "Failed" }, options: { gracePeriodSeconds: 7 } },
      ];
      for (const [index, { spec, status, options }] of stories.entries()) {
        const path = api.path(pods, `p${index}`);
        await api.post(api.path(pods), pod(`p${index}`, spec));
        if (status) await api.patch("merge", `${path}/status`, { status });
        await api.delete(path, options);
        await api.get(`${path}?includeObject=None`, { accept: TABLE });
      }
    },
  },
  {
    name: "core ephemeral containers are only added",
    async run(api) {
      const write = (...ephemeralContainers) =>
        api.patch("merge", api.path(pods, "p/ephemeralcontainers"), { spec: { ephemeralContainers } });
      const debug = { name: "debug", image: "shell", targetContainerName: "main" };
      await api.post(api.path(pods), pod("p"));
      await write({ ...debug, name: "main", targetContainerName: "none", ports: [{ containerPort: 1 }] });
      await write(debug);
      await write({ ...debug, image: "other" });
      await write({ ...debug, name: "second" });
    },
  },
  {
    name: "core replication controllers scale",
    async run(api) {
      const template = { metadata: { labels: { app: "web" } }, spec: pod("p").spec };
      await api.post(api.path(replicationControllers), { metadata: { name: "web" }, spec: { template } });
      await api.patch("merge", api.path(replicationControllers, "web/scale"), { spec: { replicas: 3 } });
      await api.get(api.path(replicationControllers, "web"));
    },
  },
  {
    name: "core differences that are known",
    async run(api) {
      const tryOut = (resource, spec, label) =>
        api.post(api.path(resource) + DRY, { metadata: { name: api.namespace }, spec }, { label });
      await tryOut(pods, pod("p", { resources: { claims: [] } }).spec, "spec.resources.claims = []");
      await tryOut(services, { type: "NodePort", ports: [{ port: 1, nodePort: 1 }] }, "a low node port");
      await tryOut(limitRanges, {}, "spec = {}");
      const twoSources = { hostPath: { path: "/d" }, flexVolume: { driver: "d" } };
      const disk = { accessModes: ["ReadWriteOnce"], capacity: { storage: "1" }, ...twoSources };
      await tryOut(persistentVolumes, disk, "persistentvolumes with two sources");
    },
  },
  {
    name: "core field selectors",
    async run(api) {
      for (const { resource, selectableFields = {} } of coreKinds)
        for (const field of [...Object.keys(selectableFields), "spec.other"])
          await api.get(`${api.path(resource)}?fieldSelector=${field}%3Dnothing`, { pick: (list) => list.items });
    },
  },
];
