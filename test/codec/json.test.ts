import fc from "fast-check";
import { expect, test } from "vitest";
import { DecodeError } from "../../src/api/codec/error.ts";
import { parseJson, parseTrustedJson, stringifyJson } from "../../src/api/codec/json.ts";

test.each([
  ["9007199254740991", 9007199254740991],
  ["[9007199254740993,-9223372036854775808]", [9007199254740993n, -9223372036854775808n]],
  ['{"a":"9007199254740993","b\\"":9007199254740993}', { a: "9007199254740993", 'b"': 9007199254740993n }],
  ['["\\\\",18446744073709551615]', ["\\", 18446744073709551615n]],
  ["0.12345678901234568", 0.12345678901234568],
])("%s is read and written exactly", (text, value) => {
  expect(parseJson(text)).toEqual(value);
  expect(stringifyJson(value)).toBe(text);
});

test.each([
  ['{"a":1,"b":"\\"a\\":"}', []],
  ['[{"a":1},{"a":1}]', []],
  ['{"a":1,"\\u0061":2,"a":3}', ["a"]],
  ['{"s":[0,{"x":{"k":1,"k":2}}],"t":1,"t":1}', ["s[1].x.k", "t"]],
  ['{"__proto__":1,"__proto__":2}', ["__proto__"]],
])("%s has the duplicates %j", (text, want) => {
  const duplicates = [];
  expect(parseJson(text, duplicates)).toEqual(JSON.parse(text));
  expect(duplicates).toEqual(want);
});

test.each(["", "{", '{"a":1}x', '"open', "{9007199254740993:1}"])("%j is refused", (text) => {
  expect(() => parseJson(text, [])).toThrow(DecodeError);
});

test("nesting is limited, but not brackets in strings, nor what a server has accepted", () => {
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  expect(parseJson(nested(1000))).toHaveLength(1);
  expect(() => parseJson(nested(1100))).toThrow("may not nest");
  expect(() => parseJson('{"a":'.repeat(500_000))).toThrow("may not nest");
  expect(parseJson(`"${nested(5000)}"`)).toHaveLength(10_000);
  expect(parseTrustedJson(nested(10_000))).toHaveLength(1);
});

test("any JSON is read as the engine reads it, beside a big integer too", () => {
  const values = fc.jsonValue().filter((value) => !/\d{16}/.test(JSON.stringify(value)));
  const readsAlike = (value, indent) => {
    const text = JSON.stringify(value, undefined, indent);
    const duplicates = [];
    expect(parseJson(`[${text},9007199254740993]`, duplicates)).toEqual([JSON.parse(text), 9007199254740993n]);
    expect(duplicates).toEqual([]);
  };
  fc.assert(fc.property(values, fc.nat(2), readsAlike), { seed: 1 });
});
