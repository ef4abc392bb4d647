/** How the two kinds of node that Berth runs itself describe themselves. */
import { HOST_KEY, SIMULATED_ANNOTATION } from "../api/berth/names.ts";
import type { Node, NodeStatus, NodeSystemInfo, Toleration } from "../api/types/core-v1.ts";

export const GPU_RESOURCE = "nvidia.com/gpu";
export const GPU_PRODUCT_LABEL = "nvidia.com/gpu.product";
/** With the value `mixed`, a simulated node offers its GPUs both whole and as MIG partitions. */
export const MIG_LABEL = "nvidia.com/mig.strategy";

const hostToleration: Toleration = { key: HOST_KEY, operator: "Exists", effect: "NoSchedule" };
export const hostScheduling = { nodeSelector: { [HOST_KEY]: "true" }, tolerations: [hostToleration] };

export function isSimulated(node: Node | undefined): boolean {
  return node?.metadata.annotations?.[SIMULATED_ANNOTATION] === "true";
}

export const GPU_PRESENT_LABEL = "nvidia.com/gpu.present";
export const GPU_LABEL_KEYS = [GPU_PRESENT_LABEL, "nvidia.com/gpu.count", GPU_PRODUCT_LABEL, "nvidia.com/gpu.memory"];

/** The labels that NVIDIA's feature discovery puts on a real node, so that the same selectors work. */
export function gpuLabels(count: number, product: string, memoryMib: number | undefined): Record<string, string> {
  const words = product.match(/[A-Za-z0-9]+/g) ?? [];
  return {
    "nvidia.com/gpu.count": `${count}`,
    [GPU_PRODUCT_LABEL]: words.join("-").slice(0, 63).replace(/-$/, ""),
    ...(memoryMib !== undefined && { "nvidia.com/gpu.memory": `${memoryMib}` }),
  };
}

/** The fields that every node's status has, blank where nothing is known. */
export function baseNodeStatus(info?: Partial<NodeSystemInfo>): NodeStatus {
  const ids = { machineID: "", systemUUID: "", bootID: "" };
  const versions = { kernelVersion: "", containerRuntimeVersion: "", kubeletVersion: "", kubeProxyVersion: "" };
  return {
    daemonEndpoints: { kubeletEndpoint: { Port: 0 } },
    nodeInfo: { ...ids, ...versions, osImage: "", operatingSystem: "", architecture: "", ...info },
  };
}
