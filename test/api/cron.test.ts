import { CronExpressionParser } from "cron-parser";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CronError, parseSchedule } from "../../src/api/cron.ts";

test.each([
  ["*/15 * * * *", "UTC", "2026-01-01T00:15:00Z", "2026-01-01T00:30:00Z"],
  ["@monthly", "Asia/Kolkata", "2026-01-15T00:00:00Z", "2026-01-31T18:30:00Z"],
  ["@every 90s", "UTC", "2026-01-01T00:00:00.400Z", "2026-01-01T00:01:30Z"],
  ["0 0 13 * fri", "UTC", "2026-01-03T00:00:00Z", "2026-01-09T00:00:00Z"],
  ["0 0 29 2 *", "UTC", "2026-01-01T00:00:00Z", "2028-02-29T00:00:00Z"],
  ["0 0 30 2 *", "UTC", "2026-01-01T00:00:00Z", undefined],
  ["CRON_TZ=Asia/Tokyo 0 9 * * *", "UTC", "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"],
  // The clocks skip 02:30 on 8 March, and show 01:30 twice on 1 November.
  ["30 2 * * *", "America/New_York", "2026-03-08T00:00:00Z", "2026-03-09T06:30:00Z"],
  ["0 0 9 3 *", "America/New_York", "2026-03-08T05:00:00Z", "2026-03-09T04:00:00Z"],
  ["30 1 * * *", "America/New_York", "2026-11-01T05:30:00Z", "2026-11-01T06:30:00Z"],
])("%s in %s after %s fires at %s", (text, zone, after, want) => {
  expect(parseSchedule(text, zone).next(Date.parse(after))).toBe(want && Date.parse(want));
});

test("any text is a schedule or a CronError", () => {
  const word = fc.string({ unit: fc.constantFrom(..."0159*?/-,@ ".split(""), "mon", "TZ="), maxLength: 5 });
  fc.assert(
    fc.property(fc.array(word, { minLength: 4, maxLength: 6 }), (words) => {
      try {
        expect(parseSchedule(words.join(" "), "UTC").next(0) ?? 1).toBeGreaterThan(0);
      } catch (error) {
        expect(error).toBeInstanceOf(CronError);
      }
    }),
    { seed: 1 },
  );
});

test("agrees with cron-parser where the dialects overlap", () => {
  const field = (min, max) =>
    fc.oneof(
      fc.constant("*"),
      fc.integer({ min, max }).map(String),
      fc
        .tuple(fc.integer({ min, max: max - 2 }), fc.integer({ min: 1, max: 4 }))
        .map(([low, step]) => `${low}-${max - 1}/${step}`),
    );
  const text = fc
    .tuple(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 6))
    .map((all) => all.join(" "));
  fc.assert(
    fc.property(text, fc.integer({ min: 1.7e12, max: 1.9e12 }), (schedule, afterMs) => {
      const theirs = CronExpressionParser.parse(schedule, { currentDate: afterMs, tz: "UTC" }).next().getTime();
      expect(parseSchedule(schedule, "UTC").next(afterMs)).toBe(theirs);
    }),
    { seed: 1 },
  );
});
