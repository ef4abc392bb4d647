import type { FieldFault, FieldPath } from "../../../api/field-path.ts";
import { isJsonObject, jsonEqual, memberOf } from "../../../api/json.ts";
import { compileKeywords, type Keyword, withinPatternBudget } from "./keywords.ts";
import { correlate, itemsOf, propertiesOf, type Props, valuesOf } from "./props.ts";

/** `old` is what the value replaces. A value that an update leaves alone passes, though the schema has since tightened. */
export type CheckValue = (value: unknown, at: FieldPath, old?: unknown) => void;

function faultsOf(check: CheckValue, value: unknown, at: FieldPath): FieldFault[] {
  const before = at.faults.length;
  check(value, at);
  return at.faults.splice(before);
}

/** `judge` gets the faults of each schema that failed, and says what is wrong overall. */
function junctor(
  schemas: readonly Props[] | undefined,
  judge: (failures: FieldFault[][], passed: number) => { demand: string; faults?: FieldFault[] } | undefined,
): Keyword[] {
  if (!schemas?.length) return [];
  const checks = schemas.map(compileValue);
  const keyword: Keyword = (value, at) => {
    if (value === null) return;
    const failures = checks.map((check) => faultsOf(check, value, at)).filter((faults) => faults.length > 0);
    const verdict = judge(failures, checks.length - failures.length);
    if (verdict === undefined) return;
    // Kubernetes names the place in the text alone.
    const message = `Invalid value: "": ${JSON.stringify(at.toString())} must ${verdict.demand}`;
    at.faults.push({ reason: "FieldValueInvalid", field: "<nil>", message });
    for (const fault of verdict.faults ?? []) at.faults.push(fault);
  };
  return [keyword];
}

function compileJunctors({ anyOf, oneOf, allOf, not }: Props): Keyword[] {
  return [
    ...junctor(anyOf, (failures, passed) =>
      passed > 0 ? undefined : { demand: "validate at least one schema (anyOf)", faults: failures[0] },
    ),
    ...junctor(oneOf, (failures, passed) => {
      const demand = "validate one and only one schema (oneOf). Found";
      if (passed === 0) return { demand: `${demand} none valid`, faults: failures[0] };
      return passed === 1 ? undefined : { demand: `${demand} ${passed} valid alternatives` };
    }),
    ...junctor(allOf, (failures, passed) => {
      const demand = `validate all the schemas (allOf)${passed === 0 ? ". None validated" : ""}`;
      return failures.length === 0 ? undefined : { demand, faults: failures.flat() };
    }),
    ...junctor(not && [not], (_, passed) => (passed === 0 ? undefined : { demand: "not validate the schema (not)" })),
  ];
}

function compileParts(props: Props): CheckValue | undefined {
  const items = itemsOf(props);
  if (items) {
    const check = compileValue(items);
    return (list, at, old) => {
      if (!Array.isArray(list)) return;
      const formerOf = correlate(props, old);
      list.forEach((item: unknown, i) => check(item, at.at(i), formerOf?.(item)));
    };
  }
  const values = valuesOf(props);
  if (!values && !props.properties) return undefined;
  const checkValue = values && compileValue(values);
  const declared = new Map(propertiesOf(props).map(([name, member]) => [name, compileValue(member)]));
  return (object, at, old) => {
    if (!isJsonObject(object)) return;
    for (const name in object) {
      const member = object[name];
      if (member !== undefined) (declared.get(name) ?? checkValue)?.(member, at.child(name), memberOf(old, name));
    }
  };
}

function compileValue(props: Props): CheckValue {
  const keywords = [...compileKeywords(props), ...compileJunctors(props)];
  const checkParts = compileParts(props);
  return (value, at, old) => {
    if (value === old) return;
    const before = at.faults.length;
    for (const keyword of keywords) keyword(value, at);
    checkParts?.(value, at, old);
    if (at.faults.length > before && jsonEqual(value, old)) at.faults.length = before;
  };
}

/** Checks a value against every OpenAPI keyword of the schema. */
export function compileValues(props: Props): CheckValue {
  const check = compileValue(props);
  return (value, at, old) => withinPatternBudget(at, () => check(value, at, old));
}
