import type { RE2JS } from "re2js";
import { fail } from "../errors.ts";
import { scanCost, spend, times } from "../meter.ts";
import { func, method, type Overload, type Traits } from "../overload.ts";
import { compileRegex, matchWork } from "../regex.ts";
import { BOOL, INT, listType, STRING } from "../types.ts";

function matchCost(textSize: number, patternSize: number): number {
  return times(scanCost(textSize + 1), Math.ceil(patternSize / 4));
}

const COST_PER_INSTRUCTION = 4;
const WORK_PER_COST = 50;

/** Kubernetes' price goes by the pattern's text, which repeats can make a thousandth of its real size. */
function regex(pattern: string, text: string): RE2JS {
  const compiled = compileRegex(pattern, (size) => spend(size * COST_PER_INSTRUCTION));
  if (typeof compiled === "string") return fail(compiled);
  spend(
    Math.max(0, Math.floor(matchWork(compiled, text.length) / WORK_PER_COST) - matchCost(text.length, pattern.length)),
  );
  return compiled;
}

const matches = (text: string, pattern: string): boolean => regex(pattern, text).test(text);

function findAll(text: string, pattern: string, limit = -1n): string[] {
  const matcher = regex(pattern, text).matcher(text);
  const found: string[] = [];
  let lastEnd = -1;
  while ((limit < 0n || found.length < limit) && matcher.find()) {
    // RE2 does not count an empty match that touches the one before.
    if (matcher.end() !== lastEnd) found.push(matcher.group() ?? "");
    lastEnd = matcher.end();
  }
  return found;
}

function searches(name: string): Traits {
  return {
    cost: matchCost,
    resultSize: name === "matches" ? undefined : (text) => text.size,
    literalFault: (pattern, position) =>
      position === 1 && typeof compileRegex(pattern) === "string" ? `invalid ${name} argument` : undefined,
  };
}

export function patterns(): Overload[] {
  return [
    method("matches", [STRING, STRING], BOOL, matches, searches("matches")),
    func("matches", [STRING, STRING], BOOL, matches, { ...searches("matches"), estimate: () => 1 }),
    method("find", [STRING, STRING], STRING, (text, pattern) => findAll(text, pattern, 1n)[0] ?? "", searches("find")),
    method("findAll", [STRING, STRING], listType(STRING), findAll, searches("findAll")),
    method("findAll", [STRING, STRING, INT], listType(STRING), findAll, searches("findAll")),
  ];
}
