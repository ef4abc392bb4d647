import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { killRounds } from "./kill-rounds.ts";

test("kill -9 under load loses no acknowledged write, and no version is used again", async () => {
  const { secretWrites, jobWrites, contendedCalls } = await killRounds({ rounds: 5, seed: 1 });
  expect(Math.min(secretWrites, jobWrites, contendedCalls)).toBeGreaterThan(0);
}, 180_000);

test("the rounds notice a folder that forgets", async () => {
  const afterKill = (dataDir, round) =>
    round === 1
      ? cpSync(dataDir, `${dataDir}-old`, { recursive: true })
      : cpSync(`${dataDir}-old`, dataDir, { recursive: true });
  await expect(killRounds({ rounds: 4, seed: 1, afterKill })).rejects.toThrow(
    /went back|was reused|holds|linearizable/,
  );
}, 180_000);
