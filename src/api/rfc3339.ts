const DATE_TIME = /^(\d{4}-\d\d-\d\d)T([01]\d|2[0-3])(:[0-5]\d:[0-5]\d)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)$/;

/** Nanoseconds since 1970, or undefined if the text is no RFC 3339 time or names a day that does not exist. */
export function parseRfc3339Nanos(text: string): bigint | undefined {
  const [, date = "", hour, rest, fraction = "", zone] = DATE_TIME.exec(text) ?? [];
  const epochMs = Date.parse(`${date}T${hour}${rest}${zone}`);
  if (Number.isNaN(epochMs) || !new Date(`${date}T00:00:00Z`).toISOString().startsWith(date)) return undefined;
  return BigInt(epochMs) * 1_000_000n + BigInt(fraction.slice(0, 9).padEnd(9, "0"));
}
