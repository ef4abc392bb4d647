import { trackUpdate, type Writer } from "../../api/managed-fields/index.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import { apiVersionOf } from "../../api/resource.ts";
import { formatTime } from "../../api/time.ts";
import type { Backend } from "../backend.ts";
import type { ApiRequest } from "../request.ts";

const STATUS = ["status"];
const SPEC = ["spec"];

export function writerOf({ clock }: Backend, { kind, subresource, fieldManager }: ApiRequest): Writer {
  return {
    manager: fieldManager,
    apiVersion: apiVersionOf(kind.resource),
    subresource,
    time: formatTime(clock.nowMs()),
    ignored:
      (subresource ? kind.facets?.[subresource]?.unowned : kind.unowned) ??
      (subresource === "status" ? SPEC : kind.facets?.status && subresource !== "approval" ? STATUS : []),
  };
}

/** Notes in `managedFields` which fields this request's manager has changed. */
export function recordOwnership(
  backend: Backend,
  request: ApiRequest,
  object: Draft<KubeObject>,
  old: KubeObject | undefined,
): void {
  const entries = trackUpdate(request.kind.schema, old, object, writerOf(backend, request));
  if (entries !== undefined) object.metadata.managedFields = entries as Draft<typeof entries>;
  else if (object.metadata.managedFields !== undefined) delete object.metadata.managedFields;
}
