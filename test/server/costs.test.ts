// Small inputs that would cost seconds or gigabytes. Each is refused by a count, and its ordinary neighbour is not.
import { expect, test } from "vitest";
import { invalid } from "../../src/api/errors.ts";
import { FieldPath } from "../../src/api/field-path.ts";
import * as cel from "../../src/cel/index.ts";
import { compileRegex } from "../../src/cel/regex.ts";
import { parseKubeconfig } from "../../src/client/kubeconfig.ts";
import { compileJsonPath } from "../../src/server/custom-resources/json-path.ts";
import { compileValues } from "../../src/server/custom-resources/schema/values.ts";
import { list, text } from "../support/custom-resources.ts";

test.each([
  { pattern: "^([a-z]{1,63}\\.){1,10}[({]\\({1000}$", isTooLarge: false },
  { pattern: "[ab]{1000}".repeat(51), isTooLarge: true },
  { pattern: `(${"[)]".repeat(60)}){1000}`, isTooLarge: true },
  { pattern: `((${"a".repeat(60)}){30}){30}`, isTooLarge: true },
])("a pattern is sized with its repeats written out: $pattern", ({ pattern, isTooLarge }) => {
  expect(compileRegex(pattern)).toEqual(isTooLarge ? expect.stringContaining("too large") : expect.any(Object));
});

test.each([
  { schema: { ...text, pattern: "^a{1000}" }, count: 10, faults: [] },
  { schema: { ...text, pattern: "^a{1000}" }, count: 100, faults: [/would take over/] },
  { schema: { ...text, not: { pattern: "^b{1000}" } }, count: 100, faults: [/would take over/] },
])("an object's patterns share one budget: $count strings", ({ schema, count, faults }) => {
  const at = FieldPath.root();
  compileValues(list(schema))(Array(count).fill("a".repeat(1000)), at);
  expect(at.faults.map(({ message }) => message)).toEqual(faults.map((fault) => expect.stringMatching(fault)));
});

test("CEL charges for a pattern's real size", () => {
  const program = cel.compile("text.matches('^a{1000}')", { variables: { text: cel.STRING } });
  const outcomes = [1000, 100_000].map((length) => program.evaluate({ text: "a".repeat(length) }));
  expect(outcomes).toEqual([true, cel.COST_LIMIT_EXCEEDED]);
});

test("a printer column that multiplies its matches finds nothing", () => {
  const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
  expect(["..a", "..a..a..a..a"].map((path) => compileJsonPath(path)(nested(300)).length)).toEqual([300, 0]);
});

test("a fault in each item of a long list does not quote the list for each", () => {
  const [at, items] = [FieldPath.root(), Array(20_000).fill("item")];
  for (const index of items.keys()) at.at(index).invalid(items, "is wrong");
  const { message } = invalid({ group: "", kind: "Thing" }, "a", at.faults);
  expect(message).toMatch(/, and \d+ more\]$/);
  expect(message.length).toBeLessThan(300_000);
});

test("a kubeconfig says where it holds something other than text", async () => {
  await expect(parseKubeconfig("users: [{name: a, user: {token: 123}}]", "/")).rejects.toThrow(
    "users[0].user.token must be text",
  );
});
