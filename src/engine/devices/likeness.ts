import type { ClaimModel } from "../../model/devices/claim.ts";
import { numbered } from "./pose.ts";
import { tierOf } from "./preference.ts";
import { screenOf } from "./screen.ts";
import type { Shelf } from "./stock.ts";
import { capacityLeft, type Unit } from "./unit.ts";

/** What some claims see of a shelf. */
export interface Look {
  /** Equal for two nodes only if the claims fare alike on both, whatever their devices are called. */
  readonly key: string;
  /** The devices that matter to them. If all are whole, nodes with one key are given the same places in this list. */
  readonly units: readonly Unit[];
}

export type Likeness = (shelf: Shelf) => Look;

export const isWhole = ({ model, counters }: Unit): boolean => !model.traits.isShared && counters.length === 0;

/** Much cheaper than posing the problem: it looks at each device once for each distinct set of selectors. */
export function likenessFor(claims: readonly ClaimModel[]): Likeness {
  const alternatives = claims.flatMap(({ requests }) => requests.flatMap((request) => request.alternatives));
  const screens = [...new Set(alternatives.map(screenOf))];
  const attributes = [...new Set(claims.flatMap(({ constraints }) => constraints.map(({ attribute }) => attribute)))];
  return ({ units, fault }) => {
    const numbers = new Map<unknown, number>();
    const stateOf = (unit: Unit): string => {
      const { model, usage, counters, taints } = unit;
      let text = `${tierOf(unit)},${numbered(numbers, model.traits.neighbourhood)}`;
      if (usage) text += `used ${usage.wholes}`;
      for (const name of attributes) {
        const value = model.traits.attributeOf(name);
        text += value === undefined ? "-" : `,${numbered(numbers, value)}`;
      }
      if (model.traits.isShared)
        text += `shared ${[...model.traits.capacities.keys()].map((name) => capacityLeft(unit, name)).join()}`;
      for (const { counter, amount } of counters)
        text += `,${numbered(numbers, counter)}:${amount}/${counter.value - counter.used}`;
      return taints.length > 0 ? text + JSON.stringify(taints) : text;
    };
    let key = fault === undefined ? "" : "faulty";
    const seen: Unit[] = [];
    for (const unit of units) {
      let verdicts = "";
      let matters = false;
      for (const screen of screens) {
        const { consumed, error } = screen(unit.model.traits);
        matters ||= consumed !== undefined || error !== undefined;
        verdicts += consumed ? `+${consumed.size > 0 ? [...consumed.values()].join() : ""}` : error ? "!" : "-";
      }
      if (!matters) continue;
      key += `|${verdicts} ${stateOf(unit)}`;
      seen.push(unit);
    }
    return { key, units: seen };
  };
}
