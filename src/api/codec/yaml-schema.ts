/** Plain scalars as kubectl reads them, which is neither YAML 1.1 nor 1.2. */
import { FAILSAFE_SCHEMA, type Schema, Type } from "js-yaml";
import { narrowInteger } from "./walk.ts";

const TRUE = /^(?:[yY]|[yY]es|YES|[oO]n|ON|[tT]rue|TRUE)$/;
const FALSE = /^(?:[nN]|[nN]o|NO|[oO]ff|OFF|[fF]alse|FALSE)$/;
const NULL = /^(?:~|[nN]ull|NULL|)$/;
const NUMBER_START = /^[-+.\d]/;
const INTEGER = /^([-+]?)(0x[\da-f]{1,64}|0b[01]{1,64}|0o?[0-7]{1,64}|0|[1-9]\d{0,19})$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const TIMESTAMP = /^\d{4}-\d\d?-\d\d?(?:$|[Tt ])/;

/** Underscores may stand anywhere in a number but first. */
const digitsOf = (text: string): string => (NUMBER_START.test(text) ? text.replaceAll("_", "") : "");

function readInteger(text: string): number | bigint | undefined {
  const [, sign, digits] = INTEGER.exec(digitsOf(text)) ?? [];
  if (digits === undefined) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  return size < 10n ** 20n ? narrowInteger(sign === "-" ? -size : size) : undefined;
}

function readFloat(text: string): number | undefined {
  if (NOT_FINITE.test(text)) return Number.NaN;
  const digits = digitsOf(text);
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

/** `read` gives `undefined` for text of another type. */
function scalar(name: string, read: (text: string) => unknown, writes?: (value: unknown) => boolean): Type {
  return new Type(`tag:yaml.org,2002:${name}`, {
    kind: "scalar",
    resolve: (text: string | null) => read(text ?? "") !== undefined,
    construct: (text: string | null) => read(text ?? ""),
    ...(writes && { predicate: writes, represent: (value: unknown) => String(value) }),
  });
}

const MERGE_KEY_PREFIX = `<<${crypto.randomUUID()}`;
let mergeKeys = 0;

/**
 * A plain `<<` is read as a key of its own, to be merged afterwards: in kubectl it overrides the keys written
 * before it, which js-yaml would keep.
 */
export const isMergeKey = (text: string): boolean => text.startsWith(MERGE_KEY_PREFIX);

const common = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      "null",
      (text) => (NULL.test(text) ? null : undefined),
      (value) => value === null,
    ),
    scalar(
      "bool",
      (text) => (TRUE.test(text) ? true : FALSE.test(text) ? false : undefined),
      (value) => typeof value === "boolean",
    ),
    scalar("int", readInteger, (value) => typeof value === "bigint"),
    scalar("float", readFloat, Number.isFinite),
    scalar("mergeKey", (text) => (text === "<<" ? `${MERGE_KEY_PREFIX}${mergeKeys++}` : undefined)),
  ],
});

const timestamp = scalar("timestamp", (text) => (TIMESTAMP.test(text) ? text : undefined));

export const READING_SCHEMA: Schema = common.extend([
  timestamp,
  scalar("binary", (text) => Buffer.from(text, "base64").toString()),
  // A local tag, such as `!Ref`, changes nothing.
  ...(["scalar", "sequence", "mapping"] as const).map((kind) => new Type("!", { kind, multi: true })),
]);

/** Other readers take a plain date for a timestamp, so it gets quotes. */
export const WRITING_SCHEMA: Schema = common.extend({ implicit: [timestamp] });
