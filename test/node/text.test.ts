import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { commandJob } from "../../src/cli/submit/command-job.ts";
import { expand } from "../../src/node/host/environment.ts";
import { readLog } from "../../src/node/host/log-file.ts";
import { scratch } from "../support/real-cluster.ts";
import { textOf } from "./support.ts";

const variables = new Map([
  ["A", "1"],
  ["B", "$(A)"],
]);

test.each([
  ["$(A)-$(A)", "1-1"],
  ["$(B)", "$(A)"],
  ["$(NONE) $A ${A} $", "$(NONE) $A ${A} $"],
  ["$$(A) $$$(A) $$", "$(A) $1 $"],
  ["$(A $$", "$(A $"],
  ["$(constructor)", "$(constructor)"],
])("%s expands to %s", (text, want) => {
  expect(expand(text, variables)).toBe(want);
});

test("a submitted argument reaches the process as it was typed", () => {
  const word = fc.array(fc.constantFrom("$", "(", ")", "A", "$(A)", "&", "'")).map((parts) => parts.join(""));
  const property = fc.property(word, (typed) => {
    const { template } = commandJob([typed], { gpus: 0, pods: 1, queue: "q" }, { umask: 0o22 }).spec;
    expect(expand(template.spec.containers[0].command[0], variables)).toBe(typed);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a tail is the last lines, wherever the chunks fall", async () => {
  const folder = scratch();
  onTestFinished(folder.remove);
  const path = join(folder.dir, "log");
  const line = fc.constantFrom(0, 1, 65_534, 65_535, 65_536).map((length) => `${"x".repeat(length)}\n`);
  const property = fc.asyncProperty(
    fc.array(line, { maxLength: 5 }),
    fc.boolean(),
    fc.nat(7),
    async (whole, isCut, tailLines) => {
      const lines = isCut ? [...whole, "end"] : whole;
      writeFileSync(path, lines.join(""));
      return (
        (await textOf(readLog({ logPath: path, isGrowing: () => false }, { tailLines }))) ===
        lines.slice(Math.max(lines.length - tailLines, 0)).join("")
      );
    },
  );
  await fc.assert(property, { seed: 1 });
});
