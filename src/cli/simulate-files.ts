/** What `berth simulate` reads and writes. */
import { accessSync, constants, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import { encodingOf } from "../api/codec/yaml.ts";
import { messageOf } from "../api/errors.ts";
import { readNodeList } from "../simulate/read/openb.ts";
import type { Spelling } from "../simulate/read/sheet.ts";
import type { Rows } from "../simulate/report/summary.ts";
import { SimulatedFleet } from "../simulate/shapes.ts";
import { readFleet } from "./fleet-flag.ts";
import { formatTable } from "./terminal.ts";

export interface OutputOptions extends Spelling {
  readonly output: "table" | "json";
  readonly csv?: string;
  readonly html?: string;
}

const MOST_BYTES = 256 * 2 ** 20;

export const isTable = (path: string): boolean => /\.(csv|tsv|txt)(\.gz)?$/i.test(path);

/** Any fault is told with the file's name. */
export async function readFile<T>(path: string, read: (text: string) => T | Promise<T>): Promise<T> {
  try {
    if (path !== "-" && statSync(path).size > MOST_BYTES) throw new Error("it is larger than 256 MiB");
    const stored = readFileSync(path === "-" ? 0 : path);
    const bytes = path.endsWith(".gz") ? gunzipSync(stored, { maxOutputLength: MOST_BYTES }) : stored;
    return await read(new TextDecoder(encodingOf(bytes)).decode(bytes));
  } catch (error) {
    throw new Error(`cannot read ${path === "-" ? "standard input" : path}: ${messageOf(error)}`, { cause: error });
  }
}

export async function readSimulatedFleet(fleet: string, spelling: Spelling): Promise<SimulatedFleet> {
  const nodes = isTable(fleet) ? readFile(fleet, (text) => readNodeList(text, spelling)) : readFleet(fleet);
  return new SimulatedFleet(await nodes);
}

/** Before the work, so that a long run is not lost, and no input is written over. */
export function checkOutputs({ csv, html }: OutputOptions, inputs: readonly (string | undefined)[]): void {
  const identityOf = (path: string): string => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.dev}:${stats.ino}` : resolve(path);
  };
  const taken = inputs.flatMap((path) => (path === undefined ? [] : identityOf(path)));
  for (const path of [csv, html].filter((each) => each !== undefined)) {
    try {
      if (taken.includes(identityOf(path))) throw new Error("this command already reads or writes that file");
      accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
    } catch (error) {
      throw new Error(`cannot write ${path}: ${messageOf(error)}`, { cause: error });
    }
    taken.push(identityOf(path));
  }
}

export function writeOutputs({ csv, html }: OutputOptions, csvOf: () => string, htmlOf: () => string): void {
  if (csv !== undefined) writeFileSync(csv, csvOf());
  if (html !== undefined) writeFileSync(html, htmlOf());
}

export const tableText = (rows: Rows): string => formatTable(rows).join("\n");
