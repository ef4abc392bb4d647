import { DecodeError, decodeValue } from "../../../api/codec/decode.ts";
import { FieldPath } from "../../../api/field-path.ts";
import { loadedRules } from "../rules/loader.ts";
import { anyNode, hasRules, itemsOf, propertiesOf, type Props } from "../schema/props.ts";
import { shapeOf } from "../schema/shape.ts";
import { compileValidator } from "../schema/validator.ts";
import { checkKeywords, usesUnsupported } from "./keywords.ts";
import { checkStructural } from "./structural.ts";

/** A status is validated by its own part of the schema, so the root may not speak for it. */
const ROOT_KEYWORDS_BESIDE_STATUS = new Set(
  `description type format title maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern maxItems
  minItems uniqueItems multipleOf required items properties externalDocs example x-kubernetes-preserve-unknown-fields
  x-kubernetes-validations`.split(/\s+/),
);

function checkDefault(props: Props, at: FieldPath): void {
  const value = props.default;
  const unknownFields: string[] = [];
  try {
    decodeValue(shapeOf(props), value, { unknownFields });
  } catch (error) {
    if (error instanceof DecodeError) return at.invalid(value, `must result in valid metadata: ${error.message}`);
    throw error;
  }
  if (unknownFields.length > 0) at.invalid(value, "must not have unknown fields");
  const inner = FieldPath.root();
  compileValidator(props, false)(value, inner);
  for (const { field, ...fault } of inner.faults) {
    const below = field === "<nil>" ? "" : field.startsWith("[") ? field : `.${field}`;
    at.faults.push({ ...fault, field: at.toString() + below });
  }
}

function checkDefaults(props: Props | undefined, at: FieldPath): void {
  if (!props) return;
  if (props.default !== undefined) checkDefault(props, at.child("default"));
  checkDefaults(itemsOf(props), at.child("items"));
  for (const [name, member] of propertiesOf(props)) checkDefaults(member, at.child("properties").at(name));
}

/** Each stage relies on those before it. */
export function checkSchema(root: Props, hasStatus: boolean, at: FieldPath): void {
  const before = at.faults.length;
  const isSound = (): boolean => at.faults.length === before;
  if (hasStatus && Object.keys(root).some((keyword) => !ROOT_KEYWORDS_BESIDE_STATUS.has(keyword))) {
    const allowed = [...ROOT_KEYWORDS_BESIDE_STATUS].join(" ");
    at.invalid(
      Object.keys(root),
      `only [${allowed}] fields are allowed at the root of the schema if the status subresource is enabled`,
    );
  }
  checkKeywords(root, { at, isRoot: true });
  if (!anyNode(root, usesUnsupported)) checkStructural(root, at);
  if (isSound() && hasRules(root)) loadedRules().checkRuleDefinitions(root, at);
  if (isSound()) checkDefaults(root, at);
}
