import type { Revision } from "../../store/revision.ts";
import type { Table } from "../../store/table.ts";
import type { Pin } from "./filter.ts";

/** Gets those revisions of one commit that may concern it, oldest first. */
type Listener = (revisions: readonly Revision[]) => void;

/** The listeners that pin the same things, filed by the values that they want. */
interface Route {
  readonly pins: readonly Pin[];
  readonly listeners: Map<string, Set<Listener>>;
}

const audiences = new WeakMap<Table, Audience>();

/** Values that run together only cost a listener a look at something that it does not want. */
function addressOf(pins: readonly Pin[], valueOf: (pin: Pin) => string | undefined): string {
  let address = "";
  for (const pin of pins) address += `${valueOf(pin)} `;
  return address;
}

/** Hands each change of a table to the watchers that it may concern, so that the others cost nothing. */
export class Audience {
  private readonly routes = new Map<string, Route>();

  private constructor(table: Table, version: number) {
    table.watch(() => {
      const revisions = table.changesAfter(version);
      version = revisions.at(-1)?.version ?? version;
      for (const route of this.routes.values()) deliver(route, revisions);
    });
  }

  /** `version` is the store's. */
  static of(table: Table, version: number): Audience {
    let audience = audiences.get(table);
    if (audience === undefined) audiences.set(table, (audience = new Audience(table, version)));
    return audience;
  }

  /** Returns a function that leaves again. */
  join(pins: readonly Pin[], listener: Listener): () => void {
    const shape = pins.map(({ subject }) => subject).join();
    const address = addressOf(pins, ({ value }) => value);
    const route: Route = this.routes.get(shape) ?? { pins, listeners: new Map() };
    const listeners = route.listeners.get(address) ?? new Set();
    this.routes.set(shape, route);
    route.listeners.set(address, listeners.add(listener));
    return () => {
      if (!listeners.delete(listener) || listeners.size > 0) return;
      route.listeners.delete(address);
      if (route.listeners.size === 0) this.routes.delete(shape);
    };
  }
}

function deliver({ pins, listeners }: Route, revisions: readonly Revision[]): void {
  const parcels = new Map<Set<Listener>, Revision[]>();
  const add = (revision: Revision, { object }: Revision): void => {
    const group = listeners.get(addressOf(pins, ({ read }) => read(object)));
    if (group === undefined) return;
    const parcel = parcels.get(group);
    if (parcel === undefined) parcels.set(group, [revision]);
    else if (parcel.at(-1) !== revision) parcel.push(revision);
  };
  for (const revision of revisions) {
    add(revision, revision);
    // Those whose selection it leaves must hear of it too.
    if (revision.previous) add(revision, revision.previous);
  }
  for (const [group, parcel] of parcels) for (const listener of group) listener(parcel);
}
