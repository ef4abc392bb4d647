import { expect, onTestFinished, test } from "vitest";
import { startPart } from "../../../harness/real-cluster.ts";
import { claimNamesOf } from "../../../src/api/pod-claims.ts";
import * as r from "../../../src/api/resources.ts";
import { deviceClass, DRIVER, gpus, namespace, range, slice, template } from "../../devices/objects.ts";
import { pod } from "../../dispatch/manifests.ts";
import { onKubernetes, soon } from "../mcad/servers.ts";
import { addNode } from "../operator/load.ts";

const NODES = ["n0", "n1", "n2", "n3", "n4", "n5"];
const DEVICES = NODES.length * 8;
const source = { resourceClaimTemplateName: "one" };

const GENERATIONS = [
  {
    version: "1.34.3",
    claims: r.resourceClaims,
    entry: source,
    objects: [
      [r.deviceClasses, deviceClass()],
      [r.resourceClaimTemplates, template("one")],
      ...NODES.map((name) => [r.resourceSlices, slice(name, gpus(8))]),
    ],
    devicesIn: (allocation) => allocation.devices.results.map(({ pool, device }) => `${pool}/${device}`),
  },
  {
    version: "1.30.3",
    claims: r.resourceClaimsV1alpha2,
    entry: { source },
    objects: [
      [r.resourceClasses, { metadata: { name: "gpu" }, driverName: DRIVER, structuredParameters: true }],
      [
        r.resourceClaimTemplatesV1alpha2,
        { metadata: { namespace, name: "one" }, spec: { spec: { resourceClassName: "gpu" } } },
      ],
      ...NODES.map((name) => [
        r.resourceSlicesV1alpha2,
        {
          metadata: { name },
          nodeName: name,
          driverName: DRIVER,
          namedResources: { instances: range(8).map((i) => ({ name: `gpu-${i}` })) },
        },
      ]),
    ],
    devicesIn: ({ resourceHandles: [{ structuredData }] }) =>
      structuredData.results.map(({ namedResources }) => `${structuredData.nodeName}/${namedResources.name}`),
  },
];

test.each(GENERATIONS)(
  "on $version, no two pods share a device when kube-scheduler draws on the same pool at once",
  async ({ version, claims, entry, objects, devicesIn }) => {
    const site = await onKubernetes([], onTestFinished, { version, parts: ["controller-manager"] });
    const { cluster } = site;
    // At its stock rate, it writes an allocation long after it has chosen it.
    const flags = ["--kube-api-qps=50", "--kube-api-burst=10"];
    const scheduler = startPart("scheduler", site.kubeconfigPath, { version, flags });
    onTestFinished(() => scheduler.stop());
    for (const name of NODES) await addNode(cluster, name, 0);
    for (const name of NODES) {
      const body = { metadata: { labels: { "kubernetes.io/hostname": name } } };
      await cluster.patch(r.nodes, { name }, { type: "merge", body });
    }
    for (const [resource, object] of objects) await cluster.create(resource, object);
    await soon(() => cluster.create(r.pods, pod("first", 0, { spec: { schedulerName: undefined } })));
    await soon(async () =>
      expect((await cluster.get(r.pods, { namespace, name: "first" })).spec.nodeName).toBeTruthy(),
    );

    const submit = (prefix, count) =>
      Promise.all(
        range(count).map((i) => {
          const schedulerName = i % 2 ? "berth" : "default-scheduler";
          const spec = { schedulerName, resourceClaims: [{ name: "gpu", ...entry }] };
          return cluster.create(r.pods, pod(`${prefix}-${i}`, 0, { spec }));
        }),
      );
    /** Waits until bound pods have every device, or share some, and returns the uses that share one. */
    const sharedOnceFull = () =>
      soon(async () => {
        const { items } = await cluster.list(r.pods, { namespace });
        const stored = new Map((await cluster.list(claims)).items.map((claim) => [claim.metadata.name, claim]));
        const uses = items
          .filter(({ spec }) => spec.nodeName)
          .flatMap((user) =>
            claimNamesOf(user).flatMap((name) =>
              devicesIn(stored.get(name).status.allocation).map((device) => ({ device, by: user.spec.schedulerName })),
            ),
          );
        expect(uses.length).toBeGreaterThanOrEqual(DEVICES);
        return uses.filter((use) => uses.some((other) => other !== use && other.device === use.device));
      }, 90_000);

    await submit("burst", DEVICES);
    expect(await sharedOnceFull()).toEqual([]);

    // With the pool full, both have work waiting for each device that comes free.
    await submit("late", DEVICES / 2);
    await soon(async () => {
      const { items } = await cluster.list(r.pods, { namespace });
      expect(items.filter(({ status }) => !status.conditions)).toEqual([]);
    });
    await Promise.all(
      range(DEVICES / 2).map((i) =>
        cluster.delete(r.pods, { namespace, name: `burst-${i}` }, { gracePeriodSeconds: 0 }),
      ),
    );
    expect(await sharedOnceFull()).toEqual([]);
  },
);
