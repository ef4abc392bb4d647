import { ignoreNotFound } from "../../api/errors.ts";
import { nodes } from "../../api/resources.ts";
import type { Node } from "../../api/types/core-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { isSimulated } from "../../model/node-kinds.ts";
import { registerNode } from "../node-object.ts";
import { inBatches } from "../slices.ts";
import { FLEET_ANNOTATION, installDevices } from "./devices.ts";

/** Registers the fleet's nodes and their GPUs, and removes those that only an earlier fleet had. */
export async function installFleet(runtime: Runtime, fleet: readonly Node[]): Promise<void> {
  const { cluster } = runtime;
  const names = new Set(fleet.map((node) => node.metadata.name));
  const { items } = await cluster.list(nodes);
  const real = items.find((node) => names.has(node.metadata.name) && !isSimulated(node));
  if (real) throw new Error(`the fleet has a node named ${real.metadata.name}, and so does the cluster; rename it`);
  const stale = items.filter(({ metadata }) => metadata.annotations?.[FLEET_ANNOTATION] && !names.has(metadata.name));
  await Promise.all(stale.map(({ metadata }) => cluster.delete(nodes, metadata).catch(ignoreNotFound)));
  const register = (node: Node): Promise<void> => {
    const annotations = { ...node.metadata.annotations, [FLEET_ANNOTATION]: "true" };
    return registerNode(runtime, { ...node, metadata: { ...node.metadata, annotations } }, "simulated by Berth");
  };
  const warning = await installDevices(cluster, fleet);
  if (warning !== undefined) runtime.reportError("the fleet has no ResourceSlices", new Error(warning));
  await inBatches(fleet, register);
}
