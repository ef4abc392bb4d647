import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { systemClock } from "../api/clock.ts";
import { messageOf } from "../api/errors.ts";
import { loadKubeconfig } from "../client/kubeconfig.ts";
import { connect, type RemoteCluster } from "../client/remote.ts";
import type { RemoteOptions } from "../client/remote/requester.ts";
import { Failure } from "./exit-codes.ts";
import type { QueueFlags } from "./queue-flags.ts";

const FLAG = "--agentconfigs (DISPATCHER_AGENT_CONFIGS)";

/** The agents by name, or undefined if this is no dispatcher. No connection is opened yet. */
export async function connectAgents(
  { dispatcher, agentConfigs = "" }: QueueFlags,
  options?: RemoteOptions,
): Promise<Map<string, RemoteCluster> | undefined> {
  const entries = agentConfigs.split(",").flatMap((entry) => entry.trim() || []);
  if (!dispatcher && entries.length === 0) return undefined;
  if (!dispatcher) throw new Failure("usage", `${FLAG} needs --dispatcher`);
  if (entries.length === 0)
    throw new Failure("usage", `--dispatcher (DISPATCHER_MODE) needs ${FLAG}, such as east.kubeconfig:east`);
  const agents = new Map<string, RemoteCluster>();
  for (const entry of entries) {
    const [, file, name] = /^(.+):([\w.-]+)$/.exec(entry) ?? [];
    if (!file || !name) throw new Failure("usage", `${FLAG}: ${JSON.stringify(entry)} must be KUBECONFIG:NAME`);
    if (agents.has(name)) throw new Failure("usage", `${FLAG} has two agents named ${name}`);
    // MCAD keeps them in this folder.
    const path = existsSync(file) ? file : resolve(join(homedir(), "kubernetes"), file);
    try {
      agents.set(name, connect(await loadKubeconfig(path), systemClock, options));
    } catch (error) {
      throw new Error(`agent ${name}: ${messageOf(error)}`);
    }
  }
  return agents;
}
