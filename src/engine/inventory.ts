import { jsonEqual } from "../api/json.ts";
import { partitionPoint } from "../api/search.ts";
import type { NodeModel } from "../model/node.ts";
import { Mix, type Outlook, WHOLE } from "./mix.ts";
import { charged, type Need, Resources, type Vector } from "./need.ts";

/** A size and what is free of it. Nodes in one state share it, and so are fitted and scored once. */
export interface NodeState {
  readonly key: string;
  readonly sizeKey: string;
  readonly size: Vector;
  readonly free: Vector;
  /** On a node with no count of GPUs, its devices stand in for them. */
  readonly gpus: number;
  readonly freeGpus: number;
  readonly openDevices: number;
  /** The thousandths that are left of each of its own devices that pods share, least first. */
  readonly gaps: readonly number[];
  /** Free GPUs of which no share is taken. */
  readonly wholeGpus: number;
  /** Those, and the gaps. */
  readonly idleGpus: number;
  /** What the score last made of it, and under which outlook. */
  waste: number;
  wasteUnder: Outlook | undefined;
  /** By number, so that a choice among equals does not depend on what was tried before. */
  readonly hosts: Host[];
  /** In `Inventory.states`. */
  position: number;
  /** The states that one pod more and one pod less last led to. Trials go back and forth along these all the time. */
  taken: Transition | undefined;
  given: Transition | undefined;
}

interface Transition {
  readonly need: Pick<Need, "parts">;
  readonly state: NodeState;
}

/** How many states that no node is in are remembered. */
const SPARE_STATES = 2048;
const RECENT_BITS = 12;

const isSame = (a: Vector, b: Vector): boolean => a.length === b.length && a.every((amount, i) => amount === b[i]);

/** What a node's devices say of one resource. */
export interface Figure {
  readonly name: string;
  readonly size: number;
  readonly free: number;
}

/** How far a figure has moved a resource from what the node and its slots alone would give. */
interface Shift {
  readonly resource: number;
  readonly size: number;
  readonly free: number;
}

function shifted(vector: Vector, shifts: readonly Shift[] | undefined, side: "size" | "free", sign = 1): Vector {
  const next = vector.slice();
  for (const shift of shifts ?? []) {
    while (next.length <= shift.resource) next.push(0);
    next[shift.resource] = (next[shift.resource] ?? 0) + sign * shift[side];
  }
  return next;
}

export interface Host {
  readonly name: string;
  /** Small, and reused once the node is forgotten. */
  readonly number: number;
  /** Absent while pods name a node that does not exist. */
  model: NodeModel | undefined;
  state: NodeState;
}

export type HostSnapshot = Readonly<Pick<Host, "model" | "state">>;

/** Order does not matter, so the last item fills the gap. */
export function unlist<T extends { position: number }>(list: T[], item: T): void {
  const last = list.pop();
  if (last === undefined || last === item) return;
  list[item.position] = last;
  last.position = item.position;
}

function positionIn({ hosts }: NodeState, { number }: Host): number {
  return partitionPoint(0, hosts.length, (i) => (hosts[i]?.number ?? 0) < number);
}

/** The nodes and what is free on them. */
export class Inventory {
  readonly resources = new Resources();
  readonly mix = new Mix();
  /** Those that at least one node is in. */
  readonly states: NodeState[] = [];
  /** Grows with every change. */
  version = 0;
  private readonly hostsByName = new Map<string, Host>();
  private readonly statesByKey = new Map<string, NodeState>();
  private readonly recent = new Map<number, NodeState>();
  private readonly spareNumbers: number[] = [];
  private readonly shifts = new Map<Host, readonly Shift[]>();
  private changes = new Map<Host, HostSnapshot>();

  hosts(): Iterable<Host> {
    return this.hostsByName.values();
  }

  find(name: string): Host | undefined {
    return this.hostsByName.get(name);
  }

  hostNamed(name: string): Host {
    let host = this.hostsByName.get(name);
    if (host === undefined) {
      const state = this.stateOf("", [], [], []);
      const number = this.spareNumbers.pop() ?? this.hostsByName.size;
      host = { name, number, model: undefined, state };
      this.enter(host);
      this.hostsByName.set(name, host);
    }
    return host;
  }

  /** Keeps what is charged to the node. Returns whether anything changed. */
  describe(host: Host, model: NodeModel | undefined): boolean {
    const size = shifted(model ? this.resources.vectorOf(model.allocatable) : [], this.shifts.get(host), "size");
    const { state, model: old } = host;
    const sizeKey = size.join();
    const isAlike = jsonEqual(old?.labels, model?.labels) && jsonEqual(old?.taints, model?.taints);
    if (sizeKey === state.sizeKey && isAlike && old?.hasOneAccount === model?.hasOneAccount) return false;
    const free = Array.from(
      { length: Math.max(size.length, state.free.length) },
      (_, i) => (size[i] ?? 0) - ((state.size[i] ?? 0) - (state.free[i] ?? 0)),
    );
    this.move(host, this.stateOf(sizeKey, size, free, state.gaps));
    host.model = model;
    return true;
  }

