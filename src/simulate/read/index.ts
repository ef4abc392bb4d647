import { Skips, type Trace, type TraceJob } from "../trace.ts";
import { lackingIn, mappedJobReader, type Mapping } from "./columns.ts";
import { isOpenb, openbJobReader } from "./openb.ts";
import { isSacct, sacctJobReader } from "./sacct.ts";
import { Sheet, type Spelling } from "./sheet.ts";
import { isSwf, readSwf } from "./swf.ts";
import { findTable, type Row, type Table } from "./table.ts";

export interface TraceOptions extends Spelling {
  readonly columns?: Mapping | undefined;
}

function readerFor(sheet: Sheet, { columns }: Table, mapping: Mapping): [string, (row: Row) => TraceJob] {
  if (mapping.size === 0 && isOpenb(columns)) return ["openb", openbJobReader(sheet)];
  if (mapping.size === 0 && isSacct(columns)) return ["sacct", sacctJobReader(sheet)];
  return ["csv", mappedJobReader(sheet, columns, mapping)];
}

function readAnyFormat(text: string, { columns: mapping = new Map(), ...spelling }: TraceOptions): Trace {
  let leastLacking = lackingIn([], mapping);
  const table = findTable(text, (columns) => {
    const lacking = lackingIn(columns, mapping);
    if (lacking.length < leastLacking.length) leastLacking = lacking;
    return lacking.length === 0 || (mapping.size === 0 && (isOpenb(columns) || isSacct(columns)));
  });
  if (table === undefined) {
    if (isSwf(text)) return readSwf(text);
    if (text.trim() === "") throw new Error("it is empty");
    const advice = "say which is which, as in --columns submit=Queued,run=Seconds,gpus=Cards";
    throw new Error(`it is not SWF, and has no column for ${leastLacking.join(", or for ")}; ${advice}`);
  }
  const [sheet, skips] = [new Sheet(table, spelling), new Skips()];
  const [format, read] = readerFor(sheet, table, mapping);
  const jobs = skips.gather(table.rows, "jobs", (row) => {
    sheet.checkWidth(row);
    return read(row);
  });
  return { format, jobs, skipped: skips.all };
}

/** The format is told by the content. Jobs submitted at one time keep the order of the file. */
export function readTrace(text: string, options: TraceOptions = {}): Trace {
  const trace = readAnyFormat(text, options);
  return { ...trace, jobs: trace.jobs.toSorted((a, b) => a.submitMs - b.submitMs) };
}
