import type { Field, ObjectSchema } from "../schema.ts";
import { schemaNamed } from "./schemas.ts";
import { META } from "./special-types.ts";

const lists = new WeakMap<ObjectSchema, ObjectSchema>();

/** Every built-in list, such as PodList, has one shape around its items, so the table leaves them out. */
export function listSchemaOf(items: ObjectSchema): ObjectSchema {
  let list = lists.get(items);
  if (!list) {
    const fields = new Map<string, Field>(schemaNamed(`${META}.PartialObjectMetadataList`).fields);
    fields.set("items", {
      ...fields.get("items"),
      schema: { type: "array", isBuiltIn: true, items, listType: "atomic" },
    });
    list = { type: "object", isBuiltIn: true, name: `${items.name}List`, fields };
    lists.set(items, list);
  }
  return list;
}
