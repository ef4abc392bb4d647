import { getOwn } from "../json.ts";
import type { Kind } from "../kind.ts";
import { lazy } from "../lazy.ts";
import type { KubeObject } from "../object.ts";
import { apiVersionOf, type Resource } from "../resource.ts";
import type { ObjectSchema } from "../schema.ts";
import { schemaNamed } from "./schemas.ts";
import { splitTypeName } from "./special-types.ts";
import table from "./table.json" with { type: "json" };

export { schemaNamed };

interface ResourceFacts extends Pick<Kind, "singular" | "shortNames" | "categories"> {
  readonly type: string;
}

const resources: Readonly<Record<string, ResourceFacts>> = table.resources;

/** The part of a built-in kind's declaration that the table of facts knows. */
export function builtIn<T extends KubeObject>(
  resource: Resource<T>,
): Pick<Kind<T>, "resource" | "schema" | "singular" | "shortNames" | "categories"> {
  const key = `${apiVersionOf(resource)}/${resource.plural}`;
  const facts = getOwn(resources, key);
  if (!facts) throw new Error(`the table of facts has no resource ${key}`);
  const { type, ...names } = facts;
  return { resource, schema: schemaNamed(type), ...names };
}

export interface TypePackage {
  /** Such as `io.k8s.api.core.v1`. */
  readonly name: string;
  /** Absent if it has no resource of its own. */
  readonly apiVersion: string | undefined;
  readonly structs: readonly string[];
}

export const typePackages = lazy((): readonly TypePackage[] => {
  const apiVersions = new Map(
    Object.entries(resources).map(([key, { type }]) => [
      splitTypeName(type).packageName,
      key.slice(0, key.lastIndexOf("/")),
    ]),
  );
  return Object.entries(table.packages).map(([name, structs]) => ({
    name,
    apiVersion: apiVersions.get(name),
    structs: Object.keys(structs),
  }));
});

/** It also knows the kinds that are no resource's own, such as Scale. */
export function builtInSchemaOf(apiVersion: string, kind: string): ObjectSchema | undefined {
  const holder = typePackages().find((candidate) => candidate.apiVersion === apiVersion);
  const schema = holder?.structs.includes(kind) ? schemaNamed(`${holder.name}.${kind}`) : undefined;
  return schema && isKindSchema(schema) ? schema : undefined;
}

/** Tells an object that is sent whole from a part of one, and from a reference, which also has a `kind`. */
export function isKindSchema({ fields }: ObjectSchema): boolean {
  return fields?.has("kind") === true && fields.has("apiVersion") && !fields.get("kind")?.protobufPath;
}
