import { Option } from "commander";

/** Each holds the text of every occurrence. They are read in `node-flags.ts`, which only a node has to load. */
export interface NodeFlags {
  readonly nodeIp?: readonly string[];
  readonly nodeLabels?: readonly string[];
  readonly registerWithTaints?: readonly string[];
  readonly systemReserved?: readonly string[];
  readonly kubeReserved?: readonly string[];
  readonly evictionHard?: readonly string[];
  readonly reservedMemory?: readonly string[];
  readonly runAs?: readonly string[];
  readonly shareWith?: readonly string[];
  readonly owner?: string;
  readonly containerEngine?: "auto" | "podman" | "docker" | "none";
}

export function repeatable(flags: string, description: string): Option {
  return new Option(flags, description).argParser((text, earlier: string[] | undefined) => [...(earlier ?? []), text]);
}

export function nodeOptions(): Option[] {
  const own = [
    repeatable("--run-as <user=account>", "as root: the account for a user's jobs, or for *'s (default: their name)"),
    repeatable("--share-with <user>", "not as root: let this user, or *, run jobs under your account"),
    new Option("--owner <user>", "the user whose jobs run under your account (default: the administrator)"),
    new Option(
      "--container-engine <name>",
      "what runs pods that are not host processes (default: auto; with --simulate, none)",
    )
      .choices(["auto", "podman", "docker", "none"])
      .env("BERTH_CONTAINER_ENGINE"),
  ].map((option) => option.helpGroup("Who and what runs here:"));
  const kubelet = [
    repeatable("--node-ip <ip>", "the address at which other machines reach this one's pods"),
    repeatable("--node-labels <list>", "labels to register with, such as rack=a,disk=ssd"),
    repeatable("--register-with-taints <list>", "taints to register with, such as team=vision:NoSchedule"),
    repeatable("--system-reserved <list>", "kept back for the system, such as cpu=500m,memory=2Gi"),
    repeatable("--kube-reserved <list>", "kept back for Berth itself, in the same form"),
    repeatable("--eviction-hard <list>", "kept free (default: memory.available<100Mi,nodefs.available<10%)"),
    repeatable("--reserved-memory <list>", "how that memory lies on NUMA nodes, such as '0:memory=1Gi;1:memory=1Gi'"),
  ].map((option) => option.helpGroup("Node flags, as in the kubelet:"));
  return [...own, ...kubelet];
}
