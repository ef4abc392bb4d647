/** The figures as JSON, and as the tables that the terminal and the HTML report share. */
import { formatAge } from "../../api/duration.ts";
import { counted } from "../../api/wording.ts";
import { meanOf, type Measures, rounded, type Unit, type Waits } from "../measures.ts";
import { describeSkipped, type Skipped } from "../trace.ts";
import type { PackResults, ReplayResults, Run } from "./results.ts";

export type Rows = readonly (readonly string[])[];

export const UNIT_NAMES: Readonly<Record<Unit, string>> = { gpus: "GPUs", cpus: "processors" };
const MOST_NOTES = 5;

const formatSeconds = (seconds: number): string => formatAge(Math.round(seconds) * 1000);
const countOf = (skipped: readonly Skipped[]): number => skipped.reduce((sum, { count }) => sum + count, 0);
const skippedJson = (skipped: readonly Skipped[]): object => ({ skipped: countOf(skipped), skippedByCause: skipped });

/** One run's figures are at the top. Several are listed under `runs`. */
export function replayJson({ source, format, skipped, runs }: ReplayResults): object {
  const figures = runs.map(({ policy, fleetName, measures }) => ({ policy, fleet: fleetName, ...measures }));
  return { trace: source, format, ...skippedJson(skipped), ...(figures.length > 1 ? { runs: figures } : figures[0]) };
}

const meanAllocated = ({ packings }: PackResults): number =>
  rounded(meanOf(packings.map(({ allocatedPercent }) => allocatedPercent)));

export function packJson(results: PackResults): object {
  const { source, fleet, skipped, packings } = results;
  const runs = packings.map(({ curve: _curve, placements: _placements, ...figures }) => figures);
  const figures = runs.length > 1 ? { allocatedPercent: meanAllocated(results), runs } : runs[0];
  return { pods: source, nodes: fleet.nodes.length, gpus: fleet.gpus, ...skippedJson(skipped), ...figures };
}

export const replayTitle = ({ source, runs }: ReplayResults): string =>
  `${source}: ${counted(runs[0]?.outcomes.length ?? 0, "job")}`;

export const packTitle = ({ source, fleet }: PackResults): string =>
  `${source} on ${counted(fleet.nodes.length, "node")} with ${counted(fleet.gpus, "GPU")}`;

export function runRows(runs: readonly Run[]): Rows {
  const header = ["Policy", "Fleet", "Jobs", "Mean wait", "Median", "95%", "Longest", "Slowdown", "Utilization"];
  const rows = runs.map(({ policy, fleetName, measures }) => {
    const { meanWaitSeconds, medianWaitSeconds, p95WaitSeconds, maxWaitSeconds } = measures;
    const waits = [meanWaitSeconds, medianWaitSeconds, p95WaitSeconds, maxWaitSeconds].map(formatSeconds);
    const ratios = [measures.meanBoundedSlowdown.toFixed(1), `${measures.utilizationPercent.toFixed(1)}%`];
    return [policy, fleetName, `${measures.jobs}`, ...waits, ...ratios];
  });
  return [header, ...rows];
}

/** Groups of jobs, each with its waits in every run. */
export interface Breakdown {
  readonly name: string;
  readonly groups: readonly (readonly [group: string, byRun: readonly (Waits | undefined)[]])[];
}

/** By size, and by queue if there are several. */
export function breakdownsOf(runs: readonly Run[]): Breakdown[] {
  const by = (name: string, groupsOf: (measures: Measures) => [string, Waits][]): Breakdown => {
    const maps = runs.map(({ measures }) => new Map(groupsOf(measures)));
    const names = new Set(maps.flatMap((map) => [...map.keys()]));
    return { name, groups: Array.from(names, (group) => [group, maps.map((map) => map.get(group))]) };
  };
  const unit = UNIT_NAMES[runs[0]?.measures.unit ?? "gpus"];
  return [
    by(`Size in ${unit}`, ({ bySize }) => bySize.map((waits) => [waits.size, waits])),
    by("Queue", ({ byQueue }) => byQueue.map((waits) => [waits.queue, waits])),
  ].filter(({ groups }) => groups.length > 1);
}

export function breakdownRows({ name, groups }: Breakdown, runs: readonly Run[]): Rows {
  const cellOf = (waits: Waits | undefined): string =>
    waits ? `${formatSeconds(waits.meanWaitSeconds)} (${formatSeconds(waits.maxWaitSeconds)})` : "-";
  const jobsIn = (byRun: readonly (Waits | undefined)[]): number => Math.max(...byRun.map((waits) => waits?.jobs ?? 0));
  const rows = groups.map(([group, byRun]) => [group, `${jobsIn(byRun)}`, ...byRun.map(cellOf)]);
  return [[name, "Jobs", ...runs.map(({ label }) => label)], ...rows];
}

export function packRows(results: PackResults): Rows {
  const rows = results.packings.map(({ seed, offeredPods, placedPods, allocatedPercent }) => [
    ...[seed, offeredPods, placedPods].map(String),
    `${allocatedPercent.toFixed(2)}%`,
  ]);
  const mean = rows.length > 1 ? [["Mean", "", "", `${meanAllocated(results).toFixed(2)}%`]] : [];
  return [["Seed", "Pods offered", "Placed", "GPUs allocated"], ...rows, ...mean];
}

/** What the figures leave out. */
export function notesOn({ skipped, runs = [] }: Pick<ReplayResults, "skipped"> & { runs?: readonly Run[] }): string[] {
  const stuck = runs.flatMap(({ label, measures: { neverStarted } }) => {
    const notes = neverStarted.map(
      ({ cause, count, first }) => `${label}: ${count} never started, as ${first}: ${cause}`,
    );
    const others = countOf(neverStarted.slice(MOST_NOTES));
    return others > 0 ? [...notes.slice(0, MOST_NOTES), `${label}: ${others} more never started`] : notes;
  });
  return [...skipped.map(describeSkipped), ...stuck];
}
