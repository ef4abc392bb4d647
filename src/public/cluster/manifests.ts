import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../api/errors.ts";
import { plainObject } from "../../api/input.ts";
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import { manifestsIn } from "../../api/manifests.ts";
import type { Client } from "../../client/typed/client.ts";

/** A file of YAML or JSON, a folder of them, an object, a builder, or a list of any of these. */
export type Manifests = string | URL | object | readonly Manifests[];

interface Manifest {
  readonly object: JsonObject;
  readonly source: string;
}

/** What others are made of or in goes first. The rest keep their order. */
const FIRST_KINDS: readonly unknown[] = ["CustomResourceDefinition", "Namespace"];

function within<T>(source: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw cannotLoad(source, error);
  }
}

const cannotLoad = (source: string, cause: unknown): Error =>
  new Error(`cannot load ${source}: ${messageOf(cause)}`, { cause });

async function readPath(path: string): Promise<Manifest[]> {
  const { parseYamlDocuments } = await import("../../api/codec/yaml.ts");
  const files = within(path, () => {
    if (!statSync(path).isDirectory()) return [path];
    const names = readdirSync(path).filter((name) => /\.(ya?ml|json)$/i.test(name));
    if (names.length === 0) throw new Error("the folder has no .yaml, .yml or .json file");
    return names.sort().map((name) => join(path, name));
  });
  return files.flatMap((source) =>
    within(source, () => manifestsIn(parseYamlDocuments(readFileSync(source)))).map((object) => ({ object, source })),
  );
}

async function read(manifests: Manifests): Promise<Manifest[]> {
  if (Array.isArray(manifests)) return (await Promise.all(manifests.map(read))).flat();
  if (typeof manifests === "string") return readPath(manifests);
  if (manifests instanceof URL) return readPath(fileURLToPath(manifests));
  const source = "a manifest";
  return within(source, () => manifestsIn([plainObject(manifests)])).map((object) => ({ object, source }));
}

/** Applies each object, or creates it if the server is to name it. An unknown field is an error, as it is to kubectl. */
export async function loadManifests(client: Client, manifests: Manifests, settle: () => Promise<void>): Promise<void> {
  const all = await read(manifests);
  const rankOf = ({ object }: Manifest): number => (FIRST_KINDS.includes(object.kind) ? 0 : 1);
  for (const rank of [0, 1]) {
    for (const { object, source } of all.filter((manifest) => rankOf(manifest) === rank)) {
      const name = isJsonObject(object.metadata) ? object.metadata.name : undefined;
      const options = { fieldValidation: "Strict" } as const;
      try {
        const resource = await client.resourceOf(object);
        await (name
          ? client.apply(resource, object, { ...options, force: true })
          : client.create(resource, object, options));
      } catch (error) {
        throw cannotLoad(
          `${source}: ${[object.kind, name].filter((word) => typeof word === "string").join(" ")}`,
          error,
        );
      }
    }
    // A new namespace gets its service account, which its pods need.
    await settle();
  }
}
