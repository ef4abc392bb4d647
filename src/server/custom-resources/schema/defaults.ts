import { tooLarge } from "../../../api/errors.ts";
import { getOwn, isJsonObject, type JsonObject, setOwn } from "../../../api/json.ts";
import { fingerprint, itemsOf, MAX_REQUEST_BYTES, propertiesOf, type Props, valuesOf } from "./props.ts";

/** Defaults within defaults multiply, so what they may add to one object is bounded. */
interface Room {
  bytes: number;
}

/** The input may be shared, so each part that changes is copied. */
type Fill = (value: unknown, room: Room) => unknown;

/** For a member or an item, which may itself be missing. */
function compileSlot(props: Props | undefined): Fill | undefined {
  const fill = props && compileParts(props);
  const fallback = props?.default ?? undefined;
  if (fallback === undefined) return fill;
  const bytes = fingerprint(fallback).length;
  return (given, room) => {
    let value = given;
    if (value === undefined || (value === null && !props?.nullable)) {
      if ((room.bytes -= bytes) < 0) throw tooLarge(`the schema's defaults add more than ${MAX_REQUEST_BYTES} bytes`);
      value = typeof fallback === "object" ? structuredClone(fallback) : fallback;
    }
    return fill ? fill(value, room) : value;
  };
}

/** Undefined if the schema has no defaults, so that most of an object is never walked. */
function compileParts(props: Props): Fill | undefined {
  const fillItem = compileSlot(itemsOf(props));
  if (fillItem) {
    return (list, room) => {
      if (!Array.isArray(list)) return list;
      const items = list.map((item: unknown) => fillItem(item, room));
      return items.some((item, i) => item !== list[i]) ? items : list;
    };
  }

  const fillValue = compileSlot(valuesOf(props));
  const declared = propertiesOf(props).flatMap(([name, member]) => {
    const fill = compileSlot(member);
    return fill ? [{ name, fill }] : [];
  });
  if (!fillValue && declared.length === 0) return undefined;
  return (object, room) => {
    if (!isJsonObject(object)) return object;
    const slots = fillValue ? Object.keys(object).map((name) => ({ name, fill: fillValue })) : declared;
    let copy: JsonObject | undefined;
    for (const { name, fill } of slots) {
      const before = getOwn(object, name);
      const after = fill(before, room);
      if (after !== before) setOwn((copy ??= { ...object }), name, after);
    }
    return copy ?? object;
  };
}

/** Gives an object with its defaults: the object itself if it lacks none. */
export type WithDefaults = <T>(object: T) => T;

export function compileDefaults(root: Props): WithDefaults {
  const fill = compileParts(root);
  return <T>(object: T) => (fill ? (fill(object, { bytes: MAX_REQUEST_BYTES }) as T) : object);
}
