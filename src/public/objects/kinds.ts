/** Finds the kind of an object without a server. */
import { berthCrds } from "../../api/berth/crds.ts";
import { decodeObject, DecodeError } from "../../api/codec/decode.ts";
import { builtInSchemaOf } from "../../api/facts/index.ts";
import { listSchemaOf } from "../../api/facts/lists.ts";
import { withPodsOfAnyRelease } from "../../api/facts/pods-1.30.ts";
import { plainObject } from "../../api/input.ts";
import type { JsonObject } from "../../api/json.ts";
import type { Kind } from "../../api/kind.ts";
import { builtInKinds } from "../../api/kinds/index.ts";
import { resourceKindsV1alpha2 } from "../../api/kinds/resource/v1alpha2/index.ts";
import { lazy } from "../../api/lazy.ts";
import { oldKinds } from "../../api/legacy/kinds.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import { apiVersionOf, isResource, type Resource } from "../../api/resource.ts";
import type { ObjectSchema } from "../../api/schema.ts";
import { restoreWireNames } from "../../api/wire-names.ts";
import { definitionKind } from "../../server/custom-resources/definition/kind.ts";
import { kindsOf } from "../../server/custom-resources/kinds.ts";

/** An object in plain JSON, with what is known of its type. */
export interface Subject {
  readonly object: JsonObject & { readonly apiVersion: string; readonly kind: string };
  /** Absent for a custom kind whose definition has not been given. */
  readonly schema: ObjectSchema | undefined;
  /** Absent also for what Berth does not store, such as a Scale, a review or a list. */
  readonly kind: Kind | undefined;
}

export interface ReadOptions {
  /** By default a field that the kind does not have is a `DecodeError`. */
  readonly dropUnknownFields?: boolean;
}

/** The kinds of the resources that `resourceFromDefinition` has made. */
export const definedKinds = new WeakMap<Resource, Kind>();

const knownKinds = lazy(() => {
  const kinds = [
    ...builtInKinds,
    ...resourceKindsV1alpha2,
    ...oldKinds,
    definitionKind(),
    ...berthCrds.flatMap((definition) => kindsOf(definition)),
  ];
  return new Map<string, Kind>(kinds.map((kind) => [`${apiVersionOf(kind.resource)} ${kind.resource.kind}`, kind]));
});

export function kindOf(resource: Resource): Kind | undefined {
  return definedKinds.get(resource) ?? knownKinds().get(`${apiVersionOf(resource)} ${resource.kind}`);
}

export function schemaOf(apiVersion: string, kind: string): ObjectSchema | undefined {
  const schema = builtInSchemaOf(apiVersion, kind);
  const items = schema ? undefined : builtInSchemaOf(apiVersion, kind.replace(/List$/, ""));
  return schema ? withPodsOfAnyRelease(schema) : items && listSchemaOf(withPodsOfAnyRelease(items));
}

export function subjectOf(resource: Resource | undefined, input: unknown): Subject {
  const plain = plainObject(input);
  const wanted = resource && { apiVersion: apiVersionOf(resource), kind: resource.kind };
  const { apiVersion = wanted?.apiVersion, kind: name = wanted?.kind } = plain;
  if (typeof apiVersion !== "string" || typeof name !== "string")
    throw new DecodeError("the object needs an apiVersion and a kind; or give its resource as the first argument");
  if (wanted && (wanted.apiVersion !== apiVersion || wanted.kind !== name))
    throw new DecodeError(`expected a ${wanted.kind} of ${wanted.apiVersion}, but this is a ${name} of ${apiVersion}`);
  const kind = resource ? kindOf(resource) : knownKinds().get(`${apiVersion} ${name}`);
  const schema = kind?.isCustom ? kind.schema : schemaOf(apiVersion, name);
  restoreWireNames(plain, schema);
  return { object: { apiVersion, kind: name, ...plain }, schema, kind };
}

/** The object as a server would hold it, or with `partial` as it was written; checked either way. */
export function decoded(
  { object, schema }: Subject,
  { dropUnknownFields }: ReadOptions = {},
  partial = false,
): Draft<KubeObject> {
  if (!schema) return { metadata: {}, ...object };
  const unknownFields: string[] = [];
  const result = decodeObject(schema, object, { unknownFields, partial });
  if (unknownFields[0] !== undefined && !dropUnknownFields) throw new DecodeError("unknown field", unknownFields[0]);
  // It is text for people too, who look for the type and the name first.
  const { apiVersion, kind } = object;
  return Object.assign({ apiVersion, kind, metadata: result.metadata }, result);
}

/** The arguments of a function that takes a resource first, or does without. */
export function splitResource<Rest extends readonly unknown[]>(
  args: readonly unknown[],
): [Resource | undefined, unknown, ...Rest] {
  return (isResource(args[0]) ? args : [undefined, ...args]) as [Resource | undefined, unknown, ...Rest];
}
