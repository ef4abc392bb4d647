import { DecodeError, decodeValue } from "../../../api/codec/decode.ts";
import { FieldPath } from "../../../api/field-path.ts";
import { stringFormat } from "../../../api/validation/formats.ts";
import { loadedRules } from "../rules/loader.ts";
import { compileEmbedded } from "../schema/extensions.ts";
import { anyNode, hasRules, itemsOf, propertiesOf, type Props } from "../schema/props.ts";
import { shapeOf } from "../schema/shape.ts";
import { compileValues } from "../schema/values.ts";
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
  const before = at.faults.length;
  const inner = FieldPath.root();
  compileValues(props)(value, inner);
  for (const { field, ...fault } of inner.faults)
    at.faults.push({ ...fault, field: (field === "<nil>" ? at : at.child(field)).toString() });
  compileEmbedded(props)?.(value, at);
  if (at.faults.length > before || !hasRules(props)) return;

  // A default must pass when it is first set, and in each update that leaves it alone.
  const checkRules = loadedRules().compileRules(props, false);
  checkRules(value, at, undefined);
  if (at.faults.length === before) checkRules(value, at, value);
}

function checkDefaults(props: Props | undefined, at: FieldPath): void {
  if (!props) return;
  if (props.default !== undefined) checkDefault(props, at.child("default"));
  checkDefaults(itemsOf(props), at.child("items"));
  for (const [name, member] of propertiesOf(props)) checkDefaults(member, at.child("properties").at(name));
}

/** Each stage relies on those before it. */
export function checkSchema(root: Props, hasStatus: boolean, at: FieldPath): void {
  if (hasStatus && Object.keys(root).some((keyword) => !ROOT_KEYWORDS_BESIDE_STATUS.has(keyword))) {
    const allowed = [...ROOT_KEYWORDS_BESIDE_STATUS].join(" ");
    at.invalid(
      Object.keys(root),
      `only [${allowed}] fields are allowed at the root of the schema if the status subresource is enabled`,
    );
  }
  const before = at.faults.length;
  const isSound = (): boolean => at.faults.length === before;
  checkKeywords(root, { at, isRoot: true });
  if (!anyNode(root, usesUnsupported)) checkStructural(root, at);
  if (isSound() && anyNode(root, ({ $schema }) => $schema))
    at.invalid("", "OpenAPIV3Schema '$schema' is not supported");
  if (isSound() && hasRules(root)) loadedRules().checkRuleDefinitions(root, at);
  if (isSound()) checkDefaults({ ...root, "x-kubernetes-embedded-resource": true }, at);
}

/** A format that is not known checks nothing, which its author should hear of. */
export function unknownFormats(root: Props | undefined): string[] {
  const warnings: string[] = [];
  anyNode(root, ({ type, format }) => {
    if (type === "string" && format && !stringFormat(format))
      warnings.push(`unrecognized format ${JSON.stringify(format)}`);
  });
  return warnings;
}
