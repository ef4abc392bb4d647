import { describe, expect, test } from "vitest";
import { ApiError } from "../../src/api/errors.ts";
import { applyMergePatch } from "../../src/api/patch/merge.ts";
import * as resources from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";
import { casesOf130, groupCases } from "../support/group-cases.ts";
import { samplesOf130 } from "../support/samples-1.30.ts";
import { deviceSamples } from "../support/samples/devices.ts";
import { groupSamples } from "../support/samples/groups.ts";

const serverOnly = (kubeVersion?) => testCluster({ controllers: "", kubeVersion });
const placed = (resource, object) =>
  applyMergePatch(object, { metadata: { namespace: resource.namespaced ? "default" : null } });
const sampleOf = (resource) => placed(resource, groupSamples.find((sample) => sample.resource === resource).object);
const merge = (body) => ({ type: "merge", body });

async function causesOf(write) {
  const error = await write.then(
    () => undefined,
    (refusal) => refusal,
  );
  if (error && !(error instanceof ApiError && error.code === 422)) throw error;
  const causes = (error?.details.causes ?? []).map(
    ({ reason, field }) => `${reason.replace("FieldValue", "")} ${field}`,
  );
  return [...new Set(causes)].join("; ");
}

test.each([
  ["1.34", [...groupSamples, ...deviceSamples]],
  ["1.30", samplesOf130],
])(
  "every sample of %s is stored, takes its status, and is left alone by an update that changes nothing",
  async (version, samples) => {
    const { cluster } = await serverOnly(version);
    for (const { resource, object } of samples) {
      let stored = await cluster.create(resource, placed(resource, object));
      if (object.status)
        stored = await cluster.update(resource, { ...stored, status: object.status }, { subresource: "status" });
      expect(await cluster.update(resource, structuredClone(stored)), object.kind).toEqual(stored);
    }
  },
);

describe.each([...groupCases, ...casesOf130])("$name", ({ resource, object, rows, kubeVersion }) => {
  test.each(rows)("$verb $patch gives $causes", async ({ verb, isLater, patch, causes }) => {
    const { cluster } = await serverOnly(kubeVersion);
    const sample = placed(resource, object);
    if (verb === "create")
      return expect(await causesOf(cluster.create(resource, applyMergePatch(sample, patch)))).toBe(causes);
    await cluster.create(resource, sample);
    if (isLater)
      await cluster.patch(resource, sample.metadata, merge({ status: object.status }), { subresource: "status" });
    const options = { subresource: verb === "update" ? undefined : verb };
    expect(await causesOf(cluster.patch(resource, sample.metadata, merge(patch), options))).toBe(causes);
  });
});

test("a Job selects its own pods, and takes their labels if it has none", async () => {
  const { cluster } = await serverOnly();
  const { metadata, spec } = await cluster.create(resources.jobs, sampleOf(resources.jobs));
  expect(spec.selector).toEqual({ matchLabels: { "batch.kubernetes.io/controller-uid": metadata.uid } });
  expect(spec.template.metadata.labels).toMatchObject({
    ...spec.selector.matchLabels,
    app: "web",
    "job-name": "plain",
  });
  expect(metadata.labels).toEqual(spec.template.metadata.labels);
});

test("a write through autoscaling/v1 loses nothing that only v2 can say", async () => {
  const { cluster } = await serverOnly();
  const { horizontalPodAutoscalers: v2, horizontalPodAutoscalersV1: v1 } = resources;
  const { metadata, spec } = await cluster.create(v2, sampleOf(v2));
  const { status } = await cluster.patch(v2, metadata, merge({ status: sampleOf(v2).status }), {
    subresource: "status",
  });
  await cluster.patch(v1, metadata, merge({ spec: { maxReplicas: 20 } }));
  const stored = await cluster.get(v2, metadata);
  const [cpu, ...others] = spec.metrics;
  expect(stored.spec).toEqual({ ...spec, maxReplicas: 20, metrics: [...others, cpu] });
  expect(stored.status).toEqual(status);
  expect(stored.metadata.annotations).toBeUndefined();
});

test("a signing request names its maker, whatever it claims, and a forged signature is refused", async () => {
  const { server } = await serverOnly();
  const resource = resources.certificateSigningRequests;
  const cluster = server.context.clusterAs({ name: "maker", groups: ["system:masters"] });
  const sample = applyMergePatch(sampleOf(resource), { spec: { username: "somebody-else", uid: "7" } });
  const { spec } = await cluster.create(resource, sample, { dryRun: true });
  expect([spec.username, spec.uid, spec.groups]).toEqual(["maker", undefined, ["system:masters"]]);

  const pem = atob(spec.request);
  const body = /-\n([^-]+)-/.exec(pem)[1];
  const forged = btoa(pem.replace(body, `${btoa(atob(body).replace("sample", "simple"))}\n`));
  await expect(cluster.create(resource, applyMergePatch(sample, { spec: { request: forged } }))).rejects.toThrow(
    "signature does not verify",
  );
});
