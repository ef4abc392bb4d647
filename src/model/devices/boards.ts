/** Which physical GPU each published device is, or is a part of. */
import { getOwn } from "../../api/json.ts";
import type { Device, ResourceSlice } from "../../api/types/resource-v1.ts";
import type { ResourceSlice as OldSlice } from "../../api/types/resource-v1alpha2.ts";
import { nanosOf } from "./capacity.ts";
import { deviceId } from "./device.ts";
import { namesGpus } from "./listed-claims.ts";

export interface BoardPart {
  readonly id: string;
  readonly node: string;
  /** Equal for the parts of one GPU. */
  readonly board: string;
  readonly device: Device;
  /** How much of the GPU it is, up to 1. */
  readonly size: number;
}

type Amounts = Readonly<Record<string, { readonly value: string }>>;

/** By memory where that is counted, and otherwise by whatever it takes most of. */
export function fractionOf(taken: Readonly<Record<string, string>>, whole: Amounts = {}): number {
  const names = "memory" in taken ? ["memory"] : Object.keys(taken);
  const fractions = names.map(
    (name) => Number(nanosOf(getOwn(taken, name) ?? "0")) / Number(nanosOf(getOwn(whole, name)?.value ?? "0")) || 0,
  );
  return Math.min(1, Math.max(0, ...fractions)) || 1;
}

export type AnySlice = ResourceSlice | OldSlice;

/** Named resources are always whole. */
function readOld({ driverName, nodeName: node = "", namedResources }: OldSlice): BoardPart[] {
  return (namesGpus(driverName) ? (namedResources?.instances ?? []) : []).map(({ name }) => {
    const id = deviceId(driverName, node, name);
    return { id, node, board: id, device: { name }, size: 1 };
  });
}

function read({ spec }: ResourceSlice): BoardPart[] {
  if (!namesGpus(spec.driver)) return [];
  return (spec.devices ?? []).map((device) => {
    const [use] = device.consumesCounters ?? [];
    const counters = spec.sharedCounters?.find(({ name }) => name === use?.counterSet)?.counters;
    const taken = use && Object.fromEntries(Object.entries(use.counters).map(([name, { value }]) => [name, value]));
    return {
      id: deviceId(spec.driver, spec.pool.name, device.name),
      node: spec.nodeName ?? device.nodeName ?? "",
      board: deviceId(spec.driver, spec.pool.name, use?.counterSet ?? device.name),
      device,
      size: taken ? fractionOf(taken, counters) : 1,
    };
  });
}

const known = new WeakMap<AnySlice, readonly BoardPart[]>();

export function boardPartsOf(slice: AnySlice): readonly BoardPart[] {
  const parts = known.get(slice) ?? ("driverName" in slice ? readOld(slice) : read(slice));
  known.set(slice, parts);
  return parts;
}
