/** The queues of a replay: manifests, ratios, or just the names that the trace has. */
import type { Queue } from "../api/berth/queue.ts";
import { GPU_RESOURCE } from "../model/node-kinds.ts";
import { type AccountModel, queueAccountsOf } from "../model/quota.ts";
import { required, Sheet, type Spelling } from "./read/sheet.ts";
import { findTable } from "./read/table.ts";
import type { SimulatedFleet } from "./shapes.ts";
import { describeSkipped, quote, RowFault, Skips, type TraceJob } from "./trace.ts";

export type Ratios = ReadonlyMap<string, number>;
export type Queues = { readonly ratios: Ratios } | { readonly manifests: readonly Queue[] };

/** Reads `research=3,ops=1`. */
export function ratiosFromShortForm(text: string): Ratios {
  const pairs = text.split(",").map((pair) => {
    const [, name, ratio] = /^([^=]+)=(\d+(?:\.\d+)?)$/.exec(pair.trim()) ?? [];
    if (name !== undefined && Number(ratio) > 0) return [name, Number(ratio)] as const;
    throw new Error(`queues ${quote(pair)} is neither a file nor NAME=RATIO, such as research=3,ops=1`);
  });
  return new Map(pairs);
}

/** A table of two named columns: the queue, and its ratio. */
export function readRatios(text: string, spelling: Spelling = {}): Ratios {
  const table = findTable(text, ([name, ratio]) => Boolean(name && ratio && !/^\d+$/.test(ratio)));
  if (table === undefined) throw new Error("it needs a header, and two columns: a queue and its ratio");
  const [sheet, skips] = [new Sheet(table, spelling), new Skips()];
  const [nameOf, ratioOf] = [sheet.text(table.columns[0]), sheet.number(table.columns[1])];
  const pairs = skips.gather(table.rows, "queues", (row) => {
    sheet.checkWidth(row);
    const ratio = required(ratioOf(row), "ratio");
    if (ratio <= 0) throw new RowFault("a ratio that is not above 0");
    return [required(nameOf(row), "name"), ratio] as const;
  });
  if (skips.all.length > 0)
    throw new Error(`every queue must be readable; ${skips.all.map(describeSkipped).join("; ")}`);
  return new Map(pairs);
}

/** A ratio is a weight, and a guarantee of that part of the fleet for which nothing is preempted. */
export function accountsOf(
  queues: Queues | undefined,
  jobs: readonly TraceJob[],
  fleet: SimulatedFleet,
): AccountModel[] {
  if (queues !== undefined && "manifests" in queues) return queueAccountsOf(queues.manifests);
  const ratios = queues?.ratios ?? new Map<string, number>();
  const sum = [...ratios.values()].reduce((total, ratio) => total + ratio, 0);
  const [resource, size] = fleet.gpus > 0 ? [GPU_RESOURCE, fleet.gpus] : ["cpu", fleet.cpus];
  const names = new Set([...ratios.keys(), ...jobs.flatMap(({ queue }) => queue ?? [])]);
  return queueAccountsOf(
    Array.from(names, (name) => {
      const ratio = ratios.get(name);
      const guarantee = ratio === undefined ? undefined : { [resource]: Math.floor((size * ratio) / sum) };
      return { metadata: { name }, spec: { weight: ratio, guarantee, reclaim: false } };
    }),
  );
}
