// With --version, the kubelet and kube-proxy read their flags, print a line and exit; they start nothing.
import { execFile } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { kubeBinary } from "../../harness/binaries.ts";
import { FLAG_TYPES, isAccepted } from "../flags/cases.ts";

const seed = Number(process.env.SEED ?? 1);
const numRuns = Number(process.env.RUNS ?? 70);

function isAcceptedBy({ program, version, flag }, texts) {
  const args = ["--version", ...[texts].flat().map((text) => `${flag}=${text}`)];
  return new Promise((resolve) => execFile(kubeBinary(program, version), args, (error) => resolve(!error)));
}

test.concurrent.each(FLAG_TYPES)("$type agrees with $real.program", async ({ Var, real, accepts, refuses, texts }) => {
  const generated = [...new Set(fc.sample(texts, { seed, numRuns }))];
  const disagreements = [];
  for (const given of [...accepts, ...refuses, ...generated]) {
    const isReal = await isAcceptedBy(real, given);
    if (isReal !== isAccepted(Var, given)) disagreements.push({ given, isReal });
  }
  expect(disagreements).toEqual([]);
  const share = generated.filter((text) => isAccepted(Var, text)).length / generated.length;
  expect(Math.min(share, 1 - share)).toBeGreaterThan(0.15);
});
