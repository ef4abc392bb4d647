import { afterAll, beforeAll, expect, test } from "vitest";
import { ApiError } from "../../src/api/errors.ts";
import { podKind } from "../../src/api/kinds/core/pod/index.ts";
import { namespaces, pods, secrets, serviceAccounts, services } from "../../src/api/resources.ts";
import { testCluster, type TestCluster } from "../support/cluster.ts";
import { coreRows, objectOf, podStates } from "../support/core-cases/index.ts";
import { coreSamples } from "../support/samples/core.ts";

let plane: TestCluster;
let count = 0;

beforeAll(async () => {
  plane = await testCluster({ keep: true, controllers: "serviceaccount" });
});
afterAll(() => plane.stop());

/** Each object gets a namespace of its own, so that no quota or limit range reaches another. */
async function create(resource, object) {
  const namespace = `case-${count++}`;
  await plane.cluster.create(namespaces, { metadata: { name: namespace } });
  await plane.cluster.create(serviceAccounts, { metadata: { namespace, name: "default" } });
  const metadata = { ...object.metadata, namespace: resource.namespaced ? namespace : undefined };
  return plane.cluster.create<any>(resource, { ...object, metadata });
}

async function faultsOf(write: Promise<unknown>) {
  try {
    await write;
    return [];
  } catch (error) {
    if (!(error instanceof ApiError) || error.code !== 422) throw error;
    const faults = error.details.causes.map(({ reason, field }) => `${reason.replace("FieldValue", "")} ${field}`);
    return [...new Set(faults)].sort();
  }
}

test.each(coreRows)("$resource.kind with $name", async (row) => {
  const { resource, status, patch, subresource } = row;
  const creating = create(resource, objectOf(row, `object-${count}`));
  const merge = async (body, part) =>
    plane.cluster.patch(resource, (await creating).metadata, { type: "merge", body }, { subresource: part });
  if (status) await merge({ status }, "status");
  expect(await faultsOf(patch ? merge(patch, subresource) : creating)).toEqual(row.faults);
});

test.each(coreSamples)(
  "writing $object.kind $object.metadata.name back changes nothing",
  async ({ resource, object }) => {
    const stored = await create(resource, object);
    expect(await plane.cluster.update(resource, stored)).toEqual(stored);
    expect(await plane.cluster.update(resource, structuredClone(stored))).toEqual(stored);
  },
);

const withContainer = (fields, spec = {}) => ({
  spec: { containers: [{ name: "a", image: "web:1", ...fields }], ...spec },
});
const container = (fields) => ({ spec: { containers: [fields] } });

test.each([
  [pods, withContainer({ image: "web" }), container({ imagePullPolicy: "Always" })],
  [pods, withContainer({ image: "host:5000/web:1" }), container({ imagePullPolicy: "IfNotPresent" })],
  [
    pods,
    withContainer({ resources: { limits: { cpu: "0.0001" } } }),
    container({ resources: { requests: { cpu: "1m" } } }),
  ],
  [pods, withContainer({ resources: { limits: { cpu: "1", memory: "1Gi" } } }), { status: { qosClass: "Guaranteed" } }],
  [
    pods,
    withContainer({ ports: [{ containerPort: 80 }] }, { hostNetwork: true }),
    container({ ports: [{ hostPort: 80, protocol: "TCP" }] }),
  ],
  [
    pods,
    withContainer({}, { volumes: [{ name: "v" }], automountServiceAccountToken: false }),
    { spec: { volumes: [{ emptyDir: {} }] } },
  ],
  [
    pods,
    withContainer({}, { schedulingGates: [{ name: "a" }] }),
    { status: { conditions: [{ reason: "SchedulingGated" }] } },
  ],
  [secrets, { stringData: { a: "é" } }, { type: "Opaque", data: { a: "w6k=" } }],
  [services, { spec: { ports: [{ port: 80 }] } }, { spec: { type: "ClusterIP", ports: [{ targetPort: 80 }] } }],
  [
    namespaces,
    {},
    { metadata: { labels: { "kubernetes.io/metadata.name": "filled" } }, spec: { finalizers: ["kubernetes"] } },
  ],
])("defaults %#", async (resource, given, filled) => {
  expect(await create(resource, { ...given, metadata: { name: "filled" } })).toMatchObject(filled);
});

test.each(podStates.rows)("a pod is shown as $shown", ({ shown, status }) => {
  const pod = { metadata: {}, spec: podStates.spec, status };
  expect(
    podKind.columns
      .slice(1, 4)
      .map((column) => column.value(pod, 0))
      .join(" "),
  ).toBe(shown);
});
