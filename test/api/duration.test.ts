import fc from "fast-check";
import { expect, test } from "vitest";
import {
  formatAge,
  formatDurationMs,
  formatDurationNanos,
  parseDurationMs,
  parseDurationNanos,
} from "../../src/api/duration.ts";

test.each([
  ["0", 0, "0s"],
  ["90m", 5_400_000, "1h30m0s"],
  ["-1.5s", -1500, "-1.5s"],
  [".5h10s", 1_810_000, "30m10s"],
  ["1500us", 1.5, "1.5ms"],
])("%s", (text, ms, written) => {
  expect([parseDurationMs(text), formatDurationMs(ms)]).toEqual([ms, written]);
});

test.each(["", "5", "1d", "s", ".s", "1h 2m", "--1s", "2562048h"])("refuses %j", (text) => {
  expect(parseDurationMs(text)).toBeUndefined();
});

test("every duration reads back", () => {
  const nanos = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
  fc.assert(
    fc.property(
      nanos,
      fc.bigInt(0n, 62n),
      (n, shift) => parseDurationNanos(formatDurationNanos(n >> shift)) === n >> shift,
    ),
    { seed: 1 },
  );
});

test.each([
  [-5, "<invalid>"],
  [-1, "0s"],
  [119, "119s"],
  [120, "2m"],
  [330, "5m30s"],
  [10_799, "179m"],
  [12_600, "3h30m"],
  [47 * 3600, "47h"],
  [76 * 3600, "3d4h"],
  [800 * 86_400, "2y70d"],
])("an age of %i s is %s", (seconds, shown) => expect(formatAge(seconds * 1000)).toBe(shown));
