import { randomUUID } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";

/** Replaces a file with one that only its owner can read. No reader, and no crash, sees it half written. */
export function writePrivateFile(path: string, text: string): void {
  const temporary = `${path}.${randomUUID()}`;
  writeFileSync(temporary, text, { mode: 0o600, flag: "wx", flush: true });
  renameSync(temporary, path);
}
