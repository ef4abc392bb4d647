// Damage for valid inputs: small slips, extreme numbers, long repeats and deep nesting.
import { isJsonObject, setOwn } from "../../src/api/json.ts";
import type { Dice } from "./dice.ts";

export const NUMBERS = [
  ..."0 -0 -1 00 1.5 .5 1. 65536 2147483648 4294967296 9007199254740993 9223372036854775807 9223372036854775808".split(
    " ",
  ),
  ..."-9223372036854775809 18446744073709551616 1e15 1e308 1e309 1e-400 1e999999999 0x7fffffffffffffff NaN Infinity".split(
    " ",
  ),
  "9".repeat(400),
  `0.${"0".repeat(400)}1`,
];
export const KEYS = ["__proto__", "constructor", "toString", "length", "", "0", "-1", "-", "*", "a.b", "~1"];
const SCRAPS = [...Array.from("()[]{}<>.,;:?!=+-*/\\'\"`|&%$#@~ \t\r\n\0\ufeff\u2028é😀"), "\ud800", ...KEYS];
const BRACKETS = [
  ["(", ")"],
  ["[", "]"],
  ["{", "}"],
  ['{"a":', "}"],
  ["{a: ", "}"],
  ["[?(@", ")]"],
  ["- ", ""],
  ["!", ""],
];
/** Around each limit on nesting, and far past them. */
const DEPTHS = [3, 30, 120, 245, 260, 490, 990, 1010, 1030];
const LONGEST_TEXT = 300_000;

function damageText(dice: Dice, text: string, others: readonly string[]): string {
  const start = dice.below(text.length + 1);
  const end = start + dice.below(dice.pick([2, 4, 12, text.length - start + 1]));
  const [before, middle, after] = [text.slice(0, start), text.slice(start, end), text.slice(end)];
  if (dice.oneIn(20)) {
    const unit = dice.oneIn(3) ? dice.pick(SCRAPS) : middle;
    return before + unit.repeat(dice.pick([100, 5000, 90_000, LONGEST_TEXT]) / (unit.length || 1)) + after;
  }
  if (dice.oneIn(20)) {
    const [open, close] = dice.oneIn(2)
      ? dice.pick(BRACKETS)
      : [before.slice(-dice.below(12) - 1), after.slice(0, dice.below(4))];
    const depth = dice.pick([...DEPTHS, 20_000]);
    return before + open.repeat(depth) + middle + close.repeat(depth) + after;
  }
  return dice.pick([
    () => before + after,
    () => before + dice.pick(SCRAPS) + after,
    () => before + dice.pick(SCRAPS) + middle + after,
    () => before + middle + middle + after,
    () => before + dice.pick(others).slice(dice.below(20)).slice(0, dice.below(40)) + after,
    () => before + (middle + after).replace(/\d+/, () => dice.pick(NUMBERS)),
    () => before + (middle + after).replace(/[a-z]+/i, () => dice.pick(KEYS)),
  ])();
}

/** One of the seeds, damaged up to three times. */
export function mutatedText(dice: Dice, seeds: readonly string[]): string {
  let text = dice.pick(seeds);
  for (let left = 1 + dice.below(3); left > 0 && text.length < LONGEST_TEXT; left--)
    text = damageText(dice, text, seeds);
  return text;
}

const VARINTS = [
  "\0",
  "\x7f",
  "\x80",
  "\xff\xff\xff\xff\x07",
  "\xff".repeat(9) + "\x01",
  "\xff".repeat(11),
  "\x0b",
  "\x0c",
];

export function mutatedBytes(dice: Dice, seed: Uint8Array): Buffer {
  const text = Buffer.from(seed).toString("latin1");
  if (dice.oneIn(4)) return Buffer.from(mutatedText(dice, [text]), "latin1");
  // Overwriting keeps the lengths around it true, so the damage is found deep inside.
  const bytes = Buffer.from(seed);
  for (let left = 1 + dice.below(3); left > 0; left--)
    bytes.write(
      dice.oneIn(2) ? dice.pick(VARINTS) : String.fromCharCode(dice.below(256)),
      dice.below(bytes.length),
      "latin1",
    );
  return bytes;
}

