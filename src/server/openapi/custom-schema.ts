import type { JsonSchema } from "../../api/json-schema.ts";
import { getOwn } from "../../api/json.ts";

const KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields";

/** A CustomResourceDefinition's schema as it is published. `metadata` refers to ObjectMeta. */
export function publishCustom(root: JsonSchema | undefined, metadata: JsonSchema, version: 2 | 3): JsonSchema {
  function publish(node: JsonSchema, isResource: boolean): JsonSchema {
    const below = (child: JsonSchema): JsonSchema => publish(child, child["x-kubernetes-embedded-resource"] === true);
    const { items, additionalProperties } = node;
    const own = Object.entries(node.properties ?? {}).map(([name, child]) => [name, below(child)] as const);
    const properties = Object.fromEntries(own);
    if (isResource) {
      properties.apiVersion ??= { type: "string" };
      properties.kind ??= { type: "string" };
      properties.metadata = metadata;
    }
    const published: JsonSchema = {
      ...node,
      properties: isResource || own.length > 0 ? properties : undefined,
      items: items && below(items),
      additionalProperties:
        typeof additionalProperties === "object" ? below(additionalProperties) : additionalProperties,
    };
    return version === 2 ? loosenForVersion2(published, node) : published;
  }
  return publish(root ?? { type: "object", [KEEPS_UNKNOWN]: true }, true);
}

/** Clients check objects against version 2, so what it cannot express must allow more, never less. */
function loosenForVersion2(published: JsonSchema, original: JsonSchema): JsonSchema {
  const isOpen = original.nullable === true || original[KEEPS_UNKNOWN] === true;
  const mayBeLeftOut = (name: string): boolean => {
    const property = getOwn(original.properties, name);
    return property?.nullable === true || property?.default !== undefined;
  };
  const required = original.required?.filter((name) => !mayBeLeftOut(name));
  return {
    ...published,
    allOf: undefined,
    anyOf: undefined,
    oneOf: undefined,
    not: undefined,
    nullable: undefined,
    default: undefined,
    required: required?.length ? required : undefined,
    ...(isOpen && { properties: undefined, items: undefined }),
    // kubectl rejects the whole document if it has a list without items.
    ...((original.nullable === true || (isOpen && original.type === "array")) && { type: undefined }),
  };
}
