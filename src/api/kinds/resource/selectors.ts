/** Finds the CEL expressions in an object, for the server to compile. */
import type { FieldPath } from "../../field-path.ts";
import { isJsonObject } from "../../json.ts";
import type { KubeObject } from "../../object.ts";
import type { Resource } from "../../resource.ts";

export interface PlacedSelector {
  readonly text: string;
  readonly at: FieldPath;
}

const IN_LIST = "selectors.*.cel.expression";
const IN_CLAIM = [`devices.requests.*.exactly.${IN_LIST}`, `devices.requests.*.firstAvailable.*.${IN_LIST}`];

/** By version and plural. `*` is every item of a list. */
const PLACES = new Map(
  Object.entries({
    "v1/deviceclasses": [`spec.${IN_LIST}`],
    "v1/resourceclaims": IN_CLAIM.map((path) => `spec.${path}`),
    "v1/resourceclaimtemplates": IN_CLAIM.map((path) => `spec.spec.${path}`),
    "v1alpha3/devicetaintrules": [`spec.deviceSelector.${IN_LIST}`],
    "v1alpha2/resourceclaimparameters": ["driverRequests.*.requests.*.namedResources.selector"],
    "v1alpha2/resourceclassparameters": ["filters.*.namedResources.selector"],
  }).map(([resource, paths]) => [resource, paths.map((path) => path.split("."))]),
);

export function selectorsIn({ version, plural }: Resource, object: KubeObject, root: FieldPath): PlacedSelector[] {
  const found: PlacedSelector[] = [];
  const visit = (value: unknown, steps: readonly string[], depth: number, at: FieldPath): void => {
    const step = steps[depth];
    if (typeof value === "string") found.push({ text: value, at });
    else if (Array.isArray(value)) value.forEach((item, i) => visit(item, steps, depth + 1, at.at(i)));
    else if (step !== undefined && isJsonObject(value)) visit(value[step], steps, depth + 1, at.child(step));
  };
  for (const steps of PLACES.get(`${version}/${plural}`) ?? []) visit(object, steps, 0, root);
  return found;
}
