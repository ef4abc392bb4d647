/** Checks the rows that a user has written. */
import { getOwn, isJsonObject } from "../../api/json.ts";
import { type JobKind, STOCK_JOB_KINDS } from "./table.ts";

type Check = (value: unknown, place: string) => void;

const check =
  (wanted: string, holds: (value: unknown) => boolean): Check =>
  (value, place) => {
    if (!holds(value)) throw new Error(`${place} must be ${wanted}`);
  };
const text = (wanted: string, pattern: RegExp): Check =>
  check(wanted, (value) => typeof value === "string" && pattern.test(value));

const listOf =
  (item: Check, least = 0): Check =>
  (value, place) => {
    if (!Array.isArray(value) || value.length < least)
      throw new Error(`${place} must be a list${least ? " that is not empty" : ""}`);
    value.forEach((entry, i) => item(entry, `${place}[${i}]`));
  };

const objectOf =
  (required: Record<string, Check>, optional: Record<string, Check> = {}): Check =>
  (value, place) => {
    if (!isJsonObject(value)) throw new Error(`${place} must be a map`);
    for (const name of new Set([...Object.keys(value), ...Object.keys(required)])) {
      const field = getOwn(required, name) ?? getOwn(optional, name);
      if (field === undefined) throw new Error(`${place} has the unknown field ${JSON.stringify(name)}`);
      field(value[name], `${place}.${name}`);
    }
  };

const path = text("a path such as spec.replicas", /^[\w-]+(\.[\w-]+)*$/);
const word = text("a name", /^[A-Za-z]\w*$/);
const names = {
  group: text("the group of a custom resource, such as example.com", /^[a-z\d-]+(\.[a-z\d-]+)+$/),
  version: text("a version such as v1", /^[a-z][a-z\d-]*$/),
  kind: word,
  plural: text("a resource's name in lower case", /^[a-z][a-z\d-]*$/),
};
const wholeNumber = check("a whole number", (value) => Number.isInteger(value) && Number(value) >= 0);
const bounded = objectOf({ path }, { default: wholeNumber, atLeast: path, atMost: path });
const factor: Check = (value, place) => (isJsonObject(value) ? bounded : path)(value, place);
const podSet = objectOf(
  { at: text("a path such as spec.groups.*", /^[\w-]+(\.([\w-]+|\*))*$/), template: path },
  { count: listOf(factor), unless: path },
);
const rows = listOf(
  objectOf(
    {
      ...names,
      suspend: text("a path such as spec.suspend", /^spec(\.[\w-]+)+$/),
      podSets: listOf(podSet, 1),
      succeeded: listOf(word, 1),
      failed: listOf(word),
    },
    { outcome: path, through: listOf(objectOf(names)), requires: listOf(path) },
  ),
);

export function assertJobKinds(value: unknown): asserts value is readonly JobKind[] {
  rows(value, "jobKinds");
}

/** The stock rows and the given ones. A later row replaces an earlier one for the same kind. */
export function withStockKinds(given: readonly JobKind[]): JobKind[] {
  return [...new Map([...STOCK_JOB_KINDS, ...given].map((row) => [`${row.kind}.${row.group}`, row])).values()];
}
