import { ApiError, badRequest, notFound } from "../api/errors.ts";
import { HOST_KEY } from "../api/berth/names.ts";
import { nodes } from "../api/resources.ts";
import type { Node } from "../api/types/core-v1.ts";
import { isSimulated } from "../model/node-kinds.ts";
import { readLogs as readSimulatedLogs } from "../node/simulated/logs.ts";
import type { OpenStream, ReadLogs } from "../server/backend.ts";
import type { LatestState } from "../server/extension.ts";
import type { Machines } from "./machines.ts";

function outOfReach(node: Node | undefined, otherwise: string): Error {
  if (node?.metadata.labels?.[HOST_KEY] === undefined) return badRequest(otherwise);
  return new ApiError(503, "ServiceUnavailable", `node ${node.metadata.name} is not connected to the server now`);
}

/** Asks whichever node runs the pod. The server is made after these, so its state is looked up on each call. */
export function nodeLogs(machines: Machines, state: () => LatestState): ReadLogs {
  return async function* (pod, options) {
    const name = pod.spec.nodeName ?? "";
    const [machine, node] = [machines.find(name), state().get(nodes, { name })];
    if (machine) yield* machine.readLogs(pod, options);
    else if (isSimulated(node)) yield* readSimulatedLogs(pod, options);
    else if (!node) throw notFound(nodes, name);
    else throw outOfReach(node, `node ${name} is not run by Berth, so the logs of its pods cannot be read here`);
  };
}

export function nodeStreams(machines: Machines, state: () => LatestState): OpenStream {
  return (pod, options, input) => {
    const name = pod.spec.nodeName ?? "";
    const machine = machines.find(name);
    if (machine) return machine.openStream(pod, options, input);
    const refusal = `node ${name} is simulated or not run by Berth, so its pods cannot be entered`;
    throw outOfReach(state().get(nodes, { name }), refusal);
  };
}
