import type { JsonSchema } from "../../api/json-schema.ts";
import { getOwn } from "../../api/json.ts";

const KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields";
const EMBEDDED = "x-kubernetes-embedded-resource";

const isOpen = (node: JsonSchema): boolean => node.nullable === true || node[KEEPS_UNKNOWN] === true;

/** A CustomResourceDefinition's schema as it is published. `metadata` refers to ObjectMeta. */
export function publishCustom(root: JsonSchema | undefined, metadata: JsonSchema, version: 2 | 3): JsonSchema {
  function publish(node: JsonSchema, isResource: boolean): JsonSchema {
    const below = (child: JsonSchema): JsonSchema => publish(child, child[EMBEDDED] === true);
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
      example: undefined,
      externalDocs: undefined,
      properties: isResource || own.length > 0 ? properties : undefined,
      items: items && below(items),
      additionalProperties:
        typeof additionalProperties === "object" ? below(additionalProperties) : additionalProperties,
    };
    if (version === 2 && isOpen(node)) return loosenForVersion2(published, node);
    const required =
      node[EMBEDDED] === true ? [...new Set([...(node.required ?? []), "kind", "apiVersion"])] : node.required;
    return version === 2 ? loosenForVersion2({ ...published, required }, node) : { ...published, required };
  }
  return publish(root ?? { type: "object", [KEEPS_UNKNOWN]: true }, true);
}

/** Clients check objects against version 2, so what it cannot express must allow more, never less. */
function loosenForVersion2(published: JsonSchema, original: JsonSchema): JsonSchema {
  const required = published.required?.filter((name) => getOwn(original.properties, name)?.nullable !== true);
  return {
    ...published,
    allOf: undefined,
    anyOf: undefined,
    oneOf: undefined,
    not: undefined,
    nullable: undefined,
    default: undefined,
    required: required?.length ? required : undefined,
    // With a type, kubectl would refuse nulls inside it, and the whole document if a list had no items.
    ...(isOpen(original) && { type: undefined, properties: undefined, items: undefined }),
  };
}
