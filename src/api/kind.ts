import type { FieldPath } from "./field-path.ts";
import type { JsonSchema } from "./json-schema.ts";
import type { JsonObject } from "./json.ts";
import type { Draft, KubeObject } from "./object.ts";
import type { Resource } from "./resource.ts";
import type { ObjectSchema } from "./schema.ts";

/**
 * One served version of a kind. Routing, discovery, OpenAPI and tables derive from it.
 *
 * A write runs: decode, `defaults`, mutating admission, `prepareCreate` or `prepareUpdate`, the checks on
 * metadata, `validate`, `validateUpdate`, `warnings`, validating admission. In an update, a `spec` or `status`
 * that the request left alone is the stored one, by reference: hooks replace it rather than change it, and
 * skip the work on it.
 */
export interface Kind<T extends KubeObject = KubeObject> {
  readonly resource: Resource<T>;
  readonly schema: ObjectSchema;
  readonly singular?: string;
  readonly listKind?: string;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  /** Defined by a CustomResourceDefinition: no protobuf, no strategic merge patch. */
  readonly isCustom?: boolean;
  /** A custom kind's `openAPIV3Schema`, as its definition gives it, for the OpenAPI documents. */
  readonly openApiSchema?: JsonSchema;
  /** Sent as a warning with every reply. */
  readonly deprecation?: string;

  /** Says what is wrong with a name, or with a `generateName` prefix. The default is a DNS subdomain. */
  nameFaults?(name: string, isPrefix: boolean): readonly string[];
  /** Sees a body before it is decoded, to refuse fields that must not be dropped as merely unknown. */
  screen?(input: JsonObject, at: FieldPath): void;
  /** Idempotent: on a defaulted object it assigns nothing, so it may skip what the object shares with the `old` one. */
  defaults?(object: Draft<T>, old?: T): void;
  /** Runs once name, uid and creation time are set and the status is cleared. */
  prepareCreate?(object: Draft<T>, nowMs: number, warnings?: string[]): void;
  prepareUpdate?(object: Draft<T>, old: T, nowMs: number): void;
  /** Runs on create and on update, where `old` is given. `at` is the root of the object. */
  validate?(object: T, at: FieldPath, old: T | undefined): void;
  validateUpdate?(object: T, old: T, at: FieldPath): void;
  warnings?(object: T, old: T | undefined): readonly string[];
  /** Present if the kind counts generations. Says whether an update starts a new one. */
  changesGeneration?(object: T, old: T): boolean;

  /** PUT may create the object. */
  readonly createsOnUpdate?: boolean;
  /** PUT without a resourceVersion is refused. */
  readonly requiresResourceVersion?: boolean;
  /** The creator's status is kept although the kind has a status subresource. */
  readonly keepsStatusOnCreate?: boolean;
  /** Fields whose manager a write to the object itself does not become. The default is a `status` that has a subresource. */
  readonly unowned?: readonly string[];
  /** DELETE answers with the object rather than a Status. */
  readonly returnsDeletedObject?: boolean;
  /** DELETE without a propagation policy orphans dependents. */
  readonly orphansByDefault?: boolean;
  /** Present if deletion is graceful. Zero deletes at once. */
  gracePeriodSeconds?(object: T, requested: number | undefined): number;
  /** Gives the object as the first DELETE leaves it, with its deletion time already set. It changes nothing in place. */
  prepareDelete?(object: T, nowMs: number): T;
  /** Something besides `metadata.finalizers` keeps a deleted object from going. */
  holdsDeletion?(object: T): boolean;

  /** Subresources that read and write part of the object itself, such as `status`. */
  readonly facets?: Readonly<Record<string, Facet<T>>>;
  readonly scale?: ScaleAccess<T>;
  /** Field selectors besides `metadata.name` and `metadata.namespace`. */
  readonly selectableFields?: Readonly<Record<string, SelectableField<T>["read"]>>;
  /** kubectl's columns, all of them. The default is Name and Created At. */
  readonly columns?: readonly Column<T>[];
  /** Marks a table row, so that a client can tell what has finished. */
  rowConditions?(object: T): readonly TableRowCondition[] | undefined;
  /** Present if GET takes `export`: the object without what only a server sets. */
  exported?(object: T, isExact: boolean): T;
  /** Present if this version is a view of objects stored in another form. */
  readonly view?: View<T>;
}

export interface Facet<T extends KubeObject> {
  /** Returns `old` with the parts of `incoming` that this subresource may write, and with `incoming`'s metadata. */
  merge(incoming: Draft<T>, old: T, nowMs: number): Draft<T>;
  validate?(object: T, old: T, at: FieldPath): void;
  /** Fields whose manager a write does not become, such as `metadata.ownerReferences`. */
  readonly unowned?: readonly string[];
  /** It writes the spec, so `changesGeneration` applies. */
  readonly writesSpec?: boolean;
}

export interface ScaleAccess<T extends KubeObject> {
  /** The path of the wanted count, such as `["spec", "replicas"]`. */
  readonly replicasPath: readonly string[];
  statusReplicas(object: T): number;
  selector(object: T): string | undefined;
  /** Present if clients exchange another Scale than that of autoscaling/v1. Only its status differs. */
  readonly form?: {
    readonly resource: Pick<Resource, "group" | "version" | "kind">;
    readonly schema: ObjectSchema;
    status(object: T): object;
  };
}

interface SelectableField<T> {
  read(this: void, object: T): string;
}

export interface TableRowCondition {
  readonly type: "Completed";
  readonly status: "True";
  readonly reason: string;
  readonly message: string;
}

export interface Column<T> {
  readonly name: string;
  /** The default is `string`. */
  readonly type?: "string" | "integer" | "number" | "boolean" | "date";
  readonly format?: string;
  readonly description?: string;
  /** Above zero, only `-o wide` shows it. */
  readonly priority?: number;
  value(object: T, nowMs: number): string | number | boolean | null;
}

/** Conversions change neither their input nor, beyond labels and annotations, its metadata. */
export interface View<T extends KubeObject> {
  readonly storedAs: Resource;
  /**
   * If present, a write is converted as soon as it is decoded and defaulted, and is admitted, prepared and
   * validated as this kind. No rule on the stored form can then be passed by through the view.
   */
  readonly writtenAs?: Kind;
  /** `old` is the stored object that an update replaces. */
  toStored(object: T, old: KubeObject | undefined): KubeObject | Promise<KubeObject>;
  fromStored(objects: readonly KubeObject[]): readonly T[] | Promise<readonly T[]>;
}

export function defineKind<T extends KubeObject>(kind: Kind<T>): Kind<T> {
  return kind;
}

/** The usual `status` subresource: it writes the status and leaves all else but the metadata. */
export function statusFacet<T extends KubeObject & { readonly status?: unknown }>(
  validate?: Facet<T>["validate"],
): Facet<T> {
  return {
    merge(incoming, old) {
      const { metadata, status } = incoming as T;
      return { ...old, metadata, status } as Draft<T>;
    },
    validate,
  };
}
