import { HOST_KEY } from "../api/berth/names.ts";
import type { Labels } from "../api/selector.ts";
import type { Node, Taint } from "../api/types/core-v1.ts";
import { CORDONED_TAINT, NOT_READY_TAINT, UNREACHABLE_TAINT } from "../api/well-known.ts";
import { type Amounts, amountsOf } from "./amounts.ts";
import { isSimulated } from "./node-kinds.ts";

/** All that placement knows of a node. */
export interface NodeModel {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: Amounts;
  /** Berth runs it, so the extended resources that it advertises count the very devices of its slices. */
  readonly hasOneAccount?: boolean;
}

/** A cordon or a failed Ready condition counts at once, without waiting for a controller to add its taint. */
export function nodeModelOf(node: Node): NodeModel {
  const { metadata, spec, status } = node;
  const taints: Taint[] = [];
  const ready = status?.conditions?.find(({ type }) => type === "Ready")?.status;
  if (spec?.unschedulable) taints.push({ key: CORDONED_TAINT, effect: "NoSchedule" });
  if (ready !== undefined && ready !== "True")
    taints.push({ key: ready === "False" ? NOT_READY_TAINT : UNREACHABLE_TAINT, effect: "NoSchedule" });
  return {
    name: metadata.name ?? "",
    labels: metadata.labels ?? {},
    taints: [...taints, ...(spec?.taints ?? [])],
    allocatable: amountsOf(Object.entries(status?.allocatable ?? status?.capacity ?? {})),
    hasOneAccount: isSimulated(node) || metadata.labels?.[HOST_KEY] !== undefined,
  };
}
