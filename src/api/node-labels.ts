import { ENGINE_LABEL, HOST_KEY } from "./berth/names.ts";
import type { Taint } from "./types/core-v1.ts";
import { NOT_READY_TAINT, UNREACHABLE_TAINT } from "./well-known.ts";

export const DOWN_TAINTS = [NOT_READY_TAINT, UNREACHABLE_TAINT];
export const isDownTaint = ({ key }: Taint): boolean => DOWN_TAINTS.includes(key);

/** What a node finds out about itself, and so may keep up to date. */
export function isMachineFact(key: string): boolean {
  return /^(kubernetes\.io\/(hostname|os|arch)|nvidia\.com\/.*)$/.test(key) || key === HOST_KEY || key === ENGINE_LABEL;
}

const KUBELET_LABELS =
  /^((beta\.)?kubernetes\.io\/(os|arch)|beta\.kubernetes\.io\/instance-type|kubernetes\.io\/hostname|(topology|failure-domain\.beta)\.kubernetes\.io\/(region|zone)|([^/]*\.)?(kubelet|node)\.kubernetes\.io\/.*)$/;

/** Why a node may not register with this label. The reserved ones let an administrator steer work that nodes cannot ask for. */
export function selfLabelFault(nodeName: string | undefined, key: string, value: string): string | undefined {
  if (key === "kubernetes.io/hostname" && value !== nodeName) return `${key} is always the node's name`;
  const isReserved = /^([^/]*\.)?(kubernetes\.io|k8s\.io|berth\.dev)\//.test(key);
  if (!isReserved || KUBELET_LABELS.test(key) || isMachineFact(key)) return undefined;
  return `${key} is reserved for administrators, who set it with kubectl label node`;
}
