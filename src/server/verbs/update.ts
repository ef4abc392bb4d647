import { conflict, invalid, isAlreadyExists, notFound, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { jsonEqual } from "../../api/json.ts";
import type { Kind } from "../../api/kind.ts";
import { sameButForTimes } from "../../api/managed-fields/index.ts";
import { keyOf, type Draft, type KubeObject, type Stored } from "../../api/object.ts";
import { validateMetadata, validateMetadataUpdate } from "../../api/validation/metadata.ts";
import { Encoded } from "../../store/revision.ts";
import { accessOf, authorize } from "../access/authorize.ts";
import { tableOf, type Backend } from "../backend.ts";
import type { Attempt } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { createDecoded } from "./create.ts";
import { checkPreconditions, isReadyToGo } from "./deletion-rules.ts";
import { checkName, intake } from "./intake.ts";
import { recordOwnership } from "./ownership.ts";
import { andThen, forwarded, present, toStored, withOwnMetadata, type Soon } from "./views.ts";

export interface Written {
  readonly result: Encoded;
  readonly isCreated: boolean;
}

export interface Modification {
  /** A missing object is created rather than reported. */
  readonly mayCreate: boolean;
  /** Admission has already seen the request in another form, as it does a Scale. */
  readonly isAdmitted?: boolean;
  /** Gives the new object: decoded, defaulted, its field managers recorded. It runs again if another write gets in first. */
  propose(old: Stored | undefined): Soon<Draft<KubeObject>>;
}

type Parts = { spec?: unknown; status?: unknown };

export const STALE_VERSION =
  "the object has been modified; please apply your changes to the latest version and try again";

export function update(backend: Backend, request: ApiRequest, input: unknown): Promise<Written> {
  const mayCreate = request.kind.createsOnUpdate === true;
  return modify(backend, request, { mayCreate, propose: (old) => replaced(backend, request, old, input) });
}

/** The object that a PUT proposes. */
export function replaced(
  backend: Backend,
  request: ApiRequest,
  old: Stored | undefined,
  input: unknown,
): Draft<KubeObject> {
  const object = intake(request, request.kind, input, { previous: old });
  checkName(request, object);
  if (old) checkPreconditions(request, old, { uid: object.metadata.uid });
  request.kind.defaults?.(object, old);
  recordOwnership(backend, request, object, old);
  return object;
}

/** Reads, changes and writes one object, starting over if it changed while a webhook was being asked. */
export async function modify(backend: Backend, request: ApiRequest, modification: Modification): Promise<Written> {
  const { admission, store } = backend;
  const { kind } = request;
  const onward = forwarded(request);
  if (onward) return modifyThrough(kind, backend, onward, modification);
  const table = tableOf(backend, kind);
  const key = keyOf(request);
  for (;;) {
    const current = table.latest(key);
    if (current === undefined) {
      const created = await createMissing(backend, request, modification);
      if (created) return { result: created, isCreated: true };
      continue;
    }
    const presenting = present(kind, current);
    const shown = presenting instanceof Promise ? await presenting : presenting;
    const old = shown.object;
    const proposing = modification.propose(old);
    const attempt: Attempt = {
      request,
      operation: "UPDATE",
      object: proposing instanceof Promise ? await proposing : proposing,
      old,
    };
    const mutating = modification.isAdmitted ? undefined : admission.mutate(attempt);
    if (mutating) await mutating;

    const object = (attempt.object = prepare(backend, request, attempt.object as Draft<KubeObject>, old));
    if (!modification.isAdmitted) admission.assign(attempt);
    validate(request, object, old);
    const validating = modification.isAdmitted ? undefined : admission.validate(attempt);
    if (validating) await validating;
    const converting = toStored(kind, object, current.object);
    const stored = converting instanceof Promise ? await converting : converting;
    if (table.latest(key) !== current) continue;

    admission.guard(attempt);
    let written: Encoded | undefined;
    if (!request.dryRun) {
      // The write that releases an object is not stored: watchers see it go as it last was.
      if (isReadyToGo(kind, object)) store.remove(table, withOwnMetadata(current.object));
      else written = isUnchanged(stored, current.object) ? current : store.put(table, stored);
    }
    await store.durable();
    return { result: written ? await present(kind, written) : new Encoded(object as Stored), isCreated: false };
  }
}

/** The change is proposed on what the view shows, and made to the stored kind. */
async function modifyThrough(
  view: Kind,
  backend: Backend,
  request: ApiRequest,
  modification: Modification,
): Promise<Written> {
  const { result, isCreated } = await modify(backend, request, {
    ...modification,
    propose: (old) =>
      andThen(old && present(view, new Encoded(old)), (shown) =>
        andThen(modification.propose(shown?.object), (proposed) => toStored(view, proposed, old)),
      ),
  });
  return { result: await present(view, result), isCreated };
}

/** Gives nothing if somebody else has created the object meanwhile. */
async function createMissing(
  backend: Backend,
  request: ApiRequest,
  modification: Modification,
): Promise<Encoded | undefined> {
  if (!modification.mayCreate || request.subresource) throw notFound(request.kind.resource, request.name);
  authorize(backend.authorizer, request.user, accessOf(request, "create"));
  const object = await modification.propose(undefined);
  const { uid } = object.metadata;
  if (uid)
    throw conflict(
      request.kind.resource,
      request.name,
      `uid mismatch: the provided object specified UID ${uid}, and no existing object was found`,
    );
  delete object.metadata.resourceVersion;
  try {
    return await createDecoded(backend, request, object);
  } catch (error) {
    if (isAlreadyExists(error) && tableOf(backend, request.kind).latest(keyOf(request))) return undefined;
    throw error;
  }
}

function prepare({ clock }: Backend, request: ApiRequest, proposed: Draft<KubeObject>, old: Stored): Draft<KubeObject> {
  const { kind } = request;
  checkVersion(request, proposed, old);
  const facet = request.subresource ? kind.facets?.[request.subresource] : undefined;
  const object: Draft<KubeObject> & Parts = facet ? facet.merge(proposed, old, clock.nowMs()) : proposed;
  const { spec, status } = old as Parts;
  if (!facet && kind.facets?.status && (object.status ?? status) !== undefined) object.status = status;
  // Sharing an unchanged spec saves its memory, and lets the hooks skip it.
  if (spec !== undefined && jsonEqual(object.spec, spec)) object.spec = spec;

  const { metadata } = object;
  if (request.addedFinalizer) metadata.finalizers = [...(metadata.finalizers ?? []), request.addedFinalizer];
  const { generation, deletionTimestamp, deletionGracePeriodSeconds } = old.metadata;
  metadata.resourceVersion = old.metadata.resourceVersion;
  metadata.uid ||= old.metadata.uid;
  metadata.creationTimestamp = old.metadata.creationTimestamp;
  if ((metadata.generation ?? generation) !== undefined) metadata.generation = generation;
  if (deletionTimestamp !== undefined) metadata.deletionTimestamp = deletionTimestamp;
  if (deletionGracePeriodSeconds !== undefined) metadata.deletionGracePeriodSeconds ??= deletionGracePeriodSeconds;
  if (metadata.selfLink !== undefined) delete metadata.selfLink;

  if (!facet) kind.prepareUpdate?.(object, old, clock.nowMs());
  if ((!facet || facet.writesSpec) && kind.changesGeneration?.(object, old))
    metadata.generation = (generation ?? 0) + 1;
  return object;
}

function checkVersion({ kind, name }: ApiRequest, { metadata: { resourceVersion } }: KubeObject, old: Stored): void {
  if (resourceVersion && resourceVersion !== "0") {
    if (resourceVersion !== old.metadata.resourceVersion) throw conflict(kind.resource, name, STALE_VERSION);
  } else if (kind.requiresResourceVersion) {
    const at = FieldPath.root().child("metadata").child("resourceVersion");
    at.invalid(0, "must be specified for an update");
    throw invalid({ group: kind.resource.group, kind: kind.resource.plural }, name, at.faults);
  }
}

function validate({ kind, name, subresource, warnings }: ApiRequest, object: KubeObject, old: Stored): void {
  const at = FieldPath.root();
  const facet = subresource ? kind.facets?.[subresource] : undefined;
  validateMetadata(object.metadata, kind, at.child("metadata"), old.metadata);
  validateMetadataUpdate(object.metadata, old.metadata, at.child("metadata"));
  if (facet) {
    facet.validate?.(object, old, at);
  } else {
    kind.validate?.(object, at, old);
    kind.validateUpdate?.(object, old, at);
  }
  refuseFaults(kind.view?.storedAs ?? kind.resource, name, at.faults);
  if (!facet && kind.warnings) warnings.push(...kind.warnings(object, old));
}

/** A write whose only effect is on the field managers' times is no write. */
function isUnchanged(object: KubeObject, old: Stored): boolean {
  const { managedFields } = old.metadata;
  return (
    sameButForTimes(object.metadata.managedFields, managedFields) &&
    jsonEqual({ ...object, metadata: { ...object.metadata, managedFields } }, old)
  );
}
