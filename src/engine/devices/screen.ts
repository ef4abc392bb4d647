/** Whether a device is of the kind that a request asks for. Nothing here depends on who holds it. */
import type { Consumption } from "../../model/devices/capacity.ts";
import { type Alternative, consumptionOf } from "../../model/devices/claim.ts";
import type { Traits } from "../../model/devices/device.ts";
import { interner } from "../../api/memo.ts";

export interface Screening {
  /** How many steps it passed: the class, each selector of the request, and capacity. */
  readonly passed: number;
  /** Present if it passed them all. */
  readonly consumed?: Consumption | undefined;
  readonly error?: string;
}

export type Screen = (traits: Traits) => Screening;

const internSelector = interner<(traits: Traits) => boolean | Error>(1024);
const internScreen = interner<Screen>(1024);
const screens = new WeakMap<Alternative, Screen>();
const OTHER_CLASS: Screening = { passed: 0 };

function remembering<V>(compute: (traits: Traits) => V): (traits: Traits) => V {
  const known = new WeakMap<Traits, V>();
  return (traits) => {
    let value = known.get(traits);
    if (value === undefined) known.set(traits, (value = compute(traits)));
    return value;
  };
}

function selectorOf(text: string): (traits: Traits) => boolean | Error {
  return internSelector(text, () => remembering((traits) => traits.evaluate(text)));
}

const LONGEST_QUOTE = 120;

export function quoted(expression: string): string {
  const line = expression.trim().replace(/\s+/g, " ");
  return `\`${line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}...` : line}\``;
}

/** Alternatives that differ only in name, count or tolerations get the same one. */
export function screenOf(alternative: Alternative): Screen {
  let screen = screens.get(alternative);
  if (screen !== undefined) return screen;
  const { driver, className, classSelectors, selectors, capacity } = alternative;
  const key = JSON.stringify([driver, className, classSelectors, selectors, capacity]);
  screens.set(alternative, (screen = internScreen(key, () => makeScreen(alternative))));
  return screen;
}

function makeScreen(alternative: Alternative): Screen {
  const { driver, className, classSelectors, selectors } = alternative;
  const steps = [
    ...classSelectors.map((text) => ({ text, passed: 0, owner: ` of class ${className}` })),
    ...selectors.map((text, i) => ({ text, passed: i + 1, owner: "" })),
  ].map((step) => ({ ...step, test: selectorOf(step.text) }));
  return remembering((traits): Screening => {
    if (driver !== undefined && driver !== traits.driver) return OTHER_CLASS;
    for (const { text, passed, owner, test } of steps) {
      const verdict = test(traits);
      if (verdict === false) return { passed };
      if (verdict !== true) return { passed, error: `selector ${quoted(text)}${owner} failed: ${verdict.message}` };
    }
    const consumed = consumptionOf(alternative, traits);
    return { passed: selectors.length + (consumed ? 2 : 1), consumed };
  });
}
