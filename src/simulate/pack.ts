/** The packing experiment of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023). */
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";
import { DEFAULT_QUEUE } from "../api/berth/names.ts";
import { sumOf } from "../api/collections.ts";
import { POLICIES } from "../engine/queue/policy.ts";
import { loadSelectors } from "../model/devices/selectors.ts";
import { rounded } from "./measures.ts";
import { decideFully } from "./replay.ts";
import type { SimulatedFleet } from "./shapes.ts";
import type { Demand } from "./trace.ts";

export interface PackSetup {
  readonly fleet: SimulatedFleet;
  readonly seed: number;
  /** Pods are offered until they ask for this much of the fleet's GPUs. */
  readonly demandPercent: number;
  readonly onProgress?: ((fraction: number) => void) | undefined;
}

export interface PackPoint {
  readonly offeredPercent: number;
  readonly allocatedPercent: number;
  /** Idle, on nodes whose other GPUs are partly or wholly in use. */
  readonly scatteredPercent: number;
}

export interface Packing {
  readonly seed: number;
  readonly allocatedPercent: number;
  readonly offeredPods: number;
  readonly placedPods: number;
  readonly curve: readonly PackPoint[];
  /** Each pod that was offered, in order, and where it went. */
  readonly placements: readonly { readonly pod: Demand; readonly node: string | undefined }[];
}

const MOST_OFFERS = 5_000_000;
const milliOf = ({ gpus }: Demand): number => Math.round(gpus * 1000);

/** The list in a random order, topped up with random draws or cut short so that it asks for `targetMilli`. */
function offersFrom(pods: readonly Demand[], seed: number, targetMilli: number): Demand[] {
  const random = mersenne(seed);
  const offers: Demand[] = [];
  for (const [i, pod] of pods.entries()) {
    const place = uniformInt(random, 0, i);
    offers.push(offers[place] ?? pod);
    offers[place] = pod;
  }
  let milli = sumOf(pods, milliOf);
  if (milli === 0) throw new Error("no pod asks for a GPU, so there is nothing to pack");
  if ((pods.length * targetMilli) / milli > MOST_OFFERS) throw new Error(`it would take over ${MOST_OFFERS} pods`);
  if (milli > targetMilli) {
    let sum = 0;
    return offers.filter((pod) => (sum += milliOf(pod)) <= targetMilli);
  }
  while (milli < targetMilli) {
    const pod = pods[uniformInt(random, 0, pods.length - 1)];
    if (pod !== undefined && offers.push(pod)) milli += milliOf(pod);
  }
  return offers;
}

/** Each pod is offered once. None leaves, and none that is refused comes back. */
export async function pack(
  pods: readonly Demand[],
  { fleet, seed, demandPercent, onProgress }: PackSetup,
): Promise<Packing> {
  if (fleet.gpus === 0) throw new Error("the fleet has no GPUs, so there is nothing to pack");
  const engine = fleet.start(POLICIES.greedy, await loadSelectors());
  const offers = offersFrom(pods, seed, fleet.gpus * 10 * demandPercent);
  const percentOf = (milli: number): number => rounded(milli / (fleet.gpus * 10));
  const curve: PackPoint[] = [];
  let [offeredMilli, allocatedMilli] = [0, 0];
  const placements = offers.map((pod, index) => {
    const [id, shape] = [`${index}`, fleet.podSetsOf(pod)[0]?.shape];
    if (shape !== undefined) engine.setPod(id, { queue: DEFAULT_QUEUE, priority: 0, arrivalMs: 0, shape });
    decideFully(engine);
    const node = engine.nodeOf(id);
    if (node === undefined) engine.removePod(id);
    else {
      engine.beginBinding(id);
      allocatedMilli += milliOf(pod);
    }
    offeredMilli += milliOf(pod);
    if (offeredMilli >= curve.length * fleet.gpus * 10 || index === offers.length - 1) {
      const [offeredPercent, allocatedPercent] = [percentOf(offeredMilli), percentOf(allocatedMilli)];
      curve.push({ offeredPercent, allocatedPercent, scatteredPercent: percentOf(engine.scatteredGpus * 1000) });
      onProgress?.(index / offers.length);
    }
    return { pod, node };
  });
  const placedPods = placements.filter(({ node }) => node !== undefined).length;
  return {
    seed,
    allocatedPercent: percentOf(allocatedMilli),
    offeredPods: offers.length,
    placedPods,
    curve,
    placements,
  };
}
