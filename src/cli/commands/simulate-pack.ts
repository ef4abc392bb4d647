import { basename } from "node:path";
import { pack, type Packing } from "../../simulate/pack.ts";
import { readPodList } from "../../simulate/read/openb.ts";
import { packCsv } from "../../simulate/report/csv.ts";
import { packHtml } from "../../simulate/report/html.ts";
import { notesOn, packJson, packRows, packTitle } from "../../simulate/report/summary.ts";
import { withProgress } from "../progress-bar.ts";
import {
  checkOutputs,
  type OutputOptions,
  readFile,
  readSimulatedFleet,
  tableText,
  writeOutputs,
} from "../simulate-files.ts";
import { printable, printableJson, say } from "../terminal.ts";

interface PackOptions extends OutputOptions {
  readonly nodes: string;
  readonly pods: string;
  readonly seed: readonly number[];
  readonly demand: number;
}

export async function simulatePack(options: PackOptions): Promise<void> {
  checkOutputs(options, [options.nodes, options.pods]);
  const fleet = await readSimulatedFleet(options.nodes, options);
  const { pods, skipped } = await readFile(options.pods, (text) => readPodList(text, options));
  const packings: Packing[] = [];
  for (const seed of options.seed) {
    const setup = { fleet, seed, demandPercent: options.demand };
    packings.push(await withProgress(`seed ${seed}`, (onProgress) => pack(pods, { ...setup, onProgress })));
  }
  const results = { source: basename(options.pods), skipped, fleet, packings };
  writeOutputs(
    options,
    () => packCsv(results),
    () => packHtml(results),
  );
  if (options.output === "json") return console.log(printableJson(packJson(results)));
  console.log(`${printable(packTitle(results))}\n\n${tableText(packRows(results))}`);
  for (const note of notesOn(results)) say(note);
}
