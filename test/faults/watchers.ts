/** Watchers of the contended ConfigMaps, and the check of what they saw against what was committed. */
import { send } from "../support/http.ts";
import { CONTENDED, versionOf, watchEvents } from "./clients.ts";

const describe = (type, { metadata }) => `${type} ${metadata.name} ${metadata.resourceVersion}`;

/** An object that a selector does not match is as good as absent. A commit is `{ object, isDeletion }`. */
function replay(commits, matches) {
  const shown = new Map();
  const events = [];
  for (const { object, isDeletion } of commits) {
    const { name } = object.metadata;
    const type = !isDeletion && matches(object) ? (shown.has(name) ? "MODIFIED" : "ADDED") : "DELETED";
    if (type !== "DELETED" || shown.has(name))
      events.push({ version: versionOf(object), text: describe(type, object) });
    if (type === "DELETED") shown.delete(name);
    else shown.set(name, object);
  }
  return { shown, events };
}

/**
 * What a watcher should have recorded. A stretch is `{ initial, from, upTo, events }`: the objects at one version, and the
 * changes from there to another, over any number of connections.
 */
export function expectedStretch(commits, matches, { from, upTo }) {
  const earlier = commits.filter(({ object }) => versionOf(object) <= from);
  const initial = [...replay(earlier, matches).shown.values()].map((object) => describe("ADDED", object)).toSorted();
  const events = replay(commits, matches).events.filter(({ version }) => version > from && version <= upTo);
  return { initial, from, upTo, events: events.map(({ text }) => text) };
}

export class Watcher {
  readonly stretches = [];
  private isExpired = true;

  /** `{ query, matches, streamsList, dropsAfter, isSlow }` */
  constructor(readonly habits) {}

  /** Resolves when the server goes away, or it has seen the change that `isLast`. */
  async follow(server, { mayRead, isLast }) {
    const { query = "", streamsList, dropsAfter = Infinity, isSlow } = this.habits;
    for (let goesOn = true; goesOn;) {
      if (this.isExpired && !streamsList && !(await this.list(server, query))) return;
      const start = this.isExpired
        ? "sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
        : `resourceVersion=${this.stretches.at(-1).upTo}`;
      const path = `${CONTENDED}?watch=1&allowWatchBookmarks=true&${start}&${query}`;
      const initial = [];
      let count = 0;
      goesOn = false;
      for await (const { type, object } of watchEvents(server, path, isSlow && mayRead)) {
        const stretch = this.stretches.at(-1);
        if (type === "ERROR") {
          if (object.code !== 410) throw new Error(object.message);
          goesOn = this.isExpired = true;
          break;
        }
        if (this.isExpired) {
          if (type === "BOOKMARK") this.begin(initial, versionOf(object));
          else initial.push(describe(type, object));
          continue;
        }
        stretch.upTo = versionOf(object);
        if (type === "BOOKMARK") continue;
        stretch.events.push(describe(type, object));
        if (isLast(object)) return;
        if ((goesOn = ++count >= dropsAfter)) break;
      }
    }
  }

  private async list(server, query) {
    const { status, body } = await send(server, "GET", `${CONTENDED}?${query}`).catch(() => ({}));
    if (status !== 200) return false;
    this.begin(
      body.items.map((item) => describe("ADDED", item)),
      versionOf(body),
    );
    return true;
  }

  private begin(initial, from) {
    this.isExpired = false;
    this.stretches.push({ initial: initial.toSorted(), from, upTo: from, events: [] });
  }
}
