import { builtIn } from "../../facts/index.ts";
import { isJsonObject } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import { controllerOf } from "../../object.ts";
import { parseApiVersion, qualifiedName } from "../../resource.ts";
import { controllerRevisions } from "../../resources.ts";
import type { ControllerRevision } from "../../types/apps-v1.ts";
import { immutableFields, nonNegative } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";

function describeController(revision: ControllerRevision): string {
  const owner = controllerOf(revision);
  if (!owner) return "<none>";
  return `${qualifiedName({ ...parseApiVersion(owner.apiVersion), plural: owner.kind.toLowerCase() })}/${owner.name}`;
}

export const controllerRevisionKind = defineKind<ControllerRevision>({
  ...builtIn(controllerRevisions),
  validate({ revision, data }, at, old) {
    nonNegative(revision, at.child("revision"));
    if (!old && !isJsonObject(data)) at.child("data").required("data is mandatory, and must be a JSON object");
  },
  validateUpdate: (revision, old, at) => immutableFields(revision, old, at, ["data"]),
  columns: [
    nameColumn,
    { name: "Controller", value: describeController },
    { name: "Revision", value: ({ revision }) => revision },
    ageColumn,
  ],
});
