import { randomInt, randomUUID } from "node:crypto";
import { NAME_SUFFIX_LENGTH, nameStemOf, prepareNew } from "../../api/creation.ts";
import { alreadyExists, badRequest, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { memberOf } from "../../api/json.ts";
import { NAME_ALPHABET, keyOf, type Draft, type KubeObject, type Stored } from "../../api/object.ts";
import { validateMetadata } from "../../api/validation/metadata.ts";
import { Encoded } from "../../store/revision.ts";
import type { Table } from "../../store/table.ts";
import { tableOf, type Backend } from "../backend.ts";
import type { Attempt } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { intake } from "./intake.ts";
import { recordOwnership } from "./ownership.ts";
import { forwarded, present, toStored } from "./views.ts";

const NAME_TRIES = 8;
const SERVER_SET_FIELDS = [
  "uid",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "selfLink",
] as const;

export async function create(
  backend: Backend,
  request: ApiRequest,
  input: unknown,
  hasStoredSpec = false,
): Promise<Encoded> {
  const checked = hasStoredSpec ? { metadata: {}, spec: memberOf(input, "spec") } : undefined;
  const object = intake(request, request.kind, input, { previous: checked });
  request.kind.defaults?.(object);
  // Before the field managers are recorded, so that nobody owns them.
  clearServerSetFields(object);
  recordOwnership(backend, request, object, undefined);
  return createDecoded(backend, { ...request, name: object.metadata.name ?? "" }, object, checked);
}

/** Takes an object that is decoded and defaulted, and whose field managers are recorded. */
export async function createDecoded(
  backend: Backend,
  request: ApiRequest,
  proposed: Draft<KubeObject>,
  checked?: KubeObject,
): Promise<Encoded> {
  const { admission, store, clock } = backend;
  const { kind } = request;
  const onward = forwarded(request);
  if (onward) return present(kind, await createDecoded(backend, onward, await toStored(kind, proposed, undefined)));
  const table = tableOf(backend, kind);
  clearServerSetFields(proposed);
  const attempt: Attempt = { request, operation: "CREATE", object: proposed, old: undefined };
  const mutating = admission.mutate(attempt);
  if (mutating) await mutating;

  const object = attempt.object as Draft<Stored>;
  const { metadata } = object;
  if (!metadata.name && metadata.generateName)
    metadata.name = unusedName(table, request.namespace, metadata.generateName);
  prepareNew(kind, object, randomUUID(), clock.nowMs(), request.warnings);
  admission.assign(attempt);

  const at = FieldPath.root();
  validateMetadata(metadata, kind, at.child("metadata"));
  kind.validate?.(object, at, checked);
  refuseFaults(kind.view?.storedAs ?? kind.resource, metadata.name ?? "", at.faults);
  if (kind.warnings) request.warnings.push(...kind.warnings(object, undefined));
  const validating = admission.validate(attempt);
  if (validating) await validating;
  if (metadata.resourceVersion && metadata.resourceVersion !== "0" && !request.dryRun) {
    throw badRequest("resourceVersion should not be set on objects to be created");
  }

  const converting = toStored(kind, object, undefined);
  const stored = converting instanceof Promise ? await converting : converting;
  const existing = table.latest(keyOf(metadata))?.object;
  if (existing)
    throw alreadyExists(
      kind.resource,
      metadata.name,
      existing.metadata.deletionTimestamp ? "object is being deleted: " : "",
    );
  admission.guard(attempt);
  if (request.dryRun) return new Encoded<Stored>(object);
  const revision = store.put(table, stored);
  await store.durable();
  return present(kind, revision);
}

function clearServerSetFields({ metadata }: Draft<KubeObject>): void {
  for (const field of SERVER_SET_FIELDS) if (metadata[field] !== undefined) delete metadata[field];
}

function unusedName(table: Table, namespace: string, prefix: string): string {
  for (let tries = 1; ; tries++) {
    let name = nameStemOf(prefix);
    for (let i = 0; i < NAME_SUFFIX_LENGTH; i++) name += NAME_ALPHABET[randomInt(NAME_ALPHABET.length)];
    if (tries === NAME_TRIES || table.latest(keyOf({ namespace, name })) === undefined) return name;
  }
}
