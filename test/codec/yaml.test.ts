import fc from "fast-check";
import { expect, test } from "vitest";
import { DecodeError } from "../../src/api/codec/error.ts";
import { stringifyJson } from "../../src/api/codec/json.ts";
import { parseYaml, parseYamlDocuments, stringifyYaml } from "../../src/api/codec/yaml.ts";
import { YAML_CASES } from "./yaml-cases.ts";

test.each(YAML_CASES)("%s is read as kubectl reads it, and written so that it reads back", (text, value) => {
  expect(stringifyJson(parseYaml(text))).toBe(stringifyJson(value));
  expect(stringifyJson(parseYaml(stringifyYaml(value)))).toBe(stringifyJson(value));
});

const FILE = "# two objects\n---\na: |\n  é\n  b\n---\n---\nc: 1\n";
const utf16 = Buffer.from(`\uFEFF${FILE}`, "utf16le");

test.each([
  ["plain", FILE],
  ["with CRLF", FILE.replaceAll("\n", "\r\n")],
  ["with a BOM", `\uFEFF${FILE}`],
  ["as UTF-8 with a BOM", Buffer.from(`\uFEFF${FILE}`)],
  ["as UTF-16LE", utf16],
  ["as UTF-16BE", Buffer.from(utf16).swap16()],
  ["as JSON objects in a row", '{\n\t"a": "é\\nb\\n"\n}{"c": 1}\n'],
  ["as JSON objects in YAML documents", '{"a": "é\\nb\\n"}\n---\n{"c": 1}'],
])("a file saved %s gives the same documents", (_, input) => {
  expect(parseYamlDocuments(input)).toEqual([{ a: "é\nb\n" }, { c: 1 }]);
});

const laughs = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`).join("\n");

test.each([
  ["bad indentation", "a:\n  b: 1\n c: 2\n", "line 3, column 2: bad indentation"],
  ["an unknown alias", "a: *b", /^line 1, column \d: unidentified alias/],
  ["infinity", "a: [.inf]", "a[0]: JSON has no infinity"],
  ["a merge of a scalar", "a: {<<: 1}", "a: << needs a mapping"],
  ["two documents", "a: 1\n---\nb: 1", "expected one YAML document, but found 2"],
  ["bytes that are no text", Uint8Array.of(0x61, 0xff), "not valid UTF-8"],
  ["aliases that multiply", `a0: &a0 x\n${laughs}`, "aliases may not expand"],
  ["a long string aliased often", `[&a ${"x".repeat(100_000)}${", *a".repeat(100)}]`, "aliases may not expand"],
  ["an alias inside its anchor", "&a [*a]", "may not nest"],
  ["deep nesting", "[".repeat(100_000), "may not nest"],
  ["deep nesting of blocks", "- ".repeat(100_000), "may not nest"],
])("%s is refused", (_, text, message) => {
  expect(() => parseYaml(text)).toThrow(DecodeError);
  expect(() => parseYaml(text)).toThrow(message);
});

test("an object nested to the limit can be written and read", () => {
  const text = `${'{"a":'.repeat(1000)}1${"}".repeat(1000)}`;
  expect(JSON.stringify(parseYaml(stringifyYaml(JSON.parse(text))))).toBe(text);
});

test("an alias is a copy", () => {
  const [first, second] = parseYaml("[&x {}, *x]") as object[];
  expect(first).not.toBe(second);
});

test("a duplicate key is reported when asked", () => {
  const duplicates = [];
  expect(parseYaml("a:\n  b: 1\n  b: 2\n", duplicates)).toEqual({ a: { b: 2 } });
  expect(duplicates).toEqual(["b"]);
});

test("absent members are left out, and dates are quoted for other readers", () => {
  expect(stringifyYaml({ a: undefined, b: ["2001-12-14", 1e21] })).toBe('b:\n- "2001-12-14"\n- 1e+21\n');
});

test("any JSON value reads back", () => {
  const readsBack = (value) => {
    expect(stringifyJson(parseYaml(stringifyYaml([value])))).toBe(JSON.stringify([value]));
  };
  fc.assert(fc.property(fc.jsonValue({ stringUnit: "grapheme" }), readsBack), { seed: 1 });
});
