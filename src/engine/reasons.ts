import { formatAmount } from "../model/amounts.ts";
import { HOST_ONLY } from "../model/constraints.ts";
import type { FeasibleSet, FeasibleSets } from "./feasible.ts";
import type { Host } from "./inventory.ts";
import type { NeedSet, Part } from "./need.ts";
import type { Placer, Refusal } from "./placer.ts";

const MOST_CAUSES_NAMED = 4;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
const allowedBy = ({ tiers }: FeasibleSet): Host[] => tiers.flatMap(({ hosts }) => Array.from(hosts));

function ruledOut({ refusals }: FeasibleSet): string {
  const causes = [...refusals].sort(([a, nodesA], [b, nodesB]) => nodesB - nodesA || (a < b ? -1 : 1));
  const named = causes
    .slice(0, MOST_CAUSES_NAMED)
    .map(([cause, nodes]) => `${counted(nodes, "node")} ${nodes === 1 ? "is" : "are"} ${cause}`);
  const others = causes.slice(MOST_CAUSES_NAMED).reduce((sum, [, nodes]) => sum + nodes, 0);
  return [...named, ...(others > 0 ? [`${others} more ruled out otherwise`] : [])].join(", ");
}

/** One resource over the allowed nodes. */
interface Supply {
  free: number;
  mostFree: number;
  size: number;
  largest: number;
  /** How many pods this resource alone has room for. */
  pods: number;
  nodesShort: number;
}

function supplyOf(hosts: Iterable<Host>, { resource, amount }: Part): Supply {
  const supply = { free: 0, mostFree: 0, size: 0, largest: 0, pods: 0, nodesShort: 0 };
  for (const { state } of hosts) {
    const free = Math.max(state.free[resource] ?? 0, 0);
    const size = state.size[resource] ?? 0;
    supply.free += free;
    supply.mostFree = Math.max(supply.mostFree, free);
    supply.size += size;
    supply.largest = Math.max(supply.largest, size);
    supply.pods += Math.floor(free / amount);
    if (free < amount) supply.nodesShort++;
  }
  return supply;
}

function totalShortage(name: string, needed: number, { free, size }: Supply): string {
  const show = (amount: number): string => formatAmount(name, amount);
  if (size < needed) return `but the nodes have only ${show(size)} in all`;
  return `but ${show(free)} of ${show(size)} free (${show(needed - free)} short)`;
}

function shortage({ name, amount }: Part, count: number, supply: Supply): string {
  const show = (value: number): string => formatAmount(name, value);
  const { free, mostFree, largest } = supply;
  const asked =
    count === 1 ? `${show(amount)} on one node` : `${show(amount * count)} (${count} pods of ${show(amount)})`;
  const lead = `Insufficient ${name}: needs ${asked}`;
  if (largest === 0) return `${lead}, but no node has any`;
  if (largest < amount) return `${lead}, but the largest node has ${show(largest)}`;
  if (free < amount * count) return `${lead}, ${totalShortage(name, amount * count, supply)}`;
  if (mostFree < amount) return `${lead}; ${show(free)} free, but at most ${show(mostFree)} on any node`;
  return `${lead}; ${show(free)} free, but in pieces that hold only ${counted(supply.pods, "pod")}`;
}

function explainSet({ need, count }: NeedSet, room: number, feasible: FeasibleSet): string {
  const hosts = allowedBy(feasible);
  const refused = ruledOut(feasible);
  if (hosts.length === 0) {
    if (refused === "") return "the cluster has no nodes";
    const isHostOnly = feasible.refusals.size === 1 && feasible.refusals.has(HOST_ONLY);
    return `${isHostOnly ? "no node can run containers" : "no node is allowed"}: ${refused}`;
  }
  const supplies = need.parts.map((part) => ({ part, supply: supplyOf(hosts, part) }));
  const clauses = supplies
    .filter(({ supply }) => supply.pods < count)
    .map(({ part, supply }) => shortage(part, count, supply));
  if (clauses.length === 0) {
    const lacks = supplies
      .filter(({ supply }) => supply.nodesShort > 0)
      .map(
        ({ part: { name, amount }, supply }) => `${supply.nodesShort} with under ${formatAmount(name, amount)} ${name}`,
      );
    const detail = lacks.length > 0 ? ` (of ${counted(hosts.length, "node")}, ${lacks.join(", ")})` : "";
    clauses.push(`Insufficient resources: enough of each is free, but not on the same nodes${detail}`);
  }
  if (count > 1) clauses.push(`${room} of ${count} pods would fit`);
  if (refused !== "") clauses.push(refused);
  return clauses.join("; ");
}

function totalShortageOf(sets: readonly NeedSet[], feasible: FeasibleSets): string | undefined {
  const hosts = new Set(sets.flatMap(({ need }) => allowedBy(feasible.of(need.shape.constraints))));
  const totals = new Map<string, Part>();
  for (const { need, count } of sets)
    for (const part of need.parts)
      totals.set(part.name, { ...part, amount: part.amount * count + (totals.get(part.name)?.amount ?? 0) });
  const clauses = [...totals.values()].flatMap((part) => {
    const { name, amount } = part;
    const supply = supplyOf(hosts, part);
    if (supply.free >= amount) return [];
    return `Insufficient ${name}: needs ${formatAmount(name, amount)} over all its pods, ${totalShortage(name, amount, supply)}`;
  });
  return clauses.length > 0 ? clauses.join("; ") : undefined;
}

function explainTogether(sets: readonly NeedSet[], refusal: Refusal): string {
  const outcome =
    refusal === "undecided" ? "the search for a way to fit them together ran out of steps" : "not together";
  return `Insufficient resources: each of its ${sets.length} kinds of pod would fit alone, but ${outcome}`;
}

/** Says what a refused request lacks now, from the same counts that refused it. */
export function explain(
  sets: readonly NeedSet[],
  refusal: Refusal,
  placer: Placer,
  feasible: FeasibleSets,
  explainDevices: () => string | undefined,
): string | undefined {
  for (const set of sets) {
    const room = placer.roomFor(set.need, set.count);
    if (room < set.count) return explainSet(set, room, feasible.of(set.need.shape.constraints));
  }
  const lack = sets.length > 1 ? totalShortageOf(sets, feasible) : undefined;
  return lack ?? explainDevices() ?? (sets.length > 1 ? explainTogether(sets, refusal) : undefined);
}
