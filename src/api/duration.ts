const NANOS_PER_UNIT = new Map([
  ["ns", 1n],
  ["us", 1_000n],
  ["\u00b5s", 1_000n],
  ["\u03bcs", 1_000n],
  ["ms", 1_000_000n],
  ["s", 1_000_000_000n],
  ["m", 60_000_000_000n],
  ["h", 3_600_000_000_000n],
]);
const MAX_LENGTH = 256;

/** Reads a Go duration such as `1h30m` or `-1.5s`. Undefined if it is malformed or overflows 64 bits. */
export function parseDurationNanos(text: string): bigint | undefined {
  const body = text.replace(/^[+-]/, "");
  if (body === "0") return 0n;
  if (body === "" || body.length > MAX_LENGTH) return undefined;
  const part = /(\d*)(?:\.(\d*))?([^\d.]+)/y;
  let total = 0n;
  while (part.lastIndex < body.length) {
    const [, whole = "", fraction = "", suffix = ""] = part.exec(body) ?? [];
    const unit = NANOS_PER_UNIT.get(suffix);
    if (unit === undefined || whole + fraction === "") return undefined;
    total += (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length);
  }
  const nanos = text.startsWith("-") ? -total : total;
  return BigInt.asIntN(64, nanos) === nanos ? nanos : undefined;
}

export function parseDurationMs(text: string): number | undefined {
  const nanos = parseDurationNanos(text);
  return nanos === undefined ? undefined : Number(nanos) / 1e6;
}

function decimal(value: bigint, places: number): string {
  const digits = String(value).padStart(places + 1, "0");
  return `${digits.slice(0, -places)}.${digits.slice(-places)}`.replace(/\.?0*$/, "");
}

/** Milliseconds, or a Go duration such as `90s` or `1h30m`. */
export type Duration = number | string;

/** For a span that a program gave. Throws unless it is one, and not negative. */
export function millisecondsOf(span: Duration): number {
  const ms = typeof span === "string" ? parseDurationMs(span) : span;
  if (ms !== undefined && Number.isFinite(ms) && ms >= 0) return ms;
  throw new RangeError(`"${span}" is not a span of time; give milliseconds, or text such as "90s" or "1h30m"`);
}

/** As Go writes it: `1h30m0s`, `1.5ms`. */
export function formatDurationNanos(nanos: bigint): string {
  if (nanos < 0n) return `-${formatDurationNanos(-nanos)}`;
  if (nanos === 0n) return "0s";
  if (nanos < 1_000n) return `${nanos}ns`;
  if (nanos < 1_000_000n) return `${decimal(nanos, 3)}\u00b5s`;
  if (nanos < 1_000_000_000n) return `${decimal(nanos, 6)}ms`;
  const minutes = nanos / 60_000_000_000n;
  const seconds = `${decimal(nanos % 60_000_000_000n, 9)}s`;
  if (minutes === 0n) return seconds;
  return minutes < 60n ? `${minutes}m${seconds}` : `${minutes / 60n}h${minutes % 60n}m${seconds}`;
}

export function formatDurationMs(ms: number): string {
  return formatDurationNanos(BigInt(Math.round(ms * 1e6)));
}

const SECONDS_PER = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 };
type AgeUnit = keyof typeof SECONDS_PER;

const AGE_STYLES: readonly { below: number; unit: AgeUnit; rest?: AgeUnit }[] = [
  { below: 2 * SECONDS_PER.m, unit: "s" },
  { below: 10 * SECONDS_PER.m, unit: "m", rest: "s" },
  { below: 3 * SECONDS_PER.h, unit: "m" },
  { below: 8 * SECONDS_PER.h, unit: "h", rest: "m" },
  { below: 2 * SECONDS_PER.d, unit: "h" },
  { below: 8 * SECONDS_PER.d, unit: "d", rest: "h" },
  { below: 2 * SECONDS_PER.y, unit: "d" },
  { below: 8 * SECONDS_PER.y, unit: "y", rest: "d" },
  { below: Infinity, unit: "y" },
];

/** As kubectl shows a span, to two or three figures: `95s`, `5m30s`, `3d4h`. */
export function formatAge(elapsedMs: number): string {
  const signed = Math.trunc(elapsedMs / 1000);
  const style = AGE_STYLES.find(({ below }) => signed < below);
  // A second into the future is put down to clock skew.
  if (style === undefined || signed < -1) return "<invalid>";
  const seconds = Math.max(signed, 0);
  const { unit, rest } = style;
  const remainder = rest ? Math.floor((seconds % SECONDS_PER[unit]) / SECONDS_PER[rest]) : 0;
  return `${Math.floor(seconds / SECONDS_PER[unit])}${unit}${remainder > 0 ? `${remainder}${rest}` : ""}`;
}

/** kubectl's Age cell for a timestamp. */
export function ageOf(timestamp: string | null | undefined, nowMs: number): string {
  return timestamp ? formatAge(nowMs - Date.parse(timestamp)) : "<unknown>";
}

export const formatWait = (waitMs: number): string => (waitMs < 1000 ? "now" : `in ${formatAge(waitMs)}`);
