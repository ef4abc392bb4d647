/** Which keywords a definition's schema may use, and how they may be combined. */
import type { FieldPath } from "../../../api/field-path.ts";
import { getOwn } from "../../../api/json.ts";
import type { ValidationRule } from "../../../api/types/apiextensions-v1.ts";
import { resolveFieldPath } from "../field-steps.ts";
import { itemsOf, propertiesOf, type Props, valuesOf } from "../schema/props.ts";
import { branchesOf } from "./structural.ts";

const TYPES = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED = ["id", "$ref", "additionalItems", "patternProperties", "definitions", "dependencies"] as const;
const REASONS = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const HEADER = ["apiVersion", "kind", "metadata"];

interface Place {
  readonly at: FieldPath;
  readonly isRoot?: boolean;
  /** Under the `apiVersion`, `kind` or `metadata` of an object. */
  readonly isInHeader?: boolean;
  /** Why there may be no default here. */
  readonly noDefaults?: string;
}

/** With any of these, the schema has no structure to check. */
export function usesUnsupported(props: Props): boolean {
  return UNSUPPORTED.some((keyword) => props[keyword] !== undefined) || Array.isArray(props.items);
}

function expectValue(actual: string | undefined, wanted: string, at: FieldPath, detail: string): void {
  if (!actual) at.required(detail);
  else if (actual !== wanted) at.invalid(actual, detail);
}

function checkListKeys(keys: readonly string[], items: Props, at: FieldPath): void {
  const keysAt = at.child("x-kubernetes-list-map-keys");
  if (new Set(keys).size < keys.length) keysAt.invalid(keys, "must not contain duplicate entries");
  for (const key of keys) {
    const member = getOwn(items.properties, key);
    const memberAt = at.child("items").child("properties").at(key);
    if (!member) {
      keysAt.invalid(keys, "entries must all be names of item properties");
      continue;
    }
    if (member.type === "array" || member.type === "object")
      memberAt
        .child("type")
        .invalid(items.type, "must be a scalar type if parent array's x-kubernetes-list-type is map");
    const role = "this property is in x-kubernetes-list-map-keys, so it";
    if (!items.required?.includes(key) && member.default === undefined)
      memberAt.child("default").required(`${role} must have a default or be a required property`);
    if (member.nullable) memberAt.child("nullable").forbidden(`${role} cannot be nullable`);
  }
}

function checkSetItems(items: Props, at: FieldPath): void {
  const detail = "must be atomic as item of a list with x-kubernetes-list-type=set";
  const listType = items["x-kubernetes-list-type"];
  if (items.type === "array" && listType !== undefined && listType !== "atomic")
    at.child("x-kubernetes-list-type").invalid(listType, detail);
  if (items.type === "object" && items["x-kubernetes-map-type"] !== "atomic")
    at.child("x-kubernetes-map-type").invalid(items["x-kubernetes-map-type"], detail);
}

function checkListType(props: Props, at: FieldPath): void {
  const listType = props["x-kubernetes-list-type"];
  const keys = props["x-kubernetes-list-map-keys"] ?? [];
  const typeAt = at.child("x-kubernetes-list-type");
  if (keys.length > 0) expectValue(listType, "map", typeAt, "must be map if x-kubernetes-list-map-keys is non-empty");
  if (listType === undefined) return;
  expectValue(props.type, "array", at.child("type"), "must be array if x-kubernetes-list-type is specified");
  if (listType === "atomic") return;
  if (listType !== "set" && listType !== "map") return typeAt.notSupported(listType, ["atomic", "set", "map"]);

  const items = itemsOf(props);
  const itemsAt = at.child("items");
  if (items?.nullable)
    itemsAt.child("nullable").forbidden(`cannot be nullable when x-kubernetes-list-type is ${listType}`);
  if (listType === "set") return items && props.type === "array" ? checkSetItems(items, itemsAt) : undefined;
  if (keys.length === 0)
    at.child("x-kubernetes-list-map-keys").required("must not be empty if x-kubernetes-list-type is map");
  if (!items) itemsAt.required("must have a schema if x-kubernetes-list-type is map");
  else if (items.type === "object") checkListKeys(keys, items, at);
  else
    itemsAt.child("type").invalid(items.type ?? "", "must be object if parent array's x-kubernetes-list-type is map");
}

