/** What each node's GPUs are doing, for `berth nodes` and the dashboard. */
import { DEVICES_ANNOTATION } from "../api/berth/names.ts";
import { groupBy, isSameList } from "../api/collections.ts";
import { lazy } from "../api/lazy.ts";
import { type AnyClaim, claimKeysOf, isOldClaim } from "../api/pod-claims.ts";
import { isPodFinished } from "../api/pod-phase.ts";
import type { Node, Pod } from "../api/types/core-v1.ts";
import { CORDONED_TAINT, NOT_READY_TAINT, UNREACHABLE_TAINT } from "../api/well-known.ts";
import { type Amounts, covers, gpusIn, isGpu } from "./amounts.ts";
import { type AnySlice, type BoardPart, boardPartsOf, fractionOf } from "./devices/boards.ts";
import { deviceId } from "./devices/device.ts";
import { byKey, keyIn } from "./devices/listed-claims.ts";
import { allocationOf } from "./devices/v1alpha2.ts";
import { GPU_PRODUCT_LABEL } from "./node-kinds.ts";
import { nodeModelOf } from "./node.ts";
import { nameOrder, type QueueItem } from "./queue-rows.ts";
import { requestsOf, type Shape } from "./shape.ts";

export interface GpuUse {
  /** `namespace/name`. */
  readonly pod: string;
  /** Absent for another scheduler's pod. */
  readonly job?: { readonly id: string; readonly name: string; readonly queue: string } | undefined;
  /** Empty where GPUs are only counted. */
  readonly device: string;
  /** Below 1 for a MIG partition or a share. */
  readonly fraction: number;
}

export interface Gauge {
  readonly used: number;
  readonly total: number;
}

export type Vacancy = "idle" | "reserved" | "stranded";

export interface NodeRow {
  readonly name: string;
  readonly state: "Ready" | "Cordoned" | "NotReady";
  readonly model: string;
  /** In millicores. */
  readonly cpu: Gauge;
  /** In bytes. */
  readonly memory: Gauge;
  readonly pods: number;
  /** Who uses each of its GPUs. */
  readonly gpus: readonly (readonly GpuUse[])[];
  /** What holds for the GPUs that nobody uses. */
  readonly vacancy: Vacancy;
  /** Why those are reserved or stranded. */
  readonly reason: string;
}

export interface FleetListing {
  readonly nodes: Iterable<Node>;
  readonly pods: Iterable<Pod>;
  readonly slices: Iterable<AnySlice>;
  readonly claims: Iterable<AnyClaim>;
  readonly items: readonly QueueItem[];
  readonly reservedNodes: ReadonlySet<string>;
}

export type GpuTotals = Record<Vacancy | "used" | "total", number>;

/** A GPU of which any part is taken counts as used. */
export function gpuTotalsOf(rows: readonly NodeRow[]): GpuTotals {
  const totals = { total: 0, used: 0, idle: 0, reserved: 0, stranded: 0 };
  for (const { gpus, vacancy } of rows) {
    totals.total += gpus.length;
    for (const uses of gpus) totals[uses.length > 0 ? "used" : vacancy]++;
  }
  return totals;
}

export interface HeldDevice {
  readonly id: string;
  /** Present for a share. */
  readonly consumed?: Readonly<Record<string, string>> | undefined;
}

function devicesOf(claim: AnyClaim | undefined): HeldDevice[] {
  if (claim && isOldClaim(claim)) return allocationOf(claim)?.picks.map((pick) => ({ id: pick.deviceId })) ?? [];
  return (claim?.status?.allocation?.devices?.results ?? [])
    .filter(({ adminAccess }) => !adminAccess)
    .map(({ driver, pool, device, consumedCapacity }) => ({
      id: deviceId(driver, pool, device),
      consumed: consumedCapacity,
    }));
}

/** Those named with its binding, and those of its claims. */
export function devicesHeldBy(pod: Pod, claims: ReadonlyMap<string, AnyClaim>): HeldDevice[] {
  const named = pod.metadata.annotations?.[DEVICES_ANNOTATION]?.split(",").filter(Boolean) ?? [];
  return [...named.map((id) => ({ id })), ...claimKeysOf(pod).flatMap((key) => devicesOf(claims.get(key)))];
}

const MOST_GPUS_SHOWN = 1024;
/** Less than this runs no pod worth a GPU. */
const LEAST_ROOM = new Map([
  ["cpu", 100],
  ["memory", 2 ** 27],
  ["pods", 1],
]);

/** What one pod needs, for each distinct size of GPU pod that could start if there were room. */
function waitingNeedsIn(items: readonly QueueItem[]): Amounts[] {
  const shapes = new Set<Shape>();
  for (const { row, workload } of items)
    if (row.state === "Waiting" && row.gpus > 0 && workload.obstacle === undefined)
      for (const { shape } of workload.podSets) shapes.add(shape);
  const ofGpus = [...shapes].filter(({ claims, requests }) => claims.length > 0 || gpusIn(requests) > 0);
  return [...new Map(ofGpus.map(({ requests }) => [[...requests].join(), requests])).values()];
}

function stateOf(taints: readonly { readonly key: string }[]): NodeRow["state"] {
  if (taints.some(({ key }) => key === NOT_READY_TAINT || key === UNREACHABLE_TAINT)) return "NotReady";
  return taints.some(({ key }) => key === CORDONED_TAINT) ? "Cordoned" : "Ready";
}

function strandingOf(free: Amounts, allocatable: Amounts, needs: readonly Amounts[]): string | undefined {
  const spent = [...LEAST_ROOM].find(([name, least]) => allocatable.has(name) && (free.get(name) ?? 0) < least);
  if (spent) return `the node has run out of ${spent[0]}`;
  const isFragment = !needs.some((need) => covers(free, need)) && needs.some((need) => covers(allocatable, need));
  return isFragment ? "no waiting pod fits in what is left of the node" : undefined;
}

