import { tests } from "@bufbuild/cel-spec/testdata/conformance.js";
import * as cel from "../../src/cel/index.ts";

const PRIMITIVES = {
  BOOL: cel.BOOL,
  INT64: cel.INT,
  UINT64: cel.UINT,
  DOUBLE: cel.DOUBLE,
  STRING: cel.STRING,
  BYTES: cel.BYTES,
};

function typeFrom({ primitive, listType, mapType }) {
  if (listType) return cel.listType(typeFrom(listType.elemType));
  return mapType
    ? cel.mapType(typeFrom(mapType.keyType), typeFrom(mapType.valueType))
    : (PRIMITIVES[primitive] ?? cel.DYN);
}

const READERS = {
  nullValue: () => null,
  boolValue: (value) => value,
  stringValue: (value) => value,
  int64Value: BigInt,
  uint64Value: (digits) => new cel.Uint(BigInt(digits)),
  doubleValue: Number,
  bytesValue: (text) => Buffer.from(text, "base64"),
  typeValue: (name) => new cel.TypeValue(name),
  listValue: ({ values = [] }) => values.map(valueFrom),
  mapValue({ entries = [] }) {
    const map = new cel.BuiltMap();
    for (const { key, value } of entries) map.insert(valueFrom(key), valueFrom(value));
    return map;
  },
  objectValue: (message) =>
    message["@type"].endsWith(".Duration")
      ? new cel.Duration(BigInt(Math.round(parseFloat(message.value) * 1e9)))
      : (cel.parseTimestamp(String(message.value)) ?? null),
};

function valueFrom(tagged) {
  const [[tag, content]] = Object.entries(tagged);
  return READERS[tag]?.(content);
}

/** Tells 1 from 1u and 1.0, and ignores the order of a map. */
function show(value) {
  if (Array.isArray(value)) return `[${value.map(show).join()}]`;
  if (value instanceof cel.CelMap)
    return `{${Array.from(value.keys(), (key) => `${show(key)}:${show(value.get(key))}`)
      .sort((a, b) => a.localeCompare(b))
      .join()}}`;
  if (value instanceof Uint8Array) return `bytes ${value.join()}`;
  return `${cel.typeNameOf(value)} ${value?.name ?? value?.value ?? value}`;
}

function outcome({ expr, typeEnv = [], bindings = {}, checkOnly }) {
  const variables = Object.fromEntries(
    typeEnv.filter(({ ident }) => ident).map(({ name, ident }) => [name, typeFrom(ident.type)]),
  );
  const values = Object.fromEntries(Object.entries(bindings).map(([name, { value }]) => [name, valueFrom(value)]));
  try {
    const program = cel.compile(expr, { variables, hasBind: true, isStored: true });
    return checkOnly ? program : program.evaluate(values);
  } catch (error) {
    if (error instanceof cel.CompileError) return error;
    throw error;
  }
}

function* walk(suite, path) {
  for (const test of suite.tests ?? []) yield { name: `${path}${test.original.name}`, ...test };
  for (const inner of suite.suites ?? []) yield* walk(inner, `${path}${inner.name}/`);
}

export const specCases = [...walk(tests, "")];

/** Undefined if the case passes, and otherwise what came out. */
export function failureOf({ original, type }) {
  const got = outcome(original);
  // A case that expects an error must not pass merely because its syntax or its functions are unknown here.
  if (got instanceof cel.CompileError && !original.disableCheck && /^(Syntax error|undeclared)/.test(got.detail))
    return got.message;
  if (got instanceof cel.CompileError || got instanceof cel.EvalError)
    return original.evalError ? undefined : got.message;
  if (original.checkOnly) return cel.formatType(got.type) === type ? undefined : cel.formatType(got.type);
  const want = valueFrom(original.value ?? original.typedResult?.result ?? { boolValue: true });
  return !original.evalError && want !== undefined && show(got) === show(want) ? undefined : show(got);
}
