import { existsSync } from "node:fs";
import { basename } from "node:path";
import { getOwn } from "../../api/json.ts";
import { POLICIES, type Policy } from "../../engine/queue/policy.ts";
import { measure } from "../../simulate/measures.ts";
import { type Queues, ratiosFromShortForm, readRatios } from "../../simulate/queues.ts";
import { parseMapping } from "../../simulate/read/columns.ts";
import { readTrace } from "../../simulate/read/index.ts";
import { replay } from "../../simulate/replay.ts";
import { replayCsv } from "../../simulate/report/csv.ts";
import { replayHtml } from "../../simulate/report/html.ts";
import type { ReplayResults, Run } from "../../simulate/report/results.ts";
import {
  breakdownRows,
  breakdownsOf,
  notesOn,
  replayJson,
  replayTitle,
  runRows,
} from "../../simulate/report/summary.ts";
import { quote } from "../../simulate/trace.ts";
import { Failure } from "../exit-codes.ts";
import { withProgress } from "../progress-bar.ts";
import {
  checkOutputs,
  isTable,
  type OutputOptions,
  readFile,
  readSimulatedFleet,
  tableText,
  writeOutputs,
} from "../simulate-files.ts";
import { printable, printableJson, say } from "../terminal.ts";

interface ReplayOptions extends OutputOptions {
  readonly fleet?: readonly string[];
  readonly policy?: readonly string[];
  readonly queues?: string;
  readonly preemption?: boolean;
  readonly columns?: string;
}

function policiesOf({ policy: lists = ["default"], preemption = false }: ReplayOptions): Map<string, Policy> {
  const names = lists.flatMap((list) => list.split(",")).map((name) => name.trim());
  const entries = names.map((name) => {
    const policy = getOwn<Policy>(POLICIES, name);
    if (policy === undefined)
      throw new Failure("usage", `unknown policy ${quote(name)}; choose from ${Object.keys(POLICIES).join(", ")}`);
    return [name, { ...policy, preemptsForQuota: preemption, preemptsForRoom: preemption }] as const;
  });
  return new Map(entries);
}

async function readQueues(options: ReplayOptions): Promise<Queues | undefined> {
  const { queues } = options;
  if (queues === undefined) return undefined;
  if (isTable(queues)) return { ratios: await readFile(queues, (text) => readRatios(text, options)) };
  if (!existsSync(queues)) return { ratios: ratiosFromShortForm(queues) };
  return { manifests: await readFile(queues, (await import("../queue-manifests.ts")).readQueueManifests) };
}

function printSummary(results: ReplayResults): void {
  const { runs } = results;
  const tables = breakdownsOf(runs).map((breakdown) => tableText(breakdownRows(breakdown, runs)));
  const details = tables.length > 0 ? ["Mean wait (and longest):", ...tables] : [];
  console.log([printable(replayTitle(results)), tableText(runRows(runs)), ...details].join("\n\n"));
  for (const note of notesOn(results)) say(note);
}

export async function simulateReplay(path: string, options: ReplayOptions): Promise<void> {
  checkOutputs(options, [path, options.queues, ...(options.fleet ?? [])]);
  const policies = policiesOf(options);
  const columns = options.columns === undefined ? undefined : parseMapping(options.columns);
  const {
    jobs,
    format,
    skipped,
    fleet: recorded,
  } = await readFile(path, (text) => readTrace(text, { ...options, columns }));
  const queues = await readQueues(options);
  const names = new Set(options.fleet ?? (recorded === undefined ? [] : [recorded]));
  if (names.size === 0)
    throw new Failure("usage", "the trace does not say what it ran on; add a fleet, as in --fleet 64xa100-8");
  const fleets = await Promise.all(
    Array.from(names, async (name) => [basename(name), await readSimulatedFleet(name, options)] as const),
  );
  const runs: Run[] = [];
  for (const [fleetName, fleet] of fleets) {
    for (const [name, policy] of policies) {
      const label = fleets.length === 1 ? name : policies.size === 1 ? fleetName : `${name} on ${fleetName}`;
      const run = await withProgress(label, (onProgress) => replay(jobs, { fleet, policy, queues, onProgress }));
      runs.push({ ...run, policy: name, fleetName, fleet, label, measures: measure(run.outcomes, fleet) });
    }
  }
  if (runs.every(({ measures }) => measures.jobs === 0))
    throw new Error(`no job could start: ${runs[0]?.measures.neverStarted[0]?.cause}`);
  const results = { source: path === "-" ? "standard input" : basename(path), format, skipped, runs };
  writeOutputs(
    options,
    () => replayCsv(results),
    () => replayHtml(results),
  );
  if (options.output === "json") console.log(printableJson(replayJson(results)));
  else printSummary(results);
}
