/** The Standard Workload Format of the Parallel Workloads Archive. */
import { checkedJob, quote, RowFault, Skips, type Trace, type TraceJob } from "../trace.ts";
import { positive } from "./columns.ts";
import { linesOf } from "./table.ts";

const FIELD_COUNT = 18;

export const isSwf = (text: string): boolean => /^[ \t]*\d+([ \t]+-?[\d.,]+){17}[ \t]*$/m.test(text);

function jobOf({ text }: { readonly text: string }): TraceJob {
  const fields = text.split(/\s+/);
  if (fields.length !== FIELD_COUNT) throw new RowFault(`not the ${FIELD_COUNT} fields of SWF`, quote(text));
  /** They are numbered from 1, and -1 means unknown. */
  const field = (number: number): number => {
    const value = Number(fields[number - 1]?.replace(",", "."));
    if (!Number.isFinite(value)) throw new RowFault(`field ${number} is not a number`, quote(fields[number - 1] ?? ""));
    return value;
  };
  if (field(2) < 0) throw new RowFault("no submit time");
  const processors = positive(field(5));
  if (field(4) > 0 && processors === undefined) throw new RowFault("no processors");
  return checkedJob({
    id: fields[0] ?? "",
    submitMs: field(2) * 1000,
    runMs: field(4) * 1000,
    limitMs: positive(field(9) * 1000),
    gpus: 0,
    cpus: processors ?? 0,
    memoryBytes: 0,
    pods: processors,
    user: field(12) < 0 ? undefined : fields[11],
  });
}

function fleetIn(text: string): string | undefined {
  const stated = (name: string): number | undefined =>
    positive(Number(new RegExp(`^[ \\t]*;[ \\t]*${name}:[ \\t]*(\\d+)`, "im").exec(text)?.[1]));
  const [nodes, processors = nodes] = [stated("MaxNodes"), stated("MaxProcs")];
  if (processors === undefined) return undefined;
  return nodes && processors % nodes === 0 ? `${nodes}xcpu-${processors / nodes}` : `${processors}xcpu-1`;
}

export function readSwf(text: string): Trace {
  const rows = linesOf(text).map((line, index) => ({ line: index + 1, text: line.replace(/;.*/, "").trim() }));
  const skips = new Skips();
  const jobs = skips.gather(
    rows.filter((row) => row.text !== ""),
    "jobs",
    jobOf,
  );
  return { format: "swf", jobs, skipped: skips.all, fleet: fleetIn(text) };
}
