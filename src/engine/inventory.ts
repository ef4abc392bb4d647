import { jsonEqual } from "../api/json.ts";
import type { NodeModel } from "../model/node.ts";
import { charged, type Need, Resources, type Vector } from "./need.ts";

/** A size and what is free of it. Nodes in one state share it, and so are fitted and scored once. */
export interface NodeState {
  readonly key: string;
  readonly sizeKey: string;
  readonly size: Vector;
  readonly free: Vector;
  readonly gpus: number;
  readonly freeGpus: number;
  readonly hosts: Host[];
  /** In `Inventory.states`. */
  position: number;
}

export interface Host {
  readonly name: string;
  /** Small, and reused once the node is forgotten. */
  readonly number: number;
  /** Absent while pods name a node that does not exist. */
  model: NodeModel | undefined;
  state: NodeState;
  /** In `state.hosts`. */
  position: number;
}

export type HostSnapshot = Readonly<Pick<Host, "model" | "state">>;

/** Order does not matter, so the last item fills the gap. */
function unlist<T extends { position: number }>(list: T[], item: T): void {
  const last = list.pop();
  if (last === undefined || last === item) return;
  list[item.position] = last;
  last.position = item.position;
}

/** The nodes and what is free on them. */
export class Inventory {
  readonly resources = new Resources();
  /** Those that at least one node is in. */
  readonly states: NodeState[] = [];
  /** Grows with every change. */
  version = 0;
  private readonly hostsByName = new Map<string, Host>();
  private readonly statesByKey = new Map<string, NodeState>();
  private readonly spareNumbers: number[] = [];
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
      const state = this.stateOf("", [], []);
      const number = this.spareNumbers.pop() ?? this.hostsByName.size;
      host = { name, number, model: undefined, state, position: state.hosts.length };
      state.hosts.push(host);
      this.hostsByName.set(name, host);
    }
    return host;
  }

  /** Keeps what is charged to the node. Returns whether anything changed. */
  describe(host: Host, model: NodeModel | undefined): boolean {
    const size = model ? this.resources.vectorOf(model.allocatable) : [];
    const { state, model: old } = host;
    const sizeKey = size.join();
    if (sizeKey === state.sizeKey && jsonEqual(old?.labels, model?.labels) && jsonEqual(old?.taints, model?.taints))
      return false;
    const free = Array.from(
      { length: Math.max(size.length, state.free.length) },
      (_, i) => (size[i] ?? 0) - ((state.size[i] ?? 0) - (state.free[i] ?? 0)),
    );
    this.move(host, this.stateOf(sizeKey, size, free));
    host.model = model;
    return true;
  }

  /** Takes room for pods, or gives it back if `pods` is negative. It does not check that they fit. */
  charge(host: Host, need: Need, pods: number): void {
    const { sizeKey, size, free } = host.state;
    this.move(host, this.stateOf(sizeKey, size, charged(free, need, pods)));
  }

  /** For a node that has gone and holds nothing. */
  forget(host: Host): void {
    this.leave(host);
    this.hostsByName.delete(host.name);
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
    host.position = state.hosts.push(host) - 1;
  }

  private leave(host: Host): void {
    const { state } = host;
    unlist(state.hosts, host);
    if (state.hosts.length > 0) return;
    unlist(this.states, state);
    this.statesByKey.delete(state.key);
  }

  private stateOf(sizeKey: string, size: Vector, free: Vector): NodeState {
    const key = `${sizeKey}/${free.join()}`;
    let state = this.statesByKey.get(key);
    if (state === undefined) {
      const gpus = this.resources.gpusIn(size);
      const freeGpus = this.resources.gpusIn(free);
      state = { key, sizeKey, size, free, gpus, freeGpus, hosts: [], position: this.states.length };
      this.states.push(state);
      this.statesByKey.set(key, state);
    }
    return state;
  }
}
