const MAX_KEY_LENGTH = 512;

/** Remembers a pure function's results. The memory is dropped whole when full: real inputs repeat, so it refills fast. */
export function memoize<V>(compute: (text: string) => V, capacity = 4096): (text: string) => V {
  const results = new Map<string, V>();
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = compute(text);
    if (text.length > MAX_KEY_LENGTH) return result;
    if (results.size >= capacity) results.clear();
    results.set(text, result);
    return result;
  };
}
