import { schemaNamed } from "../../../api/facts/index.ts";
import { META } from "../../../api/facts/special-types.ts";
import type { Field, ObjectSchema, ScalarSchema, Schema } from "../../../api/schema.ts";
import { itemsOf, propertiesOf, type Props, valuesOf } from "./props.ts";

const SCALARS = new Map<string | undefined, ScalarSchema["type"]>([
  ["string", "string"],
  ["boolean", "boolean"],
  ["integer", "int64"],
  ["number", "double"],
]);

function fieldsOf(props: Props, isResource: boolean): Map<string, Field> {
  const fields = new Map<string, Field>();
  for (const [name, member] of propertiesOf(props))
    fields.set(name, { schema: shapeOf(member), default: member.default, required: props.required?.includes(name) });
  if (!isResource) return fields;
  const text: Field = { schema: { type: "string" } };
  return fields
    .set("apiVersion", text)
    .set("kind", text)
    .set("metadata", { schema: schemaNamed(`${META}.ObjectMeta`) });
}

/** `isOpen` says that a list above keeps unknown fields, which its items inherit. */
export function objectShapeOf(props: Props, isResource: boolean, isOpen = false): ObjectSchema {
  const values = valuesOf(props);
  const isMap = values !== undefined || (props.additionalProperties !== undefined && !props.properties);
  // A null among a map's values must outlive pruning if a default is to replace it.
  const valueShape: Schema = values
    ? shapeOf({ ...values, nullable: values.nullable || values.default !== undefined })
    : { type: "object", nullable: true };
  return {
    type: "object",
    fields: isMap ? undefined : fieldsOf(props, isResource),
    values: isMap || props.additionalProperties === true ? valueShape : undefined,
    nullable: props.nullable,
    atomic: props["x-kubernetes-map-type"] === "atomic",
    preserveUnknown: isOpen || props["x-kubernetes-preserve-unknown-fields"],
  };
}

/** The shape that pruning, patching and apply work from. */
export function shapeOf(props: Props, isInOpenList = false): Schema {
  const { type, nullable } = props;
  const isOpen = isInOpenList || props["x-kubernetes-preserve-unknown-fields"];
  if (props["x-kubernetes-int-or-string"]) return { type: "intOrString", nullable };
  if (type === "array") {
    const listType = props["x-kubernetes-list-type"];
    return {
      type,
      nullable,
      items: shapeOf(itemsOf(props) ?? {}, isOpen),
      listType: listType === "set" || listType === "map" ? listType : "atomic",
      listKeys: props["x-kubernetes-list-map-keys"],
    };
  }
  if (type === "object" || props.properties)
    return objectShapeOf(props, props["x-kubernetes-embedded-resource"] === true, isOpen);
  return { type: SCALARS.get(type) ?? "any", nullable };
}