function checkMapType({ type, "x-kubernetes-map-type": mapType }: Props, at: FieldPath): void {
  if (mapType === undefined) return;
  expectValue(type, "object", at.child("type"), "must be object if x-kubernetes-map-type is specified");
  if (mapType !== "atomic" && mapType !== "granular")
    at.child("x-kubernetes-map-type").notSupported(mapType, ["atomic", "granular"]);
}

function checkRuleText(props: Props, written: ValidationRule, at: FieldPath): void {
  const { rule, message = "", messageExpression, reason, fieldPath } = written;
  if (rule.trim() === "") at.child("rule").required("rule is not specified");
  else if (message && message.trim() === "") at.child("message").invalid(message, "must be non-empty if specified");
  else if (/[\n\r]/.test(message.trim())) at.child("message").invalid(message, "must not contain line breaks");
  else if (!message && /[\n\r]/.test(rule.trim()))
    at.child("message").required("message must be specified if rule contains line breaks");
  if (messageExpression?.trim() === "")
    at.child("messageExpression").required("messageExpression must be non-empty if specified");
  if (reason !== undefined && !REASONS.includes(reason)) at.child("reason").notSupported(reason, REASONS);
  if (fieldPath && typeof resolveFieldPath(fieldPath, props) === "string")
    at.child("fieldPath").invalid(fieldPath, "must be a valid path");
}

function checkOwnKeywords(props: Props, { at, isRoot, isInHeader, noDefaults }: Place): void {
  const { type, additionalProperties } = props;
  for (const keyword of UNSUPPORTED)
    if (props[keyword] !== undefined) at.child(keyword).forbidden(`${keyword} is not supported`);
  if (type && !TYPES.includes(type)) at.child("type").notSupported(type, TYPES);
  if (type === "null") at.child("type").forbidden("type cannot be set to null, use nullable as an alternative");
  if (Array.isArray(props.items)) at.child("items").forbidden("items must be a schema object and not an array");
  if (props.uniqueItems)
    at.child("uniqueItems").forbidden(
      "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
    );
  if (additionalProperties !== undefined && additionalProperties !== true && propertiesOf(props).length > 0)
    at.child("additionalProperties").forbidden("additionalProperties and properties are mutual exclusive");
  if (props["x-kubernetes-preserve-unknown-fields"] === false)
    at.child("x-kubernetes-preserve-unknown-fields").invalid(false, "must be true or undefined");
  if (isRoot && props.nullable) at.child("nullable").forbidden("nullable cannot be true at the root");
  if (isInHeader && props["x-kubernetes-embedded-resource"])
    at.child("x-kubernetes-embedded-resource").forbidden("must not be used inside of resource meta");
  if (noDefaults && props.default !== undefined) at.child("default").forbidden(`must not be set ${noDefaults}`);
  checkMapType(props, at);
  checkListType(props, at);
  props["x-kubernetes-validations"]?.forEach((rule, i) =>
    checkRuleText(props, rule, at.child("x-kubernetes-validations").at(i)),
  );
}

export function checkKeywords(props: Props | undefined, place: Place): void {
  if (!props) return;
  const { at, isRoot, isInHeader, noDefaults } = place;
  const below = { isInHeader, noDefaults };
  checkOwnKeywords(props, place);
  for (const [name, member] of propertiesOf(props)) {
    const isHeader = HEADER.includes(name) && (isRoot || props["x-kubernetes-embedded-resource"]);
    checkKeywords(member, {
      at: at.child("properties").at(name),
      isInHeader: isInHeader || isHeader,
      noDefaults: isHeader && isRoot ? `in top-level ${name}` : noDefaults,
    });
  }
  checkKeywords(itemsOf(props), { ...below, at: at.child("items") });
  checkKeywords(valuesOf(props), {
    at: at.child("additionalProperties"),
    isInHeader,
    noDefaults: isInHeader ? "inside additionalProperties applying to object metadata" : noDefaults,
  });
  for (const [branch, branchAt] of branchesOf(props, at)) checkKeywords(branch, { ...below, at: branchAt });
}
