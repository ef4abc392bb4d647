/** Kubernetes 1.30 has the same `v1` Pod as later releases, but for how it refers to claims. */
import { lazy } from "../lazy.ts";
import type { Field, ObjectSchema, Schema } from "../schema.ts";
import { schemaNamed } from "./schemas.ts";

type Fields = ReadonlyMap<string, Field>;
/** By the name of a struct: its new fields. */
type Edits = ReadonlyMap<string | undefined, (fields: Fields) => Fields>;

const CORE = "io.k8s.api.core.v1";

const withSource = (fields: Fields, pointer = false): Fields =>
  new Map(fields).set("source", {
    schema: schemaNamed(`${CORE}.ClaimSource`),
    pointer,
    omitEmpty: true,
    protobufPath: [2],
    goName: "Source",
  });

const without = (fields: Fields, ...names: string[]): Fields =>
  new Map([...fields].filter(([name]) => !names.includes(name)));

/** Copies only the structs that lead to an edited one. */
function reshaper(edits: Edits): (schema: ObjectSchema) => ObjectSchema {
  const results = new Map<ObjectSchema, ObjectSchema>();
  function member(schema: Schema): Schema {
    if (schema.type !== "array") return schema.type === "object" ? struct(schema) : schema;
    const items = member(schema.items);
    return items === schema.items ? schema : { ...schema, items };
  }
  function struct(schema: ObjectSchema): ObjectSchema {
    const known = results.get(schema);
    if (known || !schema.fields) return known ?? schema;
    // Held first, since a type may refer to itself.
    results.set(schema, schema);
    const fields = new Map(
      [...schema.fields].map(([name, field]) => [name, { ...field, schema: member(field.schema) }]),
    );
    const edit = edits.get(schema.name);
    if (!edit && [...schema.fields].every(([name, field]) => field.schema === fields.get(name)?.schema)) return schema;
    const copy = { ...schema, fields: edit?.(fields) ?? fields };
    results.set(schema, copy);
    return copy;
  }
  return struct;
}

/** A schema with each pod spec and pod status in it as 1.30 has them. It is the same object if it holds none. */
export const withPodsOf130 = reshaper(
  new Map([
    [
      `${CORE}.PodResourceClaim`,
      (fields: Fields) => withSource(without(fields, "resourceClaimName", "resourceClaimTemplateName")),
    ],
    [`${CORE}.ResourceClaim`, (fields: Fields) => without(fields, "request")],
    [`${CORE}.PodStatus`, (fields: Fields) => without(fields, "extendedResourceClaimStatus")],
  ]),
);

/** A schema that keeps a pod's claims in whichever shape they have. */
export const withPodsOfAnyRelease = reshaper(
  new Map([[`${CORE}.PodResourceClaim`, (fields: Fields) => withSource(fields, true)]]),
);

export const anyPodSpecSchema = lazy(() => withPodsOfAnyRelease(schemaNamed(`${CORE}.PodSpec`)));
