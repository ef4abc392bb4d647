import type { Condition } from "../../api/conditions.ts";

export { type Condition, conditionOf, hasCondition, withCondition } from "../../api/conditions.ts";

export function withoutCondition<C extends Condition>(
  conditions: readonly C[] | undefined,
  type: string,
): C[] | undefined {
  return unlessEmpty(conditions?.filter((condition) => condition.type !== type));
}

/** The server stores no empty lists. */
export function unlessEmpty<L extends readonly unknown[]>(list: L | undefined): L | undefined {
  return list?.length ? list : undefined;
}
