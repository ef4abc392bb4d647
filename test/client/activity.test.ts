import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Activity } from "../../src/client/activity.ts";

const DAY_MS = 86_400_000;

test("a rest lasts while other work goes on, and does not keep `settle` waiting by itself", async () => {
  const activity = new Activity();
  const steps: string[] = [];
  async function pass(name: string) {
    activity.begin();
    await activity.rest(DAY_MS);
    await activity.rest(DAY_MS);
    steps.push(name);
    activity.end();
  }
  void pass("rested");
  activity.begin();
  const settled = activity.settle();
  for (let turn = 0; turn < 10; turn++) await nextTurn();
  steps.push("other");
  activity.end();
  await settled;
  expect(steps).toEqual(["other", "rested"]);
});

test("a rest ends by itself", async () => {
  const activity = new Activity();
  activity.begin();
  await expect(activity.rest(0)).resolves.toBeUndefined();
});
