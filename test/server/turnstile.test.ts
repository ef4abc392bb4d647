import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Turnstile } from "../../src/server/turnstile.ts";

test("writes begin in order of arrival, and only a few in each turn", async () => {
  const turnstile = new Turnstile();
  const begun = [];
  let arrived = 0;
  const arrive = async (number = arrived++) => begun.push(await Promise.resolve(turnstile.enter()).then(() => number));
  for (let i = 0; i < 100; i++) void arrive();
  await Promise.resolve().then().then();
  while (begun.length < 120) {
    const before = begun.length;
    await nextTurn();
    if (arrived < 120) void arrive();
    expect(begun.length - before).toBeLessThanOrEqual(16);
  }
  expect(begun).toEqual(Array.from({ length: 120 }, (_, i) => i));
});
