import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { readdirSync } from "node:fs";
import { groupBy } from "../../api/collections.ts";
import { hasCode } from "../../api/errors.ts";
import { lazy } from "../../api/lazy.ts";
import { procText } from "./proc-files.ts";

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** Used so far, by it and by the children that it has waited for. */
  readonly cpuMs: number;
  readonly isZombie?: boolean;
  /** These two are known at once where there is no /proc to ask. */
  readonly commandLine?: string;
  readonly residentBytes?: number;
}

/** By process id. */
export type Tree = ReadonlyMap<number, ProcessEntry>;

/** A tree is the processes that match any of these, and their descendants. */
export interface TreeRoot {
  readonly group?: number | undefined;
  readonly pid?: number | undefined;
  readonly tag?: number | undefined;
  /** Anyone can read a tag and take it on, so it counts only under this account. */
  readonly uid?: number | undefined;
  /** Leaves out Berth's own helpers, which have this on their command line. */
  readonly exceptMarked?: string | undefined;
}

/** /proc counts 100 ticks a second on every architecture that Node runs on. */
const TICK_MS = 10;
const HAS_PROC = process.platform === "linux";

const lockLimitOf = (pid: number | "self"): number =>
  Number(/^Max file locks +(\S+)/m.exec(procText(pid, "limits"))?.[1]);
const highestTag = lazy(() => Math.min(lockLimitOf("self") || Infinity, 2 ** 47));

/**
 * A random limit on file locks, which Linux has long ceased to enforce. Every descendant inherits it, whatever it does
 * to its group, its session, its parent or its environment, and none but root can raise it again.
 */
export function newTag(): number | undefined {
  return HAS_PROC ? randomInt(Math.floor(highestTag() / 2), highestTag()) : undefined;
}

function fromProc(pid: number): ProcessEntry[] {
  const stat = procText(pid, "stat");
  if (stat === "") return [];
  const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const cpuMs = rest.slice(8, 12).reduce((sum, ticks) => sum + Number(ticks) * TICK_MS, 0);
  return [{ pid, parent: Number(parent), group: Number(group), cpuMs, isZombie: state === "Z" }];
}

function fromPs(): ProcessEntry[] {
  const columns = "pid=,ppid=,pgid=,rss=,time=,args=";
  const table = execFileSync("ps", ["-A", "-S", "-ww", "-o", columns], { maxBuffer: 1 << 28 }).toString();
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\d+) +(\S+) (.*)$/gm)].map(
    ([, pid, parent, group, kib, time = "", commandLine = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      commandLine,
      cpuMs: time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0) * 1000,
      residentBytes: Number(kib) * 1024,
    }),
  );
}

function allProcesses(): ProcessEntry[] {
  if (!HAS_PROC) return fromPs();
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? fromProc(Number(name)) : []));
}

const isMarked = ({ pid, commandLine }: ProcessEntry, mark: string): boolean =>
  (commandLine ?? procText(pid, "cmdline")).includes(mark);

/** A process id alone proves nothing, since ids are reused. A group is ours while a member carries our mark. */
export function isGroupMarked(group: number, mark: string): boolean {
  const isOurs = (entry: ProcessEntry): boolean => entry.group === group && isMarked(entry, mark);
  return (HAS_PROC && fromProc(group).some(isOurs)) || allProcesses().some(isOurs);
}

/** A negative id names a group. One that has gone is no fault. */
export function sendSignal(id: number, signal: NodeJS.Signals): void {
  try {
    process.kill(id, signal);
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}

const realUidOf = (pid: number): number => Number(/^Uid:\s+(\d+)/m.exec(procText(pid, "status"))?.[1]);

/** The tree of each, from a single pass over the machine's processes. */
export function processTrees<T extends { readonly root: TreeRoot }>(owners: readonly T[]): Map<T, Tree> {
  const all = owners.length > 0 ? allProcesses() : [];
  const children = groupBy(all, ({ parent }) => parent);
  const groups = groupBy(all, ({ group }) => group);
  const needsTags = owners.some(({ root }) => root.tag !== undefined);
  // Group 0 holds the kernel's threads.
  const tagged = groupBy(needsTags ? all.filter(({ group }) => group !== 0) : [], ({ pid }) => lockLimitOf(pid));
  const treeOf = ({ group = -1, pid, tag = -1, uid, exceptMarked }: TreeRoot): Tree => {
    const members = [
      ...(groups.get(group) ?? []),
      ...(tagged.get(tag) ?? []).filter((entry) => realUidOf(entry.pid) === uid),
      ...(pid === undefined ? [] : all.filter((entry) => entry.pid === pid)),
    ];
    const tree = new Map(members.map((entry) => [entry.pid, entry]));
    for (const id of tree.keys()) for (const child of children.get(id) ?? []) tree.set(child.pid, child);
    if (exceptMarked === undefined) return tree;
    // A job could put the mark on its own command line, but cannot shed the tag.
    const own = new Set(tagged.get(tag));
    return new Map([...tree].filter(([, entry]) => own.has(entry) || !isMarked(entry, exceptMarked)));
  };
  return new Map(owners.map((owner) => [owner, treeOf(owner.root)]));
}

export const liveMembersOf = (root: TreeRoot): ProcessEntry[] =>
  [...processTrees([{ root }]).values()].flatMap((tree) => [...tree.values()].filter(({ isZombie }) => !isZombie));

/** Says whether there was anything to kill. A process may fork meanwhile, so only `false` proves that all have gone. */
export function killTree(root: TreeRoot): boolean {
  const doomed = liveMembersOf(root);
  if (root.group !== undefined) sendSignal(-root.group, "SIGKILL");
  for (const { pid } of doomed) sendSignal(pid, "SIGKILL");
  return doomed.length > 0;
}
