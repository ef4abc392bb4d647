import { compileRequiredNodeAffinity } from "../../api/node-affinity.ts";
import type { Stored } from "../../api/object.ts";
import { blockingTaint, isTolerated } from "../../api/taints.ts";
import type { Node, Pod, PodSpec, Toleration } from "../../api/types/core-v1.ts";

const NAME_FIELD = "metadata.name";

const tolerationOf = (name: string, effect: string): Toleration => ({
  key: `node.kubernetes.io/${name}`,
  operator: "Exists",
  effect,
});

/** A daemon belongs on its node whatever state the node is in. */
export function withDaemonTolerations(spec: PodSpec): PodSpec {
  const keptAway = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];
  if (spec.hostNetwork) keptAway.push("network-unavailable");
  const tolerations = [...(spec.tolerations ?? [])];
  for (const added of [
    ...["not-ready", "unreachable"].map((name) => tolerationOf(name, "NoExecute")),
    ...keptAway.map((name) => tolerationOf(name, "NoSchedule")),
  ]) {
    const same = tolerations.findIndex(
      (t) => t.key === added.key && t.effect === added.effect && t.operator === added.operator,
    );
    tolerations[same < 0 ? tolerations.length : same] = added;
  }
  return { ...spec, tolerations };
}

/** `stay` is for a node that takes no new daemon but keeps the one that it has. */
export type Fit = "run" | "stay" | "leave";

export function compileFit(spec: PodSpec): (node: Stored<Node>) => Fit {
  const matches = compileRequiredNodeAffinity(spec);
  return ({ metadata, spec: { taints } = {} }) => {
    if ((spec.nodeName || metadata.name) !== metadata.name || !matches(metadata)) return "leave";
    if (blockingTaint(taints, spec.tolerations) === undefined) return "run";
    return taints?.some((taint) => taint.effect === "NoExecute" && !isTolerated(taint, spec.tolerations))
      ? "leave"
      : "stay";
  };
}

/** The scheduler binds a daemon like any pod, so that the node's resources are accounted for. */
export function pinnedTo(pod: Pod, nodeName: string): Pod {
  const { affinity } = pod.spec;
  const nodeSelectorTerms = [{ matchFields: [{ key: NAME_FIELD, operator: "In", values: [nodeName] }] }];
  const nodeAffinity = {
    ...affinity?.nodeAffinity,
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  return { ...pod, spec: { ...pod.spec, affinity: { ...affinity, nodeAffinity } } };
}

export function targetNodeOf({ spec }: Pod): string | undefined {
  if (spec.nodeName) return spec.nodeName;
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const fields = terms.flatMap((term) => term.matchFields ?? []);
  return fields.find(({ key, operator }) => key === NAME_FIELD && operator === "In")?.values?.[0];
}
