import { getOwn } from "../../api/json.ts";
import { compileRequirements, type Labels } from "../../api/selector.ts";
import type { Identity, PodFilter, Selection } from "../../model/topology/selection.ts";
import type { Slot } from "../ledger.ts";
import { Multimap } from "../maps.ts";
import type { Need } from "../need.ts";
import { Counts } from "./counts.ts";

/** The slots that one selection takes in, kept current for as long as something may ask. */
export interface Group {
  readonly number: number;
  readonly selection: Selection;
  readonly selects: (identity: Identity | undefined, need: Need) => boolean;
  readonly members: Set<Slot>;
  readonly counts: Counts;
  /** Slots whose own rules name it. */
  readonly dependants: Set<Slot>;
  /** How many rules of slots keep its members away. Unlike `repellers`, a trial does not change it. */
  repelledBy: number;
  /** An affinity has named it, so the loss of a member may matter. */
  isSought: boolean;
  /** By topology key: where the slots are whose anti-affinity keeps its members away. */
  readonly repellers: Map<string, Counts>;
  /** The keys of refused requests, and whether a new member could help them too, or only a departure. */
  readonly waiters: Map<string, boolean>;
}

/** The label under which what a pod holds exclusively is filed. */
const HELD = "<held>";

/** Every member has one of these values of the label, so only such slots need be looked at. */
function anchorOf({
  exclusive,
  filters,
}: Selection): { readonly label: string; readonly values: readonly string[] } | undefined {
  if (exclusive) return { label: HELD, values: [exclusive.name] };
  if (filters.some(({ requirements }) => requirements === undefined)) return { label: HELD, values: [] };
  const anchor = filters.flatMap(({ requirements }) => requirements ?? []).find(({ operator }) => operator === "In");
  return anchor && { label: anchor.key, values: anchor.values ?? [] };
}

function valuesOf(label: string, identity: Identity | undefined, { shape }: Need): readonly string[] {
  if (label === HELD)
    return shape.topology?.exclusives.flatMap(({ selection }) => selection.exclusive?.name ?? []) ?? [];
  const value = getOwn(identity?.labels, label);
  return value === undefined ? [] : [value];
}

/** Finds the groups of a pod and the slots of a group, without looking at all of either. */
export class Groups {
  readonly namespaces = new Map<string, Labels | undefined>();
  private readonly byKey = new Map<string, Group>();
  private readonly unanchored = new Set<Group>();
  /** Only for labels that some selection has rested on. */
  private readonly byLabel = new Map<
    string,
    { readonly groups: Multimap<string, Group>; readonly slots: Multimap<string, Slot> }
  >();
  private made = 0;
  private readonly allSlots: () => Iterable<Slot>;
  private readonly onJoin: (slot: Slot, group: Group) => void;

  constructor(allSlots: () => Iterable<Slot>, onJoin: (slot: Slot, group: Group) => void) {
    this.allSlots = allSlots;
    this.onJoin = onJoin;
  }

  get isEmpty(): boolean {
    return this.byKey.size + this.byLabel.size === 0;
  }

  get size(): number {
    return this.byKey.size;
  }

  values(): Iterable<Group> {
    return this.byKey.values();
  }

  of(selection: Selection): Group {
    return this.byKey.get(selection.key) ?? this.add(selection);
  }

  /** In the order in which they were made. */
  selecting(identity: Identity | undefined, need: Need): Group[] {
    const found = new Set(this.unanchored);
    for (const [label, { groups }] of this.byLabel)
      for (const value of valuesOf(label, identity, need))
        for (const group of groups.get(value) ?? []) found.add(group);
    return [...found].filter(({ selects }) => selects(identity, need)).sort((a, b) => a.number - b.number);
  }

  /** Under its present identity. */
  index(slot: Slot, isIn: boolean): void {
    for (const [label, { slots }] of this.byLabel)
      for (const value of valuesOf(label, slot.identity, slot.need)) slots.file(value, slot, isIn);
  }

  delete(group: Group): void {
    this.list(group, false);
  }

  private add(selection: Selection): Group {
    const group: Group = {
      number: this.made++,
      selection,
      selects: this.compile(selection),
      members: new Set(),
      counts: new Counts(),
      dependants: new Set(),
      repelledBy: 0,
      isSought: false,
      repellers: new Map(),
      waiters: new Map(),
    };
    this.list(group, true);
    const anchor = anchorOf(selection);
    const index = anchor && this.indexOf(anchor.label).slots;
    const candidates = anchor
      ? new Set(anchor.values.flatMap((value) => [...(index?.get(value) ?? [])]))
      : this.allSlots();
    for (const slot of candidates) if (group.selects(slot.identity, slot.need)) this.onJoin(slot, group);
    return group;
  }

  private list(group: Group, isIn: boolean): void {
    if (isIn) this.byKey.set(group.selection.key, group);
    else this.byKey.delete(group.selection.key);
    const anchor = anchorOf(group.selection);
    if (anchor === undefined) this.unanchored[isIn ? "add" : "delete"](group);
    else for (const value of anchor.values) this.indexOf(anchor.label).groups.file(value, group, isIn);
  }

  private indexOf(label: string): { readonly groups: Multimap<string, Group>; readonly slots: Multimap<string, Slot> } {
    let index = this.byLabel.get(label);
    if (index !== undefined) return index;
    this.byLabel.set(label, (index = { groups: new Multimap(), slots: new Multimap() }));
    for (const slot of this.allSlots())
      for (const value of valuesOf(label, slot.identity, slot.need)) index.slots.file(value, slot, true);
    return index;
  }

  private compile({ filters, exclusive, skipsLeaving }: Selection): Group["selects"] {
    if (exclusive) {
      const clashes = ({ exclusive: other }: Selection): boolean =>
        other?.name === exclusive.name && (other.address === exclusive.address || !other.address || !exclusive.address);
      return (_, { shape }) => shape.topology?.exclusives.some(({ selection }) => clashes(selection)) ?? false;
    }
    const tests = filters.map((filter) => this.compileFilter(filter));
    return (identity) =>
      identity !== undefined &&
      !(skipsLeaving && identity.deletionTimestamp) &&
      tests.every((passes) => passes(identity));
  }

  private compileFilter({
    requirements,
    namespaces,
    namespaceRequirements,
  }: PodFilter): (identity: Identity) => boolean {
    if (requirements === undefined) return () => false;
    const matches = compileRequirements(requirements);
    const admits = namespaceRequirements && compileRequirements(namespaceRequirements);
    return ({ namespace = "", labels }) =>
      (namespaces.includes(namespace) || (admits?.(this.namespaces.get(namespace)) ?? false)) && matches(labels);
  }
}
