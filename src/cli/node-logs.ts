import { badRequest } from "../api/errors.ts";
import { nodes } from "../api/resources.ts";
import type { Cluster } from "../client/cluster.ts";
import { isSimulated } from "../model/node-kinds.ts";
import type { HostNode } from "../node/host/index.ts";
import { readLogs as readSimulatedLogs } from "../node/simulated/logs.ts";
import type { OpenStream, ReadLogs } from "../server/backend.ts";

/** Asks whichever node runs the pod. The nodes start after the server, so they are looked up on each call. */
export function nodeLogs(current: () => { readonly cluster: Cluster; readonly host: HostNode | undefined }): ReadLogs {
  return async function* (pod, options) {
    const { cluster, host } = current();
    const name = pod.spec.nodeName ?? "";
    if (name === host?.name) yield* host.readLogs(pod, options);
    else if (isSimulated(await cluster.get(nodes, { name }))) yield* readSimulatedLogs(pod, options);
    else throw badRequest(`node ${name} is not run by Berth, so the logs of its pods cannot be read here`);
  };
}

export function nodeStreams(currentHost: () => HostNode | undefined): OpenStream {
  return (pod, options, input) => {
    const host = currentHost();
    if (host && pod.spec.nodeName === host.name) return host.openStream(pod, options, input);
    throw badRequest(`node ${pod.spec.nodeName} is simulated or not run by Berth, so its pods cannot be entered`);
  };
}
