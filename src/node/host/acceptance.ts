import { HOST_RUNTIME_CLASS } from "../../api/berth/names.ts";
import { hostReachOf } from "../../api/host-reach.ts";
import type { Stored } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { ClaimGate } from "../claims.ts";
import { accountFor } from "./accounts.ts";
import { grantGpus } from "./gpus/grant.ts";
import type { GpuPool } from "./gpus/pool.ts";
import type { Machine } from "./machine.ts";
import { Obstacle } from "./obstacle.ts";
import type { PodRecord } from "./pod-folder.ts";
import { checkContainers, checkProcesses } from "./refusals.ts";

export interface Gatekeeping {
  readonly machine: Machine;
  readonly gpuPool: GpuPool;
  readonly claims: ClaimGate;
}

const NO_ENGINE = `this node has no container engine that answers; install podman or docker, or set runtimeClassName: ${HOST_RUNTIME_CLASS} to run the command as a process`;

/** Decides how the pod will run, and holds its GPUs. Throws an `Obstacle` or a `Refusal`. */
export async function accept(pod: Stored<Pod>, { machine, gpuPool, claims }: Gatekeeping): Promise<PodRecord> {
  const { spec } = pod;
  const { accounts, name } = machine;
  const isProcess = spec.runtimeClassName === HOST_RUNTIME_CLASS;
  const engine = isProcess ? undefined : machine.engine;
  if (!isProcess && !engine) throw new Obstacle("NoContainerRuntime", NO_ENGINE);
  // Root can keep a container from the machine's files whoever sent it, so its submitter needs no account.
  const isConfined = engine && accounts.isRoot && hostReachOf(spec).length === 0;
  const account = isConfined ? undefined : await accountFor(pod, accounts);
  if (engine) checkContainers(spec, account, engine.isRootless);
  else checkProcesses(spec);
  const waiting = claims.obstacleTo(pod);
  if (waiting) throw new Obstacle(waiting.reason ?? "", waiting.message ?? "");
  const grant = grantGpus(pod, claims.claimsOf(pod), gpuPool, name);
  gpuPool.hold(pod.metadata.uid, grant.holds);
  return { account, engine, grant };
}
