/** Users' text as the page shows it. */
import { printable } from "../src/api/printable.ts";

/** Escapes every string of a frame in place, but for the ids, which go back to the server. */
export function escapeTexts(value: object): void {
  for (const [key, member] of Object.entries(value))
    if (typeof member === "string" && key !== "id") Reflect.set(value, key, printable(member));
    else if (typeof member === "object" && member !== null) escapeTexts(member);
}

/** ECMA-48's control sequences (colours), command strings (titles and links) and plain escapes, and the bell. */
// oxlint-disable-next-line no-control-regex -- they begin with the escape character
const SEQUENCES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*|[ -/]*[0-~])|\x07/g;

function afterBackspaces(line: string): string {
  const [first = "", ...rest] = line.split("\b");
  const kept = Array.from(first);
  for (const piece of rest) {
    kept.pop();
    for (const character of piece) kept.push(character);
  }
  return kept.join("");
}

/** Drops a terminal's codes, and of a line that was written over, as by a progress bar, keeps the last. */
export function plainLog(text: string): string {
  return text
    .replace(SEQUENCES, "")
    .split("\n")
    .map((line) => afterBackspaces(line.split("\r").findLast(Boolean) ?? "").replace(/[^\t]+/g, printable))
    .join("\n");
}
