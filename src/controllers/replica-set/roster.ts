import type { Stored } from "../../api/object.ts";
import { compileLabelSelector, hasLabels, type LabelMatcher, type Labels } from "../../api/selector.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { LabelSelector } from "../../api/types/meta-v1.ts";
import { BURST } from "../shared/pod-control.ts";
import { availableAtMs, isReady } from "../shared/pod-state.ts";

/** All of a set that its counts depend on. */
export interface Terms {
  readonly namespace: string | undefined;
  readonly selector: LabelSelector;
  readonly labels: Labels | undefined;
  readonly minReadySeconds: number | undefined;
}

/**
 * A rollout takes a few pods many times a second, and ranking a large set each time would be most of its work. So a
 * ranking stands for a while, unless a member changes: it only misses how crowding has shifted.
 */
const RANKING_LASTS_MS_PER_POD = 0.5;

/** The active pods of one set, counted as they change, so that a pass costs the same however many there are. */
export class Roster {
  readonly terms: Terms;
  /** By name, as are the others. */
  readonly members = new Map<string, Stored<Pod>>();
  /** Members that the selector does not match. */
  readonly strays = new Map<string, Stored<Pod>>();
  readonly ready = new Set<string>();
  /** Members that lack a label of the template. */
  readonly mislabelled = new Set<string>();
  /** When each ready member that has not been counted as available will be. */
  private readonly maturing = new Map<string, number>();
  /** None of those is sooner. */
  nextAvailableAtMs = Infinity;
  private readonly selects: LabelMatcher;
  /** The cheapest to lose comes last. */
  private ranking: { readonly names: string[]; readonly untilMs: number } | undefined;

  constructor(terms: Terms, members: Iterable<Stored<Pod>>) {
    this.terms = terms;
    this.selects = compileLabelSelector(terms.selector);
    for (const pod of members) this.put(pod);
  }

  put(pod: Stored<Pod>): void {
    const { name, labels } = pod.metadata;
    this.remove(name);
    this.ranking = undefined;
    this.members.set(name, pod);
    if (!this.selects(labels)) this.strays.set(name, pod);
    if (!hasLabels(labels, this.terms.labels)) this.mislabelled.add(name);
    if (!isReady(pod)) return;
    this.ready.add(name);
    const atMs = availableAtMs(pod, this.terms.minReadySeconds);
    this.maturing.set(name, atMs);
    this.nextAvailableAtMs = Math.min(this.nextAvailableAtMs, atMs);
  }

  remove(name: string): void {
    if (!this.members.delete(name)) return;
    for (const names of [this.strays, this.ready, this.mislabelled, this.maturing]) names.delete(name);
  }

  countAvailable(nowMs: number): number {
    if (this.nextAvailableAtMs <= nowMs) {
      this.nextAvailableAtMs = Infinity;
      for (const [name, atMs] of this.maturing) {
        if (atMs <= nowMs) this.maturing.delete(name);
        else this.nextAvailableAtMs = Math.min(this.nextAvailableAtMs, atMs);
      }
    }
    return this.ready.size - this.maturing.size;
  }

  /** `rank` sorts the cheapest first. */
  cheapest(count: number, nowMs: number, rank: (members: Stored<Pod>[]) => Stored<Pod>[]): Stored<Pod>[] {
    if (this.ranking === undefined || nowMs >= this.ranking.untilMs || this.members.size <= BURST) {
      const names = rank([...this.members.values()]).map(({ metadata }) => metadata.name);
      this.ranking = { names: names.reverse(), untilMs: nowMs + names.length * RANKING_LASTS_MS_PER_POD };
    }
    const { names } = this.ranking;
    while (names.length > 0 && !this.members.has(names.at(-1) ?? "")) names.pop();
    return names
      .slice(-count)
      .flatMap((name) => this.members.get(name) ?? [])
      .reverse();
  }
}
