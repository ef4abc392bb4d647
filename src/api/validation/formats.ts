import { isIPv6 } from "node:net";
import { parseDurationNanos } from "../duration.ts";
import { parseCidr, parseIp } from "../network/ip.ts";
import { parseRfc3339Nanos } from "../rfc3339.ts";
import { parseRequestUri } from "../uri.ts";

type Test = (text: string) => boolean;

const matching =
  (pattern: RegExp): Test =>
  (text) =>
    pattern.test(text);

const uuid = (version = "[\\da-f]", variant = "[\\da-f]"): Test =>
  matching(new RegExp(`^[\\da-f]{8}-?[\\da-f]{4}-?${version}[\\da-f]{3}-?${variant}[\\da-f]{3}-?[\\da-f]{12}$`, "i"));

function isBase64(text: string): boolean {
  return text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text);
}

function isHostname(text: string): boolean {
  const labels = text.split(".");
  const isLabel = matching(/^[\d\p{L}\p{S}](?:[\d\p{L}\p{S}-]*[\d\p{L}\p{S}])?$/u);
  if (Buffer.byteLength(text) > 255 || labels.some((label) => Buffer.byteLength(label) > 63)) return false;
  if (labels.length === 1) return /^[\d\p{L}\p{S}]-?[\d\p{L}\p{S}]*$/u.test(text);
  return labels.every(isLabel) && /^\p{L}{2,}$/u.test(labels.at(-1) ?? "");
}

function isEmail(text: string): boolean {
  const address = text.endsWith(">") ? text.slice(text.lastIndexOf("<") + 1, -1) : text.trim();
  const isDotted = (part: string): boolean => part.split(".").every(matching(/^[^\s\p{Cc}()<>[\]:;@\\,"]+$/u));
  const atSign = address.lastIndexOf("@");
  const local = address.slice(0, Math.max(atSign, 0));
  return (isDotted(local) || /^".+"$/.test(local)) && isDotted(address.slice(atSign + 1));
}

function checksum(digits: string, weigh: (digit: number, position: number) => number): number {
  return Array.from(digits, (digit, i) => weigh(digit === "X" ? 10 : Number(digit), i)).reduce((a, b) => a + b, 0);
}

const isIsbn10: Test = (text) => {
  const digits = text.replaceAll(/[\s-]/g, "");
  return /^\d{9}[\dX]$/.test(digits) && checksum(digits, (digit, i) => digit * (i + 1)) % 11 === 0;
};

const isIsbn13: Test = (text) => {
  const digits = text.replaceAll(/[\s-]/g, "");
  return /^\d{13}$/.test(digits) && checksum(digits, (digit, i) => (i % 2 === 0 ? digit : digit * 3)) % 10 === 0;
};

const isCreditCard: Test = (text) => {
  const digits = text.replaceAll(/\D/g, "");
  const issued =
    /^(?:4\d{12}(?:\d{3})?|5[1-5]\d{14}|6(?:011|5\d\d)\d{12}|3[47]\d{13}|3(?:0[0-5]|[68]\d)\d{11}|(?:2131|1800|35\d{3})\d{11})$/;
  const luhn = (digit: number, i: number): number =>
    (digits.length - i) % 2 === 1 ? digit : digit * 2 - (digit > 4 ? 9 : 0);
  return issued.test(digits) && checksum(digits, luhn) % 10 === 0;
};

const SECOND = 1_000_000_000n;
const WORDED_UNITS: readonly (readonly [RegExp, bigint])[] = [
  [/^(?:ns$|nano)/, 1n],
  [/^(?:[uµ]s$|micro)/, 1_000n],
  [/^(?:ms$|milli)/, 1_000_000n],
  [/^(?:s$|sec)/, SECOND],
  [/^(?:m$|min)/, 60n * SECOND],
  [/^(?:hr?$|hour)/, 3600n * SECOND],
  [/^(?:d$|day)/, 86_400n * SECOND],
  [/^(?:wk?$|week)/, 604_800n * SECOND],
];

/** OpenAPI's `duration`: Go's form, or counts with worded units such as `3 days`. */
export function parseWordedDurationNanos(text: string): bigint | undefined {
  let total = parseDurationNanos(text);
  if (total !== undefined) return total;
  for (const [, count = "", word = ""] of text.toLowerCase().matchAll(/(?<!\d)(\d{1,18})\s*([a-zµ]+)/g)) {
    const unit = WORDED_UNITS.find(([pattern]) => pattern.test(word))?.[1];
    if (unit !== undefined) total = (total ?? 0n) + BigInt(count) * unit;
  }
  return total;
}

const CHANNEL = String.raw`\s*(?:1?[1-9]?\d|10\d|2[0-4]\d|25[0-5])\s*`;

const STRING_FORMATS = new Map<string, Test>(
  Object.entries({
    bsonobjectid: matching(/^[\da-f]{24}$/i),
    uri: (text) => parseRequestUri(text) !== undefined,
    email: isEmail,
    hostname: isHostname,
    ipv4: (text) => text.includes(".") && parseIp(text) !== undefined,
    ipv6: (text) => isIPv6(text) && !text.includes("%"),
    cidr: (text) => parseCidr(text) !== undefined,
    mac: matching(
      /^(?:[\da-f]{2}([:-])(?:(?:[\da-f]{2}\1){4}|(?:[\da-f]{2}\1){6}|(?:[\da-f]{2}\1){18})[\da-f]{2}|(?:(?:[\da-f]{4}\.){2,3}|(?:[\da-f]{4}\.){9})[\da-f]{4})$/i,
    ),
    uuid: uuid(),
    uuid3: uuid("3"),
    uuid4: uuid("4", "[89ab]"),
    uuid5: uuid("5", "[89ab]"),
    isbn: (text) => isIsbn10(text) || isIsbn13(text),
    isbn10: isIsbn10,
    isbn13: isIsbn13,
    creditcard: isCreditCard,
    ssn: matching(/^\d{3}[- ]\d{2}[- ]\d{4}$/),
    hexcolor: matching(/^#?(?:[\da-f]{3}){1,2}$/i),
    rgbcolor: matching(new RegExp(`^rgb\\(${CHANNEL},${CHANNEL},${CHANNEL}\\)$`)),
    byte: isBase64,
    date: (text) => parseRfc3339Nanos(`${text}T00:00:00Z`) !== undefined,
    datetime: (text) => parseRfc3339Nanos(text.toUpperCase()) !== undefined,
    duration: (text) => parseWordedDurationNanos(text) !== undefined,
    password: () => true,
  } satisfies Record<string, Test>),
);

/** The test for an OpenAPI string format that Kubernetes knows. Dashes in its name do not count. */
export function stringFormat(name: string): Test | undefined {
  return STRING_FORMATS.get(name.replaceAll("-", ""));
}
