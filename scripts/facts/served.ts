/** What a running API server says of itself: discovery and OpenAPI. */
import type { JsonSchema } from "../../src/api/json-schema.ts";
import { parseApiVersion, type Resource } from "../../src/api/resource.ts";
import type { APIGroupList, APIResourceList } from "../../src/api/types/meta-v1.ts";

export type GetJson = <T>(path: string) => Promise<T>;

export interface ServedResource extends Resource {
  readonly singular: string;
  readonly shortNames: readonly string[] | undefined;
  readonly categories: readonly string[] | undefined;
}

const pathOf = (apiVersion: string): string =>
  apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;

/** In the server's order of preference. */
export async function readApiVersions(get: GetJson): Promise<string[]> {
  const { groups } = await get<APIGroupList>("/apis");
  return ["v1", ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
}

export async function readResources(get: GetJson, apiVersion: string): Promise<ServedResource[]> {
  const { resources } = await get<APIResourceList>(pathOf(apiVersion));
  return resources
    .filter(({ name }) => !name.includes("/"))
    .map(({ name, singularName, kind, namespaced, shortNames, categories }) => ({
      ...parseApiVersion(apiVersion),
      kind,
      plural: name,
      namespaced,
      singular: singularName || kind.toLowerCase(),
      shortNames,
      categories,
    }));
}

/** Version 3 has defaults and enumerations, which version 2 lacks; servers before 1.24 have version 2 alone. */
export async function readDefinitions(
  get: GetJson,
  apiVersions: readonly string[],
  openApiVersion: 2 | 3,
): Promise<Map<string, JsonSchema>> {
  type Definitions = Record<string, JsonSchema>;
  if (openApiVersion === 2)
    return new Map(Object.entries((await get<{ definitions: Definitions }>("/openapi/v2")).definitions));
  const documents = await Promise.all(
    apiVersions.map((apiVersion) => get<{ components: { schemas: Definitions } }>(`/openapi/v3${pathOf(apiVersion)}`)),
  );
  return new Map(documents.flatMap(({ components }) => Object.entries(components.schemas)));
}
