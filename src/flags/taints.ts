import { labelValue, qualifiedName } from "../api/validation/names.ts";
import { type Flag, FlagError } from "./flag.ts";

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

/** The effect is empty for a bare key, which only a removal may be. */
function parseTaint(spec: string): Taint {
  const [, bare, key = bare, value = "", effect] = /^(?:([^:]*)|([^:=]*)(?:=([^:=]*))?:([^:]*))$/.exec(spec) ?? [];
  if (key === undefined) throw new FlagError(`invalid taint spec: ${spec}`);
  if (effect !== undefined && !EFFECTS.includes(effect))
    throw new FlagError(`invalid taint effect: ${effect}, which is none of ${EFFECTS.join(", ")}`);
  const faults = [...labelValue.faults(value), ...qualifiedName.faults(key)];
  if (faults.length > 0) throw new FlagError(`invalid taint spec: ${spec}, ${faults.join("; ")}`);
  return { key, ...(value && { value }), effect: effect ?? "" };
}

/** A list of `key[=value]:Effect`. Removals, which end in a dash, are checked and then left out. */
export class RegisterWithTaintsVar implements Flag<readonly Taint[]> {
  value: readonly Taint[];

  constructor(initial: readonly Taint[] = []) {
    this.value = initial;
  }

  set(text: string): void {
    const taints = new Map<string, Taint>();
    for (const spec of text === "" ? [] : text.split(",")) {
      const taint = parseTaint(spec.replace(/-$/, ""));
      if (spec.endsWith("-")) continue;
      if (taint.effect === "") throw new FlagError(`invalid taint spec: ${spec}`);
      const id = `${taint.key}:${taint.effect}`;
      if (taints.has(id)) throw new FlagError(`duplicated taints with the same key and effect: ${id}`);
      taints.set(id, taint);
    }
    this.value = [...taints.values()];
  }

  string(): string {
    return this.value.map(({ key, value = "", effect }) => `${key}=${value}:${effect}`).join(",");
  }

  type(): string {
    return "[]v1.Taint";
  }
}
