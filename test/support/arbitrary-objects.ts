import fc from "fast-check";
import { decodeObject } from "../../src/api/codec/decode.ts";
import { builtIn } from "../../src/api/facts/index.ts";
import { apiVersionOf, type Resource } from "../../src/api/resource.ts";
import * as resources from "../../src/api/resources.ts";
import type { Schema } from "../../src/api/schema.ts";

export const builtInResources: Resource[] = Object.values(resources);

const TEXTS = ["", "a", "on", "0644", "<<", "naïve ✓ 🚢", 'q"\\\n', "__proto__", "1e3", "x".repeat(200)];
const SCALARS = {
  string: TEXTS,
  boolean: [true, false],
  int32: [0, 1, -1, 300, 2 ** 31 - 1, -(2 ** 31)],
  int64: [0, 7, -1, 2 ** 32, 2 ** 53 - 1, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)],
  double: [0, 0.5, -3, 1e-7, 1e30],
  bytes: ["", "AA==", "/+8=", "aGVsbG8h"],
  time: ["1970-01-01T00:00:00Z", "1969-12-31T23:59:59Z", "2024-02-29T12:00:00.75+02:00", "2100-01-31T00:00:00Z"],
  microTime: ["1970-01-01T00:00:00.000000Z", "1969-12-31T23:59:59.999999Z", "2024-02-29T12:00:00.000123-07:00"],
  quantity: ["0", "0.5", 2, "1536Mi", "1e3", "-1000m"],
  intOrString: [0, -5, 8080, "", "25%", "80"],
  any: [{}, { "f:a": { "f:b": {} } }],
};

/** `density` is the chance that a field is set. A type inside itself is set ever more thinly, so the walk ends. */
function valueOf(
  schema: Schema,
  pick: <T>(from: T[]) => T,
  chance: (p: number) => boolean,
  density: number,
  above: Schema[],
) {
  const below = (inner: Schema) => valueOf(inner, pick, chance, density, [...above, schema]);
  if (schema.type === "array")
    return Array.from({ length: density === 1 ? 1 : pick([0, 1, 2]) }, () => below(schema.items));
  if (schema.type === "any" && schema.oneOf) return below(pick([...schema.oneOf]));
  if (schema.type !== "object") return pick<unknown>(SCALARS[schema.type]);
  if (schema.values) return Object.fromEntries([pick(TEXTS), pick(TEXTS)].map((key) => [key, below(schema.values)]));
  // An inner object's `kind` and `apiVersion` have no place in protobuf, so they are left out.
  const odds = density / 12 ** above.filter((outer) => outer === schema).length;
  return Object.fromEntries(
    [...schema.fields]
      .filter(([, field]) => field.protobufPath && chance(odds))
      .map(([name, field]) => [name, below(field.schema)]),
  );
}

/** Well-typed objects of a kind, valid or not, before decoding. At density 1 every field is set. */
export function arbitraryInput(resource: Resource, density: number) {
  return fc.noShrink(fc.noBias(fc.infiniteStream(fc.nat(), { noHistory: true }))).map((numbers) => {
    const pick = <T>(from: T[]): T => from[numbers.next().value % from.length];
    const chance = (odds: number) => numbers.next().value % 1000 < odds * 1000;
    const object = valueOf(builtIn(resource).schema, pick, chance, density, []);
    return { ...object, kind: resource.kind, apiVersion: apiVersionOf(resource) };
  });
}

export function arbitraryObject(resource: Resource, density: number) {
  return arbitraryInput(resource, density).map((input) => decodeObject(builtIn(resource).schema, input));
}
