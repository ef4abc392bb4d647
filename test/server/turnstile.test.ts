import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { beginMarking } from "../../src/client/heap-marking.ts";
import { inSlices } from "../../src/client/in-slices.ts";
import { Turnstile } from "../../src/server/turnstile.ts";

test("writes begin in order of arrival, and only a few in each turn", async () => {
  const turnstile = new Turnstile();
  const begun = [];
  let arrived = 0;
  const arrive = async (number = arrived++) => begun.push(await Promise.resolve(turnstile.enter()).then(() => number));
  for (let i = 0; i < 400; i++) void arrive();
  await Promise.resolve().then().then();
  while (begun.length < 420) {
    const before = begun.length;
    await nextTurn();
    if (arrived < 420) void arrive();
    expect(begun.length - before).toBeLessThanOrEqual(64);
  }
  expect(begun).toEqual(Array.from({ length: 420 }, (_, i) => i));
});

test("writes in bulk and sliced work stand aside while the heap is marked, and then go on", async () => {
  const turnstile = new Turnstile();
  let [begun, isSliceDone, hasYielded] = [0, false, false];
  const end = beginMarking();
  setImmediate(() => (hasYielded = true));
  const sliced = inSlices(() => !hasYielded).then(() => (isSliceDone = true));
  const writes = Array.from({ length: 100 }, () => Promise.resolve(turnstile.enter()).then(() => begun++));
  for (let turn = 0; turn < 10; turn++) await nextTurn();
  expect([begun, isSliceDone]).toEqual([64, false]);
  end();
  await Promise.all([sliced, ...writes]);
  expect(begun).toBe(100);
});
