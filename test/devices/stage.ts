import { expect, onTestFinished } from "vitest";
import * as api from "../../src/api/resources.ts";
import { isPlaceholder } from "../../src/dispatch/devices/claim-tracker.ts";
import { node } from "../dispatch/manifests.ts";
import { stage } from "../dispatch/stage.ts";
import { deviceClass, namespace, range, slice } from "./objects.ts";

const CONTROLLERS = "job,garbagecollector,serviceaccount,simulated-nodes,resource-claim,device-taint-eviction";

/** Nodes with no count of GPUs, each with these devices. Throughout, no two stored claims may have one device. */
export async function deviceStage(nodeCount, devices, { kubeVersion, controllers = CONTROLLERS, ...options } = {}) {
  const s = await stage(0, { controllers, kubeVersion, ...options });
  const claims = kubeVersion ? api.resourceClaimsV1alpha2 : api.resourceClaims;
  const devicesIn = ({ status }) => [
    ...(status?.allocation?.devices?.results ?? [])
      .filter(({ shareID, adminAccess }) => !shareID && !adminAccess)
      .map(({ pool, device }) => `${pool}/${device}`),
    ...(status?.allocation?.resourceHandles ?? []).flatMap(
      ({ structuredData: data }) =>
        data?.results.map(({ namedResources }) => `${data.nodeName}/${namedResources.name}`) ?? [],
    ),
  ];
  const mirror = s.runtime.informers.of(claims);
  const givenTwice = new Set();
  mirror.subscribe(() => {
    const all = [...mirror.values()].filter((claim) => !isPlaceholder(claim)).flatMap(devicesIn);
    for (const [i, id] of all.entries()) if (all.indexOf(id) !== i) givenTwice.add(id);
  });
  onTestFinished(() => expect([...givenTwice, ...s.errors]).toEqual([]));
  const names = range(nodeCount).map((i) => `n${i}`);
  const labelled = (name) => ({
    ...node(name, 0),
    metadata: { ...node(name).metadata, labels: { "kubernetes.io/hostname": name } },
  });
  await s.create(api.nodes, ...names.map(labelled));
  if (!kubeVersion) await s.create(api.deviceClasses, deviceClass());
  if (devices) await s.create(api.resourceSlices, ...names.map((name) => slice(name, devices)));
  s.writes.length = 0;
  return Object.assign(s, {
    givenTwice,
    /** Those whose names start so. */
    claimsOf: async (prefix) =>
      (await s.cluster.list(claims, { namespace })).items.filter(({ metadata }) => metadata.name.startsWith(prefix)),
    devicesOf: async (prefix) => (await s.claimsOf(prefix)).flatMap(devicesIn).sort(),
    finish: (name) => s.patch(api.pods, name, { status: { phase: "Succeeded" } }, { subresource: "status" }),
    async restart() {
      s.kill();
      await s.start();
    },
  });
}