interface Resident {
  readonly pod: Pod;
  readonly job: GpuUse["job"];
  readonly requests: Amounts;
  readonly devices: readonly HeldDevice[];
}

function usesOn(parts: readonly BoardPart[], counted: number, residents: readonly Resident[]): GpuUse[][] {
  const boards = new Map<string, GpuUse[]>(parts.map(({ board }) => [board, []]));
  const unnamed: GpuUse[] = [];
  for (const { job, requests, devices, ...resident } of residents) {
    const pod = keyIn(resident.pod);
    let named = 0;
    for (const { id, consumed } of devices) {
      const part = parts.find((each) => each.id === id);
      const uses = part && boards.get(part.board);
      if (!part || !uses) continue;
      named++;
      const device = part.device.name;
      // Pods that share a claim share its devices.
      if (!consumed && uses.some((use) => use.device === device)) continue;
      uses.push({
        pod,
        job,
        device,
        fraction: part.size * (consumed ? fractionOf(consumed, part.device.capacity) : 1),
      });
    }
    for (let i = Math.min(gpusIn(requests), MOST_GPUS_SHOWN); i > named; i--)
      unnamed.push({ pod, job, device: "", fraction: 1 });
  }
  const gpus = [...boards.values()];
  while (gpus.length < Math.min(counted, MOST_GPUS_SHOWN)) gpus.push([]);
  for (const uses of gpus) if (uses.length === 0) uses.push(...unnamed.splice(0, 1));
  return gpus;
}

/** All of a node's row that does not depend on the queue. */
interface Occupancy {
  readonly row: NodeRow;
  readonly allocatable: Amounts;
  readonly free: Amounts;
  readonly hasUnused: boolean;
}

function occupancyOf(node: Node, parts: readonly BoardPart[], residents: readonly Resident[]): Occupancy {
  const { name, labels, taints, allocatable } = nodeModelOf(node);
  const gpus = usesOn(parts, gpusIn(allocatable), residents);
  const unused = gpus.filter((uses) => uses.length === 0).length;
  const free = new Map(allocatable);
  for (const { requests } of residents)
    for (const [resource, amount] of requests) free.set(resource, (free.get(resource) ?? 0) - amount);
  for (const [resource, amount] of free) if (isGpu(resource)) free.set(resource, Math.min(amount, unused));
  const gaugeOf = (resource: string): Gauge => {
    const total = allocatable.get(resource) ?? 0;
    return { used: total - (free.get(resource) ?? 0), total };
  };
  const row: NodeRow = {
    name,
    state: stateOf(taints),
    model: labels[GPU_PRODUCT_LABEL] ?? "",
    cpu: gaugeOf("cpu"),
    memory: gaugeOf("memory"),
    pods: residents.length,
    gpus,
    vacancy: "idle",
    reason: "",
  };
  return { row, allocatable, free, hasUnused: unused > 0 };
}

function withVacancy({ row, allocatable, free }: Occupancy, isReserved: boolean, needs: readonly Amounts[]): NodeRow {
  if (row.state !== "Ready")
    return {
      ...row,
      vacancy: "stranded",
      reason: `the node is ${row.state === "Cordoned" ? "cordoned" : "not ready"}`,
    };
  if (isReserved)
    return { ...row, vacancy: "reserved", reason: "room is being gathered here for the head of the queue" };
  const reason = strandingOf(free, allocatable, needs);
  return reason ? { ...row, vacancy: "stranded", reason } : row;
}

/** By node: what has been worked out of it, and from which objects. */
export type FleetMemory = WeakMap<Node, { readonly sources: readonly unknown[]; readonly occupancy: Occupancy }>;

/** Given the same `memory` again, it works only on the nodes where something has changed. */
export function nodeRows(listing: FleetListing, memory: FleetMemory = new WeakMap()): NodeRow[] {
  const { items, reservedNodes } = listing;
  const jobOfPod = new Map<Pod, QueueItem["row"]>();
  for (const { row, members } of items) for (const pod of members) jobOfPod.set(pod, row);
  const podsOn = groupBy(listing.pods, (pod) => (isPodFinished(pod) ? undefined : pod.spec.nodeName));
  const slices = [...listing.slices];
  const partsOn = groupBy(slices.flatMap(boardPartsOf), ({ node }) => node);
  const [claims, needs] = [byKey(listing.claims), lazy(() => waitingNeedsIn(items))];

  function residentOf(pod: Pod): Resident {
    const row = jobOfPod.get(pod);
    const job = row && { id: row.id, name: row.name, queue: row.queue };
    return { pod, job, requests: requestsOf(pod.spec), devices: devicesHeldBy(pod, claims) };
  }

  function rowOf(node: Node): NodeRow {
    const { name = "" } = node.metadata;
    const [pods = [], parts = []] = [podsOn.get(name), partsOn.get(name)];
    const sources: unknown[] = [...parts];
    for (const pod of pods) sources.push(pod, jobOfPod.get(pod), ...claimKeysOf(pod).map((key) => claims.get(key)));
    let known = memory.get(node);
    if (!known || !isSameList(known.sources, sources))
      memory.set(node, (known = { sources, occupancy: occupancyOf(node, parts, pods.map(residentOf)) }));
    const { occupancy } = known;
    return occupancy.hasUnused ? withVacancy(occupancy, reservedNodes.has(name), needs()) : occupancy.row;
  }

  return Array.from(listing.nodes, rowOf).sort((a, b) => nameOrder().compare(a.name, b.name));
}
