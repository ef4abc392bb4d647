/** A write as webhooks and policies are shown it. */
import type { Kind } from "../../../api/kind.ts";
import type { Draft, KubeObject } from "../../../api/object.ts";
import type { Resource } from "../../../api/resource.ts";
import type { Attempt } from "../../extension.ts";
import type { BodyType } from "../../verbs/intake.ts";
import { namespaceOf } from "./matching.ts";

const OPTIONS_KINDS = { CREATE: "CreateOptions", UPDATE: "UpdateOptions", DELETE: "DeleteOptions" };

export interface Review {
  /** The AdmissionRequest, without its uid and objects. */
  readonly request: object;
  readonly object: KubeObject | null;
  readonly oldObject: KubeObject | null;
  /** What the objects are. */
  readonly type: BodyType;
}

/** A Scale or a Binding is the same whichever version of its resource is named. */
export async function convert(attempt: Attempt, object: KubeObject, from: Kind, to: Kind): Promise<Draft<KubeObject>> {
  if (from === to || attempt.bodyType) return object as Draft<KubeObject>;
  const stored = from.view ? await from.view.toStored(object, undefined) : object;
  const [shown = stored] = (await to.view?.fromStored([stored])) ?? [];
  return shown as Draft<KubeObject>;
}

const gvk = ({ group, version, kind }: BodyType["resource"]): object => ({ group, version, kind });
const gvr = ({ group, version, plural }: Resource): object => ({ group, version, resource: plural });

function optionsOf({ operation, options, request }: Attempt): object {
  const { dryRun, fieldManager, fieldValidation } = request;
  return {
    kind: OPTIONS_KINDS[operation],
    apiVersion: "meta.k8s.io/v1",
    ...(options ?? { fieldManager, fieldValidation: fieldValidation === "Warn" ? undefined : fieldValidation }),
    dryRun: dryRun ? ["All"] : undefined,
  };
}

/** `kind` is the version that the reviewer asked for. */
export async function reviewOf(attempt: Attempt, kind: Kind): Promise<Review> {
  const { request, operation, bodyType } = attempt;
  const { name: username, uid, groups, extra } = request.user;
  const subResource = request.subresource || undefined;
  const shown = async (state: KubeObject | undefined): Promise<KubeObject | null> =>
    state ? convert(attempt, state, request.kind, kind) : null;
  const type = bodyType ?? kind;
  return {
    request: {
      kind: gvk(type.resource),
      resource: gvr(kind.resource),
      subResource,
      requestKind: gvk((bodyType ?? request.sentAs ?? request.kind).resource),
      requestResource: gvr((request.sentAs ?? request.kind).resource),
      requestSubResource: subResource,
      name: request.name || attempt.object?.metadata.name || undefined,
      namespace: namespaceOf(attempt) || undefined,
      operation,
      userInfo: { username, uid, groups, extra },
      dryRun: request.dryRun,
      options: optionsOf(attempt),
    },
    object: await shown(attempt.object),
    oldObject: await shown(attempt.old),
    type,
  };
}
