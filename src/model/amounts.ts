import { milliValue, type QuantityLike, wholeValue } from "../api/quantity.ts";

/** Whole numbers by resource name: millicores of `cpu`, and units (bytes, pods, devices) of the rest. No zeros. */
export type Amounts = ReadonlyMap<string, number>;

/** In order of name, so that equal amounts print alike. */
export function amountsOf(quantities: Iterable<readonly [string, QuantityLike]>): Map<string, number> {
  const amounts: [string, number][] = [];
  for (const [name, quantity] of quantities) {
    const amount = name === "cpu" ? milliValue(quantity) : wholeValue(quantity);
    // Sums stay exact only below this, and giving room back must undo taking it.
    if (amount > 0) amounts.push([name, Math.min(amount, Number.MAX_SAFE_INTEGER)]);
  }
  return new Map(amounts.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function covers(have: Amounts, need: Amounts): boolean {
  for (const [name, amount] of need) if ((have.get(name) ?? 0) < amount) return false;
  return true;
}

const ACCELERATOR = /\/(gpu|gpu\.shared|mig-.+|tpu|gaudi|neuron|i915|xe)$/;

/** GPUs and their like: what placement packs tightly and keeps usable. */
export function isGpu(resource: string): boolean {
  return ACCELERATOR.test(resource);
}

export function gpusIn(amounts: Amounts): number {
  let gpus = 0;
  for (const [name, amount] of amounts) if (isGpu(name)) gpus += amount;
  return gpus;
}

export function isBytes(resource: string): boolean {
  return /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);
}

const BYTE_UNITS = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];

/** `1.5` for cpu, `12Gi` for bytes, `8` for a count. */
export function formatAmount(resource: string, amount: number): string {
  if (resource === "cpu") return String(amount / 1000);
  if (!isBytes(resource) || amount < 1024) return String(amount);
  const power = Math.floor(Math.log2(amount) / 10);
  return `${Number((amount / 1024 ** power).toFixed(2))}${BYTE_UNITS[power] ?? "Ei"}`;
}
