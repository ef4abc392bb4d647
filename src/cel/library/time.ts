import { parseDurationNanos } from "../../api/duration.ts";
import { memoize } from "../../api/memo.ts";
import { parseRfc3339Nanos } from "../../api/rfc3339.ts";
import { fail } from "../errors.ts";
import { spend } from "../meter.ts";
import { func, method, type Overload, type Traits } from "../overload.ts";
import { DURATION, INT, STRING, TIMESTAMP } from "../types.ts";
import { checkedInt, Duration, Timestamp } from "../values.ts";

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const YEAR_ONE = -62_135_596_800n * SECOND;
const YEAR_TEN_THOUSAND = 253_402_300_800n * SECOND;
const DAY_MS = 86_400_000;
/** Asking the time zone database takes as long as this many simple operations. */
const ZONE_COST = 20;

const isInRange = (nanos: bigint): boolean => nanos >= YEAR_ONE && nanos < YEAR_TEN_THOUSAND;
const timestamp = (nanos: bigint, zone?: string): Timestamp =>
  isInRange(nanos) ? new Timestamp(nanos, zone) : fail("timestamp overflow");
const duration = (nanos: bigint): Duration => new Duration(checkedInt(nanos));
const floorTo = (nanos: bigint, unit: bigint): bigint => (nanos < 0n ? nanos - unit + 1n : nanos) / unit;

export function parseTimestamp(text: string): Timestamp | undefined {
  const nanos = parseRfc3339Nanos(text);
  return nanos !== undefined && isInRange(nanos)
    ? new Timestamp(nanos, /[+-](?!00:00)\d\d:\d\d$/.exec(text)?.[0])
    : undefined;
}

function parseDuration(text: string): Duration | undefined {
  const nanos = parseDurationNanos(text);
  return nanos === undefined ? undefined : new Duration(nanos);
}

function fractionOf(nanos: bigint): string {
  return `.${String(nanos).padStart(9, "0")}`.replace(/\.?0*$/, "");
}

export function formatTimestamp(at: Timestamp): string {
  const { value, zone } = at;
  const seconds = wallClock(at, zone === "Z" ? "" : zone)
    .toISOString()
    .slice(0, -5);
  return `${seconds}${fractionOf(value - floorTo(value, SECOND) * SECOND)}${zone}`;
}

export function formatDuration({ value }: Duration): string {
  const size = value < 0n ? -value : value;
  return `${value < 0n ? "-" : ""}${size / SECOND}${fractionOf(size % SECOND)}s`;
}

const zoneNamed = memoize((timeZone): Intl.DateTimeFormat | "unknown" => {
  spend(10 * ZONE_COST);
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    return "unknown";
  }
}, 64);

function offsetMs(zone: string, epochMs: number): number {
  let offset = zone;
  if (zone !== "" && !zone.includes(":")) {
    spend(ZONE_COST);
    const format = zoneNamed(zone);
    if (format === "unknown") fail(`unknown time zone ${zone}`);
    offset = format.format(epochMs).split("GMT")[1] ?? "";
  }
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /^(?:([+-]?)(\d\d?):(\d\d)(?::(\d\d))?)?$/.exec(offset) ?? fail(`invalid time zone offset ${zone}`);
  return (sign === "-" ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function wallClock({ value }: Timestamp, zone: string): Date {
  const epochMs = Number(floorTo(value, MILLISECOND));
  return new Date(epochMs + offsetMs(zone, epochMs));
}

const TIMESTAMP_PARTS: Readonly<Record<string, (date: Date) => number>> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS,
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const DURATION_UNITS = {
  getHours: 3600n * SECOND,
  getMinutes: 60n * SECOND,
  getSeconds: SECOND,
  getMilliseconds: MILLISECOND,
};

function checksLiteral(name: string, parse: (text: string) => unknown): Traits {
  return { literalFault: (text) => (parse(text) ? undefined : `invalid ${name} argument`) };
}

function cannotConvert(type: string): never {
  return fail(`type conversion error from 'string' to 'google.protobuf.${type}'`);
}

export function time(): Overload[] {
  const toTimestamp = (text: string): Timestamp => parseTimestamp(text) ?? cannotConvert("Timestamp");
  const toDuration = (text: string): Duration => parseDuration(text) ?? cannotConvert("Duration");
  return [
    func("timestamp", [STRING], TIMESTAMP, toTimestamp, checksLiteral("timestamp", parseTimestamp)),
    func("timestamp", [INT], TIMESTAMP, (seconds) => timestamp(seconds * SECOND)),
    func("duration", [STRING], DURATION, toDuration, checksLiteral("duration", parseDuration)),
    func("int", [TIMESTAMP], INT, ({ value }) => floorTo(value, SECOND)),
    func("int", [DURATION], INT, ({ value }) => value),
    func("string", [TIMESTAMP], STRING, formatTimestamp),
    func("string", [DURATION], STRING, formatDuration),
    func("_+_", [TIMESTAMP, DURATION], TIMESTAMP, (a, b) => timestamp(a.value + b.value, a.zone)),
    func("_+_", [DURATION, TIMESTAMP], TIMESTAMP, (a, b) => timestamp(a.value + b.value, b.zone)),
    func("_+_", [DURATION, DURATION], DURATION, (a, b) => duration(a.value + b.value)),
    func("_-_", [TIMESTAMP, DURATION], TIMESTAMP, (a, b) => timestamp(a.value - b.value, a.zone)),
    func("_-_", [TIMESTAMP, TIMESTAMP], DURATION, (a, b) => duration(a.value - b.value)),
    func("_-_", [DURATION, DURATION], DURATION, (a, b) => duration(a.value - b.value)),
    ...Object.entries(TIMESTAMP_PARTS).flatMap(([name, read]) => [
      method(name, [TIMESTAMP], INT, (at) => BigInt(read(wallClock(at, "")))),
      method(name, [TIMESTAMP, STRING], INT, (at, zone) => BigInt(read(wallClock(at, zone)))),
    ]),
    ...Object.entries(DURATION_UNITS).map(([name, unit]) => method(name, [DURATION], INT, ({ value }) => value / unit)),
  ];
}
