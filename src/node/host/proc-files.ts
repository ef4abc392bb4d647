/** Reading /proc, where a process may go, or hide, at any moment. */
import { readFileSync } from "node:fs";
import { hasCode, ignoring } from "../../api/errors.ts";

export const ignoreGone = ignoring((error) => hasCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM"));

/** Empty if the process has gone. */
export function procText(pid: number | "self", file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    return ignoreGone(error) ?? "";
  }
}
