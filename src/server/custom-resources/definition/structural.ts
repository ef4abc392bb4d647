/** A structural schema gives the type of every field outside `allOf`, `anyOf`, `oneOf` and `not`, which only restrict values. */
import type { FieldPath } from "../../../api/field-path.ts";
import { jsonEqual } from "../../../api/json.ts";
import { compileRegex } from "../../../cel/regex.ts";
import { itemsOf, memberOf, propertiesOf, type Props, valuesOf } from "../schema/props.ts";

type Level = "at the root" | "for specified array items" | "for specified object fields";

/** Each keyword that has no place under a junctor, with what it must be there. */
const SHAPING_KEYWORDS = {
  type: "empty",
  title: "empty",
  description: "empty",
  additionalProperties: "undefined",
  default: "undefined",
  nullable: "false",
  "x-kubernetes-preserve-unknown-fields": "false",
  "x-kubernetes-embedded-resource": "false",
  "x-kubernetes-int-or-string": "false",
  "x-kubernetes-list-map-keys": "empty",
  "x-kubernetes-list-type": "undefined",
  "x-kubernetes-map-type": "undefined",
  "x-kubernetes-validations": "empty",
} as const;

const isIntOrString = (anyOf: Props["anyOf"]): boolean =>
  jsonEqual(
    anyOf?.map((branch) => ({ ...branch, example: undefined, externalDocs: undefined })),
    [{ type: "integer" }, { type: "string" }],
  );

/** The schemas under a node's junctors, each with its path. */
export function branchesOf(props: Props, at: FieldPath): [Props, FieldPath][] {
  const listed = (["allOf", "anyOf", "oneOf"] as const).flatMap((junctor) =>
    (props[junctor] ?? []).map((branch, i): [Props, FieldPath] => [branch, at.child(junctor).at(i)]),
  );
  return props.not ? [...listed, [props.not, at.child("not")]] : listed;
}

function checkPattern({ pattern }: Props, at: FieldPath): void {
  const regex = pattern ? compileRegex(pattern) : undefined;
  if (typeof regex === "string")
    at.child("pattern").invalid(pattern, `must be a valid regular expression, but isn't: ${regex}`);
}

function checkBranch(branch: Props, at: FieldPath): void {
  for (const [keyword, blank] of Object.entries(SHAPING_KEYWORDS)) {
    const value = branch[keyword as keyof Props];
    if (blank === "undefined" ? value !== undefined : value)
      at.child(keyword).forbidden(`must be ${blank} to be structural`);
  }
  if (branch.properties?.metadata)
    at.child("properties").at("metadata").forbidden("must not be specified in a nested context");
  checkPattern(branch, at);
  for (const [name, member] of propertiesOf(branch)) checkBranch(member, at.child("properties").at(name));
  const items = itemsOf(branch);
  if (items) checkBranch(items, at.child("items"));
  for (const [inner, innerAt] of branchesOf(branch, at)) checkBranch(inner, innerAt);
}

/** What a branch restricts must be declared outside it. */
function checkDeclared(branch: Props | undefined, branchAt: FieldPath, props: Props | undefined, at: FieldPath): void {
  if (!branch) return;
  if (!props) return at.required(`because it is defined in ${branchAt.toString()}`);
  for (const [inner, innerAt] of branchesOf(branch, branchAt)) checkDeclared(inner, innerAt, props, at);
  checkDeclared(itemsOf(branch), branchAt.child("items"), itemsOf(props), at.child("items"));
  for (const [name, member] of propertiesOf(branch))
    checkDeclared(
      member,
      branchAt.child("properties").at(name),
      memberOf(props, name),
      at.child("properties").at(name),
    );
}

/** The two spellings of int-or-string are the only types that a junctor may give. */
function withoutIntOrString(props: Props): Props {
  const [first, ...rest] = props.allOf ?? [];
  return {
    ...props,
    anyOf: isIntOrString(props.anyOf) ? undefined : props.anyOf,
    allOf: first && isIntOrString(first.anyOf) ? [{ ...first, anyOf: undefined }, ...rest] : props.allOf,
  };
}

function checkObjectHeader({ properties = {} }: Props, level: Level, at: FieldPath): void {
  for (const [name, type] of Object.entries({ kind: "string", apiVersion: "string", metadata: "object" })) {
    const member = properties[name];
    if (member && member.type !== type)
      at.at(name)
        .child("type")
        .invalid(member.type ?? "", `must be ${type}`);
  }
  if (level !== "at the root" || !properties.metadata) return;
  const { type: _, default: _default, properties: members = {}, ...keywords } = properties.metadata;
  const isOnlyNames = Object.keys(members).every((name) => name === "name" || name === "generateName");
  if (!isOnlyNames || Object.keys(keywords).length > 0)
    at.at("metadata").forbidden(
      "must not specify anything other than name and generateName, but metadata is implicitly specified",
    );
}

function checkType(props: Props, level: Level, at: FieldPath): void {
  const { type } = props;
  const isOpen = props["x-kubernetes-preserve-unknown-fields"];
  const isEmbedded = props["x-kubernetes-embedded-resource"];
  if (isEmbedded && type !== "object") {
    const detail = "must be object if x-kubernetes-embedded-resource is true";
    if (type) at.child("type").invalid(type, detail);
    else at.child("type").required(detail);
  } else if (!type && !props["x-kubernetes-int-or-string"] && !isOpen)
    at.child("type").required(`must not be empty ${level}`);
  if (level === "at the root" && type && type !== "object")
    at.child("type").invalid(type, "must be object at the root");
  if (type === "array" && !props.items) at.child("items").required("must be specified");

  if (props["x-kubernetes-int-or-string"])
    for (const keyword of ["x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource"] as const)
      if (props[keyword]) at.child(keyword).invalid(true, "must be false if x-kubernetes-int-or-string is true");
  if (props.additionalProperties !== undefined) {
    const valuesAt = at.child("additionalProperties");
    if (level === "at the root") valuesAt.forbidden("must not be used at the root");
    if (isEmbedded) valuesAt.forbidden("must not be used if x-kubernetes-embedded-resource is set");
  }
  if (isEmbedded && !isOpen && propertiesOf(props).length === 0)
    at.child("properties").required(
      "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields",
    );
  if (isEmbedded || level === "at the root") checkObjectHeader(props, level, at.child("properties"));
}

export function checkStructural(props: Props | undefined, at: FieldPath, level: Level = "at the root"): void {
  if (!props) return;
  checkType(props, level, at);
  checkPattern(props, at);
  for (const [branch, branchAt] of branchesOf(withoutIntOrString(props), at)) {
    checkBranch(branch, branchAt);
    if (level === "at the root") checkDeclared(branch, branchAt, props, at);
  }
  checkStructural(itemsOf(props), at.child("items"), "for specified array items");
  checkStructural(valuesOf(props), at.child("additionalProperties"), "for specified object fields");
  for (const [name, member] of propertiesOf(props))
    checkStructural(member, at.child("properties").at(name), "for specified object fields");
}
