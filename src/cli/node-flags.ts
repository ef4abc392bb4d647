import { ENGINE_LABEL, HOST_KEY } from "../api/berth/names.ts";
import { isEveryAddress } from "../api/network/address.ts";
import { selfLabelFault } from "../api/node-labels.ts";
import * as quantities from "../api/quantity.ts";
import { labelValue, qualifiedName } from "../api/validation/names.ts";
import { FlagError, quoted } from "../flags/flag.ts";
import { type MemoryReservation, RegisterWithTaintsVar, ReservedMemoryVar } from "../flags/index.ts";
import { type AccountOptions, accountPolicyOf } from "../node/host/accounts.ts";
import { memoryCapacity, numaNodes } from "../node/host/capacity.ts";
import { engineCandidates } from "../node/host/containers/engine.ts";
import { type Reservations, reservedOf, SIGNAL_OF } from "../node/host/allocatable.ts";
import type { NodeSettings } from "../node/host/machine.ts";
import type { NodeFlags } from "./node-options.ts";
import { say } from "./terminal.ts";
import { ownIp, reading, valueOf } from "./typed-flags.ts";

const RESERVABLE = ["cpu", "memory", "ephemeral-storage", "pid"];
const SIGNAL = /^((allocatableMemory|memory|pid)\.available|(node|image|container)fs\.(available|inodesFree))$/;

/** Checks one pair, whose value is absent if the separator is. */
type PairCheck = (key: string, value: string | undefined) => void;

/** Occurrences merge, and the last value of a key wins. */
function pairsOf(
  flagName: string,
  texts: readonly string[] | undefined,
  separator: string,
  check: PairCheck,
): Record<string, string> | undefined {
  const pairs = texts?.flatMap((text) => text.split(",")).filter((pair) => pair !== "");
  const entries = pairs?.map((pair): [string, string] => {
    const [key = "", ...rest] = pair.split(separator);
    const value = rest.length > 0 ? rest.join(separator).trim() : undefined;
    reading(flagName, () => check(key.trim(), value));
    return [key.trim(), value ?? ""];
  });
  return entries && Object.fromEntries(entries);
}

const checkLabel: PairCheck = (key, value = "") => {
  const [fault] = [...qualifiedName.faults(key), ...labelValue.faults(value)];
  if (fault) throw new FlagError(`${quoted(`${key}=${value}`)} is not a valid label: ${fault}`);
  const refusal =
    key === HOST_KEY || key === ENGINE_LABEL ? `${key} is set by Berth` : selfLabelFault(undefined, key, value);
  if (refusal) throw new FlagError(refusal);
};

function signOf(amount: string): number {
  const quantity = quantities.tryParseQuantity(amount);
  if (quantity === undefined) throw new FlagError(`${quoted(amount)} is not a valid quantity, such as 500m or 2Gi`);
  return quantities.quantitySign(quantity);
}

const checkReserve: PairCheck = (name, amount) => {
  if (amount === undefined) throw new FlagError(`${quoted(name)} is not a pair such as memory=2Gi`);
  if (!RESERVABLE.includes(name)) throw new FlagError(`cannot reserve ${quoted(name)}, only ${RESERVABLE.join(", ")}`);
  if (signOf(amount) < 0) throw new FlagError(`the amount of ${name} cannot be negative: ${amount}`);
};

const checkThreshold: PairCheck = (signal, amount) => {
  if (amount === undefined) throw new FlagError(`${quoted(signal)} is not a pair such as 'memory.available<1Gi'`);
  if (!SIGNAL.test(signal)) throw new FlagError(`unsupported eviction signal ${quoted(signal)}`);
  const isValid = amount.endsWith("%")
    ? /^(\d+\.?\d*|\.\d+)%$/.test(amount) && Number.parseFloat(amount) <= 100
    : signOf(amount) > 0;
  if (!isValid) throw new FlagError(`${signal} needs a positive quantity or 0% to 100%, not ${quoted(amount)}`);
};

