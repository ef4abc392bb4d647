import { FieldPath, type FaultReason } from "../../../api/field-path.ts";
import type { CheckRules } from "../rules/evaluation.ts";
import { loadedRules } from "../rules/loader.ts";
import { compileDistinctItems, compileEmbedded } from "./extensions.ts";
import { hasRules, type Props } from "./props.ts";
import { compileValues } from "./values.ts";

/** After these, rules would meet values of the wrong type or of unbounded size. */
const BLOCKS_RULES = new Set<FaultReason>([
  "FieldValueNotSupported",
  "FieldValueRequired",
  "FieldValueTooLong",
  "FieldValueTooMany",
  "FieldValueTypeInvalid",
]);

/** All that a schema demands of a whole object. */
export function compileValidator(props: Props): CheckRules {
  const checkValues = compileValues(props);
  const checkEmbedded = compileEmbedded(props);
  const checkDistinct = compileDistinctItems(props);
  const checkRules = hasRules(props) ? loadedRules().compileRules(props, true) : undefined;

  const hadRepeats = (old: unknown): boolean => {
    const at = FieldPath.root();
    checkDistinct?.(old, at);
    return at.faults.length > 0;
  };

  return (value, at, old) => {
    checkValues(value, at, old);
    checkEmbedded?.(value, at);
    const before = at.faults.length;
    checkDistinct?.(value, at);
    if (at.faults.length > before && hadRepeats(old)) at.faults.length = before;
    if (checkRules === undefined) return [];
    if (!at.faults.some(({ reason }) => BLOCKS_RULES.has(reason))) return checkRules(value, at, old);
    at.invalid(
      null,
      "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation",
    );
    return [];
  };
}
