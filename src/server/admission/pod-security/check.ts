import { allContainers } from "../../../api/containers.ts";
import type { Container, PodSecurityContext, PodSpec, SecurityContext } from "../../../api/types/core-v1.ts";

/** A pod or a template, and the minor version of the standard that it is held to. */
export interface Subject {
  readonly annotations: Readonly<Record<string, string>>;
  readonly spec: PodSpec;
  readonly minor: number;
}

export interface Violation {
  readonly reason: string;
  readonly detail: string;
}

export type Check = (subject: Subject) => Violation | undefined;

export const quoted = (items: readonly string[]): string => items.map((item) => `"${item}"`).join(", ");
export const sortedSet = (items: readonly string[]): string[] => [...new Set(items)].sort();
export const plural = (items: readonly unknown[], one: string, many = `${one}s`): string =>
  items.length === 1 ? one : many;

/** `container "a"`, or `volumes "a", "b"`. */
export const naming = (noun: string, items: readonly { readonly name: string }[]): string =>
  `${plural(items, noun)} ${quoted(items.map(({ name }) => name))}`;

export function containersWhere(spec: PodSpec, holds: (context: SecurityContext) => unknown): Container[] {
  return allContainers(spec).filter(({ securityContext = {} }) => holds(securityContext));
}

export interface Findings {
  /** `pod`, the containers at fault, or both. */
  readonly setters: readonly string[];
  /** Distinct and sorted. */
  readonly values: readonly string[];
}

/** Looks for forbidden values of a setting that the pod and each container have. */
export function findSettings(
  spec: PodSpec,
  forbiddenIn: (context: SecurityContext & PodSecurityContext) => readonly string[],
): Findings | undefined {
  const onPod = forbiddenIn(spec.securityContext ?? {});
  const containers = containersWhere(spec, (context) => forbiddenIn(context).length > 0);
  const values = sortedSet([
    ...onPod,
    ...containers.flatMap(({ securityContext = {} }) => forbiddenIn(securityContext)),
  ]);
  const setters = [
    ...(onPod.length > 0 ? ["pod"] : []),
    ...(containers.length > 0 ? [naming("container", containers)] : []),
  ];
  return setters.length > 0 ? { setters, values } : undefined;
}

export function violation(
  reason: string,
  details: readonly (string | false | undefined)[],
  separator = "; ",
): Violation | undefined {
  const given = details.filter(Boolean);
  return given.length > 0 ? { reason, detail: given.join(separator) } : undefined;
}

/** Such as `container "a" must not set …`, if there is any such container. */
export function demand(containers: readonly Container[], rule: string): string | undefined {
  return containers.length > 0 ? `${naming("container", containers)} ${rule}` : undefined;
}

/** The sentence about capabilities that are added but not allowed. */
export function addedCapabilities(spec: PodSpec, allowed: readonly string[]): string | undefined {
  const extraIn = ({ capabilities }: SecurityContext = {}): string[] =>
    capabilities?.add?.filter((name) => !allowed.includes(name)) ?? [];
  const containers = containersWhere(spec, (context) => extraIn(context).length > 0);
  const extra = sortedSet(containers.flatMap(({ securityContext }) => extraIn(securityContext)));
  return demand(containers, `must not include ${quoted(extra)} in securityContext.capabilities.add`);
}

export const isConfining = (type: string): boolean => type === "RuntimeDefault" || type === "Localhost";

export function unconfinedSeccomp(spec: PodSpec): Violation | undefined {
  const found = findSettings(spec, ({ seccompProfile }) =>
    seccompProfile && !isConfining(seccompProfile.type) ? [seccompProfile.type] : [],
  );
  return violation("seccompProfile", [
    found &&
      `${found.setters.join(" and ")} must not set securityContext.seccompProfile.type to ${quoted(found.values)}`,
  ]);
}
