/** What Kubernetes' own keywords demand of a value: distinct list items, and embedded objects that are objects. */
import type { FieldPath } from "../../../api/field-path.ts";
import { getOwn, isJsonObject } from "../../../api/json.ts";
import type { Kind } from "../../../api/kind.ts";
import type { ObjectMeta } from "../../../api/types/meta-v1.ts";
import { validateMetadata } from "../../../api/validation/metadata.ts";
import { dns1035Label } from "../../../api/validation/names.ts";
import type { Keyword } from "./keywords.ts";
import { fingerprint, itemsOf, listKeyOf, propertiesOf, type Props, valuesOf } from "./props.ts";

/** Walks only the branches in which `keywordAt` finds something to check. */
function compileSparse(
  props: Props | undefined,
  keywordAt: (props: Props) => Keyword | undefined,
): Keyword | undefined {
  if (props === undefined) return undefined;
  const own = keywordAt(props);
  const checkItem = compileSparse(itemsOf(props), keywordAt);
  const checkValue = compileSparse(valuesOf(props), keywordAt);
  const declared = propertiesOf(props).flatMap(([name, member]) => {
    const check = compileSparse(member, keywordAt);
    return check ? [{ name, check }] : [];
  });
  if (!checkItem && !checkValue && declared.length === 0) return own;
  return (value, at) => {
    own?.(value, at);
    if (checkItem && Array.isArray(value)) value.forEach((item: unknown, i) => checkItem(item, at.at(i)));
    if (!isJsonObject(value)) return;
    if (checkValue) for (const key in value) checkValue(value[key], at.at(key));
    for (const { name, check } of declared) check(getOwn(value, name), at.child(name));
  };
}

export function compileDistinctItems(root: Props): Keyword | undefined {
  return compileSparse(root, (props) => {
    const listType = props["x-kubernetes-list-type"];
    if (listType !== "set" && listType !== "map") return undefined;
    return (list, at) => {
      if (!Array.isArray(list)) return;
      const stray = listType === "map" ? list.findIndex((item) => item !== null && !isJsonObject(item)) : -1;
      if (stray >= 0) return at.at(stray).invalid(list[stray], "must be an object for an array of list-type map");
      const counts = new Map<string, number>();
      list.forEach((item: unknown, i) => {
        const identity = listType === "map" && isJsonObject(item) ? listKeyOf(props, item) : item;
        const key = fingerprint(identity);
        const count = (counts.get(key) ?? 0) + 1;
        counts.set(key, count);
        if (count === 2) at.at(i).duplicate(identity);
      });
    };
  });
}

export function checkKindName(kind: string, at: FieldPath): void {
  const faults = dns1035Label.faults(kind.toLowerCase());
  if (faults.length > 0) at.invalid(kind, `may have mixed case, but should otherwise match: ${faults.join(",")}`);
}

function checkEmbeddedMetadata(metadata: ObjectMeta, at: FieldPath): void {
  const anyKind: Kind = {
    resource: { group: "", version: "", kind: "", plural: "", namespaced: Boolean(metadata.namespace) },
    schema: { type: "object" },
    isCustom: true,
    nameFaults: () => [],
  };
  validateMetadata({ ...metadata, name: metadata.name || "unnamed" }, anyKind, at);
}

const checkEmbedded: Keyword = (object, at) => {
  if (!isJsonObject(object)) return;
  for (const name of ["apiVersion", "kind"]) {
    const value = object[name];
    const here = at.child(name);
    if (value === undefined) here.required();
    else if (typeof value !== "string") here.invalid(value, "must be a string");
    else if (value === "") here.invalid(value, "must not be empty");
    else if (name === "kind") checkKindName(value, here);
    else if (value.split("/").length > 2) here.invalid(value, `unexpected GroupVersion string: ${value}`);
  }
  if (isJsonObject(object.metadata)) checkEmbeddedMetadata(object.metadata, at.child("metadata"));
};

export function compileEmbedded(root: Props): Keyword | undefined {
  return compileSparse(root, (props) => (props["x-kubernetes-embedded-resource"] ? checkEmbedded : undefined));
}
