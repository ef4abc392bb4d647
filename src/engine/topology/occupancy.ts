import { jsonEqual } from "../../api/json.ts";
import type { Labels } from "../../api/selector.ts";
import type { Identity } from "../../model/topology/selection.ts";
import type { Share } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import type { PodEntry, Slot } from "../ledger.ts";
import type { Need } from "../need.ts";
import type { Atlas } from "./atlas.ts";
import { Counts } from "./counts.ts";
import { type Group, Groups } from "./groups.ts";

const FEWEST_TO_SWEEP = 256;
const NONE: readonly Group[] = [];

export const isSameIdentity = (a: Identity | undefined, b: Identity | undefined): boolean =>
  a === b ||
  (a?.namespace === b?.namespace && a?.deletionTimestamp === b?.deletionTimestamp && jsonEqual(a?.labels, b?.labels));

const areSame = (a: readonly Group[], b: readonly Group[]): boolean =>
  a.length === b.length && a.every((group, i) => group === b[i]);

/**
 * Who is where, as far as any rule cares. Slots count whether or not their pods exist yet. Until the first pod with
 * a rule appears it keeps nothing, and each call returns at once.
 */
export class Occupancy {
  readonly groups: Groups;
  readonly atlas: Atlas;
  /** The keys of refused requests that are worth another try. */
  readonly woken = new Set<string>();
  /** Slots with an anti-affinity, which may keep away even a pod with no rules of its own. */
  private readonly repellerSlots = new Set<object>();
  private sweepAt = FEWEST_TO_SWEEP;
  private readonly memberships = new Map<object, Group[]>();
  /** A group that is made during a trial must leave these out too. */
  private readonly lifted = new Set<object>();
  private readonly refused = new Set<string>();
  /** Changed in a way that no placement has checked. */
  private readonly doubted = new Set<Group>();
  private readonly allSlots: () => Iterable<Slot>;

  constructor(atlas: Atlas, allSlots: () => Iterable<Slot>) {
    this.atlas = atlas;
    this.allSlots = allSlots;
    this.groups = new Groups(allSlots, (slot, group) => this.join(slot, group));
  }

  get isQuiet(): boolean {
    return this.groups.isEmpty && this.refused.size + this.woken.size === 0;
  }

  get hasRepellers(): boolean {
    return this.repellerSlots.size > 0;
  }

  /** Once the ledger lists it. `isPlanned` tells that the placer has checked it against every other slot. */
  add(slot: Slot, isPlanned: boolean): void {
    const rules = slot.need.shape.topology;
    if (this.groups.isEmpty && rules === undefined) return;
    this.groups.index(slot, true);
    for (const group of this.groups.selecting(slot.identity, slot.need))
      this.notice(this.join(slot, group), true, isPlanned || group.repelledBy === 0);
    for (const group of this.dependenciesOf(slot.need)) {
      group.dependants.add(slot);
      if (!isPlanned) this.doubted.add(group);
    }
    for (const { selection } of rules?.near ?? []) this.groups.of(selection).isSought = true;
    this.repel(slot, 1);
  }

  remove(slot: Slot): void {
    if (this.groups.isEmpty) return;
    this.groups.index(slot, false);
    this.regroup(slot, NONE);
    this.repel(slot, -1);
    for (const group of this.dependenciesOf(slot.need)) {
      group.dependants.delete(slot);
      this.notice(group, false, true);
    }
  }

  /** A pod has come into the slot, left it, or changed. */
  relabel(slot: Slot, identity: Identity | undefined): void {
    const isNews = !this.groups.isEmpty && !isSameIdentity(slot.identity, identity);
    if (isNews) this.groups.index(slot, false);
    slot.identity = identity;
    if (!isNews) return;
    this.groups.index(slot, true);
    this.regroup(slot, this.groups.selecting(identity, slot.need));
  }

  /** Leaves a slot out of the counts for a trial, or with `times` -1 puts it back. */
  lift(slot: Pick<Slot, "host" | "need">, times: 1 | -1): void {
    this.lifted[times > 0 ? "add" : "delete"](slot);
    if (this.groups.isEmpty) return;
    for (const { counts } of this.memberships.get(slot) ?? NONE) counts.add(slot.host, -times);
    if (this.repellerSlots.has(slot)) this.countRepeller(slot, -times);
  }

  /** Counts pods that have yet to start, for a trial. Returns what undoes that. */
  book({ host, set: { need }, pods, identity }: Share): () => void {
    const groups = this.groups.isEmpty ? NONE : this.groups.selecting(identity, need);
    const count = (change: number): void => {
      for (const { counts } of groups) counts.add(host, change);
      this.countRepeller({ host, need }, change);
    };
    count(pods);
    return () => count(-pods);
  }

  /** Whether its coming or going changes any count. */
  counts(slot: object): boolean {
    return this.memberships.has(slot) || this.repellerSlots.has(slot);
  }

  /** An empty slot that was placed for a pod that every rule sees as it sees this one. */
  slotFor({ model, need }: PodEntry, empty: ReadonlySet<Slot>): Slot | undefined {
    const own = this.groups.isEmpty ? undefined : this.groups.selecting(model.identity, need);
    for (const slot of empty) if (own === undefined || areSame(own, this.memberships.get(slot) ?? NONE)) return slot;
    return undefined;
  }