const ODD_VALUES = [
  null,
  true,
  false,
  0,
  -1,
  1.5,
  2 ** 31 - 1,
  2 ** 31,
  1e308,
  2n ** 63n - 1n,
  -(2n ** 63n),
  "",
  "x",
  [],
  {},
  [null],
  [[]],
  [{}],
];

type Place = { holder: any; key: string | number; pointer: string };

export function placesIn(holder: unknown, above = "", places: Place[] = []): Place[] {
  if (typeof holder !== "object" || holder === null || places.length > 2000 || above.length > 200) return places;
  for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
    const pointer = `${above}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;
    places.push({ holder, key, pointer });
    placesIn(holder[key], pointer, places);
  }
  return places;
}

const copyOf = (value: unknown): any =>
  Array.isArray(value)
    ? value.map(copyOf)
    : isJsonObject(value)
      ? Object.fromEntries(
          Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : [[key, copyOf(item)]])),
        )
      : value;

/** Many items, which differ in their names. */
function crowd(dice: Dice, value: unknown): unknown {
  const first = Object.values(value ?? {})[0] ?? "x";
  const size = JSON.stringify(first, (_, item) => (typeof item === "bigint" ? 0 : item)).length;
  const names = Array.from({ length: dice.pick([10_000, LONGEST_TEXT]) / (size + 12) }, (_, i) => `n${i}`);
  if (!Array.isArray(value)) return Object.fromEntries(names.map((name) => [name, first]));
  return names.map((name) => (typeof first === "string" ? name : first.name ? { ...first, name } : first));
}

export function oddValue(dice: Dice, near: unknown, keys: readonly string[] = []): unknown {
  if (typeof near === "string" && !dice.oneIn(4))
    return dice.oneIn(5) ? dice.pick([...NUMBERS, ...KEYS]) : mutatedText(dice, [near]);
  if (typeof near === "number" && !dice.oneIn(4)) return dice.pick(ODD_VALUES.slice(3, 11));
  if (isJsonObject(near) && dice.oneIn(2))
    return {
      ...near,
      [dice.pick([...KEYS, ...keys, ...keys])]: copyOf(dice.pick([...ODD_VALUES, ...keys, Object.keys(near)])),
    };
  if (Array.isArray(near) && dice.oneIn(3)) return [...near, ...copyOf(near)];
  return copyOf(dice.pick(ODD_VALUES));
}

/** A copy with up to three places changed. `keys` are words that mean something to the reader. */
export function mutatedValue(dice: Dice, seed: unknown, keys: readonly string[] = []): any {
  const root = { value: copyOf(seed) };
  for (let left = 1 + dice.below(3); left > 0; left--) {
    const places = placesIn(root);
    const { holder, key } = dice.pick(places);
    const old = holder[key];
    if (dice.oneIn(30)) {
      const name = dice.pick([0, key, "a"]);
      let nested = old;
      for (let depth = dice.pick(DEPTHS.slice(0, -1)); depth > 0; depth--)
        nested = name === 0 ? [nested] : { [name]: nested };
      setOwn(holder, key, nested);
      break;
    }
    if (typeof old === "object" && dice.oneIn(15)) {
      setOwn(holder, key, crowd(dice, old));
      break;
    }
    const isRemoval = holder !== root && dice.oneIn(4);
    if (isRemoval && Array.isArray(holder)) holder.splice(Number(key), 1);
    else if (isRemoval) delete holder[key];
    else if (dice.oneIn(8)) setOwn(holder, key, copyOf((({ holder, key }) => holder[key])(dice.pick(places))));
    else setOwn(holder, key, oddValue(dice, old, keys));
  }
  return root.value;
}
