import { HOST_RUNTIME_CLASS } from "../berth/names.ts";
import { lastingContainers } from "../containers.ts";
import type { Labels } from "../selector.ts";
import type { ContainerPort, PodSpec } from "../types/core-v1.ts";
import type { Ip } from "./ip.ts";

/** One end of a connection: a pod, the pods of a template, or an address outside the cluster. */
export interface Party {
  /** As shown to people, such as `shop/deployment/web`. */
  readonly name: string;
  /** Empty where it has none yet. */
  readonly addresses: readonly Ip[];
  readonly pod?: {
    readonly namespace: string;
    readonly namespaceLabels: Labels;
    readonly labels: Labels | undefined;
    readonly spec: PodSpec;
    readonly nodeAddresses: readonly Ip[];
    /** It stands for any number of pods. */
    readonly isTemplate: boolean;
  };
}

/** Says how the pod comes to use its node's network, if it does. No policy isolates it then, and no selector finds it. */
export function hostNetworking(spec: PodSpec | undefined): "a host process" | "a hostNetwork pod" | undefined {
  return spec?.runtimeClassName === HOST_RUNTIME_CLASS
    ? "a host process"
    : spec?.hostNetwork
      ? "a hostNetwork pod"
      : undefined;
}

/** The ports of that name, of any protocol. */
export function portsNamed({ pod }: Party, name: string): ContainerPort[] {
  return (pod ? lastingContainers(pod.spec) : []).flatMap(({ ports = [] }) =>
    ports.filter((port) => port.name === name),
  );
}

export const protocolOf = ({ protocol }: { readonly protocol?: string }): string => protocol || "TCP";
