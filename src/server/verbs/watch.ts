import { refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import type { Kind } from "../../api/kind.ts";
import type { Stored } from "../../api/object.ts";
import { apiVersionOf } from "../../api/resource.ts";
import type { WatchEvent } from "../../client/cluster.ts";
import { Encoded, type Revision } from "../../store/revision.ts";
import { tableOf, type Backend } from "../backend.ts";
import type { ApiRequest } from "../request.ts";
import { Audience } from "./audience.ts";
import { compileFilter, type Filter, type Selectors } from "./filter.ts";
import { checkReached, parseVersion } from "./get.ts";
import { list } from "./list.ts";
import { andThen, presentAll, type Soon } from "./views.ts";

export interface WatchOptions extends Selectors {
  readonly resourceVersion?: string;
  readonly resourceVersionMatch?: string;
  readonly sendInitialEvents?: boolean;
  readonly allowWatchBookmarks?: boolean;
  readonly timeoutSeconds?: number;
}

export interface Change {
  readonly type: WatchEvent<Stored>["type"];
  readonly item: Encoded;
}

/** Returns a promise if it cannot take more yet. */
export type ChangeSink = (changes: readonly Change[]) => void | Promise<void>;

/** Runs until the signal aborts, the time is up or the kind is withdrawn. Rejects with `Expired` if the sink falls behind the history. */
export type Watch = (sink: ChangeSink, signal: AbortSignal) => Promise<void>;

const CHANGES_AT_ONCE = 256;
const BOOKMARK_INTERVAL_MS = 60_000;

/** Bad options are refused here, before any reply has begun. */
export function prepareWatch(backend: Backend, request: ApiRequest, options: WatchOptions): Watch {
  validateOptions(options);
  const filter = compileFilter(request, options);
  const asked = parseVersion(options.resourceVersion);
  const sendsInitial = options.sendInitialEvents ?? asked === 0;
  if (sendsInitial) checkReached(backend, asked);
  return async (sink, signal) => {
    if (!sendsInitial)
      return follow(backend, request.kind, filter, options, asked || backend.store.version, sink, signal);
    const { items, metadata } = await list(backend, request, {
      labelSelector: options.labelSelector,
      fieldSelector: options.fieldSelector,
    });
    for (let start = 0; start < items.length && !signal.aborted; start += CHANGES_AT_ONCE) {
      await sink(items.slice(start, start + CHANGES_AT_ONCE).map((item) => ({ type: "ADDED", item })));
    }
    const version = Number(metadata.resourceVersion);
    if (options.sendInitialEvents && options.allowWatchBookmarks)
      await sink([bookmark(request.kind, version, { "k8s.io/initial-events-end": "true" })]);
    return follow(backend, request.kind, filter, options, version, sink, signal);
  };
}

/**
 * A watcher that keeps up is handed the changes that may concern it. One that does not is only a place in the
 * history, from which it catches up by itself, so it holds no memory.
 */
function follow(
  backend: Backend,
  kind: Kind,
  filter: Filter,
  options: WatchOptions,
  version: number,
  sink: ChangeSink,
  signal: AbortSignal,
): Promise<void> {
  const { clock, store, kinds } = backend;
  const table = tableOf(backend, kind);
  let isBlocked = false;
  let isOver = false;
  let isWithdrawn = false;
  let cancelBookmark: (() => void) | undefined;
  let stopChecking: (() => void) | undefined;
  const cleanups = [() => cancelBookmark?.(), () => stopChecking?.()];

  const ended = new Promise<void>((resolve, reject) => {
    const end = (): void => {
      isOver = true;
      resolve();
    };
    const fail = (error: unknown): void => {
      isOver = true;
      reject(error);
    };
    const orFail = (work: () => void): void => {
      try {
        work();
      } catch (error) {
        fail(error);
      }
    };
    const waitFor = (sending: Soon<void>): void => {
      if (!(sending instanceof Promise)) return;
      isBlocked = true;
      // Reading nothing still notices that it has fallen off the end.
      if (!isOver) stopChecking = table.watch(() => orFail(() => table.changesAfter(version, 0)));
      sending.then(() => {
        isBlocked = false;
        stopChecking?.();
        orFail(catchUp);
      }, fail);
    };
    const send = (revisions: readonly Revision[]): void => {
      version = (revisions.at(-1) as Revision).version;
      waitFor(
        andThen(toChanges(kind, filter, revisions), (changes) => (changes.length > 0 ? sink(changes) : undefined)),
      );
    };
    const catchUp = (): void => {
      while (!isBlocked && !isOver) {
        const revisions = table.changesAfter(version, CHANGES_AT_ONCE);
        if (revisions.length === 0) return isWithdrawn ? end() : undefined;
        send(revisions);
      }
    };
    const keepUp = (revisions: readonly Revision[]): void => {
      // A watch may start at a version that is still to be announced.
      let start = revisions.findIndex((revision) => revision.version > version);
      for (; start >= 0 && start < revisions.length && !isBlocked && !isOver; start += CHANGES_AT_ONCE)
        send(revisions.slice(start, start + CHANGES_AT_ONCE));
    };
    const endOnceCaughtUp = (): void => {
      isWithdrawn = true;
      if (!isBlocked) end();
    };
    const sendBookmark = (): void => {
      if (!options.allowWatchBookmarks || isBlocked) return;
      version = Math.max(version, store.version);
      waitFor(sink([bookmark(kind, version)]));
    };
    const planBookmark = (): void => {
      cancelBookmark = clock.wakeAt(clock.nowMs() + BOOKMARK_INTERVAL_MS, () => {
        sendBookmark();
        planBookmark();
      });
    };

    if (signal.aborted) return end();
    signal.addEventListener("abort", end);
    cleanups.push(
      () => signal.removeEventListener("abort", end),
      Audience.of(table, store.version).join(filter.pins, (revisions) => orFail(() => keepUp(revisions))),
      // The last deletions of a withdrawn kind are still on their way.
      kinds.whenWithdrawn(kind, () => void store.durable().then(endOnceCaughtUp, endOnceCaughtUp)),
    );
    if (options.timeoutSeconds) {
      cleanups.push(
        clock.wakeAt(clock.nowMs() + options.timeoutSeconds * 1000, () => {
          sendBookmark();
          end();
        }),
      );
    }
    if (options.allowWatchBookmarks) planBookmark();
    orFail(catchUp);
  });
  return ended.finally(() => cleanups.forEach((cleanup) => cleanup()));
}

/** An object that enters the selection is added, and one that leaves it is deleted. */
function toChanges(kind: Kind, filter: Filter, revisions: readonly Revision[]): Soon<Change[]> {
  const relevant = revisions.filter(
    (revision) => filter.mayMatch(revision) || (revision.previous && filter.mayMatch(revision.previous)),
  );
  const earlier = filter.isEverything ? [] : relevant.map((revision) => revision.previous ?? revision);
  const isNew = relevant.map((revision) => revision.previous === undefined);
  return andThen(presentAll(kind, [...relevant, ...earlier]), (shown) => {
    const changes: Change[] = [];
    relevant.forEach((revision, i) => {
      const item = shown[i] as Encoded;
      const before = shown[relevant.length + i] ?? item;
      const matched = !isNew[i] && filter.mayMatch(before) && filter.matches(before.object);
      const matches = filter.mayMatch(item) && filter.matches(item.object);
      if (matches && !revision.isDeletion) changes.push({ type: matched ? "MODIFIED" : "ADDED", item });
      else if (matched)
        changes.push({ type: "DELETED", item: matches ? item : atVersion(before.object, revision.version) });
    });
    return changes;
  });
}

function atVersion(object: Stored, version: number): Encoded {
  return new Encoded({ ...object, metadata: { ...object.metadata, resourceVersion: String(version) } });
}

function bookmark({ resource }: Kind, version: number, annotations?: Record<string, string>): Change {
  const object = {
    kind: resource.kind,
    apiVersion: apiVersionOf(resource),
    metadata: { resourceVersion: String(version), annotations },
  };
  return { type: "BOOKMARK", item: new Encoded(object as Stored) };
}

function validateOptions({ sendInitialEvents, resourceVersionMatch: match }: WatchOptions): void {
  const at = FieldPath.root().child("resourceVersionMatch");
  if (sendInitialEvents !== undefined && match !== "NotOlderThan")
    at.forbidden("sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
  if (match && sendInitialEvents === undefined)
    at.forbidden("resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
  if (match && match !== "NotOlderThan") at.notSupported(match, ["NotOlderThan"]);
  refuseFaults({ group: "meta.k8s.io", kind: "ListOptions" }, "", at.faults);
}
