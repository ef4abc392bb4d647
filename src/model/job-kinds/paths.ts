import { getOwn, isJsonObject, type JsonObject, memberAt } from "../../api/json.ts";
import { memoize } from "../../api/memo.ts";

export interface Found {
  readonly steps: readonly string[];
  readonly value: unknown;
}

function entriesAt({ value }: Found, step: string): [string, unknown][] {
  if (step === "*") return typeof value === "object" && value !== null ? Object.entries(value) : [];
  return isJsonObject(value) ? [[step, getOwn(value, step)]] : [];
}

/** All that a dotted path leads to from a place. Null counts as nothing. */
export function findAll(start: Found, path: string): Found[] {
  const follow = (places: Found[], step: string): Found[] =>
    places.flatMap((place) =>
      entriesAt(place, step)
        .filter(([, value]) => value !== undefined && value !== null)
        .map(([key, value]) => ({ steps: [...place.steps, key], value })),
    );
  return stepsOf(path).reduce(follow, [start]);
}

export const rootOf = (value: unknown): Found => ({ steps: [], value });

const stepsOf = memoize((path) => path.split("."));

/** For a path without `*`. */
export function valueAt(root: unknown, path: string): unknown {
  return memberAt(root, stepsOf(path));
}

/** The merge patch that sets one field. */
export function patchAt(path: string, value: unknown): JsonObject {
  const [first = "", ...rest] = path.split(".");
  return { [first]: rest.length === 0 ? value : patchAt(rest.join("."), value) };
}
