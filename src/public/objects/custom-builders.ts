/** Builders of the kinds that a definition describes, and `extract`. */
import { appWrapperCrd } from "../../api/berth/app-wrapper-crd.ts";
import { berthCrds } from "../../api/berth/crds.ts";
import { builtInSchemaOf } from "../../api/facts/index.ts";
import { withPodsOfAnyRelease } from "../../api/facts/pods-1.30.ts";
import { type Input, plainObject } from "../../api/input.ts";
import type { JsonObject } from "../../api/json.ts";
import { lazy } from "../../api/lazy.ts";
import { memberSchema } from "../../api/managed-fields/shape.ts";
import type { KubeObject } from "../../api/object.ts";
import { apiVersionOf } from "../../api/resource.ts";
import type { ObjectSchema, Schema } from "../../api/schema.ts";
import type { CustomResourceDefinition } from "../../api/types/apiextensions-v1.ts";
import type { GoNames } from "../../api/types/catalog.ts";
import { restoreWireNames } from "../../api/wire-names.ts";
import { type AppWrapperNames, withGoNames } from "../../client/apply/app-wrapper-names.ts";
import { Configuration, named } from "../../client/apply/builder.ts";
import { ownedPart } from "../../client/apply/extract.ts";
import type { Builder } from "../../client/apply/types.ts";
import { objectShapeOf } from "../../server/custom-resources/schema/shape.ts";
import { readDefinition } from "./definitions.ts";

interface CustomType {
  readonly apiVersion: string;
  readonly kind: string;
  readonly schema: ObjectSchema;
}

export interface KindBuilder<T, Table = never> {
  (name: string, namespace?: string): Builder<T, Table>;
  /** What the manager has applied to the object, or to its subresource. */
  extract(object: Input<T>, manager: string, subresource?: string): Builder<T, Table>;
}

function typeOf(input: unknown, versionName?: string): CustomType {
  const { definition, version } = readDefinition(input, versionName);
  const { group, names } = definition.spec;
  const schema = objectShapeOf(version.schema?.openAPIV3Schema ?? {}, true);
  const apiVersion = apiVersionOf({ group, version: version.name });
  return { apiVersion, kind: names.kind, schema: input === appWrapperCrd ? withGoNames(schema) : schema };
}

const ownTypes = new Map(berthCrds.map((definition) => [definition, lazy(() => typeOf(definition))]));

function extractAs(
  { apiVersion, kind, schema }: CustomType,
  object: JsonObject,
  manager: string,
  subresource: string,
): Configuration {
  if (!manager) throw new TypeError("extract needs the name of a field manager");
  restoreWireNames(object, schema);
  return new Configuration(
    schema,
    ownedPart(schema, { metadata: {}, apiVersion, kind, ...object }, manager, subresource),
  );
}

function kindBuilder<T, Table>(type: () => CustomType): KindBuilder<T, Table> {
  const make = (name: string, namespace?: string): unknown =>
    named(type().schema, type().apiVersion, type().kind, name, namespace);
  const extract = (object: unknown, manager: string, subresource = ""): unknown =>
    extractAs(type(), plainObject(object), manager, subresource);
  return Object.assign(make, { extract }) as KindBuilder<T, Table>;
}

/** The builder of a custom kind, in the named version or else the stored one. The definition tells lists and maps from the rest. */
export function builderFor<T extends KubeObject>(
  definition: Input<CustomResourceDefinition>,
  version?: string,
): KindBuilder<T> {
  const type = typeOf(definition, version);
  return kindBuilder(() => type);
}

const ownType = (definition: CustomResourceDefinition): CustomType =>
  ownTypes.get(definition)?.() ?? typeOf(definition);

export function ownKind<T, Table = never>(definition: CustomResourceDefinition): KindBuilder<T, Table> {
  return kindBuilder(() => ownType(definition));
}

/** The constructor of the struct at a path. A list on the way stands for its items. */
export function ownPart<T, Table = never>(
  definition: CustomResourceDefinition,
  ...path: string[]
): () => Builder<T, Table> {
  const step = (schema: Schema, name: string): Schema => {
    const member = memberSchema(schema, name);
    return member.type === "array" ? member.items : member;
  };
  return () =>
    new Configuration(path.reduce(step, ownType(definition).schema) as ObjectSchema) as unknown as Builder<T, Table>;
}

function schemaFor(apiVersion: string, kind: string, object: JsonObject): ObjectSchema {
  const builtIn = builtInSchemaOf(apiVersion, kind);
  if (builtIn) return withPodsOfAnyRelease(builtIn);
  const own = berthCrds.map(ownType).find((type) => type.apiVersion === apiVersion && type.kind === kind);
  const properties = Object.fromEntries(["spec", "status", ...Object.keys(object)].map((name) => [name, {}]));
  return own?.schema ?? objectShapeOf({ properties }, true);
}

/** The type that a server returned, without the metadata that `Stored` makes certain. */
type Unstored<T> = { [Name in keyof T]: Name extends "metadata" ? KubeObject["metadata"] : T[Name] };

/**
 * What a manager has applied to an object, or to its subresource, as a builder: change it and apply it again. A custom
 * kind's builder has the same as a method, which also knows the structs inside.
 */
export function extract<T extends { readonly metadata?: object }>(
  object: T,
  manager: string,
  subresource?: string,
): Builder<Unstored<T>, GoNames | AppWrapperNames>;
export function extract(input: object, manager: string, subresource = ""): unknown {
  const object = plainObject(input);
  const { apiVersion, kind } = object;
  if (typeof apiVersion !== "string" || typeof kind !== "string")
    throw new TypeError("extract needs an object with its apiVersion and kind");
  return extractAs({ apiVersion, kind, schema: schemaFor(apiVersion, kind, object) }, object, manager, subresource);
}
