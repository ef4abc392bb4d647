import { percent } from "./names.ts";
import { all, must, nonNegative, type Rule } from "./rules.ts";

type IntOrPercent = number | string;

/** The count or the percentage; zero if it is neither. */
export function magnitudeOf(value: IntOrPercent | undefined): number {
  if (typeof value !== "string") return value ?? 0;
  return percent.test(value) ? Number.parseInt(value, 10) : 0;
}

export const intOrPercent: Rule<IntOrPercent> = (value, at) =>
  typeof value === "string" ? percent(value, at) : nonNegative(value, at);

export const intOrPercentOfWhole = all(
  intOrPercent,
  must((value) => typeof value === "number" || magnitudeOf(value) <= 100, "must not be greater than 100%"),
);

/** A count, or a percentage of `total` such as `25%`. */
export function amountOf(value: number | string | undefined, total: number, round: (share: number) => number): number {
  return typeof value === "string" ? round((magnitudeOf(value) * total) / 100) : (value ?? 0);
}
