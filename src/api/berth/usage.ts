import { abbreviate } from "../codec/error.ts";
import { lastingContainers } from "../containers.ts";
import { IDLE, type Load, type PodReport } from "../metrics/report.ts";
import { formatQuantity, tryParseQuantity, wholeValue } from "../quantity.ts";
import type { PodSpec } from "../types/core-v1.ts";
import { USAGE_ANNOTATION } from "./names.ts";

export type DeclaredUsage = Pick<PodReport, "containers" | "custom"> | { readonly fault: string };

const ENTRY = /^(?:([^\s/=]+)\/)?([A-Za-z_][\w.:-]*)\s*=\s*(\S+)$/;

/** Reads `cpu=250m, memory=1Gi, proxy/cpu=10m, queue_length=40`. CPU and memory are by default the first container's. */
export function parseUsage(text: string, spec: Pick<PodSpec, "containers" | "initContainers">): DeclaredUsage {
  const running = lastingContainers(spec);
  const containers = new Map<string, Load>(running.map(({ name }) => [name, IDLE]));
  const custom = new Map<string, string>();
  const seen = new Set<string>();
  for (const entry of text.split(/[,\n]/).map((part) => part.trim())) {
    if (entry === "") continue;
    const refuse = (cause: string): DeclaredUsage => ({
      fault: `annotation ${USAGE_ANNOTATION}: ${JSON.stringify(abbreviate(entry))} ${cause}`,
    });
    const [, named, metric, value = ""] = ENTRY.exec(entry) ?? [];
    if (metric === undefined) return refuse("is not of the form cpu=250m, CONTAINER/memory=1Gi or METRIC=40");
    const quantity = tryParseQuantity(value);
    if (quantity === undefined) return refuse("does not end in a quantity such as 250m, 1.5 or 128Mi");
    const container = named ?? running[0]?.name ?? "";
    if (seen.has(`${container}/${metric}`)) return refuse("repeats an earlier entry");
    seen.add(`${container}/${metric}`);
    if (metric !== "cpu" && metric !== "memory") {
      if (/^(cpu|memory)$/i.test(metric)) return refuse(`must say ${metric.toLowerCase()}, in lower case`);
      if (named !== undefined) return refuse("names a container, but a custom metric belongs to the whole pod");
      custom.set(metric, formatQuantity(quantity));
      continue;
    }
    const load = containers.get(container);
    if (load === undefined) return refuse("names none of the pod's containers and sidecars");
    if (quantity.nanos < 0n) return refuse("is negative");
    const amount = metric === "cpu" ? Number(quantity.nanos) : wholeValue(quantity);
    if (!Number.isSafeInteger(amount)) return refuse("is too large");
    containers.set(container, { ...load, [metric === "cpu" ? "cpuNanocores" : "memoryBytes"]: amount });
  }
  return { containers, custom };
}
