import { controllers, selectControllers, type Controller } from "../controllers/index.ts";
import { startDispatcher } from "../dispatch/index.ts";
import { startSimulatedNodes } from "../node/simulated/index.ts";

/** What `--controllers` chooses among: the stock controllers, and the parts that only Berth has. */
const PARTS: Readonly<Record<string, Controller>> = {
  ...controllers,
  scheduler: (runtime) => startDispatcher(runtime, { schedulerNames: ["berth", "default-scheduler"] }),
  "simulated-nodes": startSimulatedNodes,
};

export function selectParts(list: string): Controller[] {
  return selectControllers(list, PARTS);
}
