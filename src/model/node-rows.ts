/** What each node's GPUs are doing, for `berth nodes` and the dashboard. */
import { DEVICES_ANNOTATION } from "../api/berth/names.ts";
import { claimKeysOf } from "../api/pod-claims.ts";
import type { Node, Pod } from "../api/types/core-v1.ts";
import type { ResourceClaim, ResourceSlice } from "../api/types/resource-v1.ts";
import { type Amounts, covers, gpusIn, isGpu } from "./amounts.ts";
import { type BoardPart, boardPartsOf, fractionOf } from "./devices/boards.ts";
import { deviceId } from "./devices/device.ts";
import { byKey, keyIn } from "./devices/listed-claims.ts";
import { CORDONED_TAINT, nodeModelOf, NOT_READY_TAINT, UNREACHABLE_TAINT } from "./node.ts";
import { isPodFinished } from "./pod.ts";
import { nameOrder, type QueueItem } from "./queue-rows.ts";
import { requestsOf } from "./shape.ts";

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
  readonly nodes: readonly Node[];
  readonly pods: readonly Pod[];
  readonly slices: readonly ResourceSlice[];
  readonly claims: readonly ResourceClaim[];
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

/** Those named with its binding, and those of its claims. */
export function devicesHeldBy(pod: Pod, claims: ReadonlyMap<string, ResourceClaim>): HeldDevice[] {
  const named = pod.metadata.annotations?.[DEVICES_ANNOTATION]?.split(",").filter(Boolean) ?? [];
  const results = claimKeysOf(pod).flatMap((key) => claims.get(key)?.status?.allocation?.devices?.results ?? []);
  const claimed = results
    .filter(({ adminAccess }) => !adminAccess)
    .map(({ driver, pool, device, consumedCapacity }) => ({
      id: deviceId(driver, pool, device),
      consumed: consumedCapacity,
    }));
  return [...named.map((id) => ({ id })), ...claimed];
}

const MOST_GPUS_SHOWN = 1024;
/** Less than this runs no pod worth a GPU. */
const LEAST_ROOM = new Map([
  ["cpu", 100],
  ["memory", 2 ** 27],
  ["pods", 1],
]);

function grouped<T>(items: Iterable<T>, groupOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(groupOf(item))?.push(item)) groups.set(groupOf(item), [item]);
  return groups;
}

/** What one pod needs, for each distinct kind of GPU pod that could start if there were room. */
function waitingNeedsIn(items: readonly QueueItem[]): Amounts[] {
  const needs = new Map<string, Amounts>();
  for (const { row, workload } of items)
    if (row.state === "Waiting" && row.gpus > 0 && workload.obstacle === undefined)
      for (const { shape } of workload.podSets)
        if (shape.claims.length > 0 || gpusIn(shape.requests) > 0) needs.set(shape.key, shape.requests);
  return [...needs.values()];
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

export function nodeRows({ nodes, pods, slices, claims, items, reservedNodes }: FleetListing): NodeRow[] {
  const jobOfPod = new Map<Pod, GpuUse["job"]>();
  for (const { row, members } of items)
    for (const pod of members) jobOfPod.set(pod, { id: row.id, name: row.name, queue: row.queue });
  const podsOn = grouped(
    pods.filter((pod) => pod.spec.nodeName && !isPodFinished(pod)),
    ({ spec }) => spec.nodeName ?? "",
  );
  const partsOn = grouped(slices.flatMap(boardPartsOf), ({ node }) => node);
  const [claimsByKey, needs] = [byKey(claims), waitingNeedsIn(items)];

  function usesOn(parts: readonly BoardPart[], counted: number, residents: readonly Resident[]): GpuUse[][] {
    const boards = new Map<string, GpuUse[]>(parts.map(({ board }) => [board, []]));
    const unnamed: GpuUse[] = [];
    for (const { pod, requests } of residents) {
      const user = { pod: keyIn(pod), job: jobOfPod.get(pod) };
      let named = 0;
      for (const { id, consumed } of devicesHeldBy(pod, claimsByKey)) {
        const part = parts.find((each) => each.id === id);
        const uses = part && boards.get(part.board);
        if (!part || !uses) continue;
        named++;
        const device = part.device.name;
        // Pods that share a claim share its devices.
        if (!consumed && uses.some((use) => use.device === device)) continue;
        uses.push({
          ...user,
          device,
          fraction: part.size * (consumed ? fractionOf(consumed, part.device.capacity) : 1),
        });
      }
      for (let i = named; i < Math.min(gpusIn(requests), MOST_GPUS_SHOWN); i++)
        unnamed.push({ ...user, device: "", fraction: 1 });
    }
    const gpus = [...boards.values()];
    while (gpus.length < Math.min(counted, MOST_GPUS_SHOWN)) gpus.push([]);
    for (const uses of gpus) if (uses.length === 0) uses.push(...unnamed.splice(0, 1));
    return gpus;
  }

  function rowOf(node: Node): NodeRow {
    const { name, labels, taints, allocatable } = nodeModelOf(node);
    const residents = (podsOn.get(name) ?? []).map((pod) => ({ pod, requests: requestsOf(pod.spec) }));
    const gpus = usesOn(partsOn.get(name) ?? [], gpusIn(allocatable), residents);
    const unused = gpus.filter((uses) => uses.length === 0).length;
    const free = new Map(allocatable);
    for (const { requests } of residents)
      for (const [resource, amount] of requests) free.set(resource, (free.get(resource) ?? 0) - amount);
    for (const [resource, amount] of free) if (isGpu(resource)) free.set(resource, Math.min(amount, unused));
    const gaugeOf = (resource: string): Gauge => {
      const total = allocatable.get(resource) ?? 0;
      return { used: total - (free.get(resource) ?? 0), total };
    };
    const state = stateOf(taints);
    const vacancyOf = (): [Vacancy, string] => {
      if (unused === 0) return ["idle", ""];
      if (state !== "Ready") return ["stranded", `the node is ${state === "Cordoned" ? "cordoned" : "not ready"}`];
      if (reservedNodes.has(name)) return ["reserved", "room is being gathered here for the head of the queue"];
      const cause = strandingOf(free, allocatable, needs);
      return cause ? ["stranded", cause] : ["idle", ""];
    };
    const [vacancy, reason] = vacancyOf();
    const model = labels["nvidia.com/gpu.product"] ?? "";
    return {
      name,
      state,
      model,
      cpu: gaugeOf("cpu"),
      memory: gaugeOf("memory"),
      pods: residents.length,
      gpus,
      vacancy,
      reason,
    };
  }

  return nodes.map(rowOf).sort((a, b) => nameOrder().compare(a.name, b.name));
}

interface Resident {
  readonly pod: Pod;
  readonly requests: Amounts;
}