  /** Has `woken` take in the key when one of the groups changes in a way that could help, or a node does. */
  await(key: string, groups: Iterable<readonly [Group, wantsArrivals: boolean]>): void {
    this.refused.add(key);
    for (const [{ waiters }, wantsArrivals] of groups) waiters.set(key, wantsArrivals || waiters.get(key) === true);
  }

  /** A node has come, gone or been relabelled. */
  noteNode(slots: () => readonly Slot[]): void {
    this.atlas.forget();
    this.wakeAll();
    if (this.groups.isEmpty) return;
    for (const slot of slots())
      for (const group of [...(this.memberships.get(slot) ?? NONE), ...this.dependenciesOf(slot.need)])
        this.doubted.add(group);
  }

  setNamespace(name: string, labels: Labels | undefined): void {
    const { groups } = this;
    if (jsonEqual(groups.namespaces.get(name), labels)) return;
    if (labels === undefined) groups.namespaces.delete(name);
    else groups.namespaces.set(name, labels);
    if (![...groups.values()].some(({ selection }) => selection.filters.some((f) => f.namespaceRequirements?.length)))
      return;
    for (const slot of this.allSlots())
      if (slot.identity?.namespace === name) this.regroup(slot, groups.selecting(slot.identity, slot.need));
    this.wakeAll();
  }

  /** Adds the nodes whose promised slots may no longer be good. Call it only between placements. */
  review(suspects: Set<Host>, isWaiting: (key: string) => boolean): void {
    for (const { members, dependants } of this.doubted)
      for (const slots of [members, dependants])
        for (const { pod, host } of slots) if (!pod?.isFirm) suspects.add(host);
    this.doubted.clear();
    this.atlas.trim();
    if (this.groups.size + this.refused.size >= this.sweepAt) this.sweep(isWaiting);
  }

  /** Forgets refusals whose requests have gone, and groups that neither a slot nor a refusal needs. */
  private sweep(isWaiting: (key: string) => boolean): void {
    for (const key of this.refused) if (!isWaiting(key)) this.refused.delete(key);
    for (const group of this.groups.values()) {
      for (const key of group.waiters.keys()) if (!this.refused.has(key)) group.waiters.delete(key);
      if (group.dependants.size + group.waiters.size > 0) continue;
      for (const slot of group.members) this.leave(slot, group);
      this.groups.delete(group);
    }
    this.sweepAt = Math.max(2 * (this.groups.size + this.refused.size), FEWEST_TO_SWEEP);
  }

  private wakeAll(): void {
    for (const key of this.refused) this.woken.add(key);
    this.refused.clear();
  }

  private dependenciesOf({ shape: { topology } }: Need): readonly Group[] {
    if (topology === undefined) return NONE;
    return [...topology.near, ...topology.apart, ...topology.exclusives].map(({ selection }) =>
      this.groups.of(selection),
    );
  }

  private regroup(slot: Slot, groups: readonly Group[]): void {
    const old = this.memberships.get(slot) ?? NONE;
    for (const group of old) {
      if (groups.includes(group)) continue;
      this.leave(slot, group);
      // Another pod's affinity may have rested on it.
      this.notice(group, false, !group.isSought || group.counts.byHost.has(slot.host));
    }
    for (const group of groups)
      if (!old.includes(group)) this.notice(this.join(slot, group), true, group.repelledBy === 0);
  }

  private join(slot: Slot, group: Group): Group {
    const groups = [...(this.memberships.get(slot) ?? NONE), group];
    this.memberships.set(
      slot,
      groups.sort((a, b) => a.number - b.number),
    );
    group.members.add(slot);
    if (!this.lifted.has(slot)) group.counts.add(slot.host, 1);
    return group;
  }

  private leave(slot: Slot, group: Group): void {
    const groups = this.memberships.get(slot)?.filter((other) => other !== group) ?? [];
    if (groups.length > 0) this.memberships.set(slot, groups);
    else this.memberships.delete(slot);
    group.members.delete(slot);
    group.counts.add(slot.host, -1);
  }

  private notice(group: Group, isArrival: boolean, isHarmless: boolean): void {
    if (!isHarmless && group.dependants.size > 0) this.doubted.add(group);
    for (const [key, wantsArrivals] of group.waiters) {
      if (isArrival && !wantsArrivals) continue;
      group.waiters.delete(key);
      if (this.refused.delete(key)) this.woken.add(key);
    }
  }

  private repel(slot: Slot, change: 1 | -1): void {
    const terms = slot.need.shape.topology?.apart;
    if (!terms?.length) return;
    for (const { selection } of terms) this.groups.of(selection).repelledBy += change;
    this.repellerSlots[change > 0 ? "add" : "delete"](slot);
    this.countRepeller(slot, change);
  }

  private countRepeller({ host, need }: Pick<Slot, "host" | "need">, change: number): void {
    for (const { selection, topologyKey } of need.shape.topology?.apart ?? []) {
      const { repellers } = this.groups.of(selection);
      const counts = repellers.get(topologyKey) ?? new Counts();
      counts.add(host, change);
      if (counts.byHost.size > 0) repellers.set(topologyKey, counts);
      else repellers.delete(topologyKey);
    }
  }
}
