import type { NodeState } from "./inventory.ts";
import { CPU, MEMORY, type Need } from "./need.ts";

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

/**
 * What it costs to put one pod on a node in this state; the lowest wins. A GPU pod goes where it leaves the fewest
 * GPUs over. Any other pod keeps off GPU nodes if it can, and otherwise goes where it strands the fewest.
 */
export function costOf(state: NodeState, { gpus, cpu, memory }: Need): number {
  const slack = (TIE_WEIGHT * (fractionLeft(state, CPU, cpu) + fractionLeft(state, MEMORY, memory))) / 2;
  if (state.gpus === 0) return slack;
  const gpusLeft = state.freeGpus - gpus;
  const stranded = Math.max(stranding(state, gpusLeft, cpu, memory) - stranding(state, state.freeGpus, 0, 0), 0);
  if (gpus > 0) return gpusLeft + STRANDING_WEIGHT * Math.sqrt(stranded) + slack;
  return 1 + stranded + (2 * TIE_WEIGHT * gpusLeft) / state.gpus + slack;
}
