import { DecodeError, decodeObject } from "../../codec/decode.ts";
import { imagineNew } from "../../creation.ts";
import { FieldPath } from "../../field-path.ts";
import { builtInKinds } from "../../kinds/index.ts";
import type { KubeObject } from "../../object.ts";
import { apiVersionOf } from "../../resource.ts";
import { validateMetadata } from "../../validation/metadata.ts";
import type { Note } from "./step.ts";

/** Notes what a server of today would hold against a converted object. */
export function review(object: KubeObject, note: Note): void {
  const kind = builtInKinds.find(
    ({ resource }) => resource.kind === object.kind && apiVersionOf(resource) === object.apiVersion,
  );
  if (!kind) return;
  const unknownFields: string[] = [];
  const at = FieldPath.root();
  try {
    const decoded = decodeObject(kind.schema, object, { unknownFields });
    kind.defaults?.(decoded);
    imagineNew(kind, decoded, 0);
    validateMetadata(decoded.metadata, kind, at.child("metadata"));
    kind.validate?.(decoded, at, undefined);
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    note(error.path, `Kubernetes will refuse it: ${error.detail}`);
  }
  for (const path of unknownFields)
    note(path, "is not a field, and strict validation will refuse it; it is kept as written");
  for (const { field, message } of at.faults) note(field, `Kubernetes will refuse it: ${message}`);
}
