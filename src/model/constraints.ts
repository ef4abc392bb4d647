import { ENGINE_LABEL, ENGINE_UNCHECKED, HOST_KEY, HOST_RUNTIME_CLASS } from "../api/berth/names.ts";
import { getOwn } from "../api/json.ts";
import { memoize } from "../api/memo.ts";
import { compileNodeSelector, compilePreferredNodeAffinity } from "../api/node-affinity.ts";
import { formatLabels, hasLabels, type Labels } from "../api/selector.ts";
import { blockingTaint, formatTaint, isTolerated } from "../api/taints.ts";
import type { NodeAffinity, PodSpec, Taint, Toleration } from "../api/types/core-v1.ts";
import { CORDONED_TAINT, NOT_READY_TAINT, UNREACHABLE_TAINT } from "../api/well-known.ts";
import type { NodeRule } from "./devices/reading.ts";
import type { NodeModel } from "./node.ts";

export const HOST_ONLY = `only for pods with runtimeClassName: ${HOST_RUNTIME_CLASS}`;

const isHostOnly = ({ labels }: NodeModel): boolean =>
  getOwn(labels, HOST_KEY) !== undefined && (getOwn(labels, ENGINE_LABEL) ?? ENGINE_UNCHECKED) === ENGINE_UNCHECKED;

/** Which nodes a pod may use, whatever is running on them. */
export interface Constraints {
  /** Equal for equal constraints. */
  readonly key: string;
  /** Why the node is ruled out, in words that follow "3 nodes are". */
  refusalOf(node: NodeModel): string | undefined;
  /** Among allowed nodes, the lowest rank that has room is used. */
  rankOf(node: NodeModel): number;
}

interface Rules {
  readonly nodeName?: string;
  readonly nodeSelector: Labels;
  readonly nodeAffinity?: NodeAffinity;
  readonly tolerations: readonly Toleration[];
  readonly runsOnHost: boolean;
}

/** More than the summed weights of any likely list of preferences. */
const RANK_PER_SOFT_TAINT = 100_000;

function describeTaint(taint: Taint): string {
  if (taint.key === CORDONED_TAINT) return "cordoned";
  if (taint.key === NOT_READY_TAINT || taint.key === UNREACHABLE_TAINT) return "not ready";
  return `tainted ${formatTaint(taint)}`;
}

const compile = memoize((key): Constraints => {
  const { nodeName, nodeSelector, nodeAffinity, tolerations, runsOnHost }: Rules = JSON.parse(key);
  const matchesAffinity = compileNodeSelector(nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution);
  const preferenceFor = compilePreferredNodeAffinity({ affinity: { nodeAffinity } });
  const outsideSelector = `outside the node selector ${formatLabels(nodeSelector)}`;
  return {
    key,
    refusalOf(node) {
      // Tolerating every taint must not land a container on a node that cannot run one.
      if (!runsOnHost && isHostOnly(node)) return HOST_ONLY;
      if (nodeName !== undefined && node.name !== nodeName) return `not named ${nodeName}`;
      if (!hasLabels(node.labels, nodeSelector)) return outsideSelector;
      if (!matchesAffinity(node)) return "outside the required node affinity";
      const taint = blockingTaint(node.taints, tolerations);
      return taint && describeTaint(taint);
    },
    rankOf(node) {
      const soft = node.taints.filter(
        (taint) => taint.effect === "PreferNoSchedule" && !isTolerated(taint, tolerations),
      );
      return soft.length * RANK_PER_SOFT_TAINT - preferenceFor(node);
    },
  };
});

/** The server adds these to pods but not to templates. They delay eviction and have no say in placement. */
function isEvictionDelay({ key, effect }: Toleration): boolean {
  return effect === "NoExecute" && (key === NOT_READY_TAINT || key === UNREACHABLE_TAINT);
}

/** `nodeName` ties a template to one node. A bound pod passes "", so that it keeps the shape that it was placed with. */
export function constraintsOf(spec: Omit<PodSpec, "containers">, nodeName = spec.nodeName): Constraints {
  const rules: Rules = {
    nodeName: nodeName || undefined,
    nodeSelector: Object.fromEntries(Object.entries(spec.nodeSelector ?? {}).sort(([a], [b]) => (a < b ? -1 : 1))),
    nodeAffinity: spec.affinity?.nodeAffinity,
    tolerations: (spec.tolerations ?? [])
      .filter((toleration) => !isEvictionDelay(toleration))
      .map(({ key, operator, value, effect }) => ({ key, operator, value, effect })),
    runsOnHost: spec.runtimeClassName === HOST_RUNTIME_CLASS,
  };
  return compile(JSON.stringify(rules));
}

export function narrowed(constraints: Constraints, rules: readonly NodeRule[]): Constraints {
  if (rules.length === 0) return constraints;
  const tests = rules.map(({ selector, cause }) => ({ cause, allows: compileNodeSelector(selector) }));
  return {
    key: constraints.key + JSON.stringify(rules),
    refusalOf: (node) => constraints.refusalOf(node) ?? tests.find(({ allows }) => !allows(node))?.cause,
    rankOf: (node) => constraints.rankOf(node),
  };
}
