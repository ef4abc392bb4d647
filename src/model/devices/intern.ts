/** Gives equal keys the same value, so that what is cached for one serves its equals. It forgets all when full. */
export function interner<V>(capacity: number): (key: string, make: () => V) => V {
  const known = new Map<string, V>();
  return (key, make) => {
    let value = known.get(key);
    if (value !== undefined) return value;
    if (known.size >= capacity) known.clear();
    known.set(key, (value = make()));
    return value;
  };
}
