import { joinCauses } from "../../api/errors.ts";
import { getOwn } from "../../api/json.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import { addResources, podLimits, podRequests, type ResourceTotals } from "../../api/pod-resources.ts";
import { approximateValue, compareQuantities, formatQuantity, parseQuantity } from "../../api/quantity.ts";
import { limitRanges, persistentVolumeClaims, pods } from "../../api/resources.ts";
import type {
  Container,
  LimitRangeItem,
  PersistentVolumeClaim,
  Pod,
  ResourceRequirements,
} from "../../api/types/core-v1.ts";
import { definePlugin, type Attempt, type Extension } from "../extension.ts";
import { derivedFrom, refusal } from "./shared.ts";

const ANNOTATION = "kubernetes.io/limit-ranger";
const SIDES = [
  { side: "requests", word: "request", source: "defaultRequest" },
  { side: "limits", word: "limit", source: "default" },
] as const;

/** What a container, a pod or a claim asks for. */
interface Ask {
  readonly request: ResourceTotals;
  readonly limit: ResourceTotals;
}

const askOf = ({ requests, limits }: ResourceRequirements = {}): Ask => ({
  request: addResources(new Map(), requests),
  limit: addResources(new Map(), limits),
});

/** Says what it filled in. */
function fillDefaults(container: Draft<Container>, item: LimitRangeItem, noun: string): string[] {
  return SIDES.flatMap(({ side, word, source }) => {
    const resources = (container.resources ??= {});
    const missing = Object.keys(item[source] ?? {}).filter((name) => getOwn(resources[side], name) === undefined);
    if (missing.length === 0) return [];
    resources[side] = { ...item[source], ...resources[side] };
    return `${missing.sort().join(", ")} ${word} for ${noun} ${container.name}`;
  });
}

function applyDefaults(pod: Draft<Pod>, item: LimitRangeItem): void {
  const filled = [
    ...pod.spec.containers.flatMap((container) => fillDefaults(container, item, "container")),
    ...(pod.spec.initContainers ?? []).flatMap((container) => fillDefaults(container, item, "init container")),
  ];
  if (filled.length > 0)
    pod.metadata.annotations = {
      ...pod.metadata.annotations,
      [ANNOTATION]: `LimitRanger plugin set: ${filled.join("; ")}`,
    };
}

/** The first of `sides` must be given; none may be beyond the bound. */
function boundFaults(item: LimitRangeItem, bound: "min" | "max", ask: Ask, sides: readonly (keyof Ask)[]): string[] {
  return Object.entries(item[bound] ?? {}).flatMap(([name, amount]) => {
    const rule = `${bound}imum ${name} usage per ${item.type} is ${amount}`;
    for (const side of sides) {
      const asked = ask[side].get(name);
      if (asked === undefined && side === sides[0]) return `${rule}.  No ${side} is specified`;
      if (asked && compareQuantities(asked, amount) === (bound === "min" ? -1 : 1))
        return `${rule}, but ${side} is ${formatQuantity(asked)}`;
    }
    return [];
  });
}

function ratioFaults({ type, maxLimitRequestRatio = {} }: LimitRangeItem, ask: Ask): string[] {
  return Object.entries(maxLimitRequestRatio).flatMap(([name, most]) => {
    const rule = `${name} max limit to request ratio per ${type} is ${most}, but`;
    const [request, limit] = [ask.request.get(name), ask.limit.get(name)];
    if (!request?.nanos) return `${rule} no request is specified or request is 0`;
    if (!limit?.nanos) return `${rule} no limit is specified or limit is 0`;
    if (limit.nanos * parseQuantity("1").nanos <= request.nanos * parseQuantity(most).nanos) return [];
    return `${rule} provided ratio is ${(approximateValue(limit) / approximateValue(request)).toFixed(6)}`;
  });
}

function podFaults({ spec }: Pod, item: LimitRangeItem): string[] {
  const faultsOf = (ask: Ask): string[] => [
    ...boundFaults(item, "min", ask, ["request", "limit"]),
    ...boundFaults(item, "max", ask, ["limit", "request"]),
    ...ratioFaults(item, ask),
  ];
  if (item.type === "Container")
    return [...spec.containers, ...(spec.initContainers ?? [])].flatMap(({ resources }) => faultsOf(askOf(resources)));
  const own = { ...spec, overhead: undefined };
  return item.type === "Pod" ? faultsOf({ request: podRequests(own), limit: podLimits(own) }) : [];
}

function claimFaults({ spec }: PersistentVolumeClaim, item: LimitRangeItem): string[] {
  if (item.type !== "PersistentVolumeClaim") return [];
  const ask = askOf(spec?.resources);
  return [...boundFaults(item, "min", ask, ["request"]), ...boundFaults(item, "max", ask, ["request"])];
}

/** A pod's resources change only by a resize. */
const setsPodResources = ({ request, old }: Attempt<Pod>): boolean => request.subresource === (old ? "resize" : "");

/** Gives containers their namespace's default resources, and holds pods and claims within its bounds. */
export const limitRanger: Extension = ({ state }) => {
  const itemsIn = derivedFrom(state, limitRanges, (ranges) => ranges.flatMap(({ spec }) => spec?.limits ?? []));
  const itemsFor = <T extends KubeObject>({ request, old }: Attempt<T>): readonly LimitRangeItem[] | undefined =>
    old?.metadata.deletionTimestamp ? undefined : itemsIn(request.namespace);

  function check<T extends KubeObject>(
    attempt: Attempt<T>,
    faultsOf: (object: Draft<T>, item: LimitRangeItem) => string[],
  ): void {
    const { object } = attempt;
    const faults = object && itemsFor(attempt)?.flatMap((item) => faultsOf(object, item));
    if (faults?.length) throw refusal(attempt, joinCauses(faults));
  }

  const onPods = definePlugin<Pod>({
    resources: [pods],
    mutate(attempt) {
      const { object: pod, old } = attempt;
      const items = setsPodResources(attempt) ? itemsFor(attempt) : undefined;
      if (!pod || !items) return;
      if (pod.spec === old?.spec) pod.spec = structuredClone(pod.spec);
      for (const item of items) if (item.type === "Container") applyDefaults(pod, item);
    },
    validate: (attempt) => (setsPodResources(attempt) ? check(attempt, podFaults) : undefined),
  });
  const onClaims = definePlugin<PersistentVolumeClaim>({
    resources: [persistentVolumeClaims],
    validate: (attempt) => (attempt.request.subresource ? undefined : check(attempt, claimFaults)),
  });
  return { admission: [onPods, onClaims] };
};
