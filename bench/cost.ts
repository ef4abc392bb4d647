// Reads Linux's accounts of running processes.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

const TICKS_PER_SECOND = 100;

function statusMb(pid: number, field: string): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

export function peakMb(pids: readonly number[]): number {
  return Math.round(pids.reduce((sum, pid) => sum + statusMb(pid, "VmHWM"), 0));
}

export function residentMb(pid: number): number {
  return statusMb(pid, "VmRSS");
}

export function folderMb(folder: string): number {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const bytesOf = (name: string): number => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return names.reduce((sum, name) => sum + bytesOf(name), 0) / 2 ** 20;
}

export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}
