import { getOwn, isJsonObject, type JsonObject } from "../../../api/json.ts";
import type { JSONSchemaProps } from "../../../api/types/apiextensions-v1.ts";

/** Sizes that a schema leaves open are bounded by what one request can carry. */
export const MAX_REQUEST_BYTES = 3 * 1024 * 1024;

/** One node of a definition's schema. */
export type Props = JSONSchemaProps;

export function itemsOf({ items }: Props): Props | undefined {
  return isJsonObject(items) ? items : undefined;
}

/** The schema of a map's values. */
export function valuesOf({ additionalProperties }: Props): Props | undefined {
  return typeof additionalProperties === "object" ? additionalProperties : undefined;
}

export function memberOf(props: Props, name: string): Props | undefined {
  return getOwn(props.properties, name) ?? valuesOf(props);
}

export function propertiesOf({ properties = {} }: Props): [string, Props][] {
  return Object.entries(properties);
}

/** Whether the test holds for the node or for any that gives the shape of a part of it. */
export function anyNode(props: Props | undefined, test: (props: Props) => unknown): boolean {
  if (props === undefined) return false;
  const parts = [itemsOf(props), valuesOf(props), ...Object.values(props.properties ?? {})];
  return Boolean(test(props)) || parts.some((part) => anyNode(part, test));
}

export function hasRules(props: Props | undefined): boolean {
  return anyNode(props, (node) => node["x-kubernetes-validations"]?.length);
}

/** JSON with its keys sorted, so equal values give equal text. */
export function fingerprint(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(fingerprint).join()}]`;
  if (!isJsonObject(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const members = Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}:${fingerprint(member)}`);
  return `{${members.sort().join()}}`;
}

/** The members that identify an item of a list of type `map`. */
export function listKeyOf(list: Props, item: JsonObject): JsonObject {
  const names = list["x-kubernetes-list-map-keys"] ?? [];
  return Object.fromEntries(names.filter((name) => Object.hasOwn(item, name)).map((name) => [name, item[name]]));
}

/** Finds an item's former self. Only the items of a list of type `map` have one. */
export function correlate(list: Props, old: unknown): ((item: unknown) => unknown) | undefined {
  if (list["x-kubernetes-list-type"] !== "map" || !Array.isArray(old)) return undefined;
  const identify = (item: unknown): string => (isJsonObject(item) ? fingerprint(listKeyOf(list, item)) : "");
  const formerItems = new Map(old.toReversed().map((item: unknown) => [identify(item), item]));
  return (item) => formerItems.get(identify(item));
}
