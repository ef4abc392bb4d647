import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { ignoreAbsent } from "../../api/errors.ts";

export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    return ignoreAbsent(error);
  }
}

/** A power cut can leave a record empty, which counts as absent. */
export function readRecord<T>(path: string): T | undefined {
  const text = readIfPresent(path);
  return text && /[}\]]$/.test(text) ? (JSON.parse(text) as T) : undefined;
}

/** Synchronous and atomic, so that whatever follows can rely on it even if Berth is killed. */
export function writeRecord(path: string, record: object): void {
  writeFileSync(`${path}.new`, JSON.stringify(record), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}
