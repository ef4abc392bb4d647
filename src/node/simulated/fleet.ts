import { decodeObject } from "../../api/codec/decode.ts";
import { ignoreNotFound } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import { getOwn, jsonEqual } from "../../api/json.ts";
import { nodes } from "../../api/resources.ts";
import type { Node } from "../../api/types/core-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { isSimulated } from "../../model/node-kinds.ts";
import { registerNode } from "../node-object.ts";
import { inBatches } from "../slices.ts";
import { FLEET_ANNOTATION, installDevices } from "./devices.ts";

function hasAll(stored: object | undefined, wanted: object | undefined): boolean {
  const members: Record<string, unknown> = { ...stored };
  return Object.entries(wanted ?? {}).every(([key, value]) => jsonEqual(getOwn(members, key), value));
}

function isUpToDate(stored: Node, wanted: Node): boolean {
  // The server stores 1024Gi as 1Ti.
  const { metadata, spec, status } = decodeObject(schemaNamed("io.k8s.api.core.v1.Node"), wanted) as Node;
  const { conditions: _, ...size } = status ?? {};
  return (
    hasAll(stored.metadata.labels, metadata.labels) &&
    hasAll(stored.metadata.annotations, metadata.annotations) &&
    hasAll(stored.spec?.taints, spec?.taints) &&
    hasAll(stored.status, size)
  );
}

/** Registers the fleet's nodes and their GPUs, and removes those that only an earlier fleet had. */
export async function installFleet(runtime: Runtime, fleet: readonly Node[]): Promise<void> {
  const { cluster } = runtime;
  const names = new Set(fleet.map((node) => node.metadata.name));
  const { items } = await cluster.list(nodes);
  const real = items.find((node) => names.has(node.metadata.name) && !isSimulated(node));
  if (real) throw new Error(`the fleet has a node named ${real.metadata.name}, and so does the cluster; rename it`);
  const stale = items.filter(({ metadata }) => metadata.annotations?.[FLEET_ANNOTATION] && !names.has(metadata.name));
  await Promise.all(stale.map(({ metadata }) => cluster.delete(nodes, metadata).catch(ignoreNotFound)));
  const stored = new Map(items.map((node) => [node.metadata.name, node]));
  const register = async (node: Node): Promise<void> => {
    const annotations = { ...node.metadata.annotations, [FLEET_ANNOTATION]: "true" };
    const wanted = { ...node, metadata: { ...node.metadata, annotations } };
    const old = stored.get(node.metadata.name ?? "");
    if (old === undefined || !isUpToDate(old, wanted)) await registerNode(runtime, wanted, "simulated by Berth");
  };
  const warning = await installDevices(cluster, fleet);
  if (warning !== undefined) runtime.reportError("the fleet has no ResourceSlices", new Error(warning));
  await inBatches(fleet, register);
}
