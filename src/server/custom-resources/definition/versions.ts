import { berthCrds } from "../../../api/berth/crds.ts";
import type { FieldPath } from "../../../api/field-path.ts";
import { jsonEqual } from "../../../api/json.ts";
import type {
  CustomResourceColumnDefinition,
  CustomResourceDefinition,
  CustomResourceDefinitionVersion as Version,
  CustomResourceSubresources,
  CustomResourceSubresourceScale,
} from "../../../api/types/apiextensions-v1.ts";
import { dns1035Label } from "../../../api/validation/names.ts";
import { check, each, fields, must, optional, required, type Rule } from "../../../api/validation/rules.ts";
import { CELLS } from "../columns.ts";
import { resolveFieldPath } from "../field-steps.ts";
import { checkSchema } from "./schema.ts";

const COLUMN_FORMATS = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
const SELECTABLE_TYPES = ["string", "boolean", "integer"];
const MAX_SELECTABLE_FIELDS = 8;
const MAX_WARNING_BYTES = 256;

const among = (allowed: readonly string[]): Rule<string> =>
  must((text) => allowed.includes(text), `must be one of ${allowed.join(",")}`);

function pathUnder(...roots: string[]): Rule<string> {
  return (path, at) => {
    if (!path.startsWith(".")) at.invalid(path, "must be a simple json path starting with .");
    else if (roots.length > 0 && !roots.some((root) => path.startsWith(`${root}.`)))
      at.invalid(path, `should be a json path under ${roots.length > 1 ? "either " : ""}${roots.join(" or ")}`);
  };
}

const subresources = fields<CustomResourceSubresources>({
  scale: fields<CustomResourceSubresourceScale>({
    specReplicasPath: required(pathUnder(".spec")),
    statusReplicasPath: required(pathUnder(".status")),
    labelSelectorPath: optional(pathUnder(".spec", ".status")),
  }),
});

const columns = each(
  fields<CustomResourceColumnDefinition>(
    { name: required(), type: required(among(Object.keys(CELLS))), format: optional(among(COLUMN_FORMATS)) },
    ({ jsonPath }, at) => check(required(pathUnder()), jsonPath, at.child("JSONPath")),
  ),
);

function checkSelectableFields({ selectableFields = [], schema }: Version, at: FieldPath): void {
  if (selectableFields.length > 0 && !schema?.openAPIV3Schema)
    return at.invalid("", "may only be set together with a schema");
  const seen = new Set<string>();
  selectableFields.forEach(({ jsonPath }, i) => {
    const here = at.at(i).child("jsonPath");
    if (!jsonPath) return here.required();
    const path = jsonPath.includes("[")
      ? "array notation is not allowed"
      : resolveFieldPath(jsonPath, schema?.openAPIV3Schema ?? {});
    if (typeof path === "string") return here.invalid(jsonPath, `is an invalid path: ${path}`);
    if (path.steps[0]?.name === "metadata") here.invalid(jsonPath, "must not point to fields in metadata");
    if (!SELECTABLE_TYPES.includes(path.target.type ?? ""))
      here.invalid(jsonPath, "must point to a field of type string, boolean or integer");
    if (seen.has(jsonPath)) here.duplicate(jsonPath);
    seen.add(jsonPath);
  });
  if (seen.size > MAX_SELECTABLE_FIELDS) at.tooMany(seen.size, MAX_SELECTABLE_FIELDS);
}

function checkWarning({ deprecated, deprecationWarning: text }: Version, at: FieldPath): void {
  if (text === undefined) return;
  if (!deprecated) at.invalid(text, "can only be set for deprecated versions");
  else if (text === "") at.invalid(text, "must not be an empty string");
  else if (Buffer.byteLength(text) > MAX_WARNING_BYTES)
    at.invalid(text, `must be <= ${MAX_WARNING_BYTES} characters long`);
  else if (/[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/u.test(text))
    at.invalid(text, "must only contain printable UTF-8 characters");
}

export const versionName: Rule<string> = (name, at) => {
  const faults = dns1035Label.faults(name);
  if (faults.length > 0) at.invalid(name, faults.join(","));
};

/** `old` is the definition that an update replaces. */
export function checkVersions(
  { metadata, spec }: CustomResourceDefinition,
  old: CustomResourceDefinition | undefined,
  at: FieldPath,
): void {
  const versions = spec.versions ?? [];
  const listAt = at.child("versions");

  /** Kubernetes reports on a part that all versions share once, at the place where its first API kept it. */
  function eachDistinct(
    part: keyof Version,
    sharedName: string,
    checkPart: (version: Version, at: FieldPath) => void,
  ): void {
    const [first] = versions;
    if (first && versions.every((version) => jsonEqual(version[part], first[part])))
      checkPart(first, at.child(sharedName));
    else versions.forEach((version, i) => checkPart(version, listAt.at(i).child(part)));
  }

  versions.forEach((version, i) => {
    versionName(version.name, listAt.at(i).child("name"));
    checkWarning(version, listAt.at(i).child("deprecationWarning"));
    if (!version.schema?.openAPIV3Schema) listAt.at(i).child("schema").child("openAPIV3Schema").required();
  });
  const names = versions.map(({ name }) => name);
  if (new Set(names).size < names.length) listAt.invalid(names, "must contain unique version names");
  if (versions.filter(({ storage }) => storage).length !== 1)
    listAt.invalid(names, "must have exactly one version marked as storage version");
  if (names[0]) versionName(names[0], at.child("version"));

  // Berth's own definitions are installed at each start, and its tests have checked their schemas.
  const accepted = old ?? berthCrds.find((own) => own.metadata.name === metadata.name);
  const shapes = (list: readonly Version[] = []): unknown =>
    list.map(({ schema, subresources }) => [schema, subresources]);
  if (!jsonEqual(shapes(versions), shapes(accepted?.spec.versions))) {
    eachDistinct("schema", "validation", ({ schema }, here) => {
      const hasStatus = versions.some((other) => other.subresources?.status && jsonEqual(other.schema, schema));
      if (schema?.openAPIV3Schema) checkSchema(schema.openAPIV3Schema, hasStatus, here.child("openAPIV3Schema"));
    });
  }
  eachDistinct("subresources", "subresources", (version, here) => check(subresources, version.subresources, here));
  eachDistinct("additionalPrinterColumns", "additionalPrinterColumns", (version, here) =>
    check(columns, version.additionalPrinterColumns, here),
  );
  eachDistinct("selectableFields", "selectableFields", checkSelectableFields);
}
