/** Any table with one row for each job: Philly's, Berth's own history, or one whose columns are mapped by hand. */
import { getOwn } from "../../api/json.ts";
import { tryParseQuantity, wholeValue } from "../../api/quantity.ts";
import { checkedJob, quote, type TraceJob } from "../trace.ts";
import { type Column, required, type Sheet } from "./sheet.ts";
import { columnKey, type Row } from "./table.ts";

/** What a column can stand for, and the names under which it is found unasked. */
const FIELDS = {
  id: ["id", "job_id", "job", "name"],
  submit: ["submit", "submit_time", "submitted", "submitted_time", "submission_time", "timestamp", "arrival"],
  run: ["run", "run_seconds", "run_time", "duration"],
  start: ["start", "start_time", "started"],
  end: ["end", "end_time", "ended"],
  limit: ["limit", "limit_seconds", "time_limit", "requested_time", "walltime"],
  estimate: ["estimate", "estimate_seconds"],
  gpus: ["gpus", "num_gpus", "num_gpu", "gpu_num", "gpu"],
  cpus: ["cpus", "num_cpus", "cpu_num", "cpu", "cores", "processors"],
  memory: ["memory", "memory_bytes"],
  pods: ["pods", "nodes", "num_nodes", "node_num"],
  queue: ["queue", "tenant", "vc", "cluster"],
  user: ["user", "user_id"],
  priority: ["priority"],
} as const;

type Field = keyof typeof FIELDS;
export type Mapping = ReadonlyMap<Field, { readonly column: string; readonly unit?: number | undefined }>;

const TIME_UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTE_UNITS = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };
const TIMES: readonly Field[] = ["submit", "run", "start", "end", "limit", "estimate"];
const isField = (name: string): name is Field => Object.hasOwn(FIELDS, name);

/** Reads `submit=Queued,run=Minutes:m`. */
export function parseMapping(text: string): Mapping {
  const pairs = text.split(",").map((pair) => {
    const [, field = "", column = "", suffix] = /^(\w+)=(.+?)(?::(\w\w?))?$/.exec(pair.trim()) ?? [];
    const fields = Object.keys(FIELDS).join(", ");
    if (!isField(field)) throw new Error(`--columns: ${quote(pair)} is not FIELD=COLUMN; the fields are ${fields}`);
    const units: Record<string, number> = TIMES.includes(field) ? TIME_UNITS : field === "memory" ? BYTE_UNITS : {};
    const unit = suffix === undefined ? undefined : getOwn(units, suffix);
    if (suffix !== undefined && unit === undefined)
      throw new Error(
        `--columns: the units of ${field} are ${Object.keys(units).join(", ") || "fixed"}, not ${suffix}`,
      );
    return [field, { column, unit }] as const;
  });
  return new Map(pairs);
}

const nameOf = (field: Field, columns: readonly string[], mapping: Mapping): string | undefined =>
  mapping.get(field)?.column ?? FIELDS[field].find((name) => columns.includes(columnKey(name)));

/** The columns that a header lacks for its rows to be jobs. */
export function lackingIn(columns: readonly string[], mapping: Mapping): string[] {
  const has = (field: Field): boolean => nameOf(field, columns, mapping) !== undefined;
  return [
    ...[...mapping.values()].flatMap(({ column }) => (columns.includes(columnKey(column)) ? [] : quote(column))),
    ...(has("submit") ? [] : ["submit"]),
    ...(has("run") || (has("start") && has("end")) ? [] : ["run (or start and end)"]),
    ...(has("gpus") || has("cpus") ? [] : ["gpus or cpus"]),
  ];
}

/** Zero and below stand for none. */
export const positive = (value: number | undefined): number | undefined => (value && value > 0 ? value : undefined);

export function runBetween(start: Column<number>, end: Column<number>): Column<number> {
  return (row) => -required(start(row), "start time") + required(end(row), "end time");
}

/** Undoes the mark that keeps a spreadsheet from running text as a formula. */
const unmarked = (text: string | undefined): string | undefined => text?.replace(/^'(?=[-=+@])/, "");

export function mappedJobReader(sheet: Sheet, columns: readonly string[], mapping: Mapping): (row: Row) => TraceJob {
  const name = (field: Field): string | undefined => nameOf(field, columns, mapping);
  const time = (field: Field): Column<number> => sheet.time(name(field), mapping.get(field)?.unit);
  const span = (field: Field): Column<number> => sheet.span(name(field), mapping.get(field)?.unit);
  const number = (field: Field): Column<number> => sheet.number(name(field));
  const text = (field: Field): Column<string> => sheet.text(name(field));
  const isTimedByEnds = name("run") === undefined || (mapping.has("end") && !mapping.has("run"));
  const run = isTimedByEnds ? runBetween(time("start"), time("end")) : span("run");
  const [submit, limit, estimate] = [time("submit"), span("limit"), span("estimate")];
  const [gpus, cpus, pods, priority] = [number("gpus"), number("cpus"), number("pods"), number("priority")];
  const [id, queue, user] = [text("id"), text("queue"), text("user")];
  const bytesEach = mapping.get("memory")?.unit;
  const memory = bytesEach
    ? number("memory")
    : sheet.parsed(name("memory"), "a quantity", (cell) => tryParseQuantity(cell) && wholeValue(cell));
  return (row) =>
    checkedJob({
      id: unmarked(id(row)) ?? `line ${row.line}`,
      submitMs: required(submit(row), "submit time"),
      runMs: required(run(row), "run time"),
      limitMs: positive(limit(row)),
      estimateMs: positive(estimate(row)),
      gpus: gpus(row) ?? 0,
      cpus: cpus(row) ?? 0,
      memoryBytes: (memory(row) ?? 0) * (bytesEach ?? 1),
      pods: positive(pods(row)),
      queue: unmarked(queue(row)),
      user: unmarked(user(row)),
      priority: priority(row),
    });
}
