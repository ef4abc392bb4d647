import { DecodeError, decodeObject } from "../../api/codec/decode.ts";
import { ApiError, badRequest, invalid, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { isJsonObject, jsonEqual, type JsonObject } from "../../api/json.ts";
import type { Kind } from "../../api/kind.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import { apiVersionOf, type Resource } from "../../api/resource.ts";
import type { ObjectSchema } from "../../api/schema.ts";
import type { ApiRequest } from "../request.ts";

export interface BodyType extends Pick<Kind, "screen"> {
  readonly resource: Pick<Resource, "group" | "version" | "kind">;
  readonly schema: ObjectSchema;
}

/** Kubernetes blames a body that it cannot decode on the request (400), and the result of a patch on the patch (422). */
export type Refuse = (cause: string) => ApiError;

export const refusePatch: Refuse = (cause) => {
  const at = FieldPath.root().child("patch");
  at.invalid("", cause);
  return invalid({ group: "", kind: "" }, "", at.faults);
};

export interface IntakeOptions {
  /** What the input shares with this object by reference is not decoded again. */
  readonly previous?: KubeObject;
  readonly refuse?: Refuse;
}

/** Turns a caller's value into an object of the type, which belongs to the pipeline and agrees with the URL. */
export function intake(
  request: ApiRequest,
  type: BodyType,
  input: unknown,
  options: IntakeOptions = {},
): Draft<KubeObject> {
  const { kind, version } = type.resource;
  const apiVersion = apiVersionOf(type.resource);
  const refuse =
    options.refuse ??
    ((cause) => badRequest(`${kind} in version "${version}" cannot be handled as a ${kind}: ${cause}`));
  if (!isJsonObject(input)) throw refuse("the body must be an object");
  if (input.apiVersion && input.apiVersion !== apiVersion) {
    const sent = typeof input.apiVersion === "string" ? input.apiVersion : "not a string";
    throw (options.refuse ?? badRequest)(
      `the API version in the data (${sent}) does not match the expected API version (${apiVersion})`,
    );
  }
  if (input.kind && input.kind !== kind) throw refuse(`its kind is not ${kind}`);
  screen(request, type, input);

  const unknownFields: string[] = [];
  let object: Draft<KubeObject>;
  try {
    object = decodeObject(type.schema, { kind, apiVersion, ...input }, { previous: options.previous, unknownFields });
  } catch (error) {
    throw error instanceof DecodeError ? refuse(error.message) : error;
  }
  object.kind = kind;
  object.apiVersion = apiVersion;
  object.metadata ??= {};
  // The decoder drops an empty list, but this one asks for the managed fields to be cleared.
  if (isJsonObject(input.metadata) && jsonEqual(input.metadata.managedFields, [])) object.metadata.managedFields = [];
  reportStrayFields(request, unknownFields, refuse);
  dropRepeatedOwners(request, object);
  placeInNamespace(request, object);
  return object;
}

export function screen(request: ApiRequest, type: BodyType, input: JsonObject): void {
  if (!type.screen) return;
  const at = FieldPath.root();
  type.screen(input, at);
  const name = isJsonObject(input.metadata) ? input.metadata.name : undefined;
  refuseFaults(type.resource, typeof name === "string" ? name : request.name, at.faults);
}

function reportStrayFields(
  { fieldValidation, duplicateFields, warnings }: ApiRequest,
  unknownFields: readonly string[],
  refuse: Refuse,
): void {
  if (fieldValidation === "Ignore" || (unknownFields.length === 0 && !duplicateFields?.length)) return;
  const faults = [
    ...(duplicateFields ?? []).map((path) => `duplicate field ${JSON.stringify(path)}`),
    ...unknownFields.map((path) => `unknown field ${JSON.stringify(path)}`),
  ].slice(0, 100);
  if (fieldValidation === "Strict") throw refuse(`strict decoding error: ${faults.join(", ")}`);
  warnings.push(...faults);
}

function dropRepeatedOwners({ warnings }: ApiRequest, { metadata }: Draft<KubeObject>): void {
  const { ownerReferences: owners = [] } = metadata;
  if (owners.length < 2) return;
  const distinct = new Map(owners.map((owner) => [JSON.stringify(owner), owner]));
  if (distinct.size === owners.length) return;
  metadata.ownerReferences = [...distinct.values()];
  warnings.push(".metadata.ownerReferences contains duplicate entries; only the first of each is kept");
}

function placeInNamespace({ namespace }: ApiRequest, { metadata }: Draft<KubeObject>): void {
  if (!namespace) {
    if (metadata.namespace !== undefined) delete metadata.namespace;
  } else if (!metadata.namespace) {
    metadata.namespace = namespace;
  } else if (metadata.namespace !== namespace) {
    throw badRequest("the namespace of the provided object does not match the namespace sent on the request");
  }
}

export function checkName({ name }: ApiRequest, { metadata }: KubeObject): void {
  if (metadata.name === name) return;
  throw badRequest(
    metadata.name
      ? `the name of the object (${metadata.name}) does not match the name on the URL (${name})`
      : `the name of the object (${name} based on URL) was undeterminable: name must be provided`,
  );
}
