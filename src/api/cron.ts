/**
 * CronJob schedules. Kubernetes' dialect is narrower than the cron libraries' (no `L`, `#` or day 7), has `@every`,
 * and skips a time that daylight saving removes.
 */
import { parseDurationMs } from "./duration.ts";
import { memoize } from "./memo.ts";

export class CronError extends Error {
  override readonly name = "CronError";
}

export interface Schedule {
  /** The first firing strictly after the given time. Undefined if there is none in five years, as for 30 February. */
  next(afterMs: number): number | undefined;
}

const SECOND_MS = 1000;
const MINUTE_MS = 60 * SECOND_MS;
const HOUR_MS = 60 * MINUTE_MS;
const HORIZON_MS = 5 * 366 * 24 * HOUR_MS;

interface Unit {
  readonly min: number;
  readonly max: number;
  readonly names?: readonly string[];
}

const MINUTES: Unit = { min: 0, max: 59 };
const HOURS: Unit = { min: 0, max: 23 };
const DAYS: Unit = { min: 1, max: 31 };
const MONTHS: Unit = { min: 1, max: 12, names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") };
const WEEKDAYS: Unit = { min: 0, max: 6, names: "sun mon tue wed thu fri sat".split(" ") };

const DESCRIPTORS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);

function parseNumber(text: string, unit?: Unit): number {
  const named = unit?.names?.indexOf(text.toLowerCase()) ?? -1;
  if (unit && named >= 0) return unit.min + named;
  if (!/^\+?\d{1,18}$/.test(text)) throw new CronError(`failed to parse int from ${text}`);
  return Number(text);
}

interface Choice {
  readonly values: Set<number>;
  /** Written with a bare `*` or `?`, which decides how the two day fields combine. */
  isWildcard: boolean;
}

function parseChoice(field: string, unit: Unit): Choice {
  const choice: Choice = { values: new Set(), isWildcard: false };
  for (const term of field.split(",").filter(Boolean)) {
    const [range = "", stepText, ...moreSteps] = term.split("/");
    const [low = "", high, ...moreBounds] = range.split("-");
    const isWildcard = low === "*" || low === "?";
    if (moreBounds.length > 0 && !isWildcard) throw new CronError(`too many hyphens: ${term}`);
    if (moreSteps.length > 0) throw new CronError(`too many slashes: ${term}`);
    const first = isWildcard ? unit.min : parseNumber(low, unit);
    const runsToEnd = isWildcard || (high === undefined && stepText !== undefined);
    const last = runsToEnd ? unit.max : parseNumber(high ?? low, unit);
    const step = parseNumber(stepText ?? "1");

    if (first < unit.min) throw new CronError(`beginning of range (${first}) below minimum (${unit.min}): ${term}`);
    if (last > unit.max) throw new CronError(`end of range (${last}) above maximum (${unit.max}): ${term}`);
    if (first > last) throw new CronError(`beginning of range (${first}) beyond end of range (${last}): ${term}`);
    if (step === 0) throw new CronError(`step of range should be a positive number: ${term}`);
    for (let value = first; value <= last; value += step) choice.values.add(value);
    choice.isWildcard ||= isWildcard && step === 1;
  }
  return choice;
}

const offsetFormat = memoize((timeZone) => {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    return undefined;
  }
});

/** `Intl` also knows Java's three-letter names, of which the database has only these. */
const IANA_SHAPE = /^(?:[A-Z].{3,}|GB|NZ|[CEMW]ET|[EHM]ST|GMT|PRC|RO[CK]|UCT|UTC)$/;

/** Whether the IANA database has this name. Unlike `Intl`, it takes neither offsets nor names in another case. */
export function isTimeZone(name: string): boolean {
  const canonical = IANA_SHAPE.test(name) ? offsetFormat(name)?.resolvedOptions().timeZone : undefined;
  return canonical !== undefined && (canonical === name || canonical.toLowerCase() !== name.toLowerCase());
}

/** A date whose UTC fields read as the zone's clocks do. Without a zone, this machine's. */
function wallClock(atMs: number, timeZone: string | undefined): Date {
  if (timeZone === undefined) return new Date(atMs - new Date(atMs).getTimezoneOffset() * MINUTE_MS);
  const [, sign, hours = 0, minutes = 0] =
    /GMT([+-])(\d+):(\d+)/.exec(offsetFormat(timeZone)?.format(atMs) ?? "") ?? [];
  const offsetMs = Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS;
  return new Date(sign === "-" ? atMs - offsetMs : atMs + offsetMs);
}

function calendarSchedule(text: string, timeZone: string | undefined): Schedule {
  const words = text.split(/\s+/).filter(Boolean);
  if (words.length !== 5) throw new CronError(`expected exactly 5 fields, found ${words.length}: [${words.join(" ")}]`);
  const read = (position: number, unit: Unit): Choice => parseChoice(words[position] ?? "", unit);
  const [minutes, hours] = [read(0, MINUTES).values, read(1, HOURS).values];
  const [days, months, weekdays] = [read(2, DAYS), read(3, MONTHS), read(4, WEEKDAYS)];

  function firesOn(date: Date): boolean {
    const byDay = days.values.has(date.getUTCDate());
    const byWeekday = weekdays.values.has(date.getUTCDay());
    const needsBoth = days.isWildcard || weekdays.isWildcard;
    return months.values.has(date.getUTCMonth() + 1) && (needsBoth ? byDay && byWeekday : byDay || byWeekday);
  }

  return {
    next(afterMs) {
      if (minutes.size === 0 || hours.size === 0) return undefined;
      let atMs = (Math.floor(afterMs / MINUTE_MS) + 1) * MINUTE_MS;
      while (atMs < afterMs + HORIZON_MS) {
        const wall = wallClock(atMs, timeZone);
        const toNextHourMs = HOUR_MS - wall.getUTCMinutes() * MINUTE_MS;
        // Stops short of midnight, since daylight saving may shorten the day.
        if (!firesOn(wall)) atMs += toNextHourMs + Math.max(21 - wall.getUTCHours(), 0) * HOUR_MS;
        else if (!hours.has(wall.getUTCHours())) atMs += toNextHourMs;
        else if (!minutes.has(wall.getUTCMinutes())) atMs += MINUTE_MS;
        else return atMs;
      }
      return undefined;
    },
  };
}

function intervalSchedule(duration: string): Schedule {
  const intervalMs = parseDurationMs(duration);
  if (intervalMs === undefined) throw new CronError(`failed to parse duration @every ${duration}`);
  const seconds = Math.max(Math.floor(intervalMs / SECOND_MS), 1);
  return { next: (afterMs) => (Math.floor(afterMs / SECOND_MS) + seconds) * SECOND_MS };
}

/** Throws a `CronError`. A `TZ=` or `CRON_TZ=` prefix overrides the zone; with neither, this machine's applies. */
export function parseSchedule(text: string, timeZone?: string): Schedule {
  const [, zone = timeZone, body = text] = /^(?:CRON_)?TZ=(\S*) +(.*)$/s.exec(text) ?? [];
  if (zone !== undefined && !isTimeZone(zone)) throw new CronError(`unknown time zone ${zone}`);
  if (body.startsWith("@every ")) return intervalSchedule(body.slice("@every ".length));
  const expanded = body.startsWith("@") ? DESCRIPTORS.get(body) : body;
  if (expanded === undefined) throw new CronError(`unrecognized descriptor: ${body}`);
  return calendarSchedule(expanded, zone);
}
