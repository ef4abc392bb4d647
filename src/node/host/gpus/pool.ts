import { join } from "node:path";
import type { MachineGpu } from "../../../model/devices/nvidia.ts";
import { readRecord, writeRecord } from "../state-files.ts";
import type { Survey } from "./survey.ts";

export interface GpuHold {
  readonly uuid: string;
  /** Pods that share a claim share its hold. */
  readonly holder: string;
  /** Absent for the whole GPU. */
  readonly bytes?: number | undefined;
}

const MIB = 2 ** 20;

/** Whether `nvidia.com/gpu` counts it. */
export const isCounted = ({ mig, taint }: MachineGpu): boolean => !mig && !taint;

/**
 * The machine's GPUs, and whose processes have them. The scheduler keeps the account; this makes sure that a GPU is
 * not handed on while processes that the cluster has forgotten still run on it.
 */
export class GpuPool {
  /** A GPU keeps its name for good, since allocations refer to it by that. */
  all: readonly MachineGpu[];
  private nextIndex: number;
  private readonly path: string;
  private readonly holds = new Map<string, readonly GpuHold[]>();

  constructor(stateDir: string) {
    this.path = join(stateDir, "gpus.json");
    const saved = readRecord<{ all: MachineGpu[]; nextIndex: number }>(this.path);
    this.all = saved?.all ?? [];
    this.nextIndex = saved?.nextIndex ?? 0;
  }

  /** One that has gone stays, tainted, unless its card has only been split differently and nobody holds it. */
  update({ gpus, cards, fault }: Survey): void {
    const held = new Set([...this.holds.values()].flat().map(({ uuid }) => uuid));
    // A survey also fails when the driver's files have been upgraded, which running jobs do not mind.
    const taint = fault === undefined ? "NoExecute" : "NoSchedule";
    const kept = this.all.flatMap((old): MachineGpu[] => {
      const found = gpus.find(({ uuid }) => uuid === old.uuid);
      if (found) return [{ ...old, ...found, taint: undefined }];
      const isRearranged = fault === undefined && cards.includes(old.mig?.parentUuid ?? old.uuid);
      return isRearranged && !held.has(old.uuid) ? [] : [{ ...old, taint }];
    });
    const isKnown = (uuid: string): boolean =>
      kept.some((old) => old.uuid === uuid || (fault !== undefined && old.mig?.parentUuid === uuid));
    const added = gpus.filter(({ uuid }) => !isKnown(uuid)).map((gpu) => ({ ...gpu, index: this.nextIndex++ }));
    const all = [...kept, ...added];
    if (JSON.stringify(all) === JSON.stringify(this.all)) return;
    writeRecord(this.path, { all, nextIndex: this.nextIndex });
    this.all = all;
  }

  hasRoomFor(wanted: GpuHold): boolean {
    const others = [...this.holds.values()]
      .flat()
      .filter(({ uuid, holder }) => uuid === wanted.uuid && holder !== wanted.holder);
    const shares = new Map([...others, wanted].map(({ holder, bytes = Infinity }) => [holder, bytes]));
    const memoryMib = this.all.find(({ uuid }) => uuid === wanted.uuid)?.memoryMib ?? 0;
    return others.length === 0 || [...shares.values()].reduce((a, b) => a + b) <= memoryMib * MIB;
  }

  hold(podUid: string, holds: readonly GpuHold[]): void {
    if (holds.length > 0) this.holds.set(podUid, holds);
  }

  /** Says whether it held any. */
  release(podUid: string): boolean {
    return this.holds.delete(podUid);
  }
}
