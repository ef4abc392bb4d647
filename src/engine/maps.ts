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
    if (!isIn) {
      if (values?.delete(value) && values.size === 0) this.delete(key);
    } else if (values === undefined) this.set(key, new Set([value]));
    else values.add(value);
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
