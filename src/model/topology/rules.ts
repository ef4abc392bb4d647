import type {
  Container,
  PodAffinityTerm,
  PodSpec,
  TopologySpreadConstraint,
  WeightedPodAffinityTerm,
} from "../../api/types/core-v1.ts";
import { type Constraints, constraintsOf } from "../constraints.ts";
import { type Exclusive, filterOf, type Identity, selection, type Selection } from "./selection.ts";

/** In place of a node label: each node is a domain of its own, or all are one. No label can have these names. */
export const EACH_NODE = "<node>";
export const WHOLE_CLUSTER = "<cluster>";

/** Some pods, counted by the value of a label of their nodes. */
export interface Term {
  readonly selection: Selection;
  readonly topologyKey: string;
}

export interface Spread extends Term {
  readonly isRequired: boolean;
  readonly maxSkew: number;
  readonly minDomains: number;
  /** The nodes whose domains and pods count. */
  readonly counted: Constraints;
}

/** Where a pod may go, given where other pods are. */
export interface TopologyRules {
  /** Equal for equal rules. */
  readonly key: string;
  readonly near: readonly Term[];
  /** These bind the pods that they select too. */
  readonly apart: readonly Term[];
  readonly exclusives: readonly Term[];
  readonly spreads: readonly Spread[];
  /** A negative weight is a wish to keep away. */
  readonly wishes: readonly (Term & { readonly weight: number })[];
}

const TOLERATE_ALL = [{ operator: "Exists" }];

export const exclusiveTerm = (exclusive: Exclusive, topologyKey: string): Term => ({
  selection: selection({ filters: [], exclusive }),
  topologyKey,
});

const hasHostPort = (containers: readonly Container[] | undefined, hostNetwork = false): boolean =>
  containers?.some(({ ports }) => ports?.some((port) => hostNetwork || port.hostPort)) ?? false;

/** Of the init containers, only sidecars keep their ports. */
function hostPortsOf({ containers, initContainers = [], hostNetwork }: PodSpec): Term[] {
  const lasting = [...initContainers.filter(({ restartPolicy }) => restartPolicy === "Always"), ...containers];
  return lasting
    .flatMap(({ ports }) => ports ?? [])
    .flatMap(({ hostPort, containerPort, protocol, hostIP = "" }) => {
      const port = hostPort || (hostNetwork && containerPort);
      const exclusive = { name: `host port ${port}/${protocol || "TCP"}`, address: hostIP === "0.0.0.0" ? "" : hostIP };
      return port ? exclusiveTerm(exclusive, EACH_NODE) : [];
    });
}

function spreadOf(constraint: TopologySpreadConstraint, spec: PodSpec, identity: Identity): Spread {
  const {
    topologyKey,
    maxSkew,
    minDomains = 1,
    labelSelector,
    matchLabelKeys,
    nodeAffinityPolicy,
    nodeTaintsPolicy,
  } = constraint;
  const filter = filterOf({ labelSelector, matchLabelKeys }, identity);
  // Unlike an affinity's, an empty selector here counts no pods.
  const filters = [filter.requirements?.length ? filter : { ...filter, requirements: undefined }];
  const counted = constraintsOf({
    runtimeClassName: spec.runtimeClassName,
    ...(nodeAffinityPolicy !== "Ignore" && { nodeSelector: spec.nodeSelector, affinity: spec.affinity }),
    tolerations: nodeTaintsPolicy === "Honor" ? spec.tolerations : TOLERATE_ALL,
  });
  const isRequired = constraint.whenUnsatisfiable !== "ScheduleAnyway";
  return {
    selection: selection({ filters, skipsLeaving: true }),
    topologyKey,
    isRequired,
    maxSkew,
    minDomains,
    counted,
  };
}

/** Undefined for a pod that has none, as most do. `held` is what its volumes let no other pod have. */
export function topologyRulesOf(
  spec: PodSpec,
  identity: Identity,
  held: readonly Term[] = [],
): TopologyRules | undefined {
  const { affinity: { podAffinity, podAntiAffinity } = {}, topologySpreadConstraints = [], hostNetwork } = spec;
  const hasPorts = hasHostPort(spec.containers, hostNetwork) || hasHostPort(spec.initContainers, hostNetwork);
  if (!podAffinity && !podAntiAffinity && !hasPorts && topologySpreadConstraints.length + held.length === 0)
    return undefined;

  const termOf = (term: PodAffinityTerm, all = [term]): Term => ({
    selection: selection({ filters: all.map((each) => filterOf(each, identity)) }),
    topologyKey: term.topologyKey,
  });
  const wishesOf = (terms: readonly WeightedPodAffinityTerm[] = [], sign: number): TopologyRules["wishes"] =>
    terms.map(({ podAffinityTerm, weight }) => ({ ...termOf(podAffinityTerm), weight: sign * weight }));
  const near = [...(podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [])];
  const rules = {
    // As in kube-scheduler, only a pod that matches all the terms counts for any of them.
    near: near.map((term) => termOf(term, near)),
    apart: (podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) => termOf(term)),
    exclusives: [...(hasPorts ? hostPortsOf(spec) : []), ...held],
    spreads: topologySpreadConstraints.map((constraint) => spreadOf(constraint, spec, identity)),
    wishes: [
      ...wishesOf(podAffinity?.preferredDuringSchedulingIgnoredDuringExecution, 1),
      ...wishesOf(podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution, -1),
    ],
  };
  if (Object.values(rules).every((terms) => terms.length === 0)) return undefined;
  return { ...rules, key: JSON.stringify(rules, (name, value) => (name === "selection" ? value.key : value)) };
}
