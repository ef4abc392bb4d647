import type { NodeSelector } from "../../api/types/core-v1.ts";
import type { DeviceTaint } from "../../api/types/resource-v1.ts";
import type { Capacity } from "./capacity.ts";

/** All that selectors and constraints can see of a device. Devices that are alike share one, and so share verdicts. */
export interface Traits {
  readonly driver: string;
  /** By qualified name. The text includes the type, so that `1` and `"1"` differ. */
  attributeOf(name: string): string | undefined;
  /** By qualified name. */
  readonly capacities: ReadonlyMap<string, Capacity>;
  /** It may be allocated many times, until its capacity is used up. */
  readonly isShared: boolean;
  /** Its NUMA node or PCIe root. Placement keeps free neighbours together. */
  readonly neighbourhood: string | undefined;
  /** Runs a selector in the CEL environment of the device's generation. */
  evaluate(expression: string): boolean | Error;
}

/** Where a device can be used. With neither field, everywhere. */
export interface Reach {
  readonly node?: string | undefined;
  readonly nodeSelector?: NodeSelector | undefined;
}

/** Amounts in billionths, by counter name, by the name of their set. */
export type CounterSets = ReadonlyMap<string, ReadonlyMap<string, bigint>>;

export interface DeviceModel extends Reach {
  /** As `deviceId` makes it. */
  readonly id: string;
  readonly pool: string;
  readonly name: string;
  readonly traits: Traits;
  readonly consumes?: CounterSets | undefined;
  readonly taints?: readonly DeviceTaint[] | undefined;
  readonly bindsToNode?: boolean | undefined;
  readonly bindingConditions?: readonly string[] | undefined;
  readonly bindingFailureConditions?: readonly string[] | undefined;
}

export interface SliceModel extends Reach {
  /** `driver/pool`. */
  readonly poolId: string;
  readonly generation: number;
  /** How many slices make the pool complete, if that is known. */
  readonly sliceCount?: number;
  readonly devices: readonly DeviceModel[];
  readonly counterSets?: CounterSets | undefined;
}

export interface TaintRule {
  readonly taint: DeviceTaint;
  appliesTo(device: DeviceModel): boolean;
}

export const deviceId = (driver: string, pool: string, name: string): string => `${driver}/${pool}/${name}`;

/** A bare name belongs to the driver's domain. */
export const qualified = (driver: string, name: string): string => (name.includes("/") ? name : `${driver}/${name}`);

/** The nodes from which all the devices can be used, once they have been allocated for `node`. */
export function nodeSelectorOf(devices: readonly DeviceModel[], node: string): NodeSelector | undefined {
  if (devices.some((device) => device.node !== undefined || device.bindsToNode))
    return { nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }] };
  const terms = devices.flatMap(({ nodeSelector }) => nodeSelector?.nodeSelectorTerms ?? []);
  if (terms.length === 0) return undefined;
  const distinct = <T>(items: T[]): T[] | undefined =>
    items.length > 0 ? [...new Map(items.map((item) => [JSON.stringify(item), item])).values()] : undefined;
  const matchExpressions = distinct(terms.flatMap((term) => term.matchExpressions ?? []));
  const matchFields = distinct(terms.flatMap((term) => term.matchFields ?? []));
  return { nodeSelectorTerms: [{ matchExpressions, matchFields }] };
}
