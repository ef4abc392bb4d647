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

const typeNames = lazy(
  () =>
    new Map(
      Object.entries(resources).map(([key, { type }]) => [
        `${key.slice(0, key.lastIndexOf("/"))} ${splitTypeName(type).shortName}`,
        type,
      ]),
    ),
);

export function builtInSchemaOf(apiVersion: string, kind: string): ObjectSchema | undefined {
  const name = typeNames().get(`${apiVersion} ${kind}`);
  return name === undefined ? undefined : schemaNamed(name);
}