  /** Takes room for pods, or gives it back if `pods` is negative. It does not check that they fit. */
  charge(host: Host, need: Pick<Need, "parts">, pods: number): void {
    const from = host.state;
    const known = pods === 1 ? from.taken : pods === -1 ? from.given : undefined;
    if (known?.need === need) return this.move(host, known.state);
    const state = this.stateLike(from, charged(from.free, need, pods));
    if (pods === 1) from.taken = { need, state };
    else if (pods === -1) from.given = { need, state };
    this.move(host, state);
  }

  /** Shows these figures in place of the node's own, and of any earlier figures. */
  overlay(host: Host, figures: readonly Figure[], gaps: readonly number[]): void {
    const old = this.shifts.get(host);
    if (old === undefined && figures.length === 0) return;
    const [size, free] = [shifted(host.state.size, old, "size", -1), shifted(host.state.free, old, "free", -1)];
    const shifts = figures.map((figure) => {
      const resource = this.resources.numberOf(figure.name);
      return { resource, size: figure.size - (size[resource] ?? 0), free: figure.free - (free[resource] ?? 0) };
    });
    if (shifts.length > 0) this.shifts.set(host, shifts);
    else this.shifts.delete(host);
    const shownSize = shifted(size, shifts, "size");
    this.move(host, this.stateOf(shownSize.join(), shownSize, shifted(free, shifts, "free"), gaps));
  }

  /** For a node that has gone and holds nothing. */
  forget(host: Host): void {
    this.leave(host);
    this.hostsByName.delete(host.name);
    this.shifts.delete(host);
    this.spareNumbers.push(host.number);
  }

  /** The nodes that have changed since the last call, each as it was then. */
  takeChanges(): ReadonlyMap<Host, HostSnapshot> {
    const { changes } = this;
    this.changes = new Map();
    return changes;
  }

  private move(host: Host, state: NodeState): void {
    this.version++;
    if (!this.changes.has(host)) this.changes.set(host, { model: host.model, state: host.state });
    if (state === host.state) return;
    this.leave(host);
    host.state = state;
    this.enter(host);
  }

  private enter(host: Host): void {
    const { state } = host;
    const { hosts } = state;
    if (hosts.length === 0) state.position = this.states.push(state) - 1;
    if (host.number > (hosts.at(-1)?.number ?? -1)) hosts.push(host);
    else hosts.splice(positionIn(state, host), 0, host);
  }

  private leave(host: Host): void {
    const { state } = host;
    if (state.hosts.at(-1) === host) state.hosts.pop();
    else state.hosts.splice(positionIn(state, host), 1);
    if (state.hosts.length === 0) unlist(this.states, state);
  }

  /** Making a key is most of what finding a state costs, so recent ones are found by a number first. */
  private stateLike({ sizeKey, size, gaps }: NodeState, free: Vector): NodeState {
    let hash = 0;
    for (const amount of free) hash = Math.imul(hash ^ amount ^ (amount / 2 ** 32), 0x9e_37_79_b1) ^ (hash >>> 15);
    const slot = Math.imul(hash, 0x9e_37_79_b1) >>> (32 - RECENT_BITS);
    const known = this.recent.get(slot);
    if (known?.sizeKey === sizeKey && isSame(known.free, free) && isSame(known.gaps, gaps)) return known;
    const state = this.stateOf(sizeKey, size, free, gaps);
    this.recent.set(slot, state);
    return state;
  }

  private forgetSpareStates(): void {
    this.recent.clear();
    for (const [key, state] of this.statesByKey) {
      state.taken = state.given = undefined;
      if (state.hosts.length === 0) this.statesByKey.delete(key);
    }
  }

  private stateOf(sizeKey: string, size: Vector, free: Vector, gaps: readonly number[]): NodeState {
    const key = `${sizeKey}/${free.join()}/${gaps.join()}`;
    let state = this.statesByKey.get(key);
    if (state === undefined) {
      if (this.statesByKey.size >= 2 * this.states.length + SPARE_STATES) this.forgetSpareStates();
      const { resources } = this;
      const openDevices = resources.openDevicesIn(free);
      const counted = resources.gpusIn(size);
      const gpus = counted || resources.openDevicesIn(size);
      const freeGpus = counted > 0 ? resources.gpusIn(free) : openDevices;
      const wholeGpus = counted > 0 ? freeGpus : openDevices - gaps.length;
      state = {
        key,
        sizeKey,
        size,
        free,
        gpus,
        freeGpus,
        openDevices,
        gaps,
        wholeGpus,
        idleGpus: wholeGpus + gaps.reduce((sum, gap) => sum + gap, 0) / WHOLE,
        waste: 0,
        wasteUnder: undefined,
        hosts: [],
        position: 0,
        taken: undefined,
        given: undefined,
      };
      this.statesByKey.set(key, state);
    }
    return state;
  }
}
