/** Remembers a pure function's results. The memory is dropped whole when full: real inputs repeat, so it refills fast. */
export function memoize<V>(compute: (text: string) => V, capacity = 4096): (text: string) => V {
  const results = new Map<string, V>();
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = compute(text);
    if (results.size >= capacity) results.clear();
    if (result !== undefined) results.set(text, result);
    return result;
  };
}
