import { getOwn } from "../../api/json.ts";
import type { ResourceList } from "../../api/pod-resources.ts";
import { compareQuantities } from "../../api/quantity.ts";
import { pods, runtimeClasses } from "../../api/resources.ts";
import type { Pod, PodSpec, Toleration } from "../../api/types/core-v1.ts";
import type { RuntimeClass } from "../../api/types/node-v1.ts";
import { definePlugin, type Attempt, type Extension } from "../extension.ts";
import { newObject, refusal } from "./shared.ts";

function isSameList(a: ResourceList = {}, b: ResourceList = {}): boolean {
  const entries = Object.entries(a);
  const isInB = ([name, amount]: [string, string]): boolean =>
    Object.hasOwn(b, name) && compareQuantities(amount, b[name] ?? "0") === 0;
  return entries.length === Object.keys(b).length && entries.every(isInB);
}

/** Whether `wide` tolerates every taint that `narrow` does, for at least as long. */
function covers(wide: Toleration, narrow: Toleration): boolean {
  const isAnyValue = wide.operator === "Exists";
  return (
    (wide.key === narrow.key || (isAnyValue && !wide.key)) &&
    (!wide.effect || wide.effect === narrow.effect) &&
    (wide.tolerationSeconds ?? Infinity) >= (narrow.tolerationSeconds ?? Infinity) &&
    (isAnyValue || (narrow.operator !== "Exists" && wide.value === narrow.value))
  );
}

/** Of two that cover each other, the first stays. */
function withoutRedundant(all: readonly Toleration[]): Toleration[] {
  return all.filter((item, i) => !all.some((other, j) => covers(other, item) && (j < i || !covers(item, other))));
}

/** A pod takes on the overhead and the placement rules of its RuntimeClass. */
export const runtimeClassAdmission: Extension = ({ state }) => {
  function classOf(attempt: Attempt<Pod>, { runtimeClassName: name }: PodSpec): RuntimeClass | undefined {
    if (name === undefined) return undefined;
    const found = state.get(runtimeClasses, { name });
    if (!found) throw refusal(attempt, `pod rejected: RuntimeClass ${JSON.stringify(name)} not found`);
    return found;
  }

  function mutate(attempt: Attempt<Pod>): void {
    const spec = newObject(attempt)?.spec;
    const found = spec && classOf(attempt, spec);
    if (!found) return;
    const { overhead, scheduling } = found;
    if (overhead?.podFixed) spec.overhead ??= { ...overhead.podFixed };
    if (!scheduling) return;
    for (const [key, value] of Object.entries(scheduling.nodeSelector ?? {})) {
      const own = getOwn(spec.nodeSelector, key) ?? value;
      const wanted = `runtimeClass.scheduling.nodeSelector[${key}] = ${value}`;
      if (own !== value) throw refusal(attempt, `conflict: ${wanted}; pod.spec.nodeSelector[${key}] = ${own}`);
    }
    if (scheduling.nodeSelector) spec.nodeSelector = { ...spec.nodeSelector, ...scheduling.nodeSelector };
    spec.tolerations = withoutRedundant([...(spec.tolerations ?? []), ...(scheduling.tolerations ?? [])]);
  }

  function validate(attempt: Attempt<Pod>): void {
    const spec = newObject(attempt)?.spec;
    const overhead = spec && classOf(attempt, spec)?.overhead;
    if (overhead && !isSameList(overhead.podFixed, spec.overhead))
      throw refusal(attempt, "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead");
    if (!overhead && spec?.overhead)
      throw refusal(attempt, "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead");
  }

  return { admission: [definePlugin<Pod>({ resources: [pods], mutate, validate })] };
};
