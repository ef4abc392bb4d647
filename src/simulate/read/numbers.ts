/** Numbers and lengths of time, in any locale's spelling. */
import { parseDurationMs } from "../../api/duration.ts";

export type DecimalMark = "." | ",";

const PLAIN = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const GROUPED = {
  ".": /^[-+]?[1-9]\d{0,2}([,'’\s]\d{2,3})*[,'’\s]\d{3}(\.\d*)?$/,
  ",": /^[-+]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?$/,
};

export function parseNumber(text: string, mark: DecimalMark): number | undefined {
  const signed = text.replace("−", "-");
  let bare = signed;
  if (GROUPED[mark].test(signed)) bare = signed.replace(mark === "." ? /[,'’\s]/g : /[.'’\s]/g, "");
  else if (mark === "," && signed.includes(".")) return undefined;
  const value = PLAIN.test((bare = bare.replace(mark, "."))) ? Number(bare) : Number.NaN;
  return Number.isFinite(value) ? value : undefined;
}

/** The one mark under which the text is a number, `either` if it is a different number under each. */
export function markShownBy(text: string): DecimalMark | "either" | undefined {
  if (!/[.,]/.test(text)) return undefined;
  const [withPoint, withComma] = [parseNumber(text, "."), parseNumber(text, ",")];
  if (withPoint === undefined) return withComma === undefined ? undefined : ",";
  return withComma === undefined ? "." : "either";
}

const CLOCK = /^(?:(\d+)(?:-| days?,? ))?(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)$/;

/** Takes a number of `unitMs`, Slurm's `[D-][HH:]MM:SS`, or `1h30m`. */
export function parseSpanMs(text: string, mark: DecimalMark, unitMs: number): number | undefined {
  const count = parseNumber(text, mark);
  if (count !== undefined) return Math.round(count * unitMs);
  const [, days, hours, minutes, seconds] = CLOCK.exec(text) ?? [];
  if (seconds === undefined) return parseDurationMs(text.replaceAll(" ", ""));
  const parts = days !== undefined && hours === undefined ? [minutes, seconds, "0"] : [hours, minutes, seconds];
  const [h = 0, m = 0, s = 0] = parts.map((part = "0") => Number(part.replace(",", ".")));
  return Math.round((((Number(days ?? 0) * 24 + h) * 60 + m) * 60 + s) * 1000);
}
