import { ApiError } from "../errors.ts";
import type { ManagedFieldsEntry } from "../types/meta-v1.ts";
import { type Entries, fieldsOf } from "./entries.ts";
import { type FieldSet, intersection } from "./field-set.ts";
import { describePaths } from "./steps.ts";

function describeManager({ manager = "", subresource, operation, apiVersion }: ManagedFieldsEntry): string {
  const through = subresource ? ` with subresource ${JSON.stringify(subresource)}` : "";
  return `${JSON.stringify(manager)}${through}${operation === "Update" ? ` using ${apiVersion}` : ""}`;
}

/** Refuses a change to fields that other managers own. */
export function refuseConflicts(others: Entries, changed: FieldSet | undefined): void {
  const clashes = others
    .map((entry) => ({ owner: describeManager(entry), paths: describePaths(intersection(fieldsOf(entry), changed)) }))
    .filter(({ paths }) => paths.length > 0)
    .sort((a, b) => (a.owner < b.owner ? -1 : 1));
  const causes = clashes.flatMap(({ owner, paths }) =>
    paths.map((field) => ({ reason: "FieldManagerConflict", message: `conflict with ${owner}`, field })),
  );
  const [first] = causes;
  if (first === undefined) return;
  const lines = clashes.flatMap(({ owner, paths }) => [
    `conflicts with ${owner}:`,
    ...paths.map((path) => `- ${path}`),
  ]);
  const message =
    causes.length === 1
      ? `Apply failed with 1 conflict: ${first.message}: ${first.field}`
      : `Apply failed with ${causes.length} conflicts: ${lines.join("\n")}`;
  throw new ApiError(409, "Conflict", message, { causes });
}
