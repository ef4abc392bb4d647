import fc from "fast-check";
import { expect, test } from "vitest";
import * as q from "../../src/api/quantity.ts";

const SEEDED = { seed: 1 };

test.each([
  ["0.5", "500m", 500, 1],
  ["1000m", "1", 1000, 1],
  ["1.5Gi", "1536Mi", 1_610_612_736_000, 1_610_612_736],
  ["0.5Ki", "512", 512_000, 512],
  ["1024Mi", "1Gi", 1_073_741_824_000, 1_073_741_824],
  ["12e2", "1200", 1_200_000, 1200],
  ["1e3", "1e3", 1_000_000, 1000],
  ["0.1n", "1n", 1, 1],
  ["1e-999999999", "1e-9", 1, 1],
  ["-1500u", "-1500u", -2, -1],
  ["1.500", "1.500", 1500, 2],
  ["0Gi", "0", 0, 0],
  ["9Ei", "9223372036854775807", 2 ** 63 * 1000, 2 ** 63],
])("%s is stored as %s", (text, canonical, milli, whole) => {
  expect([q.canonicalQuantity(text), q.milliValue(text), q.wholeValue(text)]).toEqual([canonical, milli, whole]);
});

test.each(["", "1K", "1ki", "1 Gi", "1GB", "1.2.3", "1e", "1e1.5", "0x10", "1e999999999", "9".repeat(5000)])(
  "refuses %#",
  (text) => expect(() => q.parseQuantity(text)).toThrow(q.QuantityError),
);

test("sums are exact, and written like their first term", () => {
  expect(q.formatQuantity(q.addQuantities("0.1", "0.2"))).toBe("300m");
  expect(q.formatQuantity(q.subtractQuantities("1Gi", "536870912"))).toBe("512Mi");
  expect(q.compareQuantities("9007199254740993", "9007199254740992")).toBe(1);
});

const texts = fc.stringMatching(/^[+-]?[0-9]{1,9}(\.[0-9]{0,12})?(|[numkMGTPE]|[KMGTPE]i|e[+-]?[0-9]{1,2})$/);

test("the stored form keeps the value, and is stable", () => {
  fc.assert(
    fc.property(texts, (text) => {
      const canonical = q.canonicalQuantity(text);
      expect(q.compareQuantities(canonical, text)).toBe(0);
      expect(q.compareQuantities(q.canonicalQuantity(canonical), text)).toBe(0);
    }),
    SEEDED,
  );
});

test("subtraction undoes addition", () => {
  const undoes = (a, b) => q.compareQuantities(q.subtractQuantities(q.addQuantities(a, b), b), a) === 0;
  fc.assert(fc.property(texts, texts, undoes), SEEDED);
});

test("any text is read or refused, never a crash", () => {
  const anyText = fc.string({ unit: fc.constantFrom(..."0159.+-eEiKmx ".split("")) });
  fc.assert(
    fc.property(anyText, (text) => ["bigint", "undefined"].includes(typeof q.tryParseQuantity(text)?.nanos)),
    SEEDED,
  );
});
