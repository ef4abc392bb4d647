import { extended, isJsonObject, jsonEqual, type JsonObject, setOwn } from "../api/json.ts";
import type { Stored } from "../api/object.ts";

/** Custom resources may have any keys. */
const MOST_KEYS = 256;

/**
 * Lets the objects of one resource share what they have in common. Those of one owner are written one after another,
 * so it is enough to remember the latest list or object under each key of `metadata`, `spec` and `status`.
 */
export class Likeness {
  private readonly latest = {
    metadata: new Map<string, object>(),
    spec: new Map<string, object>(),
    status: new Map<string, object>(),
  };

  /** Gives an equal object. What it has from the previous revision stays as it is. */
  share(object: Stored, previous: Stored | undefined): Stored {
    const [result, before]: [JsonObject, JsonObject] = [{ ...object }, { ...previous }];
    for (const [name, latest] of Object.entries(this.latest)) {
      const [section, old] = [result[name], before[name]];
      if (isJsonObject(section) && section !== old)
        result[name] = shared(section, isJsonObject(old) ? old : {}, latest);
    }
    return result as unknown as Stored;
  }
}

function shared(section: JsonObject, old: JsonObject, latest: Map<string, object>): JsonObject {
  const result = extended(section);
  if (latest.size > MOST_KEYS) latest.clear();
  for (const key in section) {
    const value = section[key];
    if (typeof value !== "object" || value === null || value === old[key]) continue;
    const known = latest.get(key);
    if (jsonEqual(value, known)) setOwn(result, key, known);
    else latest.set(key, value);
  }
  return result;
}