/** The checks of the kubelet's Static memory policy. `machine` has the bytes of each NUMA node. */
export function checkReservedMemory(
  placed: readonly MemoryReservation[],
  reservations: Reservations,
  machine: ReadonlyMap<number, number>,
): void {
  const seen = new Set<string>();
  const totals = new Map<string, quantities.Quantity>();
  for (const { numaNode, limits } of placed) {
    const bytes = machine.get(numaNode);
    if (bytes === undefined)
      throw new FlagError(`this machine has no NUMA node ${numaNode}, only ${[...machine.keys()].join(", ")}`);
    for (const [type, amount] of Object.entries(limits)) {
      const subject = `${type} on NUMA node ${numaNode}`;
      if (seen.has(subject)) throw new FlagError(`${subject} is given twice`);
      if (signOf(amount) <= 0) throw new FlagError(`${subject} must be more than zero`);
      if (quantities.wholeValue(amount) > bytes)
        throw new FlagError(`${subject} is ${amount}, but that node has ${Math.floor(bytes / 2 ** 20)}Mi`);
      seen.add(subject);
      totals.set(type, quantities.addQuantities(totals.get(type) ?? "0", amount));
    }
  }
  for (const [type, total] of totals) {
    const reserved = reservedOf(type, memoryCapacity(), reservations);
    if (quantities.compareQuantities(total, reserved) === 0) continue;
    const [given, wanted] = [total, reserved].map(quantities.formatQuantity);
    throw new FlagError(
      `${type} adds up to ${given}, but must equal the ${wanted} that --system-reserved, --kube-reserved and --eviction-hard keep back`,
    );
  }
}

function accountsOf({ owner, runAs, shareWith }: NodeFlags): AccountOptions {
  const mapping = pairsOf("--run-as", runAs, "=", (user, account) => {
    if (!user || !account) throw new FlagError(`${quoted(user)} is not a pair such as colleague=account`);
  });
  const options = {
    owner,
    runAs: Object.entries(mapping ?? {}),
    shareWith: shareWith?.flatMap((text) => text.split(",")),
  };
  accountPolicyOf(options);
  return options;
}

/** Starts nothing and writes nothing. */
export async function nodeSettingsOf(flags: NodeFlags & { readonly simulate?: string }): Promise<NodeSettings> {
  const labels = pairsOf("--node-labels", flags.nodeLabels, "=", checkLabel);
  const taints = valueOf("--register-with-taints", new RegisterWithTaintsVar(), flags.registerWithTaints);
  if (taints.some(({ key }) => key === HOST_KEY))
    throw new FlagError(`--register-with-taints: ${HOST_KEY} is set by Berth`);
  const reservations = {
    system: pairsOf("--system-reserved", flags.systemReserved, "=", checkReserve),
    kube: pairsOf("--kube-reserved", flags.kubeReserved, "=", checkReserve),
    evictionHard: pairsOf("--eviction-hard", flags.evictionHard, "<", checkThreshold),
  };
  const placed = valueOf("--reserved-memory", new ReservedMemoryVar(), flags.reservedMemory);
  if (placed.length > 0) reading("--reserved-memory", () => checkReservedMemory(placed, reservations, numaNodes()));
  const accounts = accountsOf(flags);
  // Pods that are meant for a simulated fleet must not be run for real.
  const engine = flags.containerEngine ?? (flags.simulate === undefined ? "auto" : "none");
  if (engine !== "auto" && engine !== "none" && engineCandidates(engine).length === 0)
    throw new FlagError(`--container-engine: ${engine} is not in $PATH`);
  const address = await ownIp("--node-ip", flags.nodeIp);

  const signals = Object.keys(reservations.evictionHard ?? {});
  const idle = signals.filter((signal) => !Object.values(SIGNAL_OF).includes(signal));
  if (reservations.system?.pid ?? reservations.kube?.pid) idle.push("pid");
  if (idle.length > 0) say(`${idle.join(", ")}: accepted as the kubelet does, but without effect here`);
  return {
    address: address && !isEveryAddress(address) ? address : undefined,
    labels,
    taints,
    reservations,
    accounts,
    engine,
  };
}
