/** Single edits of a valid object, drawn from its schema. Most make it invalid in one way. */
import { createHash } from "node:crypto";
import type { Field, Schema } from "../../../src/api/schema.ts";
import { brief } from "./observe.ts";

type Path = (string | number)[];

export interface Mutation {
  label: string;
  path: Path;
  /** Undefined removes what is there. */
  value: unknown;
}

const TIME = "2026-03-04T05:06:07Z";
const INTEGERS = [-1, 0, 1, 101, 65_536, 2_147_483_647];
const ODD_SCALARS = {
  string: ["", "other", "Not Valid!", "a.b/c", "../x", "*", "x".repeat(64), "y".repeat(254)],
  boolean: [true, false],
  int32: INTEGERS,
  int64: [...INTEGERS, 4_294_967_296],
  double: [-1, 0.5],
  bytes: ["", "eA=="],
  time: [TIME],
  microTime: ["2026-03-04T05:06:07.000008Z"],
  quantity: ["-1", "0", "1500m", "1Ti", 2],
  intOrString: [-1, 0, 65_536, "", "name", "50%", "101%"],
  any: [{ a: 1 }, "text"],
};

function oddValues(schema: Schema, field?: Field): unknown[] {
  if (schema.type === "array")
    return [
      [],
      ...oddValues(schema.items, field)
        .slice(0, 3)
        .map((item) => [item]),
    ];
  if (schema.type !== "object") return [...(field?.enum ?? []), ...ODD_SCALARS[schema.type]];
  const entry = schema.values && oddValues(schema.values)[1];
  return schema.values ? [{}, { other: entry ?? {} }, { "Not Valid!": entry ?? {} }] : [{}];
}

function* edits(schema: Schema, value: any, path: Path, field?: Field): Generator<[Path, unknown]> {
  if (value !== undefined) yield [path, undefined];
  for (const odd of oddValues(schema, field)) if (JSON.stringify(odd) !== JSON.stringify(value)) yield [path, odd];
  if (value === undefined || value === null) return;
  if (schema.type === "array") {
    if (value.length > 0) yield [[...path, value.length], value[0]];
    for (const [index, item] of value.entries()) yield* edits(schema.items, item, [...path, index], field);
  } else if (schema.type === "object") {
    for (const [name, member] of schema.fields ?? []) yield* edits(member.schema, value[name], [...path, name], member);
    if (schema.values) for (const key in value) yield* edits(schema.values, value[key], [...path, key]);
  }
}

/** Metadata is the same for every kind and has written cases. Only what kinds give a meaning to is mutated. */
const MUTATED_METADATA = new Set(["name", "labels", "annotations"]);

export function mutationsOf(schema: Schema, object: object): Mutation[] {
  return [...edits(schema, object, [])]
    .filter(([[top, next]]) =>
      top === "metadata" ? MUTATED_METADATA.has(String(next)) : top && top !== "apiVersion" && top !== "kind",
    )
    .filter(([path, value]) => !(path.join() === "metadata,name" && value === undefined))
    .map(([path, value]) => ({
      path,
      value,
      label: `${path.join(".")} ${value === undefined ? "removed" : `= ${brief(value, 60)}`}`,
    }));
}

/** Ranks by a hash of each label, so that editing a sample leaves the choice among its other mutations alone. */
export function choose(mutations: Mutation[], count: number, seed: string): Mutation[] {
  return mutations
    .map((mutation) => ({
      mutation,
      rank: createHash("sha1")
        .update(seed + mutation.label)
        .digest()
        .readUInt32BE(),
    }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, count)
    .map(({ mutation }) => mutation);
}

export function mutate(object: object, { path, value }: Mutation) {
  const copy = JSON.parse(JSON.stringify(object));
  const last = path.at(-1);
  const holder = path
    .slice(0, -1)
    .reduce((at, step, i) => (at[step] ??= typeof path[i + 1] === "number" ? [] : {}), copy);
  if (value === undefined && Array.isArray(holder)) holder.splice(Number(last), 1);
  else holder[last] = value;
  return copy;
}
