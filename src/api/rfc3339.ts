const DATE_TIME = /^(\d{4}-\d\d-\d\d)T([01]\d|2[0-3])(:[0-5]\d:[0-5]\d)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)$/;

export interface Instant {
  /** Of the whole second. */
  readonly epochMs: number;
  /** The decimals of the second, as they were written. */
  readonly fraction: string;
}

/** Gives nothing if the text is no RFC 3339 time or names a day that does not exist. */
export function parseRfc3339(text: string): Instant | undefined {
  const [, date = "", hour, rest, fraction = "", zone] = DATE_TIME.exec(text) ?? [];
  const epochMs = Date.parse(`${date}T${hour}${rest}${zone}`);
  // `Date` rolls 30 February over into March.
  if (Number.isNaN(epochMs) || !new Date(`${date}T00:00:00Z`).toISOString().startsWith(date)) return undefined;
  return { epochMs, fraction };
}

/** In nanoseconds since 1970. */
export function parseRfc3339Nanos(text: string): bigint | undefined {
  const instant = parseRfc3339(text);
  return instant && BigInt(instant.epochMs) * 1_000_000n + BigInt(instant.fraction.slice(0, 9).padEnd(9, "0"));
}
