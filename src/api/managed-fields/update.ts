import { jsonEqual } from "../json.ts";
import type { KubeObject } from "../object.ts";
import type { ObjectSchema } from "../schema.ts";
import { compare } from "./compare.ts";
import {
  capUpdaters,
  type Entries,
  entryFor,
  fieldsOf,
  finished,
  readEntries,
  sameManager,
  withoutFields,
  type Writer,
} from "./entries.ts";
import { difference, union } from "./field-set.ts";
import { scopeWithout } from "./scope.ts";
import { holdsNothing, NO_MEMBERS } from "./shape.ts";

/** A request may rewrite the entries, or clear them with `[{}]` or `[]`. Subresources and malformed entries cannot. */
function startingEntries(stored: Entries, sent: Entries | undefined, writer: Writer): Entries {
  if (sent === undefined || writer.subresource || jsonEqual(sent, stored)) return stored;
  if (sent.length <= 1 && sent.every(holdsNothing)) return [];
  return readEntries(sent) ?? stored;
}

/** The managed fields after a create, an update, or any patch but apply: the writer takes over what it changed. */
export function trackUpdate(
  schema: ObjectSchema,
  old: KubeObject | undefined,
  next: KubeObject,
  writer: Writer,
): Entries | undefined {
  const stored = old?.metadata.managedFields;
  const start = startingEntries(stored ?? [], next.metadata.managedFields, writer);
  // Once cleared, tracking stays off until the next apply.
  if (old !== undefined && start.length === 0) return undefined;

  const { changed, removed } = compare(schema, old ?? NO_MEMBERS, next, scopeWithout(writer.ignored));
  if (changed === undefined && removed === undefined && start === stored) return stored;
  if (changed === undefined) return finished(capUpdaters(withoutFields(start, removed)));

  const fresh = entryFor(writer, "Update", writer.time, changed);
  const previous = start.find((entry) => sameManager(entry, fresh));
  const entries = withoutFields(
    previous ? start.filter((entry) => entry !== previous) : start,
    union(changed, removed),
  );
  const fieldsV1 = union(difference(fieldsOf(previous), removed), changed);
  entries.push(previous ? { ...fresh, fieldsV1 } : fresh);
  return finished(capUpdaters(entries));
}
