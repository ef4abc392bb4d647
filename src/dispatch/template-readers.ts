import { addTo } from "../api/collections.ts";
import { extended } from "../api/json.ts";
import type { Classes } from "../model/template.ts";
import type { Tracker } from "./tracker.ts";

/** Which workloads' pod templates name which claims, so that a change to one has only those read again. */
export class TemplateReaders {
  private readonly byKey = new Map<string, Set<Tracker>>();
  private readonly keys = new Map<Tracker, string[]>();

  /** For reading all of the workload's templates anew. */
  classesFor(tracker: Tracker, classes: Classes): Classes {
    this.forget(tracker);
    return extended(classes, { onNamed: (key: string) => this.note(tracker, key) });
  }

  /** `key` is `namespace/name`. */
  of(key: string): Iterable<Tracker> {
    return this.byKey.get(key) ?? [];
  }

  forget(tracker: Tracker): void {
    for (const key of this.keys.get(tracker) ?? []) {
      const readers = this.byKey.get(key);
      if (readers?.delete(tracker) && readers.size === 0) this.byKey.delete(key);
    }
    this.keys.delete(tracker);
  }

  private note(tracker: Tracker, key: string): void {
    this.byKey.set(key, (this.byKey.get(key) ?? new Set()).add(tracker));
    addTo(this.keys, tracker, key);
  }
}
