import { isKindSchema, schemaNamed, type TypePackage, typePackages } from "../../api/facts/index.ts";
import { withPodsOfAnyRelease } from "../../api/facts/pods-1.30.ts";
import { camelCase, libraryNameOf } from "../../api/facts/special-types.ts";
import type { Structs } from "../../api/types/catalog.ts";
import { Configuration, named } from "./builder.ts";
import type { Constructor } from "./types.ts";

export type Group<Types> = { readonly [Name in keyof Types]: Constructor<Types[Name]> };

const META_VERSION = "meta.k8s.io/v1";

function constructorsOf({ name: packageName, apiVersion, structs }: TypePackage): object {
  const constructorOf =
    (struct: string) =>
    (name: string, namespace?: string): Configuration => {
      const schema = withPodsOfAnyRelease(schemaNamed(`${packageName}.${struct}`));
      const isWhole = isKindSchema(schema) && schema.fields?.has("metadata");
      return isWhole ? named(schema, apiVersion ?? META_VERSION, struct, name, namespace) : new Configuration(schema);
    };
  return Object.fromEntries(structs.map((struct) => [camelCase(struct), constructorOf(struct)]));
}

/** A constructor for every built-in struct, by group and version. */
export const builtInGroups = Object.fromEntries(
  typePackages().map((types) => [libraryNameOf(types.name), constructorsOf(types)]),
) as { readonly [Name in keyof Structs]: Group<Structs[Name]> };
