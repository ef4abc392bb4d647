// Reads Linux's accounts of running processes.
import { readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;

export function peakMb(pids: readonly number[]): number {
  const peakKb = (pid: number): number =>
    Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
  return Math.round(pids.reduce((sum, pid) => sum + peakKb(pid), 0) / 1024);
}

export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}
