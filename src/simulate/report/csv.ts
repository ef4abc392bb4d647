import Papa from "papaparse";
import { DEFAULT_QUEUE } from "../../api/berth/names.ts";
import { waitMsOf } from "../measures.ts";
import type { TraceJob } from "../trace.ts";
import type { PackResults, ReplayResults } from "./results.ts";

type Cell = string | number | undefined;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
const csvOf = (rows: Cell[][]): string => `${Papa.unparse(rows, { newline: "\n", escapeFormulae: /^[-=+@\t\r]/ })}\n`;

const seconds = (ms: number | undefined): number | undefined => (ms === undefined ? undefined : ms / 1000);

const JOB_COLUMNS = ["id", "queue", "user", "priority", "pods", "gpus", "cpus", "memory_bytes"];
const TIME_COLUMNS = ["run_seconds", "limit_seconds", "estimate_seconds", "submit"];

function cellsOf(job: TraceJob): Cell[] {
  const { id, queue = DEFAULT_QUEUE, user, priority, pods, gpus, cpus, memoryBytes } = job;
  return [
    id,
    queue,
    user,
    priority,
    pods,
    gpus,
    cpus,
    memoryBytes,
    ...[job.runMs, job.limitMs, job.estimateMs].map(seconds),
  ];
}

/** A trace that `readTrace` takes as it is. */
export function traceCsv(jobs: readonly TraceJob[]): string {
  const rows = jobs.map((job) => [...cellsOf(job), new Date(job.submitMs).toISOString()]);
  return csvOf([[...JOB_COLUMNS, ...TIME_COLUMNS], ...rows]);
}

/** Times are seconds from the first submission. */
export function replayCsv({ runs }: ReplayResults): string {
  const results = ["start", "end", "wait_seconds", "preemptions", "never_started", "policy", "fleet"];
  const rows = runs.flatMap(({ policy, fleetName, outcomes }) =>
    outcomes.map((outcome) => {
      const { job, submitMs, startMs, endMs, lostRuns, reason } = outcome;
      const times = startMs === undefined ? ["", "", ""] : [startMs, endMs, waitMsOf(outcome)].map(seconds);
      return [...cellsOf(job), seconds(submitMs), ...times, lostRuns.length, reason, policy, fleetName];
    }),
  );
  return csvOf([[...JOB_COLUMNS, ...TIME_COLUMNS, ...results], ...rows]);
}

export function packCsv({ packings }: PackResults): string {
  const rows = packings.flatMap(({ seed, placements }) =>
    placements.map(({ pod, node }, i) => [
      seed,
      i + 1,
      pod.gpus,
      pod.cpus,
      pod.memoryBytes,
      pod.models?.join("|"),
      node,
    ]),
  );
  return csvOf([["seed", "offer", "gpus", "cpus", "memory_bytes", "models", "node"], ...rows]);
}
