/** Helpers for JSON-shaped data, in which keys such as `__proto__` and `constructor` are ordinary. */

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads a key that a user chose, without falling through to `Object.prototype`. */
export function getOwn<V>(map: Readonly<Record<string, V>> | undefined, key: string): V | undefined {
  return map !== undefined && Object.hasOwn(map, key) ? map[key] : undefined;
}

/** A step into a value that may not be an object. */
export function memberOf(holder: unknown, name: string): unknown {
  return isJsonObject(holder) ? getOwn(holder, name) : undefined;
}

export function memberAt(holder: unknown, path: readonly string[]): unknown {
  return path.reduce(memberOf, holder);
}

/** Writes a key that a user chose. Plain assignment to `__proto__` would replace the prototype. */
export function setOwn<V>(map: Record<string, V>, key: string, value: NoInfer<V>): void {
  if (key === "__proto__")
    Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
  else map[key] = value;
}

type Extended<Base, Added> = { -readonly [K in keyof Base as Exclude<K, keyof Added>]: Base[K] } & Added;

const NOTHING = undefined as object | undefined;

/**
 * `{ ...base, ...added }`, for hot paths. If a literal begins with a spread, Node 20 makes a new hidden class each time that
 * it or later code adds a key. That costs half a kilobyte, and slows everything that reads the object.
 */
export function extended<Base extends object | undefined, const Added extends object = Record<never, never>>(
  base: Base,
  added?: Added,
): Extended<NonNullable<Base>, Added> {
  return { ...NOTHING, ...base, ...added } as unknown as Extended<NonNullable<Base>, Added>;
}

function itemsEqual(a: readonly unknown[], b: readonly unknown[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!jsonEqual(a[i], b[i])) return false;
  return true;
}

/** Equality of the JSON that the values would encode to: key order and undefined members do not count. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && itemsEqual(a, b);
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  let unmatched = 0;
  for (const key in a) {
    const value = a[key];
    if (value === undefined) continue;
    if (!Object.hasOwn(b, key) || !jsonEqual(value, b[key])) return false;
    unmatched++;
  }
  for (const key in b) if (b[key] !== undefined) unmatched--;
  return unmatched === 0;
}
