import { getOwn } from "../../api/json.ts";
import type { Kind } from "../../api/kind.ts";
import { keyOf, type KubeObject } from "../../api/object.ts";
import {
  compileFieldSelector,
  compileRequirements,
  type FieldRequirement,
  parseFieldSelector,
  parseLabelSelector,
  type Requirement,
} from "../../api/selector.ts";
import type { Encoded } from "../../store/revision.ts";
import type { ApiRequest } from "../request.ts";

export interface Selectors {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

/** A value that every matching object has. */
export interface Pin {
  /** Pins of one subject read the same thing. */
  readonly subject: string;
  readonly value: string;
  /** Takes the stored form. */
  readonly read: (object: KubeObject) => string | undefined;
}

export interface Filter {
  readonly pins: readonly Pin[];
  /** No selector was given; the namespace may still narrow it. */
  readonly isEverything: boolean;
  /** The key of the only object that can match, if the selector names one. */
  readonly soleKey: string | undefined;
  /** Tests the namespace and labels, which need no conversion from the stored form. */
  readonly mayMatch: (item: Pick<Encoded, "object">) => boolean;
  /** Tests the fields, on the object as the kind shows it. */
  readonly matches: (object: KubeObject) => boolean;
}

const EQUALITIES = ["=", "==", "In"];
const METADATA_FIELDS: Record<string, (object: KubeObject) => string> = {
  "metadata.name": ({ metadata }) => metadata.name ?? "",
  "metadata.namespace": ({ metadata }) => metadata.namespace ?? "",
};

export function compileFilter(
  { kind, namespace }: ApiRequest,
  { labelSelector = "", fieldSelector = "" }: Selectors,
): Filter {
  const labels = parseLabelSelector(labelSelector);
  const fields = parseFieldSelector(fieldSelector);
  const hasLabels = compileRequirements(labels);
  const name = selectedName(fieldSelector);
  return {
    pins: pinsOf(
      kind,
      labels,
      namespace ? [...fields, { field: "metadata.namespace", operator: "=", value: namespace }] : fields,
    ),
    isEverything: labels.length + fields.length === 0,
    soleKey:
      name && !name.includes("/") && (namespace || !kind.resource.namespaced) ? keyOf({ namespace, name }) : undefined,
    mayMatch: ({ object: { metadata } }) =>
      (!namespace || metadata.namespace === namespace) && hasLabels(metadata.labels),
    matches: compileFieldSelector(
      fields,
      (field) => getOwn(kind.selectableFields, field) ?? getOwn(METADATA_FIELDS, field),
    ),
  };
}

function pinsOf(kind: Kind, labels: readonly Requirement[], fields: readonly FieldRequirement[]): Pin[] {
  const pins: Pin[] = [];
  for (const { key, operator, values: [value, other] = [] } of labels) {
    if (value !== undefined && other === undefined && EQUALITIES.includes(operator))
      pins.push({ subject: `label ${key}`, value, read: ({ metadata }) => getOwn(metadata.labels, key) });
  }
  for (const { field, operator, value } of fields) {
    // The fields of a view are not where the stored object has them.
    const read = getOwn(METADATA_FIELDS, field) ?? (kind.view ? undefined : getOwn(kind.selectableFields, field));
    if (read && operator === "=") pins.push({ subject: field, value, read });
  }
  return pins;
}

/** The name that a field selector insists on. A right to that one object then suffices to list or watch. */
export function selectedName(fieldSelector: string): string | undefined {
  return selectedValue(fieldSelector, ["metadata.name"]);
}

/** Slices of Kubernetes 1.30 have the field at the top. */
export function selectedNode(fieldSelector: string): string | undefined {
  return selectedValue(fieldSelector, ["spec.nodeName", "nodeName"]);
}

function selectedValue(fieldSelector: string, fields: readonly string[]): string | undefined {
  return parseFieldSelector(fieldSelector).find(({ field, operator }) => fields.includes(field) && operator === "=")
    ?.value;
}
