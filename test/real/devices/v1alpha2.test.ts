import { describe, expect, onTestFinished, test } from "vitest";
import * as api from "../../../src/api/resources.ts";
import { oldGpuSlicesOf } from "../../../src/model/devices/nvidia.ts";
import { fleetFromShortForm } from "../../../src/model/fleet.ts";
import { classicDriver } from "../../devices/driver.ts";
import { manifestsUnder, places, read, soon, useSite } from "./site.ts";

const VENDOR = "gpu.resource.nvidia.com";
const SHARING = ["parameters", "claims", "job"].map((name) => `nvidia/sharing-demo/${name}.yaml`);

/** How many pods run, and how many distinct claims they have between them. */
const STORIES = [
  { files: ["example/gpu-test1.yaml"], pods: 2, claims: 2 },
  { files: ["example/gpu-test3.yaml"], pods: 2, claims: 1 },
  { files: ["nvidia/gpu-test1.yaml"], pods: 2, claims: 2 },
  { files: ["nvidia/gpu-test2.yaml"], pods: 1, claims: 1 },
  { files: ["nvidia/gpu-test4.yaml"], pods: 4, claims: 20 },
  { files: ["nvidia/gpu-test6.yaml"], pods: 4, claims: 4, selector: 'attributes.int["index"] in [0, 2, 4, 6]' },
  { files: SHARING, pods: 4, claims: 4 },
];

test("every manifest has a story", () => {
  const untold = manifestsUnder("v1alpha2").filter((file) => !STORIES.some(({ files }) => files.includes(file)));
  expect(untold.filter((file) => !/\/class-(classic|structured)\.yaml$/.test(file))).toEqual([]);
});

const vendorKind = (kind) => ({
  metadata: { name: `${kind.toLowerCase()}.${VENDOR}` },
  spec: {
    group: VENDOR,
    scope: "Namespaced",
    names: { kind, plural: kind.toLowerCase() },
    versions: [
      {
        name: "v1alpha1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});

/** What a driver with structured parameters makes of one of its own objects. */
const generatedFrom = ({ kind, metadata: { name }, spec }, selector = "true") => ({
  apiVersion: "resource.k8s.io/v1alpha2",
  kind: "ResourceClaimParameters",
  metadata: { name: `${kind.toLowerCase()}-${name}` },
  generatedFrom: { apiGroup: VENDOR, kind, name },
  shareable: true,
  driverRequests: [{ driverName: VENDOR, vendorParameters: spec, requests: [{ namedResources: { selector } }] }],
});

describe.each(places(["--kube-version=1.30"], { version: "1.30.3" }))("on $place", ({ start }) => {
  const site = useSite(async (onEnd) => {
    const server = await start(onEnd);
    for (const kind of ["GpuClaimParameters", "MigDeviceClaimParameters"])
      await server.cluster.create(api.customResourceDefinitions, vendorKind(kind));
    await soon(async () =>
      expect((await server.cluster.discover()).filter(({ group }) => group === VENDOR)).toHaveLength(2),
    );
    return server;
  }, api.resourceClaimsV1alpha2);

  async function storyOf(files, style) {
    const s = await site.story();
    const [resourceClass] = read(`v1alpha2/${files[0].split("/")[0]}/class-${style}.yaml`);
    await s.apply([resourceClass]);
    onTestFinished(() => s.cluster.delete(api.resourceClasses, resourceClass.metadata));
    return { s, driverName: resourceClass.driverName, documents: files.flatMap((file) => read(`v1alpha2/${file}`)) };
  }
  const distinct = (running) => [...new Map(running.flat().map((claim) => [claim.metadata.name, claim])).values()];

  test.each(STORIES)("$files with structured parameters", async ({ files, pods, claims, selector }) => {
    const { s, driverName, documents } = await storyOf(files, "structured");
    const [node] = fleetFromShortForm("1xa100-20");
    const [slice] = oldGpuSlicesOf({ ...node, metadata: { ...node.metadata, name: s.name } });
    await s.cluster.create(api.resourceSlicesV1alpha2, { ...slice, driverName });
    await s.apply([
      ...documents,
      ...documents
        .filter(({ apiVersion }) => apiVersion.startsWith(VENDOR))
        .map((each) => generatedFrom(each, selector)),
    ]);
    const names = distinct(await s.running(pods)).flatMap(({ status }) =>
      status.allocation.resourceHandles[0].structuredData.results.map(({ namedResources }) => namedResources.name),
    );
    expect(new Set(names).size).toBe(claims);
    if (selector) expect(names.sort((a, b) => a.localeCompare(b))).toEqual(["gpu-0", "gpu-2", "gpu-4", "gpu-6"]);
  });

  test.each(STORIES)("$files with a driver that allocates", async ({ files, pods, claims }) => {
    const { s, driverName, documents } = await storyOf(files, "classic");
    const driver = classicDriver(s.cluster, driverName, { [s.name]: claims });
    await s.apply(documents);
    const allocated = distinct(await s.running(pods, () => driver.step()));
    expect(allocated.map(({ status }) => status.allocation.resourceHandles[0].data)).toEqual(
      Array(claims).fill(s.name),
    );
    await soon(async () => expect(await s.list(api.podSchedulingContexts)).toEqual([]));
  });
});
