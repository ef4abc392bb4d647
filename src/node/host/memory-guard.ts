import { processTrees } from "./process-table.ts";
import type { Run } from "./run.ts";
import { isOverLimit } from "./tree-memory.ts";

/** Kills each run whose processes together hold more memory than its limit. It costs nothing if none has one. */
export async function enforceMemoryLimits(runs: readonly Run[]): Promise<void> {
  const limited = runs.filter(({ record }) => record.memoryLimitBytes !== undefined && record.signal !== "SIGKILL");
  for (const [run, tree] of processTrees(limited)) {
    const { memoryLimitBytes = Infinity } = run.record;
    if (!(await isOverLimit(tree, memoryLimitBytes)) || !run.isGrowing()) continue;
    const message = `killed for using more than its memory limit of ${Math.round(memoryLimitBytes / 2 ** 20)}Mi`;
    run.note({ fault: { reason: "OOMKilled", message } });
    run.kill();
  }
}
