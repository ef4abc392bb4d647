import { HOST_RUNTIME_CLASS } from "../../api/berth/names.ts";
import { ignoreAlreadyExists, ignoreNotFound, isConflict } from "../../api/errors.ts";
import { leases, nodes, runtimeClasses } from "../../api/resources.ts";
import { formatMicroTime, formatTime } from "../../api/time.ts";
import type { Runtime } from "../../client/runtime.ts";
import { WorkQueue } from "../../client/work-queue.ts";
import { hostScheduling } from "../../model/node-kinds.ts";
import { keepReady, registerNode } from "../node-object.ts";
import { knownName, type Machine, nodeOf, stateDirIn } from "./machine.ts";

const LEASE_SECONDS = 40;
const RENEW_MS = 10_000;
const READY_MESSAGE = "Berth runs host processes here";

async function renewLease({ cluster, clock }: Runtime, name: string, uid: string): Promise<void> {
  const ownerReferences = [{ apiVersion: "v1", kind: "Node", name, uid }];
  const lease = {
    metadata: { namespace: "kube-node-lease", name, ownerReferences },
    spec: { holderIdentity: name, leaseDurationSeconds: LEASE_SECONDS, renewTime: formatMicroTime(clock.nowMs()) },
  };
  const renewed = await cluster.patch(leases, lease.metadata, { type: "merge", body: lease }).catch(ignoreNotFound);
  if (renewed === undefined) await cluster.create(leases, lease);
}

/** What all machines share. A joined one has no right to make these, so its server does. */
export async function installHostClasses({ cluster }: Runtime): Promise<void> {
  const runtimeClass = {
    metadata: { name: HOST_RUNTIME_CLASS },
    handler: HOST_RUNTIME_CLASS,
    scheduling: hostScheduling,
  };
  await cluster.create(runtimeClasses, runtimeClass).catch(ignoreAlreadyExists);
}

/** Resolves once the Node and its RuntimeClass exist. From then on it keeps the Node there, Ready and leased. */
export async function registerMachine(runtime: Runtime, machine: Machine, isJoined: boolean): Promise<void> {
  const { cluster, clock, informers } = runtime;
  const register = (): Promise<void> => registerNode(runtime, nodeOf(machine), READY_MESSAGE, !isJoined);
  await Promise.all([register(), isJoined || installHostClasses(runtime)]);
  await keepReady(runtime, await cluster.get(nodes, { name: machine.name }), READY_MESSAGE).catch((error: unknown) => {
    // Someone else has just changed the node, and the queue below will hear of it.
    if (!isConflict(error)) throw error;
  });

  const mirror = informers.of(nodes);
  const queue = new WorkQueue(runtime, {
    name: "host node",
    after: [mirror.synced],
    async reconcile(name) {
      const node = mirror.get(name);
      if (node === undefined) return register();
      await renewLease(runtime, name, node.metadata.uid);
      await keepReady(runtime, node, READY_MESSAGE);
      return { wakeAtMs: clock.nowMs() + RENEW_MS };
    },
  });
  mirror.subscribe((node, old) => {
    if ((node ?? old)?.metadata.name === machine.name) queue.add(machine.name);
  });
}

/** A data folder that once had a host node still has its Node, which must not be given work while nothing runs it. */
export async function markHostAbsent({ cluster, clock }: Runtime, dataDir: string): Promise<void> {
  const name = knownName(stateDirIn(dataDir));
  if (name === undefined) return;
  const lastTransitionTime = formatTime(clock.nowMs());
  const ready = {
    type: "Ready",
    status: "False",
    lastTransitionTime,
    reason: "NoHostNode",
    message: "Berth was started with --no-host-node",
  };
  const body = { status: { conditions: [ready] } };
  await cluster.patch(nodes, { name }, { type: "strategic", body }, { subresource: "status" }).catch(ignoreNotFound);
}
