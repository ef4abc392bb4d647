/** The methods of a builder, worked out from the type that it builds. */
import type { Builds, InputOfField } from "../../api/input.ts";
import type { GoNames } from "../../api/types/catalog.ts";
import type { ObjectMeta } from "../../api/types/meta-v1.ts";

/** The entry of the table for the struct that has exactly the fields of `T`. */
type RenamesOf<T, Table> = Table extends [infer Struct, infer Renames]
  ? [keyof Struct, keyof T] extends [keyof T, keyof Struct]
    ? Renames
    : never
  : never;

type GoName<Name extends string, Renames> = Name extends "apiVersion"
  ? "APIVersion"
  : [Renames] extends [{ readonly [Renamed in Name]: infer Go extends string }]
    ? [Renames] extends [never]
      ? Capitalize<Name>
      : Go
    : Capitalize<Name>;

/** What stands for one value: itself, a builder, or a function that fills a builder in. */
type Part<Name, T, Table> =
  | InputOfField<Name, T>
  | (IsStruct<T> extends true ? (builder: Builder<T, Table>) => unknown : never);

type IsStruct<T> = [T] extends [readonly unknown[]]
  ? false
  : [T] extends [object]
    ? string extends keyof T
      ? false
      : true
    : false;

type Arguments<Name, T, Table> = [T] extends [readonly (infer Item)[]]
  ? Part<Name, Item, Table>[]
  : [value: Part<Name, T, Table> | undefined];

/** Unlike `NonNullable`, it leaves `unknown` as it is. */
type Present<T> = Exclude<T, undefined>;

type Setters<Fields, Renames, Whole, Table> = {
  [Name in keyof Fields & string as `with${GoName<Name, Renames>}`]: (
    ...values: Arguments<Name, Present<Fields[Name]>, Table>
  ) => Builder<Whole, Table>;
};

type Child<T, Table> = [T] extends [readonly (infer Item)[]]
  ? readonly Child<Item, Table>[]
  : IsStruct<T> extends true
    ? Builder<T, Table>
    : T;

/** A `T` with only what was set. */
export type Configured<T> = unknown extends T
  ? unknown
  : T extends readonly (infer Item)[]
    ? Configured<Item>[]
    : T extends object
      ? string extends keyof T
        ? T
        : { -readonly [Name in keyof T]?: Configured<T[Name]> }
      : T;

interface Common<T, Table> extends Builds<T> {
  /** A copy of what has been set. */
  toJSON(): Configured<T> & object;
  /** What a field holds. Structs come as builders, through which they can be changed. */
  get<Name extends keyof T>(name: Name): Child<Present<T[Name]>, Table> | undefined;
}

type MetadataSetters<T, Table> = "metadata" extends keyof T
  ? "labels" extends keyof Present<T["metadata"]>
    ? Setters<Omit<ObjectMeta, "selfLink" | "managedFields" | keyof T>, { uid: "UID" }, T, Table>
    : Setters<Pick<T, "metadata">, { metadata: "ListMeta" }, T, Table>
  : unknown;

/** An apply configuration. Each `with` method changes it and returns it. `Table` has the Go names of fields. */
export type Builder<T, Table = GoNames> = Common<T, Table> &
  Setters<Omit<T, "metadata">, RenamesOf<T, Table>, T, Table> &
  MetadataSetters<T, Table>;

/** A whole object is named when it is made, and a part of one is not. */
export type Constructor<T, Table = GoNames> = "kind" | "metadata" extends keyof T
  ? (name: string, namespace?: string) => Builder<T, Table>
  : () => Builder<T, Table>;
