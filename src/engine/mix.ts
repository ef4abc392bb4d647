/** What placement has learnt of the pods that arrive. */
import { addTo } from "./maps.ts";

/** Shares of a device are counted in thousandths. */
export const WHOLE = 1000;

/** What one pod takes. */
export interface Appetite {
  /** Whole ones. */
  readonly gpus: number;
  /** Of one more device, in thousandths; else 0. */
  readonly share: number;
  readonly cpu: number;
  readonly memory: number;
}

/** What GPU work is expected to ask for. It stays the same for an epoch. */
export interface Outlook {
  readonly cpuPerGpu: number;
  readonly memoryPerGpu: number;
  /** By the thousandths that are left on a device: the GPUs that will stay idle once arrivals have filled it. */
  readonly residues: Float64Array;
  /** The counts above 1 that pods ask for, each with its part of all the GPUs asked for. */
  readonly multiples: readonly { readonly gpus: number; readonly weight: number }[];
}

const FIRST_EPOCH = 64;
const LONGEST_EPOCH = 1024;
/** What is left of an epoch's weight after each further one. */
const KEPT_PER_EPOCH = 0.8;
const FORGOTTEN_BELOW = 0.01;
/** The chance, at each arrival, that a gap is never offered another. It makes a gap that few shapes fit the worse one. */
const CHANCE_OF_END = 0.005;

/** Tallies GPU pods as they arrive. It is never told what is to come. */
export class Mix {
  /** Absent until enough has arrived. */
  outlook: Outlook | undefined;
  private arrivals = 0;
  private epochEnd = FIRST_EPOCH;
  private totals = { pods: 0, gpus: 0, cpu: 0, memory: 0 };
  private readonly podsByShare = new Map<number, number>();
  private readonly podsByCount = new Map<number, number>();

  observe({ gpus, share, cpu, memory }: Appetite, pods: number): void {
    if (gpus + share === 0 || pods <= 0) return;
    const { totals } = this;
    // One vast gang must not drown out all else.
    const weight = Math.min(pods, FIRST_EPOCH);
    totals.pods += weight;
    totals.gpus += weight * (gpus + share / WHOLE);
    totals.cpu += weight * cpu;
    totals.memory += weight * memory;
    if (share > 0) addTo(this.podsByShare, share, weight);
    if (gpus > 1) addTo(this.podsByCount, gpus, weight);
    if (++this.arrivals < this.epochEnd) return;
    this.epochEnd += Math.min(this.arrivals, LONGEST_EPOCH);
    this.outlook = this.conclude();
    this.fade();
  }

  private conclude(): Outlook {
    const { pods, gpus, cpu, memory } = this.totals;
    const residues = new Float64Array(WHOLE + 1);
    for (let left = 1; left < WHOLE; left++) {
      let [chance, idle] = [CHANCE_OF_END, (CHANCE_OF_END * left) / WHOLE];
      for (const [share, count] of this.podsByShare) {
        if (share > left) continue;
        chance += count / pods;
        idle += (count / pods) * (residues[left - share] ?? 0);
      }
      residues[left] = idle / chance;
    }
    const multiples = Array.from(this.podsByCount, ([each, count]) => ({ gpus: each, weight: (each * count) / gpus }));
    return { cpuPerGpu: cpu / gpus, memoryPerGpu: memory / gpus, residues, multiples };
  }

  private fade(): void {
    for (const name of ["pods", "gpus", "cpu", "memory"] as const) this.totals[name] *= KEPT_PER_EPOCH;
    for (const tally of [this.podsByShare, this.podsByCount]) {
      for (const [key, count] of tally) {
        if (count < FORGOTTEN_BELOW) tally.delete(key);
        else tally.set(key, count * KEPT_PER_EPOCH);
      }
    }
  }
}
