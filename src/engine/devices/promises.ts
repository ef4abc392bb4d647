import type { ClaimModel, ConstraintModel, Pick } from "../../model/devices/claim.ts";
import type { NodeModel } from "../../model/node.ts";
import { offerFor } from "./pose.ts";
import { screenOf } from "./screen.ts";
import type { Stock } from "./stock.ts";
import { isOverdrawn, isTolerable } from "./unit.ts";

function isKept({ kind, attribute, alternatives }: ConstraintModel, picks: readonly Pick[], stock: Stock): boolean {
  const bound = picks.filter(({ request }) => alternatives.includes(request));
  const values = new Set(bound.map(({ deviceId }) => stock.unitNamed(deviceId)?.model.traits.attributeOf(attribute)));
  return !values.has(undefined) && (kind === "matchAttribute" ? values.size <= 1 : values.size === bound.length);
}

/** Whether picks that are charged but not yet written would still be right, now that slices and claims have changed. */
export function isStillRight(
  picks: readonly Pick[],
  claim: ClaimModel,
  node: NodeModel,
  stock: Stock,
  isShared: boolean,
): boolean {
  const alternatives = claim.requests.flatMap((request) => request.alternatives);
  const isRight = ({ request, deviceId, isAdmin, consumed }: Pick): boolean => {
    const unit = stock.unitNamed(deviceId);
    const alternative = alternatives.find(({ name }) => name === request);
    if (unit === undefined || alternative === undefined || !unit.reaches(node)) return false;
    const { traits } = unit.model;
    const due = screenOf(alternative)(traits).consumed;
    if (due === undefined || !isTolerable(unit, alternative)) return false;
    if (isAdmin) return true;
    const isSameShare = traits.isShared
      ? consumed?.size === due.size && [...due].every(([name, amount]) => consumed.get(name) === amount)
      : consumed === undefined;
    return isSameShare && !isOverdrawn(unit);
  };
  const hasAll =
    isShared ||
    alternatives.every((alternative) => {
      const own = alternative.count === "all" ? picks.filter(({ request }) => request === alternative.name) : [];
      return own.length === 0 || own.length >= offerFor(alternative, stock.shelfOf(node)).count;
    });
  return picks.every(isRight) && hasAll && claim.constraints.every((constraint) => isKept(constraint, picks, stock));
}
