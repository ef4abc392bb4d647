import fc from "fast-check";
import { expect, test } from "vitest";
import { stringifyJson } from "../../src/api/codec/json.ts";
import { SharingParser } from "../../src/api/codec/sharing-parser.ts";

const key = fc.constantFrom("a", "b", "0", "__proto__", "", '"', "\\", '":{', "é");
const scalar = fc.constantFrom(null, true, 0, 1, 12, 2n ** 62n, "", "]", "},{", '"', "\\", "a,b");
const { object } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4 }, scalar, fc.array(tie("value"), { maxLength: 3 }), tie("object")),
  object: fc.array(fc.tuple(key, tie("value")), { maxLength: 3 }).map(Object.fromEntries),
}));

test("every document comes back as it was written, whatever came before and after it", () => {
  fc.assert(
    fc.property(fc.array(object, { minLength: 20, maxLength: 60 }), (documents) => {
      const parser = new SharingParser();
      const texts = documents.map((document) => stringifyJson(document));
      expect(texts.map((text) => parser.parse(text)).map((value) => stringifyJson(value))).toEqual(texts);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("equal parts are shared, also after many keys that are data", () => {
  const parser = new SharingParser();
  const documents = Array.from({ length: 200 }, (_, i) => ({
    byAddress: { [`10.0.0.${i}`]: { ports: [[i], "]"] } },
    spec: { node: `n${i}`, containers: [{ name: "main" }] },
  }));
  const parsed = documents.map((document) => parser.parse(JSON.stringify(document)));
  expect(parsed).toEqual(documents);
  expect(new Set(parsed.map(({ spec }) => spec.containers)).size).toBe(1);
});

test("parts that take turns come to be shared, also after a long run of unique ones", () => {
  const parser = new SharingParser();
  const documents = Array.from({ length: 1500 }, (_, i) => ({ labels: { owner: i < 200 ? i : -1 - (i % 3) } }));
  const parsed = documents.map((document) => parser.parse(JSON.stringify(document)));
  expect(parsed).toEqual(documents);
  expect(new Set(parsed.slice(-300).map(({ labels }) => labels)).size).toBe(3);
});
