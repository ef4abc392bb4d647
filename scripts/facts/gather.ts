import { readFile } from "node:fs/promises";
import type { JsonSchema } from "../../src/api/json-schema.ts";
import { Executable } from "./elf.ts";
import { GoProgram } from "./go-types.ts";
import type { Release } from "./releases.ts";
import { type GetJson, readApiVersions, readDefinitions, readResources, type ServedResource } from "./served.ts";
import { collectStructs, openApiNameOf, type StructFacts } from "./structs.ts";

export interface Facts {
  readonly resources: (ServedResource & { readonly type: string })[];
  readonly structs: Map<string, StructFacts>;
}

function typeNameOf({ group, version, kind }: ServedResource, definitions: ReadonlyMap<string, JsonSchema>): string {
  for (const [name, definition] of definitions) {
    const kinds = definition["x-kubernetes-group-version-kind"];
    if (kinds?.some((other) => other.group === group && other.version === version && other.kind === kind)) return name;
  }
  throw new Error(`OpenAPI does not define ${kind} of ${group}/${version}`);
}

/** Adds what one release's running server and its executable say. */
export async function gather(release: Release, apiServerPath: string, get: GetJson, facts: Facts): Promise<void> {
  const apiVersions = (await readApiVersions(get)).filter((apiVersion) => release.apiVersions.test(apiVersion));
  const definitions = await readDefinitions(get, apiVersions, release.openApiVersion);
  const served = await Promise.all(apiVersions.map((apiVersion) => readResources(get, apiVersion)));
  const resources = served.flat().map((resource) => ({ ...resource, type: typeNameOf(resource, definitions) }));
  facts.resources.push(...resources);

  const program = new GoProgram(new Executable(await readFile(apiServerPath)));
  const goStructs = new Map([...program.structs()].map((struct) => [openApiNameOf(struct), struct]));
  for (const name of [...resources.map(({ type }) => type), ...release.otherTypes]) {
    const struct = goStructs.get(name);
    if (!struct) throw new Error(`kube-apiserver ${release.version} has no type ${name}`);
    collectStructs(struct, definitions, facts.structs);
  }
}
