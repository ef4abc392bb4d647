/**
 * A backup is gzipped lines of text:
 *
 *     berth-backup FORMAT
 *     {"time": …, "files": {PATH: TEXT}}
 *     RESOURCE <tab> SLOT <tab> JSON        for each object
 *     end VERSION COUNT
 *     sha256 HEX                            of all the lines before it
 */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { hasCode } from "../api/errors.ts";
import { isJsonObject } from "../api/json.ts";
import { KUBE_VERSIONS } from "../api/kube-version.ts";
import type { Row } from "./database.ts";
import { COPIED_FILES, FORMAT_VERSION, PROFILE_FILE } from "./folder-layout.ts";

const CHUNK_BYTES = 1 << 20;
/** Well over the largest object. */
const LONGEST_LINE = 32 << 20;
const NEWLINE = Buffer.from("\n");

/** Going on would replace something, and the user has not asked for that. */
export class OccupiedError extends Error {
  override readonly name = "OccupiedError";
}

export interface BackupHead {
  readonly time: string;
  readonly files: Readonly<Record<string, string>>;
}

export interface BackupTotals {
  readonly version: number;
  readonly objects: number;
}

export type BackupSummary = BackupHead & BackupTotals;

/** Yields the text, to be gzipped. `rows` ends by returning the version. */
export function* backupText(head: BackupHead, rows: Iterator<Row, number>): Generator<Buffer, BackupTotals> {
  const hash = createHash("sha256");
  let parts = [Buffer.from(`berth-backup ${FORMAT_VERSION}\n${JSON.stringify(head)}\n`)];
  let bytes = 0;
  const takeChunk = (): Buffer => {
    const chunk = Buffer.concat(parts);
    hash.update(chunk);
    [parts, bytes] = [[], 0];
    return chunk;
  };
  for (let objects = 0; ; objects++) {
    const { done, value } = rows.next();
    if (done) {
      parts.push(Buffer.from(`end ${value} ${objects}\n`));
      yield takeChunk();
      yield Buffer.from(`sha256 ${hash.digest("hex")}\n`);
      return { version: value, objects };
    }
    parts.push(Buffer.concat([Buffer.from(`${value.table}\t${value.slot}\t`), value.json, NEWLINE]));
    if ((bytes += value.json.length) >= CHUNK_BYTES) yield takeChunk();
  }
}

/** Only once it has resolved is it known that the rows were sound. */
export async function readBackup(path: string, onRow?: (row: Row) => Promise<void> | void): Promise<BackupSummary> {
  const hash = createHash("sha256");
  const damaged = (fault: string): Error => new Error(`the backup ${path} is damaged: ${fault}`);
  const foreign = new Error(`${path} is not a backup made by \`berth backup\`, or its start is damaged`);
  let head: BackupHead | undefined;
  let totals: BackupTotals | undefined;
  let isSummed = false;
  let lines = 0;
  try {
    for await (const line of linesOf(path)) {
      const start = line.toString("latin1", 0, 1024);
      if (++lines === 1) checkFormat(path, /^berth-backup (\d+)\n$/.exec(start)?.[1], foreign);
      else if (lines === 2) head = parseHead(line.toString());
      else if (totals) {
        if (isSummed || start !== `sha256 ${hash.copy().digest("hex")}\n`) throw damaged("it fails its checksum");
        isSummed = true;
      } else {
        const [prefix, table, slot] = /^([\w.-]+)\t([1-9]\d{0,14})\t/.exec(start) ?? [];
        const [, version, objects] = /^end (\d{1,15}) (\d+)\n$/.exec(start) ?? [];
        if (prefix && table) await onRow?.({ table, slot: Number(slot), json: line.subarray(prefix.length, -1) });
        else if (Number(objects) === lines - 3) totals = { version: Number(version), objects: Number(objects) };
        else throw damaged(`line ${lines} cannot be read`);
      }
      hash.update(line);
    }
  } catch (error) {
    if (hasCode(error, "Z_BUF_ERROR")) throw damaged("it has been cut short");
    if (hasCode(error, "Z_DATA_ERROR")) throw lines === 0 ? foreign : damaged("it fails its checksum");
    throw error;
  }
  if (lines === 0) throw foreign;
  if (!totals || !isSummed) throw damaged("it has been cut short");
  if (!head) throw damaged("line 2 cannot be read");
  if (!KUBE_VERSIONS.some((version) => version === head.files[PROFILE_FILE]?.trim()))
    throw new Error(`the backup ${path} is of none of Kubernetes ${KUBE_VERSIONS.join(", ")}; upgrade Berth`);
  return { ...head, ...totals };
}

function checkFormat(path: string, format: string | undefined, foreign: Error): void {
  if (Number(format) > FORMAT_VERSION)
    throw new Error(
      `the backup ${path} has format ${format}, and this Berth reads format ${FORMAT_VERSION}; upgrade Berth`,
    );
  if (Number(format) !== FORMAT_VERSION) throw foreign;
}

/** Of the files, only those that a backup holds: no path in it is followed. */
function parseHead(text: string): BackupHead | undefined {
  try {
    const head: unknown = JSON.parse(text);
    if (!isJsonObject(head) || typeof head["time"] !== "string" || !isJsonObject(head["files"])) return undefined;
    const files: Record<string, string> = {};
    for (const [file, content] of Object.entries(head["files"]))
      if (COPIED_FILES.includes(file) && typeof content === "string") files[file] = content;
    return { time: head["time"], files };
  } catch {
    return undefined;
  }
}

/** As bytes, each with its line feed. `readline` also breaks at characters that JSON may hold. */
async function* linesOf(path: string): AsyncGenerator<Buffer> {
  const chunks = pipeline(createReadStream(path), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    for (let end; (end = rest.indexOf(NEWLINE) + 1) > 0; rest = rest.subarray(end)) yield rest.subarray(0, end);
    if (rest.length > LONGEST_LINE) break;
  }
  // It has no line feed, so it is refused.
  if (rest.length > 0) yield rest.subarray(0, 1);
}
