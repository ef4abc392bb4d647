/** Makes a value on first use. For an `import()`, it also spares later calls the module loader's round trip. */
export function lazy<T>(make: () => T): () => T {
  let made: { readonly value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}
