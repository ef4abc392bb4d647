import type { Taint, Toleration } from "./types/core-v1.ts";

/** Node taints and device taints both have this shape. */
type AnyTaint = Pick<Taint, "key" | "value" | "effect">;
type Tolerations = readonly Toleration[] | undefined;

export function tolerates({ key, operator, value = "", effect }: Toleration, taint: AnyTaint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  return operator === "Exists" || ((!operator || operator === "Equal") && value === (taint.value ?? ""));
}

export function isTolerated(taint: AnyTaint, tolerations: Tolerations): boolean {
  return tolerations?.some((toleration) => tolerates(toleration, taint)) ?? false;
}

/** The first taint that keeps a new pod away. `PreferNoSchedule` never does. */
export function blockingTaint<T extends AnyTaint>(
  taints: readonly T[] | undefined,
  tolerations: Tolerations,
): T | undefined {
  return taints?.find(
    (taint) => (taint.effect === "NoSchedule" || taint.effect === "NoExecute") && !isTolerated(taint, tolerations),
  );
}

/** How long a running pod may stay under the `NoExecute` taints: zero if one is not tolerated, `Infinity` for ever. */
export function toleratedSeconds(taints: readonly AnyTaint[] | undefined, tolerations: Tolerations): number {
  let seconds = Infinity;
  for (const taint of taints ?? []) {
    if (taint.effect !== "NoExecute") continue;
    const toleration = tolerations?.find((candidate) => tolerates(candidate, taint));
    seconds = Math.min(seconds, toleration ? Number(toleration.tolerationSeconds ?? Infinity) : 0);
  }
  return Math.max(seconds, 0);
}

/** `key=value:Effect`, as kubectl writes it. */
export function formatTaint({ key, value, effect }: AnyTaint): string {
  return `${key}${value ? `=${value}` : ""}${effect ? `:${effect}` : ""}`;
}
