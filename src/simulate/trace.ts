/** What every reader turns its format into. */

/** The amounts are for all of a job's pods together. */
export interface Demand {
  /** Below 1 for each pod, it is a share of one device. */
  readonly gpus: number;
  readonly cpus: number;
  readonly memoryBytes: number;
  /** Absent if the job takes as few nodes as the fleet allows. */
  readonly pods?: number | undefined;
  /** The GPU models that it accepts. Absent means any. */
  readonly models?: readonly string[] | undefined;
}

export interface TraceJob extends Demand {
  readonly id: string;
  readonly submitMs: number;
  /** The truth, which the engine is never told. */
  readonly runMs: number;
  /** What its owner asked for. It ends then at the latest. */
  readonly limitMs?: number | undefined;
  readonly estimateMs?: number | undefined;
  readonly queue?: string | undefined;
  readonly user?: string | undefined;
  readonly priority?: number | undefined;
}

export interface Skipped {
  readonly cause: string;
  readonly count: number;
  /** Where the first of them is. */
  readonly first: string;
}

export interface Trace {
  readonly format: string;
  /** In order of submission. */
  readonly jobs: readonly TraceJob[];
  readonly skipped: readonly Skipped[];
  /** The machine that it was recorded on, as a short form, if the file says. */
  readonly fleet?: string | undefined;
}

/** Rules out one row. Any other error rules out the file. */
export class RowFault extends Error {
  readonly detail: string | undefined;

  constructor(cause: string, detail?: string) {
    super(cause);
    this.detail = detail;
  }
}

/** Counts what is left out, by cause. */
export class Skips {
  private readonly byCause = new Map<string, Skipped>();

  get all(): Skipped[] {
    return [...this.byCause.values()];
  }

  add(cause: string, where: string): void {
    const { count = 0, first = where } = this.byCause.get(cause) ?? {};
    this.byCause.set(cause, { cause, count: count + 1, first });
  }

  /** Reads every row that can be read. It is an error if none can. */
  gather<Row extends { readonly line: number }, T>(rows: Iterable<Row>, noun: string, read: (row: Row) => T): T[] {
    const items: T[] = [];
    for (const row of rows) {
      try {
        items.push(read(row));
      } catch (error) {
        if (!(error instanceof RowFault)) throw error;
        this.add(error.message, `line ${row.line}${error.detail === undefined ? "" : `: ${error.detail}`}`);
      }
    }
    if (items.length === 0) throw new Error([`it holds no ${noun}`, ...this.all.map(describeSkipped)].join("; "));
    return items;
  }
}

export const describeSkipped = ({ cause, count, first }: Skipped): string =>
  `skipped ${count}: ${cause} (${count > 1 ? "first at " : ""}${first})`;

export const quote = (text: string): string => JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}...` : text);

const MOST_PODS = 1_000_000;
/** Longer spans are mistakes of unit, and would be replayed for ever. */
const LONGEST_RUN_MS = 20 * 365 * 86_400_000;

export function checkedDemand<T extends Demand>(demand: T): T {
  const { gpus, cpus, memoryBytes, pods = 1 } = demand;
  if (Math.min(gpus, cpus, memoryBytes) < 0) throw new RowFault("a negative amount");
  if (gpus + cpus === 0 && demand.pods === undefined) throw new RowFault("no GPUs or processors");
  if (!Number.isInteger(pods) || pods < 1) throw new RowFault("a count of pods that is not a whole number above 0");
  if (Math.max(gpus, cpus, pods) > MOST_PODS) throw new RowFault(`more than ${MOST_PODS} GPUs, processors or pods`);
  if (gpus > pods && !Number.isInteger(gpus)) throw new RowFault("a share of more than one GPU", `${gpus}`);
  return demand;
}

export function checkedJob(job: TraceJob): TraceJob {
  if (job.runMs <= 0) throw new RowFault("no run time");
  if (job.runMs > LONGEST_RUN_MS) throw new RowFault("a run time of over 20 years");
  return checkedDemand(job);
}
