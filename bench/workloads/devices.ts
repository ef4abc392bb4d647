import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client.ts";
import {
  audit,
  type BenchPod,
  createNodes,
  type Figures,
  indexIn,
  inParallel,
  pod,
  PODS,
  podSpec,
  range,
  type Trial,
} from "../fixtures.ts";
import { timeScheduling } from "./scheduling.ts";

const DRIVER = "gpu.example.com";
const DRA = "/apis/resource.k8s.io/v1";
const RECENT = `device.attributes["${DRIVER}"].driverVersion.isGreaterThan(semver("550.0.0"))`;
const LARGE = `device.capacity["${DRIVER}"].memory.compareTo(quantity("64Gi")) >= 0`;
const SHAPES = {
  one: { count: 1, expression: RECENT },
  large: { count: 1, expression: `${RECENT} && ${LARGE}` },
  pair: { count: 2, expression: RECENT },
};

interface Claim {
  readonly metadata: { readonly name: string };
  readonly spec: { readonly devices: { readonly requests: [{ readonly name: keyof typeof SHAPES }] } };
  readonly status: {
    readonly allocation: { readonly devices: { readonly results: { pool: string; device: string }[] } };
    readonly reservedFor: [{ readonly name: string }];
  };
}

const hasLargeGpus = (node: number): boolean => node % 4 !== 0;

async function createDevices(api: Client, nodes: readonly number[]): Promise<void> {
  const selectors = [{ cel: { expression: `device.driver == "${DRIVER}"` } }];
  await api.call("POST", `${DRA}/deviceclasses`, { metadata: { name: "gpu" }, spec: { selectors } });
  await inParallel(nodes, (i) => {
    const name = `node-${i}`;
    const devices = range(8).map((d) => ({
      name: `gpu-${d}`,
      attributes: { numa: { int: d >> 2 }, driverVersion: { version: "570.1.0" }, uuid: { string: `GPU-${i}-${d}` } },
      capacity: { memory: { value: hasLargeGpus(i) ? "80Gi" : "40Gi" } },
    }));
    const spec = { driver: DRIVER, nodeName: name, pool: { name, generation: 1, resourceSliceCount: 1 }, devices };
    return api.call("POST", `${DRA}/resourceslices`, { metadata: { name }, spec });
  });
  for (const [name, { count, expression }] of Object.entries(SHAPES)) {
    const devices = {
      requests: [{ name, exactly: { deviceClassName: "gpu", count, selectors: [{ cel: { expression } }] } }],
      constraints: count > 1 ? [{ matchAttribute: `${DRIVER}/numa` }] : [],
    };
    const template = { metadata: { name }, spec: { spec: { devices } } };
    await api.call("POST", `${DRA}/namespaces/bench/resourceclaimtemplates`, template);
  }
}

function auditClaims(claims: readonly Claim[], nodeOf: ReadonlyMap<string, string>): void {
  audit(claims.length === nodeOf.size, `${claims.length} claims for ${nodeOf.size} pods`);
  const taken = new Set<string>();
  for (const { metadata, spec, status } of claims) {
    const shape = spec.devices.requests[0].name;
    const { results } = status.allocation.devices;
    audit(results.length === SHAPES[shape].count, `${metadata.name} has ${results.length} devices`);
    audit(new Set(results.map(({ device }) => indexIn(device) >> 2)).size === 1, `${metadata.name} spans NUMA nodes`);
    for (const { pool, device } of results) {
      audit(pool === nodeOf.get(status.reservedFor[0].name), `${metadata.name} is not on its pod's node`);
      audit(shape !== "large" || hasLargeGpus(indexIn(pool)), `${metadata.name} got a small GPU`);
      audit(!taken.has(`${pool}/${device}`), `${pool}/${device} is allocated twice`);
      taken.add(`${pool}/${device}`);
    }
  }
}

/** 1,600 pods that claim GPUs by CEL selector and NUMA node, on 400 nodes. */
export async function devicesWorkload(trial: Trial): Promise<Figures> {
  const { api, scaled, pick, schedulerName } = trial;
  await createNodes(api, scaled(400));
  await createDevices(api, scaled(400));
  const pods = scaled(1600).map((i) => {
    const resourceClaims = [{ name: "gpu", resourceClaimTemplateName: pick(["one", "one", "large", "pair"]) }];
    return pod(`pod-${i}`, podSpec(schedulerName, { cpu: "1", memory: "1Gi" }, { resourceClaims }));
  });
  const { figures, nodeOf } = await timeScheduling(trial, pods, {
    async isBacklogReady() {
      await sleep(500);
      return (await api.list<BenchPod>(PODS)).every(({ status }) => status.resourceClaimStatuses);
    },
  });
  auditClaims(await api.list<Claim>(`${DRA}/namespaces/bench/resourceclaims`), nodeOf);
  return figures;
}
