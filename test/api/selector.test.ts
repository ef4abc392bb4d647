import fc from "fast-check";
import { expect, test } from "vitest";
import { ApiError } from "../../src/api/errors.ts";
import * as s from "../../src/api/selector.ts";

const SEEDED = { seed: 1 };
const labels = { app: "web", gpus: "8", empty: "", in: "notin" };

test.each([
  ["", true],
  [" app == web , gpus ", true],
  ["app=db", false],
  ["app!=db,tier!=x", true],
  ["app in (db,web),tier notin (x)", true],
  ["empty in ()", true],
  ["empty=,!tier", true],
  ["tier=", false],
  ["gpus>4,gpus<10", true],
  ["app>4", false],
  ["in in (notin)", true],
  ["constructor", false],
])("%j matches: %s", (text, matches) => {
  expect(s.compileRequirements(s.parseLabelSelector(text))(labels)).toBe(matches);
});

test.each(["a,", "=b", "a b", "a=b=c", "a in b", "a in (b", "!a=b", "a>x", "-a", "a=b c", "a/b/c"])(
  "refuses %j",
  (text) => {
    expect(() => s.parseLabelSelector(text)).toThrow(ApiError);
  },
);

test("a missing selector matches nothing, and an empty one everything", () => {
  expect([undefined, {}].map((selector) => s.compileLabelSelector(selector)(labels))).toEqual([false, true]);
});

const word = fc.constantFrom("a", "b", "in", "x.io/y");
const value = fc.constantFrom("", "1", "notin");
const selectors = fc.record({
  matchLabels: fc.dictionary(word, value),
  matchExpressions: fc.array(
    fc.oneof(
      fc.record({ key: word, operator: fc.constantFrom("In", "NotIn"), values: fc.array(value, { minLength: 1 }) }),
      fc.record({ key: word, operator: fc.constantFrom("Exists", "DoesNotExist") }),
    ),
    { maxLength: 2 },
  ),
});

test("a selector's text selects what the selector does", () => {
  fc.assert(
    fc.property(selectors, fc.dictionary(word, value), (selector, given) => {
      const reread = s.compileRequirements(s.parseLabelSelector(s.formatLabelSelector(selector)));
      expect(reread(given)).toBe(s.compileLabelSelector(selector)(given));
    }),
    { ...SEEDED, numRuns: 500 },
  );
});

test("field selectors carry any value", () => {
  const text = fc.string({ unit: fc.constantFrom(..."a\\,=! ".split("")) });
  const requirements = fc.array(fc.record({ field: word, operator: fc.constantFrom("=", "!="), value: text }));
  fc.assert(
    fc.property(requirements, (list) => {
      expect(s.parseFieldSelector(s.formatFieldSelector(list))).toEqual(list);
    }),
    SEEDED,
  );
});

test.each(["a", "a=b=c", "a=\\b", "a=b\\", "unknown=1"])("refuses the field selector %j", (text) => {
  const readerOf = (field) => (field === "a" ? String : undefined);
  expect(() => s.compileFieldSelector(s.parseFieldSelector(text), readerOf)).toThrow(ApiError);
});
