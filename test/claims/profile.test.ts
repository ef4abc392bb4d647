import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as resources from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";
import { scratch } from "../support/real-cluster.ts";

const { cronJobs, pods, resourceClaims, resourceClaimsV1alpha2 } = resources;
const metadata = { namespace: "default", name: "a" };
const serverOf = (kubeVersion, options = {}) => testCluster({ controllers: "serviceaccount", kubeVersion, ...options });
const podSpec = (more) => ({ containers: [{ name: "main", image: "x" }], restartPolicy: "Never", ...more });
const FLAT = { resourceClaims: [{ name: "gpu", resourceClaimName: "shared" }] };
const NESTED = { resourceClaims: [{ name: "gpu", source: { resourceClaimName: "shared" } }] };

const WRITES = {
  "a pod": (cluster, spec) => cluster.create(pods, { metadata, spec }),
  "an applied pod": (cluster, spec) =>
    cluster.patch(pods, metadata, { type: "apply", body: { apiVersion: "v1", kind: "Pod", metadata, spec } }),
  "a CronJob": async (cluster, spec) =>
    (
      await cluster.create(cronJobs, {
        metadata,
        spec: { schedule: "@daily", jobTemplate: { spec: { template: { spec } } } },
      })
    ).spec.jobTemplate.spec.template,
};

test.each(
  Object.keys(WRITES).flatMap((what) => [
    {
      what,
      version: "1.34",
      own: FLAT,
      other: NESTED,
      says: /resourceClaims\[0\]\.source: Forbidden: .*Kubernetes 1\.34.*--kube-version 1\.30/,
    },
    {
      what,
      version: "1.30",
      own: NESTED,
      other: FLAT,
      says: /resourceClaims\[0\]\.resourceClaimName: Forbidden: .*Kubernetes 1\.30.*--kube-version 1\.34/,
    },
  ]),
)(
  "under $version, $what keeps its claims in that release's shape, and is refused in the other",
  async ({ what, version, own, other, says }) => {
    const { cluster } = await serverOf(version);
    await expect(WRITES[what](cluster, podSpec(other))).rejects.toThrow(says);
    expect((await WRITES[what](cluster, podSpec(own))).spec.resourceClaims).toEqual(own.resourceClaims);
  },
);

test("the Deployments of extensions/v1beta1 follow the profile too", async () => {
  const { cluster } = await serverOf("1.30", { oldApi: true });
  const deployments = { ...resources.deployments, group: "extensions", version: "v1beta1" };
  const create = (claims) =>
    cluster.create(deployments, {
      metadata,
      spec: { template: { metadata: { labels: { app: "a" } }, spec: podSpec({ ...claims, restartPolicy: "Always" }) } },
    });
  await expect(create(FLAT)).rejects.toThrow("Kubernetes 1.30");
  await create(NESTED);
  expect((await cluster.get(resources.deployments, metadata)).spec.template.spec).toMatchObject(NESTED);
});

test.each(["schedulingGroup", "workloadRef"])("a pod spec with %s is refused by name", async (field) => {
  const { cluster } = await serverOf("1.34");
  for (const write of Object.values(WRITES))
    await expect(write(cluster, podSpec({ [field]: { name: "group" } }))).rejects.toThrow(
      new RegExp(`spec\\.${field}: Forbidden: .*PodGroup.*berth\\.dev/gang`),
    );
});

test.each([
  ["1.34", resourceClaimsV1alpha2, "--kube-version 1.30"],
  ["1.30", resourceClaims, "--kube-version 1.34"],
  ["1.30", resources.serviceCIDRs, "could not find"],
  [
    "1.34",
    { group: "scheduling.k8s.io", version: "v1alpha2", kind: "PodGroup", plural: "podgroups", namespaced: true },
    "does not implement the PodGroup",
  ],
])("under %s, %j is not found, with the hint %s", async (version, resource, hint) => {
  const { remote } = await serverOf(version);
  await expect(remote().list(resource)).rejects.toMatchObject({ code: 404, message: expect.stringContaining(hint) });
});

test("a data folder keeps its profile, and one that has lost the record is refused", async () => {
  const { dir: dataDir, remove } = scratch();
  onTestFinished(remove);
  await (await serverOf("1.30", { dataDir })).stop();
  await expect(serverOf(undefined, { dataDir })).rejects.toThrow(
    "holds objects of Kubernetes 1.30, not 1.34; start with --kube-version 1.30",
  );
  await (await serverOf("1.30", { dataDir })).stop();
  rmSync(join(dataDir, "kube-version"));
  await expect(serverOf(undefined, { dataDir })).rejects.toThrow("its kube-version file is missing");
});

test("a selector that does not compile is refused with its position", async () => {
  const { cluster } = await serverOf("1.34");
  const spec = { selectors: [{ cel: { expression: "true &&\n  device.drive == 'a'" } }] };
  await expect(cluster.create(resources.deviceClasses, { metadata: { name: "gpu" }, spec })).rejects.toThrow(
    /spec\.selectors\[0\]\.cel\.expression: .*compilation failed: ERROR: <input>:2:9: undefined field 'drive'/,
  );
});
