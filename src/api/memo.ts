const MAX_KEY_LENGTH = 512;

export type Interner<V> = (key: string, make: (key: string) => V) => V;

/** Gives equal keys the same value, so that what is cached for one serves its equals. It forgets all when full: real inputs repeat, so it refills fast. */
export function interner<V>(capacity: number): Interner<V> {
  const known = new Map<string, V>();
  return (key, make) => {
    let value = known.get(key);
    if (value !== undefined) return value;
    value = make(key);
    if (known.size >= capacity) known.clear();
    known.set(key, value);
    return value;
  };
}

/** Remembers a pure function's results for short texts. */
export function memoize<V>(compute: (text: string) => V, capacity = 4096): (text: string) => V {
  const intern = interner<V>(capacity);
  return (text) => (text.length > MAX_KEY_LENGTH ? compute(text) : intern(text, compute));
}
