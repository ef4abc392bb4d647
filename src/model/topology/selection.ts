import { getOwn } from "../../api/json.ts";
import { formatRequirements, type Labels, type Requirement, requirementsOf } from "../../api/selector.ts";
import type { PodAffinityTerm } from "../../api/types/core-v1.ts";
import type { ObjectMeta } from "../../api/types/meta-v1.ts";

/** What other pods' rules can see of a pod. Its metadata serves as one. */
export type Identity = Pick<ObjectMeta, "namespace" | "labels" | "deletionTimestamp">;

export interface PodFilter {
  /** Absent if it selects no pod. */
  readonly requirements: readonly Requirement[] | undefined;
  readonly namespaces: readonly string[];
  /** Further namespaces, by their labels. */
  readonly namespaceRequirements: readonly Requirement[] | undefined;
}

/** Something that only one pod can have, such as a host port. */
export interface Exclusive {
  readonly name: string;
  /** Holders with different addresses do not clash. Empty stands for all. */
  readonly address: string;
}

/** Some of the pods that have nodes: those that pass every filter, or those that hold something. */
export interface Selection {
  /** Equal for equal selections. */
  readonly key: string;
  readonly filters: readonly PodFilter[];
  readonly exclusive?: Exclusive | undefined;
  readonly skipsLeaving?: boolean | undefined;
}

export const selection = (parts: Omit<Selection, "key">): Selection => ({ ...parts, key: JSON.stringify(parts) });

/** One spelling for each meaning, so that a template and the pod that the server makes of it agree. */
function canonical(requirements: readonly Requirement[]): Requirement[] {
  const spelt = requirements.map(({ key, operator, values = [] }) => ({
    key,
    operator: operator === "=" ? "In" : operator,
    values: values.toSorted(),
  }));
  return [...new Map(spelt.map((one) => [JSON.stringify(one), one]))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, one]) => one);
}

function requirementsFrom(labels: Labels | undefined, keys: readonly string[] = [], operator: string): Requirement[] {
  return keys.flatMap((key) => {
    const value = getOwn(labels, key);
    return value === undefined ? [] : { key, operator, values: [value] };
  });
}

export function filterOf(term: Omit<PodAffinityTerm, "topologyKey">, { namespace = "", labels }: Identity): PodFilter {
  const { labelSelector, namespaces = [], namespaceSelector, matchLabelKeys, mismatchLabelKeys } = term;
  // The server may have merged them already, with the values that the pod had then.
  const unmerged = (keys: readonly string[] | undefined, operator: string): Requirement[] =>
    requirementsFrom(labels, keys, operator).filter(
      ({ key }) => !labelSelector?.matchExpressions?.some((own) => own.key === key && own.operator === operator),
    );
  const added = [...unmerged(matchLabelKeys, "In"), ...unmerged(mismatchLabelKeys, "NotIn")];
  return {
    requirements: labelSelector && canonical([...requirementsOf(labelSelector), ...added]),
    namespaces: namespaces.length > 0 || namespaceSelector ? namespaces.toSorted() : [namespace],
    namespaceRequirements: namespaceSelector && canonical(requirementsOf(namespaceSelector)),
  };
}

/** Such as `app=db`. */
export function describeSelection({ filters }: Selection): string {
  const requirements = filters.flatMap((filter) => filter.requirements ?? []);
  const short = requirements.map((one) =>
    one.operator === "In" && one.values?.length === 1 ? { ...one, operator: "=" } : one,
  );
  return formatRequirements(short) || (filters.every((filter) => filter.requirements) ? "any pod" : "no pod");
}
