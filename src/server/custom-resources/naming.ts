import type { CustomResourceDefinitionNames as Names } from "../../api/types/apiextensions-v1.ts";
import { condition, type Condition } from "./definition/conditions.ts";

export interface Naming {
  readonly accepted: Names;
  readonly verdict: Condition;
}

/** Grants each wanted name that no other resource of the group holds. For the rest, what was accepted before stands. */
export function grantNames(wanted: Names, held: Names, others: readonly Names[]): Naming {
  const resources = new Set(
    others.flatMap(({ plural, singular, shortNames = [] }) => [plural, singular, ...shortNames]),
  );
  const kinds = new Set(others.flatMap(({ kind, listKind }) => [kind, listKind]));
  let verdict = condition("NamesAccepted", true, "NoConflicts", "no conflicts found");

  function grant<Part extends keyof Names>(part: Part, taken: ReadonlySet<string | undefined>): Names[Part] {
    const own = [held[part]].flat();
    const clashes = [wanted[part] ?? []].flat().filter((name) => taken.has(name) && !own.includes(name));
    if (clashes.length === 0) return wanted[part];
    const causes = clashes.map((name) => `"${name}" is already in use`).join(", ");
    const reason = `${part.charAt(0).toUpperCase()}${part.slice(1)}Conflict`;
    verdict = condition("NamesAccepted", false, reason, clashes.length > 1 ? `[${causes}]` : causes);
    return held[part];
  }

  const accepted = {
    plural: grant("plural", resources),
    singular: grant("singular", resources),
    shortNames: grant("shortNames", resources),
    kind: grant("kind", kinds),
    listKind: grant("listKind", kinds),
    categories: wanted.categories,
  };
  return { accepted, verdict };
}
