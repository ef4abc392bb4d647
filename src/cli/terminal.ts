import { styleText } from "node:util";
import { messageOf } from "../api/errors.ts";
import { printable } from "../api/printable.ts";
import { counted } from "../api/wording.ts";

export { printable };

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

const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{20000}-\u{3fffd}]/gu;
const WITHOUT_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;

/** In a terminal's columns. */
const widthOf = (text: string): number => text.replace(WITHOUT_WIDTH, "").replace(WIDE, "..").length;

function cutTo(columns: number, line: string): string {
  let kept = "";
  for (const character of line) {
    if ((columns -= widthOf(character)) < 0) break;
    kept += character;
  }
  return kept;
}

/** Draws each frame over the last. A line that wrapped or scrolled away could not be redrawn, so frames are cut to fit. */
export function redrawer(
  screen: Pick<NodeJS.WriteStream, "rows" | "columns" | "write"> = process.stdout,
): (lines: readonly string[], paint: Paint) => void {
  let drawn = 0;
  return (lines, paint) => {
    const [height, width] = [(screen.rows || 24) - 1, (screen.columns || 80) - 1];
    const shown = lines.length > height ? lines.slice(0, Math.max(height - 1, 0)) : lines;
    const fitted = shown.map((line, i) => paint(cutTo(width, line), i));
    if (shown !== lines) fitted.push(cutTo(width, `… and ${counted(lines.length - shown.length, "more line")}`));
    screen.write(`${drawn > 0 ? `\x1b[${drawn}F\x1b[J` : ""}${fitted.join("\n")}\n`);
    drawn = fitted.length;
  };
}

/** As long as most names can be. A longer cell shifts its own row, and not everyone's. */
const WIDEST_COLUMN = 63;

export function formatTable(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable).map((text) => ({ text, width: widthOf(text) })));
  const widths: number[] = [];
  for (const row of cells)
    for (const [i, { width }] of row.entries()) if (width <= WIDEST_COLUMN) widths[i] = Math.max(widths[i] ?? 0, width);
  return cells.map((row) =>
    row
      .map(({ text, width }, i) => text + " ".repeat(Math.max((widths[i] ?? 0) - width, 0)))
      .join("  ")
      .trimEnd(),
  );
}
