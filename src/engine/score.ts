import type { NodeState } from "./inventory.ts";
import { type Appetite, type Outlook, WHOLE } from "./mix.ts";
import { CPU, MEMORY } from "./need.ts";

/** A GPU counts as usable while this much of its even share of the node's CPU and memory is free. */
const SHARE_PER_USABLE_GPU = 0.5;
const STRANDING_WEIGHT = 0.5;
/** Small enough to decide only between nodes that leave the same GPUs. */
const TIE_WEIGHT = 0.01;

const fractionLeft = ({ free, size }: NodeState, resource: number, taken: number): number => {
  const whole = size[resource] ?? 0;
  return whole > 0 ? Math.max((free[resource] ?? 0) - taken, 0) / whole : 1;
};

/** Free GPUs that lack the CPU or memory to be used. Squared, so that a little on many nodes beats a lot on one. */
function stranding(state: NodeState, freeGpus: number, cpuTaken: number, memoryTaken: number): number {
  const left = Math.min(fractionLeft(state, CPU, cpuTaken), fractionLeft(state, MEMORY, memoryTaken));
  return Math.max(freeGpus - (state.gpus * left) / SHARE_PER_USABLE_GPU, 0) ** 2;
}

const slackOf = (state: NodeState, { cpu, memory }: Appetite): number =>
  (TIE_WEIGHT * (fractionLeft(state, CPU, cpu) + fractionLeft(state, MEMORY, memory))) / 2;

/** A GPU pod goes where it leaves the fewest GPUs over, and any other where it strands the fewest. */
function bestFitCost(state: NodeState, appetite: Appetite): number {
  const { cpu, memory } = appetite;
  const gpus = appetite.gpus + Math.sign(appetite.share);
  const slack = slackOf(state, appetite);
  const gpusLeft = state.freeGpus - gpus;
  const stranded = Math.max(stranding(state, gpusLeft, cpu, memory) - stranding(state, state.freeGpus, 0, 0), 0);
  if (gpus > 0) return gpusLeft + STRANDING_WEIGHT * Math.sqrt(stranded) + slack;
  return 1 + stranded + (2 * TIE_WEIGHT * gpusLeft) / state.gpus + slack;
}

/** For each GPU that is left beside the last whole pod of several. */
const REMAINDER_WEIGHT = 0.3;
/** For each idle GPU: of nodes that waste the same, the fullest wins. */
const FULLNESS_WEIGHT = 0.001;
/** Above any real cost: the node's counts say that the pod's devices are not there. */
const UNLIKELY = 1e4;
const NOTHING: Appetite = { gpus: 0, share: 0, cpu: 0, memory: 0 };

/** How many GPUs' worth of the expected work this much CPU and memory can serve. */
function gpusServed(cpu: number, memory: number, { cpuPerGpu, memoryPerGpu }: Outlook): number {
  return Math.min(cpuPerGpu > 0 ? cpu / cpuPerGpu : Infinity, memoryPerGpu > 0 ? memory / memoryPerGpu : Infinity);
}

/** The GPUs of the node that the expected work would leave idle, once the pod is there. */
function wasteAfter(state: NodeState, appetite: Appetite, outlook: Outlook): number {
  const { free, size } = state;
  const { residues, multiples } = outlook;
  let { share } = appetite;
  let wholes = state.wholeGpus - appetite.gpus;
  let inGaps = 0;
  let lost = 0;
  // As the allocator does, a share takes the fullest device that holds it.
  for (let gap of state.gaps) {
    if (gap >= share) {
      gap -= share;
      share = 0;
    }
    inGaps += gap;
    lost += residues[gap] ?? 0;
  }
  if (share > 0) {
    wholes--;
    inGaps += WHOLE - share;
    lost += residues[WHOLE - share] ?? 0;
  }
  if (wholes < 0) return appetite === NOTHING ? 0 : UNLIKELY;
  const usable = wholes + inGaps / WHOLE - lost;
  const served = gpusServed((free[CPU] ?? 0) - appetite.cpu, (free[MEMORY] ?? 0) - appetite.memory, outlook);
  const starved = usable - Math.max(served, 0);
  if (starved > 0) {
    // Lighter pods may yet make up for a slight lack. On a node that was built short, hoping so would only scatter pods.
    const isBuiltShort = gpusServed(size[CPU] ?? 0, size[MEMORY] ?? 0, outlook) < state.gpus;
    lost += isBuiltShort ? starved : starved * Math.sqrt(starved / usable);
  }
  let remainder = 0;
  let weights = 0;
  for (const { gpus, weight } of multiples) {
    remainder += weight * (wholes % gpus);
    weights += weight;
  }
  return lost + REMAINDER_WEIGHT * weights * remainder;
}

/** A pod goes where the expected waste grows least. */
function learntCost(state: NodeState, appetite: Appetite, outlook: Outlook): number {
  if (state.wasteUnder !== outlook) {
    state.waste = wasteAfter(state, NOTHING, outlook);
    state.wasteUnder = outlook;
  }
  const growth = wasteAfter(state, appetite, outlook) - state.waste;
  const cost = growth + FULLNESS_WEIGHT * (state.idleGpus + slackOf(state, appetite));
  return appetite.gpus + appetite.share > 0 ? cost : 1 + cost;
}

/** What it costs to put one pod on a node in this state; the lowest wins. A pod with no GPU keeps off GPU nodes. */
export function costOf(state: NodeState, appetite: Appetite, outlook: Outlook | undefined): number {
  if (state.gpus === 0) return slackOf(state, appetite);
  return outlook === undefined ? bestFitCost(state, appetite) : learntCost(state, appetite, outlook);
}

/** Idle GPUs on nodes where some are in use. */
export function scatteredGpusIn(states: readonly NodeState[]): number {
  let idle = 0;
  for (const { gpus, idleGpus, hosts } of states) if (idleGpus < gpus) idle += hosts.length * idleGpus;
  return idle;
}
