import { cpus, freemem, totalmem } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Load, totalLoad } from "../../api/metrics/report.ts";
import { type ProcessEntry, processTrees, type Tree, type TreeRoot } from "./process-table.ts";
import { memoryBytesOf } from "./tree-memory.ts";

/** The kernel counts CPU in hundredths of a second, so this resolves 10 millicores. Real time, like all here. */
const SHORTEST_WINDOW_MS = 1000;
/** An earlier sample that is no older serves as the start of the window, so a regular asker never waits. */
const LONGEST_WINDOW_MS = 60_000;

export interface Metered {
  readonly root: TreeRoot;
}

interface Snapshot {
  readonly takenMs: number;
  readonly trees: ReadonlyMap<Metered, Tree>;
  readonly machineCpuMs: number;
}

export interface Reading {
  readonly windowMs: number;
  readonly machine: Load;
  /** One that began within the window is left out. */
  readonly loads: ReadonlyMap<Metered, Load>;
}

/** A process that ends leaves its time to its parent, so it is lost only if that parent is outside the tree. */
export function cpuMsBetween(before: Tree, after: Tree): number {
  const isStillCounted = (entry: ProcessEntry | undefined): boolean =>
    entry !== undefined && (after.has(entry.pid) || isStillCounted(before.get(entry.parent)));
  let spentMs = 0;
  for (const entry of after.values()) spentMs += entry.cpuMs;
  for (const entry of before.values()) if (isStillCounted(entry)) spentMs -= entry.cpuMs;
  return Math.max(spentMs, 0);
}

/** Measures process trees and the machine when it is asked, and does nothing in between. */
export class Meter {
  private readonly live: () => readonly Metered[];
  private last: Snapshot | undefined;
  private reading: Reading | undefined;
  private underWay: Promise<Reading> | undefined;

  constructor(live: () => readonly Metered[]) {
    this.live = live;
  }

  /** Those who ask at about the same time share one reading. */
  read(): Promise<Reading> {
    return (this.underWay ??= this.measure().finally(() => (this.underWay = undefined)));
  }

  private async measure(): Promise<Reading> {
    const { last, reading } = this;
    const runs = this.live();
    const ageMs = last ? performance.now() - last.takenMs : Infinity;
    if (reading && ageMs < SHORTEST_WINDOW_MS && runs.every((run) => reading.loads.has(run))) return reading;
    const isUsable = last && ageMs <= LONGEST_WINDOW_MS && runs.every((run) => last.trees.has(run));
    const start = isUsable ? last : this.snapshot();
    const waitMs = start.takenMs + SHORTEST_WINDOW_MS - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    const end = (this.last = this.snapshot());
    const windowMs = Math.round(end.takenMs - start.takenMs);
    const nanocores = (cpuMs: number): number => (cpuMs / windowMs) * 1e9;

    const loads = new Map<Metered, Load>();
    for (const [run, tree] of end.trees) {
      const earlier = start.trees.get(run);
      if (earlier === undefined) continue;
      const memoryBytes = await memoryBytesOf(tree);
      loads.set(run, { cpuNanocores: nanocores(cpuMsBetween(earlier, tree)), memoryBytes });
    }
    const machine = {
      // The two are counted apart, and the machine must not seem to use less than its pods.
      cpuNanocores: Math.max(nanocores(end.machineCpuMs - start.machineCpuMs), totalLoad(loads.values()).cpuNanocores),
      memoryBytes: totalmem() - freemem(),
    };
    return (this.reading = { windowMs, machine, loads });
  }

  private snapshot(): Snapshot {
    const machineCpuMs = cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0);
    return { trees: processTrees(this.live()), machineCpuMs, takenMs: performance.now() };
  }
}
