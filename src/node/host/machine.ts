import { availableParallelism, hostname, release, type } from "node:os";
import { basename, join, resolve } from "node:path";
import { ACCOUNTS_ANNOTATION, ENGINE_LABEL, ENGINE_UNCHECKED, HOST_KEY } from "../../api/berth/names.ts";
import { LOOPBACK } from "../../api/network/address.ts";
import type { Node, Taint } from "../../api/types/core-v1.ts";
import type { AccountPolicy } from "../../model/accounts.ts";
import type { MachineGpu } from "../../model/devices/nvidia.ts";
import { baseNodeStatus, GPU_PRESENT_LABEL, GPU_RESOURCE, gpuLabels } from "../../model/node-kinds.ts";
import { type AccountOptions, accountPolicyOf } from "./accounts.ts";
import { allocatableOf, type Reservations } from "./allocatable.ts";
import { memoryCapacity, storageCapacity } from "./capacity.ts";
import type { EngineChoice, EngineInfo } from "./containers/engine.ts";
import { isCounted } from "./gpus/pool.ts";
import { readRecord, writeRecord } from "./state-files.ts";

/** What the node flags say. */
export interface NodeSettings {
  readonly name?: string;
  readonly address?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly taints?: readonly Taint[];
  readonly reservations?: Reservations;
  readonly accounts?: AccountOptions;
  /** By default, none. */
  readonly engine?: EngineChoice;
}

export interface Machine {
  readonly settings: NodeSettings;
  readonly name: string;
  readonly address: string;
  /** Apart from GPUs. */
  readonly capacity: Readonly<Record<string, string>>;
  readonly accounts: AccountPolicy;
  /** These three change while it runs. */
  gpus: readonly MachineGpu[];
  engine?: EngineInfo | undefined;
  awaitsEngine?: boolean;
}

export const stateDirIn = (dataDir: string): string => resolve(dataDir, "node");
const nameFile = (stateDir: string): string => join(stateDir, "node.json");
export const knownName = (stateDir: string): string | undefined =>
  readRecord<{ name: string }>(nameFile(stateDir))?.name;

export function nameFromHostname(): string {
  const words = hostname()
    .toLowerCase()
    .split(".")[0]
    ?.slice(0, 63)
    .match(/[a-z0-9]+/g);
  return words?.join("-") ?? "localhost";
}

/** The first name is kept: pods are bound to it, and a laptop's or container's hostname changes. */
function nodeName(stateDir: string): string {
  const known = knownName(stateDir);
  if (known) return known;
  const name = nameFromHostname();
  writeRecord(nameFile(stateDir), { name });
  return name;
}

export function describeMachine(stateDir: string, settings: NodeSettings = {}): Machine {
  const capacity = {
    cpu: `${availableParallelism()}`,
    memory: memoryCapacity(),
    ...storageCapacity(stateDir),
    pods: "110",
  };
  const { name = nodeName(stateDir), address = LOOPBACK } = settings;
  return { settings, name, address, capacity, accounts: accountPolicyOf(settings.accounts ?? {}), gpus: [] };
}

export function nodeOf(machine: Machine): Node {
  const { settings, name, address, accounts, engine, awaitsEngine } = machine;
  const gpus = machine.gpus.filter(isCounted);
  const capacity = { ...machine.capacity, ...(machine.gpus.length > 0 && { [GPU_RESOURCE]: `${gpus.length}` }) };
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const [gpu] = gpus;
  const isUniform = gpu !== undefined && gpus.every(({ product }) => product === gpu.product);
  const labels = {
    [HOST_KEY]: "true",
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": process.platform,
    "kubernetes.io/arch": architecture,
    ...(isUniform && gpuLabels(gpus.length, gpu.product, gpu.memoryMib)),
    ...(machine.gpus.length > 0 && { [GPU_PRESENT_LABEL]: "true" }),
    ...((engine ?? awaitsEngine) && { [ENGINE_LABEL]: engine ? basename(engine.path) : ENGINE_UNCHECKED }),
    ...settings.labels,
  };
  // It keeps away the pods that need a container.
  const taints = engine ? [] : [{ key: HOST_KEY, value: "true", effect: "NoSchedule" }];
  return {
    metadata: { name, labels, annotations: { [ACCOUNTS_ANNOTATION]: JSON.stringify(accounts) } },
    spec: { taints: [...taints, ...(settings.taints ?? [])] },
    status: {
      capacity,
      allocatable: allocatableOf(capacity, settings.reservations),
      addresses: [
        { type: "InternalIP", address },
        { type: "Hostname", address: name },
      ],
      ...baseNodeStatus({
        kernelVersion: release(),
        osImage: type(),
        containerRuntimeVersion: "host://",
        kubeletVersion: "berth",
        operatingSystem: process.platform,
        architecture,
      }),
    },
  };
}
