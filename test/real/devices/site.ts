/** Applies other people's DRA manifests, on `berth up` or beside `berth operator` on real Kubernetes. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { parseYamlDocuments } from "../../../src/api/codec/yaml.ts";
import { isAlreadyExists } from "../../../src/api/errors.ts";
import { claimNamesOf } from "../../../src/api/pod-claims.ts";
import { namespaces, nodes, pods, serviceAccounts } from "../../../src/api/resources.ts";
import { embedded, MCAD, onKubernetes, soon } from "../mcad/servers.ts";

export { soon };
const DATA = join(MCAD, "../dra");
const POD_MAKERS = ["Deployment", "Job"];

export const manifestsUnder = (folder) =>
  readdirSync(join(DATA, folder), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".yaml"))
    .sort((a, b) => a.localeCompare(b));
export const read = (file) => parseYamlDocuments(readFileSync(join(DATA, file))).filter(Boolean);
export const reasonOf = ({ status }) => status.conditions?.find(({ reason }) => reason === "Unschedulable")?.message;

export const places = (flags, realOptions) => [
  { place: "berth up", start: (onEnd) => embedded(flags, onEnd) },
  {
    place: "the operator",
    start: (onEnd) => onKubernetes([], onEnd, { parts: ["controller-manager"], ...realOptions }),
  },
];

/** One server for a whole suite. Each story gets a namespace and a node of its own. */
export function useSite(start, claimResource) {
  const site = { server: undefined, story };
  const endings = [];
  let stories = 0;
  beforeAll(async () => void (site.server = await start((ending) => endings.push(ending))));
  afterAll(() => Promise.all(endings.map((ending) => ending())));

  async function story() {
    const { cluster } = site.server;
    const name = `story-${stories++}`;
    const size = { cpu: "64", memory: "512Gi", pods: "110" };
    const labels = { "kubernetes.io/hostname": name };
    await cluster.create(nodes, { metadata: { name, labels }, status: { capacity: size, allocatable: size } });
    await cluster.patch(nodes, { name }, { type: "merge", body: { spec: { taints: null } } });
    await cluster.create(namespaces, { metadata: { name } });
    await soon(() => cluster.get(serviceAccounts, { namespace: name, name: "default" }));
    const served = await cluster.discover();
    const list = async (resource) => (await cluster.list(resource, { namespace: name })).items;
    const s = {
      name,
      cluster,
      list,
      /** The manifests are moved into the story's namespace and onto its node, and given to Berth. */
      async apply(documents) {
        for (const { apiVersion = "v1", ...object } of structuredClone(documents)) {
          const resource = served.find(
            ({ kind, group, version }) =>
              kind === object.kind && apiVersion === [group, version].filter(Boolean).join("/"),
          );
          const podSpec =
            object.kind === "Pod" ? object.spec : POD_MAKERS.includes(object.kind) && object.spec.template.spec;
          if (podSpec) Object.assign(podSpec, { schedulerName: "berth", nodeSelector: labels });
          if (resource.namespaced) object.metadata.namespace = name;
          if (object.kind !== "Namespace")
            await cluster
              .create(resource, object)
              .catch((error) => expect(isAlreadyExists(error), error.message).toBe(true));
          else
            await cluster.patch(
              namespaces,
              { name },
              { type: "merge", body: { metadata: { labels: object.metadata.labels } } },
            );
        }
      },
      /** Waits for so many bound pods, and returns each one's claims. */
      running: (count, meanwhile = async () => {}) =>
        soon(async () => {
          await meanwhile();
          const bound = (await list(pods)).filter(({ spec, status }) => spec.nodeName && status.phase !== "Succeeded");
          expect(bound).toHaveLength(count);
          const claims = await list(claimResource);
          return bound.map((pod) =>
            claimNamesOf(pod).map((claimName) => {
              const claim = claims.find(({ metadata }) => metadata.name === claimName);
              expect(claim.status.reservedFor.map(({ uid }) => uid)).toContain(pod.metadata.uid);
              return claim;
            }),
          );
        }),
      waiting: (text, podName = "") =>
        soon(async () => {
          const own = (await list(pods)).filter(({ metadata }) => metadata.name.startsWith(podName));
          expect(own.length).toBeGreaterThan(0);
          for (const pod of own) expect(reasonOf(pod)).toContain(text);
        }),
    };
    return s;
  }
  return site;
}
