/** Dates as people and spreadsheets spell them. One with no zone is taken as UTC. */

export type DateOrder = "dmy" | "mdy";

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const TIME =
  /(?:T|,?(?<!\s)\s+(?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?\s*)?(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?$/i;
const YEAR_FIRST = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)$/;
const DAY_AND_NAME =
  /^(?:[a-z]+,? )?(?<day>\d\d?)(?:st|nd|rd|th|\.)?[- ](?<name>[a-z]{3,9})\.?,?[- ](?<year>\d{4}|\d\d)$/i;
const NAME_AND_DAY = /^(?:[a-z]+,? )?(?<name>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/i;

/** What a date with its year last shows of the order of day and month. */
export function orderShownBy(text: string): DateOrder | "either" | undefined {
  const [, first, separator, second] = YEAR_LAST.exec(text.split(/[\sT,]/, 1)[0] ?? "") ?? [];
  if (first === undefined || Number(first) === Number(second)) return undefined;
  if (Number(first) > 12 || separator === ".") return "dmy";
  return Number(second) > 12 ? "mdy" : "either";
}

function calendarOf(text: string, order: DateOrder): number[] {
  const yearFirst = YEAR_FIRST.exec(text);
  if (yearFirst) return yearFirst.slice(1).map(Number);
  const [, first, , second, last] = YEAR_LAST.exec(text) ?? [];
  if (last !== undefined) return (order === "dmy" ? [last, second, first] : [last, first, second]).map(Number);
  const { day, name = "", year } = (DAY_AND_NAME.exec(text) ?? NAME_AND_DAY.exec(text))?.groups ?? {};
  return [Number(year), MONTHS.indexOf(name.slice(0, 3).toLowerCase()) + 1, Number(day)];
}

export function parseDateMs(text: string, order: DateOrder): number | undefined {
  const time = TIME.exec(text);
  const [year = 0, month = 0, day = 0] = calendarOf(text.slice(0, time?.index), order);
  const date = new Date(Date.UTC(year < 69 ? year + 2000 : year, month - 1, day));
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) return undefined;
  const [, hour = "0", minute = "0", second = "0", half, sign, zoneHours = "0", zoneMinutes = "0"] = time ?? [];
  const seconds = Number(second.replace(",", "."));
  if (Number(hour) > (half ? 12 : 24) || Number(minute) > 59 || seconds >= 61) return undefined;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  const zone = (sign === "-" ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  return date.getTime() + Math.round(((hours * 60 + Number(minute) - zone) * 60 + seconds) * 1000);
}
