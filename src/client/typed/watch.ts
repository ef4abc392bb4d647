import { sleep } from "../../api/clock.ts";
import { ApiError } from "../../api/errors.ts";
import type { KubeObject, Stored } from "../../api/object.ts";
import { qualifiedName, type Resource } from "../../api/resource.ts";
import { backoffMs } from "../backoff.ts";
import type { Cluster, ObjectList, Selection, WatchEvent } from "../cluster.ts";
import { followSignals } from "../signals.ts";
import type { Link } from "./link.ts";

export interface Change<T extends KubeObject> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED";
  readonly object: Stored<T>;
}

/** Past this many unread changes the stream is dropped, and taken up again once the reader has caught up. */
const MOST_UNREAD = 4096;
const SHORTEST_WATCH_MS = 1000;

/** One request's events, at the reader's pace. */
async function* stream<T extends KubeObject>(
  open: (signal: AbortSignal, onEvent: (event: WatchEvent<T>) => void) => Promise<void>,
  signal: AbortSignal,
): AsyncGenerator<WatchEvent<T>, void> {
  const request = followSignals(signal);
  const unread: WatchEvent<T>[] = [];
  let wake = (): void => {};
  let isOver = false;
  const outcome = open(request.signal, (event) => {
    if (request.signal.aborted) return;
    if (unread.push(event) >= MOST_UNREAD) request.abort();
    wake();
  });
  const finish = (): void => {
    isOver = true;
    wake();
  };
  outcome.then(finish, finish);
  try {
    while (unread.length > 0 || !isOver) {
      if (unread.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      yield* unread.splice(0);
    }
    await outcome;
  } finally {
    request.abort();
  }
}

/** The listed objects as additions, then every later change, across lost connections. It ends when the signal aborts. */
export async function* followChanges<T extends KubeObject>(
  { clock, reportError, signal }: Pick<Link, "clock" | "reportError" | "signal">,
  cluster: Cluster,
  resource: Resource<T>,
  selection: Selection,
  start: ObjectList<T>,
): AsyncGenerator<Change<T>, void> {
  for (const object of start.items) if (!signal.aborted) yield { type: "ADDED", object };
  let { resourceVersion } = start;
  for (let failures = 0; !signal.aborted;) {
    const startedMs = clock.nowMs();
    const events = stream<T>(
      (signal, onEvent) => cluster.watch(resource, { ...selection, resourceVersion, signal }, onEvent),
      signal,
    );
    try {
      for await (const { type, object } of events) {
        if (signal.aborted) return;
        ({ resourceVersion } = object.metadata);
        failures = 0;
        if (type !== "BOOKMARK") yield { type, object };
      }
    } catch (error) {
      if (error instanceof ApiError && error.code < 500 && error.code !== 429) throw error;
      reportError(`watching ${qualifiedName(resource)}`, error);
    }
    if (clock.nowMs() - startedMs >= SHORTEST_WATCH_MS) failures = 0;
    if (failures++ > 0) await sleep(clock, backoffMs(failures + 3, 5000), signal);
  }
}
