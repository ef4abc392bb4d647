/** A key whose count comes to nothing is removed. */
export function addTo<K>(counts: Map<K, number>, key: K, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

/** Sets by key. None is kept empty. */
export class Multimap<K, V> extends Map<K, Set<V>> {
  file(key: K, value: V, isIn = true): void {
    const values = this.get(key);
    if (values === undefined) return void (isIn && this.set(key, new Set([value])));
    if (isIn) values.add(value);
    else if (values.delete(value) && values.size === 0) this.delete(key);
  }
}

export function remembering<K, V>(compute: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = compute(key)));
    return value;
  };
}
