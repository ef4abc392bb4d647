/**
 * Work can be queued by a priority that its pods do not have: by annotation, or by an AppWrapper's number. The server
 * charges ResourceQuotas by the pods' own class, so a class that a quota rations must not be had in these ways.
 */
import { PRIORITY_CLASS_ANNOTATION } from "../api/berth/names.ts";
import type { KubeObject } from "../api/object.ts";
import { coversPriorityClass, priorityScopesOf } from "../api/quota-usage.ts";
import type { ResourceQuota } from "../api/types/core-v1.ts";
import type { Classes } from "./template.ts";
import type { Workload } from "./workload.ts";

/** The system's own classes are for its pods, and no annotation confers them. */
export const isChoosableClass = (name: string): boolean => !name.startsWith("system-");

export const rationsByClass = (quota: ResourceQuota): boolean =>
  priorityScopesOf(quota).length > 0 && Object.keys(quota.spec?.hard ?? {}).length > 0;

/** Why pods of the classes `own` may not be queued as `className`, if a quota of their namespace would not count them. */
export function rationingOf(
  quotas: Iterable<ResourceQuota>,
  className: string,
  own: Workload["podClasses"] = [undefined],
): string | undefined {
  const escaped = [...quotas].find(
    (quota) =>
      rationsByClass(quota) &&
      coversPriorityClass(quota, className) &&
      !own.every((name) => coversPriorityClass(quota, name)),
  );
  return (
    escaped &&
    `ResourceQuota "${escaped.metadata.name}" limits the PriorityClass "${className}", and counts only pods that have it; ` +
      `submit the job again with that priorityClassName`
  );
}

/** A class chosen by annotation takes the place of the template's in the queue. */
export function withChosenClass({ metadata }: KubeObject, classes: Classes, workload: Workload): Workload {
  const className = metadata.annotations?.[PRIORITY_CLASS_ANNOTATION];
  if (!className) return workload;
  const chosen = isChoosableClass(className) ? classes.priority.get(className) : undefined;
  const fault = chosen
    ? rationingOf(classes.quotasIn?.(metadata.namespace ?? "") ?? [], className, workload.podClasses)
    : `no usable PriorityClass "${className}"`;
  if (!chosen || fault) return { ...workload, obstacle: `${PRIORITY_CLASS_ANNOTATION}: ${fault}` };
  const neverPreempts = workload.neverPreempts || chosen.preemptionPolicy === "Never";
  return { ...workload, priority: chosen.value ?? 0, neverPreempts };
}

/** A number above its pods' priority stands for the highest class that it reaches. */
export function statedPriorityFault(
  { metadata }: KubeObject,
  classes: Classes,
  stated: number,
  { priority, podClasses }: Pick<Workload, "priority" | "podClasses">,
): string | undefined {
  if (stated <= priority) return undefined;
  const [reached] = [...classes.priority.values()]
    .filter(({ metadata: { name = "" }, value }) => value > priority && value <= stated && isChoosableClass(name))
    .sort((a, b) => b.value - a.value);
  const fault =
    reached && rationingOf(classes.quotasIn?.(metadata.namespace ?? "") ?? [], reached.metadata.name ?? "", podClasses);
  return fault && `priority ${stated}: ${fault}`;
}
