import { unlessEmpty } from "./collections.ts";
import { formatTime } from "./time.ts";

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

interface HasConditions<C> {
  readonly status?: { readonly conditions?: readonly C[] };
}

export function conditionOf<C extends Condition>(object: HasConditions<C>, type: string): C | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

export function hasCondition(object: HasConditions<Condition>, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

/** Adds or replaces a condition in its place. The transition time moves only when the status does. */
export function withCondition<C extends Condition>(
  conditions: readonly C[] | undefined,
  wanted: NoInfer<C>,
  nowMs: number,
): C[] {
  const all = conditions ?? [];
  const old = all.find(({ type }) => type === wanted.type);
  const lastTransitionTime = old?.status === wanted.status ? old.lastTransitionTime : formatTime(nowMs);
  const next = { ...wanted, lastTransitionTime };
  return old === undefined ? [...all, next] : all.map((condition) => (condition === old ? next : condition));
}

/** Gives nothing in place of an empty list, as the server stores it. */
export function withoutCondition<C extends Condition>(
  conditions: readonly C[] | undefined,
  type: string,
): C[] | undefined {
  return unlessEmpty(conditions?.filter((condition) => condition.type !== type));
}
