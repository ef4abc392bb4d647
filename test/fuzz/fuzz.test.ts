import { expect, test } from "vitest";
import { fuzz, type Report } from "./runner.ts";

test("every parser meets damaged input with its own error, in a small heap", async () => {
  const reports: Report[] = [];
  // The limit is of CPU time, and only tells a blow-up from ordinary work.
  await fuzz({ names: [], seed: 1, scale: 1, slowSeconds: 10 }, (report) => reports.push(report));
  expect(reports.flatMap(({ fault }) => fault ?? [])).toEqual([]);
  // Inputs that never get past a parser's first check would prove little.
  expect(reports.length).toBeGreaterThan(20);
  expect(reports.filter(({ tally }) => tally.accepted === 0)).toEqual([]);
}, 180_000);
