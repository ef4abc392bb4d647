import { ignoreNotFound, notFound, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { jsonEqual } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import type { DeleteOptions } from "../../api/types/meta-v1.ts";
import { Encoded } from "../../store/revision.ts";
import { tableOf, type Backend } from "../backend.ts";
import type { Attempt } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { checkPreconditions, isReadyToGo, markForDeletion } from "./deletion-rules.ts";
import { list, type ListOptions, type Page } from "./list.ts";
import { forwarded, present, withOwnMetadata } from "./views.ts";

export interface Deleted {
  readonly result: Encoded;
  /** Otherwise it waits on a grace period or a finalizer. */
  readonly isGone: boolean;
}

const POLICIES = ["Foreground", "Background", "Orphan"];
/** Enough to fill a commit, and few enough that other requests get their turn. */
const DELETIONS_AT_ONCE = 512;

export async function remove(backend: Backend, request: ApiRequest, options: DeleteOptions): Promise<Deleted> {
  const { admission, store, clock } = backend;
  const { kind } = request;
  const onward = forwarded(request);
  if (onward) {
    const { result, isGone } = await remove(backend, onward, options);
    return { result: await present(kind, result), isGone };
  }
  const table = tableOf(backend, kind);
  const key = keyOf(request);
  validateOptions(options);
  for (;;) {
    const current = table.latest(key);
    if (current === undefined) throw notFound(kind.resource, request.name);
    // Here Kubernetes names the kind, not the resource.
    if (options.preconditions)
      checkPreconditions(request, current.object, options.preconditions, {
        ...kind.resource,
        plural: kind.resource.kind,
      });
    const presenting = present(kind, current);
    const old = (presenting instanceof Promise ? await presenting : presenting).object;
    const attempt: Attempt = { request, operation: "DELETE", object: undefined, old, options };
    const mutating = admission.mutate(attempt);
    if (mutating) await mutating;
    const validating = admission.validate(attempt);
    if (validating) await validating;
    if (table.latest(key) !== current) continue;

    admission.guard(attempt);
    const marked = markForDeletion(kind, current.object, options, clock.nowMs());
    const isGone = isReadyToGo(kind, marked);
    // An object that goes at once, with no notion of grace, never shows a deletion time.
    const next = isGone && !kind.gracePeriodSeconds ? current.object : marked;
    let result: Encoded;
    if (request.dryRun) result = new Encoded(next as Stored);
    else if (isGone) result = store.remove(table, withOwnMetadata(next));
    else result = jsonEqual(next, current.object) ? current : store.put(table, withOwnMetadata(next));
    await store.durable();
    return { result: await present(kind, result), isGone };
  }
}

export async function removeCollection(
  backend: Backend,
  request: ApiRequest,
  selection: ListOptions,
  options: DeleteOptions,
): Promise<Page> {
  validateOptions(options);
  const page = await list(backend, request, selection);
  const removeOne = ({ object: { metadata } }: Encoded): Promise<unknown> =>
    remove(backend, { ...request, namespace: metadata.namespace ?? "", name: metadata.name }, options).catch(
      ignoreNotFound,
    );
  for (let start = 0; start < page.items.length; start += DELETIONS_AT_ONCE) {
    await Promise.all(page.items.slice(start, start + DELETIONS_AT_ONCE).map(removeOne));
  }
  return page;
}

function validateOptions({ propagationPolicy, orphanDependents }: DeleteOptions): void {
  if (propagationPolicy === undefined) return;
  const at = FieldPath.root().child("propagationPolicy");
  if (orphanDependents !== undefined)
    at.invalid(propagationPolicy, "orphanDependents and deletionPropagation cannot be both set");
  if (!POLICIES.includes(propagationPolicy)) at.notSupported(propagationPolicy, [...POLICIES, "nil"]);
  refuseFaults({ group: "meta.k8s.io", kind: "DeleteOptions" }, "", at.faults);
}
