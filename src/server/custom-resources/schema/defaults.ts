import { getOwn, isJsonObject, type JsonObject, setOwn } from "../../../api/json.ts";
import { itemsOf, propertiesOf, type Props, valuesOf } from "./props.ts";

/** Gives the value with its defaults. The input may be shared, so each part that changes is copied. */
export type Fill = (value: unknown) => unknown;

/** For a member or an item, which may itself be missing. */
function compileSlot(props: Props | undefined): Fill | undefined {
  const fill = props && compileDefaults(props);
  if (props?.default === undefined || props.default === null) return fill;
  const filled = fill ? fill(props.default) : props.default;
  return (value) => {
    if (value === undefined || (value === null && !props.nullable)) return structuredClone(filled);
    return fill ? fill(value) : value;
  };
}

/** Undefined if the schema has no defaults, so that most of an object is never walked. */
export function compileDefaults(props: Props): Fill | undefined {
  const fillItem = compileSlot(itemsOf(props));
  if (fillItem) {
    return (list) => {
      if (!Array.isArray(list)) return list;
      const items = list.map(fillItem);
      return items.some((item, i) => item !== list[i]) ? items : list;
    };
  }

  const fillValue = compileSlot(valuesOf(props));
  const declared = propertiesOf(props).flatMap(([name, member]) => {
    const fill = compileSlot(member);
    return fill ? [{ name, fill }] : [];
  });
  if (!fillValue && declared.length === 0) return undefined;
  return (object) => {
    if (!isJsonObject(object)) return object;
    let copy: JsonObject | undefined;
    for (const { name, fill } of fillValue
      ? Object.keys(object).map((name) => ({ name, fill: fillValue }))
      : declared) {
      const before = getOwn(object, name);
      const after = fill(before);
      if (after !== before) setOwn((copy ??= { ...object }), name, after);
    }
    return copy ?? object;
  };
}
