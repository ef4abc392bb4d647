import { DecodeError, decodeObject } from "../../codec/decode.ts";
import { FieldPath } from "../../field-path.ts";
import { builtInKinds } from "../../kinds/index.ts";
import type { KubeObject } from "../../object.ts";
import { apiVersionOf } from "../../resource.ts";
import { validateMetadata } from "../../validation/metadata.ts";
import type { Note } from "./step.ts";

const SOME_UID = "00000000-0000-0000-0000-000000000000";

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
    const { metadata } = decoded;
    Object.assign(metadata, {
      uid: SOME_UID,
      namespace: kind.resource.namespaced ? metadata.namespace || "default" : undefined,
    });
    metadata.name ||= metadata.generateName && `${metadata.generateName}x`;
    kind.defaults?.(decoded);
    kind.prepareCreate?.(decoded, 0, []);
    validateMetadata(metadata, kind, at.child("metadata"));
    kind.validate?.(decoded, at, undefined);
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    note(error.path, `Kubernetes will refuse it: ${error.detail}`);
  }
  for (const path of unknownFields)
    note(path, "is not a field, and strict validation will refuse it; it is kept as written");
  for (const { field, message } of at.faults) note(field, `Kubernetes will refuse it: ${message}`);
}
