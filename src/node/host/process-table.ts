import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { hasCode } from "../../api/errors.ts";

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  readonly commandLine: string;
}

function fromProc(pid: number): ProcessEntry[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const commandLine = readFileSync(`/proc/${pid}/cmdline`, "utf8");
    return [{ pid, parent: Number(parent), group: Number(group), commandLine }];
  } catch (error) {
    if (hasCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM")) return [];
    throw error;
  }
}

function fromPs(): ProcessEntry[] {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,pgid=,args="], { maxBuffer: 1 << 28 }).toString();
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) (.*)$/gm)].map(([, pid, parent, group, commandLine = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    commandLine,
  }));
}

function allProcesses(): ProcessEntry[] {
  if (process.platform !== "linux") return fromPs();
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? fromProc(Number(name)) : []));
}

/** A process id alone proves nothing, since ids are reused. A group is ours while a member carries our mark. */
export function isGroupMarked(group: number, mark: string): boolean {
  const isMarked = (entry: ProcessEntry): boolean => entry.group === group && entry.commandLine.includes(mark);
  return (process.platform === "linux" && fromProc(group).some(isMarked)) || allProcesses().some(isMarked);
}

/** A negative id names a group. One that has gone is no fault. */
export function sendSignal(id: number, signal: NodeJS.Signals): void {
  try {
    process.kill(id, signal);
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}

/** Kills a group, and its descendants that have left it, as the workers of torchrun do. */
export function killTree(group: number): void {
  const processes = allProcesses();
  const doomed = new Set(processes.filter((entry) => entry.group === group).map((entry) => entry.pid));
  for (const pid of doomed) for (const entry of processes) if (entry.parent === pid) doomed.add(entry.pid);
  sendSignal(-group, "SIGKILL");
  for (const pid of doomed) sendSignal(pid, "SIGKILL");
}
