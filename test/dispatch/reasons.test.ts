import { expect, test } from "vitest";
import { jobs, pods } from "../../src/api/resources.ts";
import { job, pod, range } from "./manifests.ts";
import { stage } from "./stage.ts";

test.each([
  ["keeps moving", 21, true],
  ["comes to rest", 3, false],
])("a flood of arrivals on a cluster that %s all have reasons within %i s", async (_, seconds, isMoving) => {
  const s = await stage(1);
  const told = () => new Set(s.writes.filter((write) => write.startsWith("patch jobs"))).size;
  await s.create(pods, pod("holder", 8));
  await s.create(jobs, ...range(200).map((i) => job(`j${i}`, 1, 8)));
  expect(told()).toBeLessThan(60);
  for (const second of range(seconds)) {
    if (isMoving) await s.create(pods, pod(`small-${second}`, 0));
    await s.advance(1000);
    if (isMoving && second === 9) expect(told()).toBeLessThan(110);
  }
  expect(told()).toBe(200);
});
