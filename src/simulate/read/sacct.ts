/** Slurm's accounting, as `sacct --parsable2` prints it. */
import { checkedJob, quote, RowFault, type TraceJob } from "../trace.ts";
import { positive, runBetween } from "./columns.ts";
import { required, type Sheet } from "./sheet.ts";
import type { Row } from "./table.ts";

export const SACCT_COMMAND =
  "sacct --allusers --allocations --parsable2 --format JobID,User,Account,Submit,Elapsed,Timelimit,AllocTRES";

export const isSacct = (columns: readonly string[]): boolean =>
  columns.some((name) => /^((alloc|req)(tres|cpus)|ncpus|elapsed(raw)?)$/.test(name)) &&
  columns.some((name) => /^(jobid(raw)?|(alloc|req)tres)$/.test(name));

/** Reads `cpu=8,mem=64G,node=1,gres/gpu=2,gres/gpu:a100=2`. */
function resourcesIn(text: string): Map<string, number> {
  const amounts = new Map<string, number>();
  for (const part of text.split(",")) {
    const [, name, count, suffix] = /^([^=]+)=(\d+(?:\.\d+)?)([KMGTP]?)$/.exec(part) ?? [];
    if (name === undefined) throw new RowFault("resources that are not NAME=AMOUNT", quote(part));
    amounts.set(name, Number(count) * 1024 ** " KMGTP".indexOf(suffix || (name === "mem" ? "M" : " ")));
  }
  return amounts;
}

/** The untyped count includes the typed ones. */
const gpusAmong = (amounts: ReadonlyMap<string, number>): number =>
  amounts.get("gres/gpu") ??
  [...amounts].reduce((sum, [name, count]) => sum + (name.startsWith("gres/gpu:") ? count : 0), 0);

export function sacctJobReader(sheet: Sheet): (row: Row) => TraceJob {
  const first = (...names: string[]): string | undefined => names.find((name) => sheet.has(name));
  const elapsed = first("ElapsedRaw", "Elapsed");
  if (!sheet.has("Submit") || !(elapsed || (sheet.has("Start") && sheet.has("End"))))
    throw new Error(`sacct's output needs Submit, and Elapsed or Start and End; use \`${SACCT_COMMAND}\``);
  const run = elapsed ? sheet.span(elapsed) : runBetween(sheet.time("Start"), sheet.time("End"));
  const [id, user, state] = [sheet.text(first("JobID", "JobIDRaw")), sheet.text("User"), sheet.text("State")];
  const [submit, limit] = [sheet.time("Submit"), sheet.span(first("Timelimit", "TimelimitRaw"), 60_000)];
  const [allocated, requested] = [sheet.text("AllocTRES"), sheet.text("ReqTRES")];
  const cpus = sheet.number(first("AllocCPUS", "NCPUS", "ReqCPUS"));
  const nodes = sheet.number(first("AllocNodes", "NNodes"));
  const queue = sheet.text(first("Account", "Partition"));
  return (row) => {
    if (id(row)?.includes(".")) throw new RowFault("a step of a job");
    if (/^(PENDING|RUNNING|SUSPENDED)/.test(state(row) ?? "")) throw new RowFault("a job that has not ended");
    const resources = allocated(row) ?? requested(row);
    const amounts = resources === undefined ? new Map<string, number>() : resourcesIn(resources);
    return checkedJob({
      id: id(row) ?? `line ${row.line}`,
      submitMs: required(submit(row), "submit time"),
      runMs: required(run(row), "run time"),
      limitMs: positive(limit(row)),
      gpus: gpusAmong(amounts),
      cpus: amounts.get("cpu") ?? cpus(row) ?? 0,
      memoryBytes: amounts.get("mem") ?? 0,
      pods: positive(amounts.get("node") ?? nodes(row)),
      queue: queue(row),
      user: user(row),
    });
  };
}
