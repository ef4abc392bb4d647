import { plainObject } from "../../api/input.ts";
import { isJsonObject } from "../../api/json.ts";
import type { CustomResourceDefinition, CustomResourceDefinitionVersion } from "../../api/types/apiextensions-v1.ts";
import { builtIn } from "../../api/facts/index.ts";
import { decodeObject } from "../../api/codec/decode.ts";
import { customResourceDefinitions } from "../../api/resources.ts";
import { restoreWireNames } from "../../api/wire-names.ts";

export interface DefinedVersion {
  readonly definition: CustomResourceDefinition;
  readonly version: CustomResourceDefinitionVersion;
}

/** Reads a user's CustomResourceDefinition, and picks the named version or else the stored one. */
export function readDefinition(input: unknown, versionName?: string): DefinedVersion {
  const plain = plainObject(input);
  if (!isJsonObject(plain.spec) || !plain.spec.names) throw new TypeError("expected a CustomResourceDefinition");
  const { schema } = builtIn(customResourceDefinitions);
  restoreWireNames(plain, schema);
  const definition = decodeObject(schema, plain) as CustomResourceDefinition;
  const version = definition.spec.versions?.find(({ name, storage }) => (versionName ? name === versionName : storage));
  if (!version)
    throw new Error(
      `the definition of ${definition.spec.names.kind} has no ${versionName ? `version ${versionName}` : "storage version"}`,
    );
  return { definition, version };
}
