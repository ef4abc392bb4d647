import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { hasCode } from "../../api/errors.ts";

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  readonly commandLine: string;
  /** Used so far, by it and by the children that it has waited for. */
  readonly cpuMs: number;
  /** Where there is no /proc to ask. */
  readonly residentBytes?: number;
}

/** /proc counts 100 ticks a second on every architecture that Node runs on. */
const TICK_MS = 10;
const GONE_OR_HIDDEN = ["ENOENT", "ESRCH", "EACCES", "EPERM"];

function fromProc(pid: number): ProcessEntry[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [, parent, group, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const cpuMs = rest.slice(8, 12).reduce((sum, ticks) => sum + Number(ticks) * TICK_MS, 0);
    const commandLine = readFileSync(`/proc/${pid}/cmdline`, "utf8");
    return [{ pid, parent: Number(parent), group: Number(group), commandLine, cpuMs }];
  } catch (error) {
    if (hasCode(error, ...GONE_OR_HIDDEN)) return [];
    throw error;
  }
}

function fromPs(): ProcessEntry[] {
  const table = execFileSync("ps", ["-A", "-S", "-ww", "-o", "pid=,ppid=,pgid=,rss=,time=,args="], { maxBuffer: 1 << 28 }).toString();
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\d+) +(\S+) (.*)$/gm)].map(([, pid, parent, group, kib, time = "", commandLine = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    commandLine,
    cpuMs: time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0) * 1000,
    residentBytes: Number(kib) * 1024,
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

/** For each group, by process id: its members, and their descendants that have left it, as the workers of torchrun do. */
export function processTrees(groups: readonly number[]): Map<number, Map<number, ProcessEntry>> {
  const trees = new Map(groups.map((group) => [group, new Map<number, ProcessEntry>()]));
  const children = new Map<number, ProcessEntry[]>();
  for (const entry of groups.length > 0 ? allProcesses() : []) {
    trees.get(entry.group)?.set(entry.pid, entry);
    const siblings = children.get(entry.parent) ?? [];
    children.set(entry.parent, siblings);
    siblings.push(entry);
  }
  for (const tree of trees.values())
    for (const pid of tree.keys()) for (const child of children.get(pid) ?? []) tree.set(child.pid, child);
  return trees;
}

/** Pages that processes share are divided among them, so that forked workers do not count their parent's again. */
export async function memoryBytesOf({ pid, residentBytes }: ProcessEntry): Promise<number> {
  if (residentBytes !== undefined) return residentBytes;
  const kibIn = async (file: string, line: RegExp): Promise<string | undefined> => {
    try {
      return line.exec(await readFile(`/proc/${pid}/${file}`, "utf8"))?.[1];
    } catch (error) {
      if (hasCode(error, ...GONE_OR_HIDDEN)) return undefined;
      throw error;
    }
  };
  // A process that has changed its user, as under sudo, shows only its resident size.
  const kib = (await kibIn("smaps_rollup", /^Pss:\s+(\d+)/m)) ?? (await kibIn("status", /^VmRSS:\s+(\d+)/m));
  return Number(kib ?? 0) * 1024;
}

/** Kills a group's whole tree. */
export function killTree(group: number): void {
  const doomed = processTrees([group]).get(group)?.keys() ?? [];
  sendSignal(-group, "SIGKILL");
  for (const pid of doomed) sendSignal(pid, "SIGKILL");
}
