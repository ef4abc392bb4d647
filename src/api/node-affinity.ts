import { compileRequirements, compileValueTest, hasLabels, type Labels } from "./selector.ts";
import type { NodeSelector, NodeSelectorTerm, PodSpec } from "./types/core-v1.ts";

/** What selectors see of a node. A Node's `metadata` serves as one. */
export interface NodeIdentity {
  readonly name?: string | undefined;
  readonly labels?: Labels | undefined;
}

export type NodeMatcher = (node: NodeIdentity) => boolean;

/** An empty term matches no node. */
function compileNodeSelectorTerm({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm): NodeMatcher {
  if (matchExpressions.length + matchFields.length === 0) return () => false;
  const matchesLabels = compileRequirements(matchExpressions);
  const fieldTests = matchFields.map((field) => ({ key: field.key, passes: compileValueTest(field) }));
  return ({ name, labels }) =>
    matchesLabels(labels) && fieldTests.every(({ key, passes }) => passes(key === "metadata.name" ? name : ""));
}

/** Any one term suffices. A missing selector matches every node. */
export function compileNodeSelector(selector: NodeSelector | undefined): NodeMatcher {
  if (selector === undefined) return () => true;
  const terms = (selector.nodeSelectorTerms ?? []).map(compileNodeSelectorTerm);
  return (node) => terms.some((matches) => matches(node));
}

type Placement = Pick<PodSpec, "nodeSelector" | "affinity">;

/** The nodes that a pod's `nodeSelector` and required node affinity both allow. */
export function compileRequiredNodeAffinity({ nodeSelector, affinity }: Placement): NodeMatcher {
  const matchesTerms = compileNodeSelector(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution);
  return (node) => hasLabels(node.labels, nodeSelector) && matchesTerms(node);
}

/** Scores a node by the summed weights of the preferred terms that it matches. */
export function compilePreferredNodeAffinity({ affinity }: Placement): (node: NodeIdentity) => number {
  const terms = (affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(
    ({ weight, preference }) => ({ weight, matches: compileNodeSelectorTerm(preference ?? {}) }),
  );
  return (node) => terms.reduce((score, { weight, matches }) => (matches(node) ? score + weight : score), 0);
}
