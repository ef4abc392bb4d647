import type { AppWrapper, GenericItem } from "../api/berth/app-wrapper.ts";
import { itemsOf } from "../api/berth/wrapped-items.ts";
import { conditionOf } from "../api/conditions.ts";
import { isJsonObject } from "../api/json.ts";
import type { KubeObject, Stored } from "../api/object.ts";
import { isPodFinished } from "../api/pod-phase.ts";
import { parseApiVersion, type Resource } from "../api/resource.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { slotsWantedBy } from "../model/job.ts";
import { isPodLive } from "../model/pod.ts";
import { isJobItem, isPodItem, itemNameOf, textAt } from "../model/wrapped-item.ts";

interface Sighting {
  readonly object: Stored;
  readonly isGone: boolean;
}

export function completionTypesOf({ completionstatus = "" }: GenericItem): string[] {
  return completionstatus.split(",").flatMap((entry) => entry.trim().toLowerCase() || []);
}

function hasTrueCondition(object: KubeObject & { readonly status?: unknown }, fragments: readonly string[]): boolean {
  const conditions = isJsonObject(object.status) ? object.status["conditions"] : undefined;
  if (!Array.isArray(conditions)) return false;
  return conditions.filter(isJsonObject).some((condition) => {
    const type = textAt(condition, "type").toLowerCase();
    return condition["status"] === "True" && fragments.some((fragment) => type.includes(fragment));
  });
}

const keyOfItem = (group: string, kind: string, name: string): string => `${group}/${kind}/${name}`;

function keyAt(wrapper: AppWrapper, index: number): string {
  const template = itemsOf(wrapper)[index]?.generictemplate;
  const { group } = parseApiVersion(textAt(template, "apiVersion"));
  return keyOfItem(group, textAt(template, "kind"), itemNameOf(wrapper, index));
}

/** What has become of a wrapper's items. The last state of a deleted one is kept: a finished Job may be removed at once. */
export class ItemProgress {
  /** The items were made before this process started, so one that is not seen has gone. */
  isUnseenGone = false;
  private readonly sightings = new Map<string, Sighting>();
  private readonly removedUids = new Set<string>();

  observe({ group, kind }: Resource, object: Stored, isGone: boolean, isDispatched: boolean): void {
    const { uid, name, deletionTimestamp } = object.metadata;
    const key = keyOfItem(group, kind, name);
    // An earlier attempt left it, before this process started.
    if (!isDispatched && deletionTimestamp !== undefined && !this.sightings.has(key)) this.discard(uid);
    if (!this.removedUids.has(uid)) this.sightings.set(key, { object, isGone });
    else if (isGone) this.removedUids.delete(uid);
  }

  /** Late news of this object says nothing about the next attempt. */
  discard(uid: string): void {
    this.removedUids.add(uid);
  }

  reset(): void {
    this.sightings.clear();
    this.isUnseenGone = false;
  }

  /** How many pods a Job or Pod item will still run at once; undefined for other kinds, and until it exists. */
  podsWanted(wrapper: AppWrapper, index: number): number | undefined {
    const item = itemsOf(wrapper)[index];
    if (item === undefined || !(isJobItem(item) || isPodItem(item))) return undefined;
    const sighting = this.sightingOf(wrapper, index);
    if (sighting === undefined) return this.isUnseenGone ? 0 : undefined;
    if (sighting.isGone || this.isSuspended(wrapper, index)) return 0;
    const object: KubeObject = sighting.object;
    return isJobItem(item) ? slotsWantedBy(object as Job) : Number(!isPodFinished(object as Pod));
  }

  /** A Job item that its owner has suspended, or created so. It needs no room until it is resumed. */
  isSuspended(wrapper: AppWrapper, index: number): boolean {
    const item = itemsOf(wrapper)[index];
    const sighting = item && isJobItem(item) ? this.sightingOf(wrapper, index) : undefined;
    const object: KubeObject | undefined = sighting?.isGone ? undefined : sighting?.object;
    return object !== undefined && (object as Job).spec.suspend === true;
  }

  /** What its Job and Pod items tell, which outlasts the pods themselves. */
  succeededPods(wrapper: AppWrapper): number {
    return itemsOf(wrapper).reduce((sum, item, index) => {
      const object: KubeObject | undefined = this.sightingOf(wrapper, index)?.object;
      if (object && isJobItem(item)) return sum + ((object as Job).status?.succeeded ?? 0);
      return sum + Number(object !== undefined && isPodItem(item) && (object as Pod).status?.phase === "Succeeded");
    }, 0);
  }

  /** Why one of its Pod items was taken off its node, if one was. Nothing makes such a pod again. */
  disruptionOf(wrapper: AppWrapper): string | undefined {
    for (const [index, item] of itemsOf(wrapper).entries()) {
      const sighting = isPodItem(item) ? this.sightingOf(wrapper, index) : undefined;
      if (sighting === undefined) continue;
      const object: KubeObject = sighting.object;
      const condition = conditionOf(object as Pod, "DisruptionTarget");
      if (condition?.status === "True" && (sighting.isGone || !isPodLive(object as Pod)))
        return `it lost its pod ${object.metadata.name}: ${condition.message ?? condition.reason}`;
    }
    return undefined;
  }

  /** The items that have met their `completionstatus`. One that was deleted before a restart is known from the status. */
  doneItems(wrapper: AppWrapper): string[] {
    return itemsOf(wrapper).flatMap((item, index) => {
      const types = completionTypesOf(item);
      if (types.length === 0) return [];
      const key = keyAt(wrapper, index);
      const sighting = this.sightings.get(key);
      const isDone = sighting ? hasTrueCondition(sighting.object, types) : wrapper.status?.doneItems?.includes(key);
      return isDone ? key : [];
    });
  }

  /** A wrapper none of whose items has a `completionstatus` never completes. */
  areAllDone(wrapper: AppWrapper): boolean {
    const watched = itemsOf(wrapper).filter((item) => completionTypesOf(item).length > 0);
    return watched.length > 0 && this.doneItems(wrapper).length === watched.length;
  }

  private sightingOf(wrapper: AppWrapper, index: number): Sighting | undefined {
    return this.sightings.get(keyAt(wrapper, index));
  }
}
