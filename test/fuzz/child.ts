// Tries inputs until it is done or dies. It notes each in a file first, so that the runner can tell which one killed it.
import { openSync, writeSync } from "node:fs";
import { inspect } from "node:util";
import { ApiError } from "../../src/api/errors.ts";
import { Dice } from "./dice.ts";
import type { Job, Report } from "./runner.ts";
import { type Target, TARGETS } from "./targets.ts";

/** The engine's own errors, which a catch-all may have dressed up as clean ones. */
const DISGUISED =
  /Maximum call stack|Cannot (read|convert|mix|destructure)|is not (a function|iterable)|Invalid (string|array) length/;

const { names, seed, scale, first, slowSeconds, progressPath, isShown }: Job = JSON.parse(process.argv[2]);
const progress = openSync(progressPath, "w");
const report = (message: Report) => new Promise((sent) => process.send(message, sent));

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function faultOf({ errors }: Target, error): string | undefined {
  const isOwn = errors.includes(error?.constructor) && !(error instanceof ApiError && error.code === 500);
  return isOwn && !DISGUISED.test(error.message)
    ? undefined
    : String(error?.stack ?? inspect(error))
        .split("\n", 4)
        .map((line) => line.slice(0, 200))
        .join("\n");
}

for (const name of names.length > 0 ? names : Object.keys(TARGETS)) {
  if (first && first.name !== name && !first.isPassed) continue;
  const target = TARGETS[name];
  let index = first && !first.isPassed ? first.index : 0;
  if (first) first.isPassed = true;
  const tally = { name, accepted: 0, refused: 0 };
  for (const end = isShown ? index + 1 : target.runs * scale; index < end; index++) {
    writeSync(progress, JSON.stringify({ name, index }).padEnd(80), 0);
    const input = target.make(new Dice(seed * 1_000_003 + index));
    if (isShown) console.log(inspect(input, { depth: 12, maxStringLength: 2000, maxArrayLength: 8 }));
    const startSeconds = cpuSeconds();
    let fault: string | undefined;
    try {
      await target.run(input);
      tally.accepted++;
    } catch (error) {
      fault = faultOf(target, error);
      tally.refused++;
    }
    const seconds = cpuSeconds() - startSeconds;
    // The first input also pays for what is loaded on first use.
    if (seconds > slowSeconds && (tally.accepted + tally.refused > 1 || isShown))
      fault ??= `slow\n${seconds.toFixed(1)} s of CPU`;
    if (fault) await report({ fault: { name, index, fault } });
  }
  await report({ tally });
}
process.exit(0);
