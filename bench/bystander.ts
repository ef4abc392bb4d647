import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "./client.ts";
import { round } from "./fixtures.ts";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const PAUSE_MS = 10;

/** How long somebody else's reads and writes of one object take while the work goes on. */
export async function besideBystander(
  api: Client,
  work: () => Promise<unknown>,
): Promise<{ readonly bystanderP99Ms: number; readonly bystanderWorstMs: number }> {
  const bystander = api.another();
  await bystander.call("POST", CONFIG_MAPS, { metadata: { name: "bystander" } });
  const path = `${CONFIG_MAPS}/bystander`;
  const timesMs: number[] = [];
  const working = { isOver: false };
  const keepCalling = async (): Promise<void> => {
    for (let turn = 0; !working.isOver; turn++) {
      const startMs = performance.now();
      await (turn % 2 === 0 ? bystander.patch(path, { data: { turn: `${turn}` } }) : bystander.call("GET", path));
      timesMs.push(performance.now() - startMs);
      await sleep(PAUSE_MS);
    }
  };
  await Promise.all([keepCalling(), work().finally(() => (working.isOver = true))]);
  timesMs.sort((a, b) => a - b);
  const at = (share: number): number => round(timesMs[Math.ceil(share * timesMs.length) - 1] ?? NaN);
  return { bystanderP99Ms: at(0.99), bystanderWorstMs: at(1) };
}
