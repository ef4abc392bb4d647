/** How much of a machine is left for pods, by the kubelet's arithmetic. */
import { getOwn } from "../../api/json.ts";
import { isHugePages, type ResourceList } from "../../api/pod-resources.ts";
import {
  addQuantities,
  formatQuantity,
  type Quantity,
  quantityOf,
  quantitySign,
  subtractQuantities,
  wholeValue,
} from "../../api/quantity.ts";

export interface Reservations {
  readonly system?: ResourceList;
  readonly kube?: ResourceList;
  /** By signal: a quantity, or a percentage such as `10%`. Given at all, it replaces every default. */
  readonly evictionHard?: ResourceList;
}

const DEFAULT_THRESHOLDS = { "memory.available": "100Mi", "nodefs.available": "10%" };
/** The eviction signals that hold back a resource. */
export const SIGNAL_OF: ResourceList = { memory: "memory.available", "ephemeral-storage": "nodefs.available" };

function thresholdOf(text: string, capacity: string): Quantity | string {
  if (!text.endsWith("%")) return text;
  // Both ends switch a threshold off. The kubelet keeps the share in 32 bits, which shows in the last digits.
  const share = text === "100%" ? 0 : Math.fround(Math.fround(Number.parseFloat(text)) / 100);
  return quantityOf(Math.floor(wholeValue(capacity) * share), "BinarySI");
}

export function reservedOf(name: string, capacity: string, reservations: Reservations): Quantity {
  const { system, kube, evictionHard = DEFAULT_THRESHOLDS }: Reservations = reservations;
  const threshold = getOwn(evictionHard, SIGNAL_OF[name] ?? "") ?? "0";
  return addQuantities(addQuantities(system?.[name] ?? "0", kube?.[name] ?? "0"), thresholdOf(threshold, capacity));
}

export function allocatableOf(capacity: ResourceList, reservations: Reservations = {}): ResourceList {
  const amounts = Object.entries(capacity);
  const hugePages = amounts.filter(([name]) => isHugePages(name)).map(([, amount]) => amount);
  return Object.fromEntries(
    amounts.map(([name, amount]) => {
      let left = subtractQuantities(amount, reservedOf(name, amount, reservations));
      if (name === "memory") for (const pool of hugePages) left = subtractQuantities(left, pool);
      return [name, quantitySign(left) > 0 ? formatQuantity(left) : "0"];
    }),
  );
}
