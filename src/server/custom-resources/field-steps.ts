import { getOwn } from "../../api/json.ts";
import { type Props, valuesOf } from "./schema/props.ts";

export interface FieldSteps {
  readonly steps: readonly { readonly name: string; readonly isMapKey: boolean }[];
  /** The schema of the field that the path ends at. */
  readonly target: Props;
}

/** Reads a path such as `.spec['a.b'].c` against a schema. A string says what is wrong with it. */
export function resolveFieldPath(path: string, root: Props): FieldSteps | string {
  const pattern = /\.([^.[\]]+)|\['((?:[^'\\]|\\.)*)'\]/y;
  const steps = [];
  let target = root;
  while (pattern.lastIndex < path.length) {
    const rest = path.slice(pattern.lastIndex);
    const match = pattern.exec(path);
    if (!match) return `expected .name or ['name'] but got: ${rest}`;
    const name = match[1] ?? match[2]?.replaceAll(/\\(.)/g, "$1") ?? "";
    const next = target.properties ? getOwn(target.properties, name) : valuesOf(target);
    if (!next) return "does not refer to a valid field";
    steps.push({ name, isMapKey: !target.properties });
    target = next;
  }
  return { steps, target };
}
