import { invalid } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import { FieldPath } from "../../api/field-path.ts";
import { getOwn, isJsonObject } from "../../api/json.ts";
import type { Kind, ScaleAccess } from "../../api/kind.ts";
import { ageColumn, nameColumn } from "../../api/kinds/core/columns.ts";
import { entriesAfterScaling, scaleEntries } from "../../api/managed-fields/index.ts";
import type { Draft, KubeObject, Stored } from "../../api/object.ts";
import { applyMergePatch } from "../../api/patch/merge.ts";
import { apiVersionOf } from "../../api/resource.ts";
import type { Scale } from "../../api/types/autoscaling-v1.ts";
import type { ManagedFieldsEntry } from "../../api/types/meta-v1.ts";
import type { Patch } from "../../client/cluster.ts";
import type { Backend } from "../backend.ts";
import type { Attempt } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { get } from "./get.ts";
import { intake, type BodyType } from "./intake.ts";
import { patched } from "./patch.ts";
import { modify, replaced } from "./update.ts";
import { forwarded } from "./views.ts";

const scaleType: BodyType & Pick<Kind<Scale>, "columns"> = {
  resource: { group: "autoscaling", version: "v1", kind: "Scale" },
  get schema() {
    return schemaNamed("io.k8s.api.autoscaling.v1.Scale");
  },
  columns: [
    nameColumn,
    { name: "Desired", type: "integer", value: ({ spec }) => spec?.replicas ?? 0 },
    { name: "Available", type: "integer", value: ({ status }) => status?.replicas ?? 0 },
    ageColumn,
  ],
};

/** The Scale that clients of this kind exchange. */
export function scaleTypeOf({ form }: ScaleAccess<KubeObject>): typeof scaleType {
  return form ? { ...scaleType, resource: form.resource, schema: form.schema } : scaleType;
}

export type ScaleChange = Patch | { readonly type: "replace"; readonly body: unknown };

export async function getScale(
  backend: Backend,
  request: ApiRequest,
  access: ScaleAccess<KubeObject>,
): Promise<Stored> {
  return shownScale(access, (await get(backend, request)).object);
}

/** Admission sees the Scale; the object is then written with the new count. */
export async function changeScale(
  backend: Backend,
  request: ApiRequest,
  access: ScaleAccess<KubeObject>,
  change: ScaleChange,
): Promise<Stored> {
  const { result } = await modify(backend, request, {
    mayCreate: false,
    isAdmitted: true,
    async propose(existing) {
      const old = existing as Stored;
      const scale = await admitScale(backend, request, access, old, change);
      const count = access.replicasPath.reduceRight<unknown>(
        (inner, name) => ({ [name]: inner }),
        scale.spec?.replicas ?? 0,
      );
      const object = intake({ ...request, fieldValidation: "Ignore" }, request.kind, applyMergePatch(old, count), {
        previous: old,
      });
      object.metadata.resourceVersion = scale.metadata.resourceVersion || old.metadata.resourceVersion;
      object.metadata.managedFields = entriesAfterScaling(old, access.replicasPath, scale) as
        | Draft<ManagedFieldsEntry>[]
        | undefined;
      return object;
    },
  });
  return shownScale(access, result.object);
}

async function admitScale(
  backend: Backend,
  request: ApiRequest,
  access: ScaleAccess<KubeObject>,
  parent: Stored,
  change: ScaleChange,
): Promise<Scale> {
  const { admission } = backend;
  const plain = scaleOf(access, parent);
  const old = { ...plain, metadata: { ...plain.metadata, managedFields: scaleEntries(parent, access.replicasPath) } };
  const shown = { ...shownScale(access, parent), metadata: old.metadata };
  const type = scaleTypeOf(access);
  const scaleRequest = { ...request, kind: { ...type, resource: { ...request.kind.resource, ...type.resource } } };
  const sent =
    change.type === "replace"
      ? replaced(backend, scaleRequest, shown, change.body)
      : patched(backend, scaleRequest, shown, change);
  const object = access.form ? { ...sent, apiVersion: plain.apiVersion, status: plain.status } : sent;
  const attempt: Attempt = {
    request: forwarded(request) ?? request,
    operation: "UPDATE",
    object,
    old,
    bodyType: scaleType,
  };
  await admission.mutate(attempt);
  const scale = attempt.object as Scale;
  const replicas = scale.spec?.replicas ?? 0;
  if (replicas < 0) {
    const at = FieldPath.root().child("spec").child("replicas");
    at.invalid(replicas, "must be greater than or equal to 0");
    throw invalid(scaleType.resource, request.name, at.faults);
  }
  await admission.validate(attempt);
  return scale;
}

function shownScale(access: ScaleAccess<KubeObject>, object: Stored): Stored {
  const { form } = access;
  const scale = scaleOf(access, object);
  const shown = form ? { ...scale, apiVersion: apiVersionOf(form.resource), status: form.status(object) } : scale;
  return shown;
}

function scaleOf(access: ScaleAccess<KubeObject>, object: Stored): Stored<Scale> {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  const replicas = access.replicasPath.reduce<unknown>(
    (holder, key) => (isJsonObject(holder) ? getOwn(holder, key) : undefined),
    object,
  );
  return {
    kind: "Scale",
    apiVersion: "autoscaling/v1",
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: typeof replicas === "number" && replicas !== 0 ? { replicas } : {},
    status: { replicas: access.statusReplicas(object), selector: access.selector(object) || undefined },
  };
}
