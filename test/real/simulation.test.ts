// The published experiments, on the public traces.
import { join } from "node:path";
import { expect, test } from "vitest";
import { berth } from "../cli/support.ts";

const TRACES = join(process.env.BERTH_TEST_DATA ?? join(import.meta.dirname, "../../../shared/data"), "traces");

async function simulate(line) {
  const { code, stdout, stderr } = await berth(["simulate", ...line.split(" "), "-o", "json"], { cwd: TRACES });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

test("on KTH, easy matches the reference and the default halves its slowdown", async () => {
  const [easy, own] = (await simulate("replay KTH-SP2-1996-2.1-cln.swf --policy easy,default")).runs;
  const reference = { jobs: 28_467, meanWaitSeconds: 6891, meanBoundedSlowdown: 92.8, maxWaitSeconds: 262_194 };
  for (const [name, value] of Object.entries(reference))
    expect(Math.abs(easy[name] / value - 1), name).toBeLessThan(0.03);
  expect(own.jobs).toBe(reference.jobs);
  expect(own.meanBoundedSlowdown).toBeLessThanOrEqual(46);
  expect(own.maxWaitSeconds).toBeLessThanOrEqual(2 * easy.maxWaitSeconds);
});

test("on Philly, the default halves fifo's mean wait, and gangs wait no longer", async () => {
  const line = "replay philly-sep-oct.csv --fleet 80xa100-8 --queues philly-tenants.csv --policy fifo,default";
  const [fifo, own] = (await simulate(line)).runs;
  const longestOfGangs = ({ bySize }) =>
    Math.max(...bySize.filter(({ size }) => parseInt(size) > 8).map(({ maxWaitSeconds }) => maxWaitSeconds));
  expect([own.jobs, fifo.jobs]).toEqual([52_849, 52_849]);
  expect(own.meanWaitSeconds).toBeLessThanOrEqual(fifo.meanWaitSeconds / 2);
  expect(longestOfGangs(own)).toBeGreaterThan(0);
  expect(longestOfGangs(own)).toBeLessThanOrEqual(longestOfGangs(fifo));
});

// FGD's figures are means of ten seeds. Three keep the suite short.
test.each([
  ["default", 95.39],
  ["gpushare60", 91.4],
  ["gpuspec25", 94.74],
  ["multigpu30", 96.46],
])("packing the %s list beats FGD's %d", async (list, fgd) => {
  const line = `pack --nodes openb_node_list_gpu_node.csv --pods openb_pod_list_${list}.csv --seed 42-44`;
  expect((await simulate(line)).allocatedPercent).toBeGreaterThan(fgd);
});
