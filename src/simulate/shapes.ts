/** Puts a fleet into an engine, and turns what a trace asks for into pods that suit that fleet. */
import { sumOf } from "../api/collections.ts";
import type { Node } from "../api/types/core-v1.ts";
import { Engine } from "../engine/engine.ts";
import type { Policy } from "../engine/queue/policy.ts";
import { constraintsOf } from "../model/constraints.ts";
import { type Alternative, claimModelOf, type ClaimUse } from "../model/devices/claim.ts";
import type { Selectors } from "../model/devices/selectors.ts";
import { sliceReader } from "../model/devices/v1-slices.ts";
import { GPU_PRODUCT_LABEL, GPU_RESOURCE } from "../model/node-kinds.ts";
import { type NodeModel, nodeModelOf } from "../model/node.ts";
import { makeShape, type Shape } from "../model/shape.ts";
import { mergePodSets, type PodSet } from "../model/workload.ts";
import type { Demand } from "./trace.ts";

const DRIVER = "gpu.berth.dev";
const WHOLE_GPU: Alternative = { name: "gpu", className: DRIVER, classSelectors: [], selectors: [], count: 1 };

export const gpusOf = ({ allocatable }: NodeModel): number => allocatable.get(GPU_RESOURCE) ?? 0;
const cpusOf = ({ allocatable }: NodeModel): number => (allocatable.get("cpu") ?? 0) / 1000;
export const takesShare = ({ gpus }: Demand): boolean => !Number.isInteger(gpus);

function shareClaim(gpus: number): ClaimUse {
  const alternatives = [{ ...WHOLE_GPU, capacity: { milli: `${Math.max(Math.round(gpus * 1000), 1)}` } }];
  const claim = claimModelOf({ requests: [{ name: "gpu", alternatives }], constraints: [], errorScope: "pod" });
  return { name: "gpu", claim };
}

export class SimulatedFleet {
  readonly nodes: readonly NodeModel[];
  readonly gpus: number;
  readonly cpus: number;
  private readonly mostGpus: number;
  private readonly mostCpus: number;
  private readonly podSets = new Map<string, readonly PodSet[]>();

  constructor(nodes: readonly Node[]) {
    this.nodes = nodes.map(nodeModelOf);
    const [gpus, cpus] = [this.nodes.map(gpusOf), this.nodes.map(cpusOf)];
    this.gpus = sumOf(this.nodes, gpusOf);
    this.cpus = sumOf(this.nodes, cpusOf);
    this.mostGpus = gpus.reduce((most, count) => Math.max(most, count), 0);
    this.mostCpus = cpus.reduce((most, count) => Math.max(most, count), 0);
  }

  /** With `selectors`, each GPU is a device with 1000 of consumable capacity, so that pods can share it. */
  start(policy: Policy, selectors?: Selectors): Engine {
    const engine = new Engine({ policy });
    for (const node of this.nodes) engine.setNode(node);
    if (selectors === undefined) return engine;
    const read = sliceReader(selectors);
    engine.devices.setBackings(new Map([[GPU_RESOURCE, { alternative: WHOLE_GPU, isClaimable: true }]]));
    for (const node of this.nodes) {
      const { name } = node;
      const devices = Array.from({ length: gpusOf(node) }, (_, i) => ({
        name: `gpu-${i}`,
        allowMultipleAllocations: true,
        capacity: { milli: { value: "1000" } },
      }));
      const spec = { driver: DRIVER, nodeName: name, pool: { name, generation: 1, resourceSliceCount: 1 }, devices };
      engine.devices.setSlice(name, read({ metadata: { name }, spec }));
    }
    return engine;
  }

  podSetsOf(demand: Demand): readonly PodSet[] {
    const key = `${demand.gpus} ${demand.cpus} ${demand.memoryBytes} ${demand.pods} ${demand.models?.join("|")}`;
    let sets = this.podSets.get(key);
    if (sets === undefined) this.podSets.set(key, (sets = mergePodSets(this.divide(demand))));
    return sets;
  }

  /** Stated pods share evenly. Otherwise the job takes the largest nodes whole, and one more for the rest. */
  private divide(demand: Demand): PodSet[] {
    const { gpus, cpus, pods } = demand;
    if (pods !== undefined) {
      const [each, spare] = takesShare(demand) ? [gpus / pods, 0] : [Math.floor(gpus / pods), gpus % pods];
      return [
        { shape: shapeOfPart(demand, 1 / pods, each + 1), count: spare },
        { shape: shapeOfPart(demand, 1 / pods, each), count: pods - spare },
      ];
    }
    const [total, most] = gpus > 0 ? [gpus, this.mostGpus || gpus] : [cpus, this.mostCpus || cpus];
    const part = (size: number): Shape => shapeOfPart(demand, size / total, gpus > 0 ? size : 0);
    return [
      { shape: part(most), count: Math.floor(total / most) },
      { shape: part(total % most), count: total % most > 0 ? 1 : 0 },
    ];
  }
}

function shapeOfPart({ cpus, memoryBytes, models }: Demand, fraction: number, gpus: number): Shape {
  const isShare = !Number.isInteger(gpus);
  const amounts: [string, number][] = [
    ["cpu", Math.round(cpus * fraction * 1000)],
    ["memory", Math.round(memoryBytes * fraction)],
    [GPU_RESOURCE, isShare ? 0 : gpus],
  ];
  const matchExpressions = models && [
    { key: GPU_PRODUCT_LABEL, operator: "In" as const, values: [...new Set(models)].sort() },
  ];
  const affinity = matchExpressions && {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
  };
  const requests = new Map(amounts.filter(([, amount]) => amount > 0));
  return makeShape(requests, constraintsOf({ affinity }), isShare ? [shareClaim(gpus)] : undefined);
}
