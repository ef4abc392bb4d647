import { cpus, freemem, totalmem } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Load, totalLoad } from "../../api/metrics/report.ts";
import { memoryBytesOf, type ProcessEntry, processTrees } from "./process-table.ts";

/** The kernel counts CPU in hundredths of a second, so this resolves 10 millicores. Real time, like all here. */
const SHORTEST_WINDOW_MS = 1000;
/** An earlier sample that is no older serves as the start of the window, so a regular asker never waits. */
const LONGEST_WINDOW_MS = 60_000;

type Tree = ReadonlyMap<number, ProcessEntry>;

interface Snapshot {
  readonly takenMs: number;
  /** By process group. */
  readonly trees: ReadonlyMap<number, Tree>;
  readonly machineCpuMs: number;
}

export interface Reading {
  readonly windowMs: number;
  readonly machine: Load;
  /** By process group. A group that began within the window is left out. */
  readonly groups: ReadonlyMap<number, Load>;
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
  private readonly liveGroups: () => readonly number[];
  private last: Snapshot | undefined;
  private reading: Reading | undefined;
  private underWay: Promise<Reading> | undefined;

  constructor(liveGroups: () => readonly number[]) {
    this.liveGroups = liveGroups;
  }

  /** Those who ask at about the same time share one reading. */
  read(): Promise<Reading> {
    return (this.underWay ??= this.measure().finally(() => (this.underWay = undefined)));
  }

  private async measure(): Promise<Reading> {
    const { last, reading } = this;
    const groups = this.liveGroups();
    const ageMs = last ? performance.now() - last.takenMs : Infinity;
    if (reading && ageMs < SHORTEST_WINDOW_MS && groups.every((group) => reading.groups.has(group))) return reading;
    const isUsable = last && ageMs <= LONGEST_WINDOW_MS && groups.every((group) => last.trees.has(group));
    const start = isUsable ? last : this.snapshot();
    const waitMs = start.takenMs + SHORTEST_WINDOW_MS - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    const end = (this.last = this.snapshot());
    const windowMs = Math.round(end.takenMs - start.takenMs);
    const nanocores = (cpuMs: number): number => (cpuMs / windowMs) * 1e9;

    const loads = new Map<number, Load>();
    for (const [group, tree] of end.trees) {
      const earlier = start.trees.get(group);
      if (earlier === undefined) continue;
      let memoryBytes = 0;
      for (const entry of tree.values()) memoryBytes += await memoryBytesOf(entry);
      loads.set(group, { cpuNanocores: nanocores(cpuMsBetween(earlier, tree)), memoryBytes });
    }
    const machine = {
      // The two are counted apart, and the machine must not seem to use less than its pods.
      cpuNanocores: Math.max(nanocores(end.machineCpuMs - start.machineCpuMs), totalLoad(loads.values()).cpuNanocores),
      memoryBytes: totalmem() - freemem(),
    };
    return (this.reading = { windowMs, machine, groups: loads });
  }

  private snapshot(): Snapshot {
    const machineCpuMs = cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0);
    return { trees: processTrees(this.liveGroups()), machineCpuMs, takenMs: performance.now() };
  }
}
