import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { hasCode, messageOf } from "../../api/errors.ts";
import { counted } from "../../api/wording.ts";
import { endingLine } from "../convert/document.ts";
import { decodeFile, findFiles, type Found, replaceFile } from "../convert/files.ts";
import { BrokenText, type ConvertedText, convertText, type Message } from "../convert/text.ts";
import { Failure } from "../exit-codes.ts";
import { printable, say } from "../terminal.ts";

interface ConvertOptions {
  readonly check?: boolean;
  readonly write?: boolean;
}

/** A replacement mostly waits for the disk, so several are under way at once. */
const WRITES_AT_ONCE = 32;

const nameOf = (path: string): string => (path === "-" ? "<stdin>" : path);
function tell(path: string, messages: readonly Message[]): void {
  const lines = messages
    .toSorted((a, b) => a.line - b.line)
    .map(({ line, text }) => `${printable(`${nameOf(path)}:${line}: ${text}`)}\n`);
  if (lines.length > 0) process.stderr.write(lines.join(""));
}

/** One file is printed as it is. Several make one stream of YAML, in which each document needs its `---`. */
function joined(files: readonly ConvertedText[]): string {
  if (files.length === 1) return files[0]?.pieces.join("") ?? "";
  const texts = files.flatMap(({ pieces, isJsonStream }) => (isJsonStream ? pieces : [pieces.join("")]));
  const opening = (text: string): string => (text.startsWith("%") ? "...\n" : /^---(\s|$)/.test(text) ? "" : "---\n");
  return texts.map((text) => opening(text) + endingLine(text)).join("");
}

export async function convert(given: readonly string[], { check, write }: ConvertOptions): Promise<void> {
  if (given.length === 0 && process.stdin.isTTY)
    throw new Failure("usage", "name files or folders, or pipe manifests in");
  const paths = given.length > 0 ? given : ["-"];
  if (write && paths.includes("-"))
    throw new Failure("usage", "--write needs files or folders, and cannot replace standard input");
  const outputs: ConvertedText[] = [];
  const writes = new Set<Promise<void>>();
  let [found, changed, failed] = [0, 0, 0];

  function fail(path: string, error: unknown): void {
    failed++;
    if (error instanceof BrokenText) tell(path, [{ line: error.line, text: `error: ${error.message}` }]);
    else say(`${nameOf(path)}: ${hasCode(error, "ENOENT") ? "no such file or folder" : messageOf(error)}`);
  }

  async function convertFile({ path, isNamed }: Found): Promise<void> {
    const file = decodeFile(path === "-" ? await buffer(process.stdin) : readFileSync(path));
    const result = convertText(file.text, check);
    tell(path, check ? [...result.changes, ...result.remarks] : result.remarks);
    if (!check && !write && (isNamed || result.hasManifests)) outputs.push(result);
    if (result.changes.length === 0) return;
    changed++;
    if (!write) return;
    if (writes.size >= WRITES_AT_ONCE) await Promise.race(writes);
    const writing: Promise<void> = replaceFile(path, file.encode(result.pieces.join("")))
      .catch((error: unknown) => {
        changed--;
        fail(path, error);
      })
      .finally(() => writes.delete(writing));
    writes.add(writing);
  }

  for (const file of findFiles(paths, fail)) {
    found++;
    await convertFile(file).catch((error: unknown) => fail(file.path, error));
  }
  await Promise.all(writes);
  if (found + failed === 0) throw new Error(`no .yaml, .yml or .json file is in ${paths.join(", ")}`);
  // Part of the manifests, piped on to kubectl, would be applied as if it were all.
  if (failed === 0) process.stdout.write(joined(outputs));
  else say(`${counted(failed, "file")} could not be converted${check || write ? "" : ", so nothing is printed"}`);
  if (write) say(`converted ${changed} of ${counted(found, "file")}`);
  if (check && changed > 0)
    say(`${changed} of ${counted(found, "file")} would change; berth convert --write changes them`);
  if (failed > 0 || (check && changed > 0)) process.exitCode = 1;
}
