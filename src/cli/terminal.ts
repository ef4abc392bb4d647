import { styleText } from "node:util";
import { messageOf } from "../api/errors.ts";

/** Control characters, line breaks and direction overrides. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that cannot move the cursor, change colours or fake a line. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escapeCharacter);
}

export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

/** JSON escapes only some of what a terminal acts on. */
export function printableJson(value: unknown): string {
  return printableLines(JSON.stringify(value, undefined, 2));
}

/** Berth's own remarks go to standard error, apart from any command's output. */
export function say(message: string): void {
  process.stderr.write(`berth: ${printable(message)}\n`);
}

export function reportError(doing: string, error: unknown): void {
  say(`${doing}: ${messageOf(error)}`);
}

/** Only on a terminal that has colours, which NO_COLOR and TERM=dumb deny. */
export function coloured(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

export type Paint = (line: string, index: number) => string;

/** Draws each frame over the last. A line that wrapped or scrolled away could not be redrawn, so frames are cut to fit. */
export function redrawer(): (lines: readonly string[], paint: Paint) => void {
  let drawn = 0;
  return (lines, paint) => {
    const { rows, columns } = process.stdout;
    const fitted = lines.slice(0, (rows || 24) - 1).map((line, i) => paint(line.slice(0, (columns || 80) - 1), i));
    process.stdout.write(`${drawn > 0 ? `\x1b[${drawn}F\x1b[J` : ""}${fitted.join("\n")}\n`);
    drawn = fitted.length;
  };
}

export function formatTable(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, cell.length)));
  return cells.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
