import { JOINED_ANNOTATION } from "../../api/berth/joining.ts";
import { ignoreNotFound } from "../../api/errors.ts";
import { nodes } from "../../api/resources.ts";
import type { Cluster } from "../../client/cluster.ts";
import { knownName, nameFromHostname, stateDirIn } from "./machine.ts";

/** If a server took the name of a machine that has joined it, both would run each of that node's pods. */
export async function requireOwnName(cluster: Cluster, dataDir: string): Promise<void> {
  const name = knownName(stateDirIn(dataDir)) ?? nameFromHostname();
  const node = await cluster.get(nodes, { name }).catch(ignoreNotFound);
  if (node?.metadata.annotations?.[JOINED_ANNOTATION] === undefined) return;
  throw new Error(
    `a joined machine has this one's name, ${name}; start with --no-host-node, or delete that Node first`,
  );
}
