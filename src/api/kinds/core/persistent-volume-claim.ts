import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { compareQuantities } from "../../quantity.ts";
import { persistentVolumeClaims } from "../../resources.ts";
import type * as v1 from "../../types/core-v1.ts";
import { qualifiedName } from "../../validation/names.ts";
import { fields, immutable, oneOf, type Rule } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "./columns.ts";
import { defaultResourceList, isNativeResource, nonNegativeQuantity } from "./resource-list.ts";
import { semanticallyEqual } from "./semantic-equality.ts";
import { claimSpec, defaultClaimSpec, storedClaimSpec } from "./volume/claim-spec.ts";
import { accessModesCell, CLASS_ANNOTATION, classAnnotationWarnings, storageClassOf } from "./volume/storage-class.ts";
import { claimSpecWarnings, warningsFrom } from "./warnings.ts";

export { claimSpec };

type Claim = v1.PersistentVolumeClaim;
type Spec = v1.PersistentVolumeClaimSpec;

export function defaultClaim(claim: Draft<Claim>): void {
  defaultClaimSpec((claim.spec ??= {}));
  const status = (claim.status ??= {});
  status.phase ||= "Pending";
  defaultResourceList(status.capacity);
  defaultResourceList(status.allocatedResources);
}

/** `dataSourceRef` succeeds `dataSource`, which only ever took claims and snapshots. Each fills in for the other. */
function normalizeDataSources(spec: Draft<Spec>, old: Spec | undefined): void {
  if (spec === old) return;
  if (spec.dataSourceRef?.namespace && !old?.dataSourceRef) delete spec.dataSourceRef;
  const { dataSource, dataSourceRef } = spec;
  if (dataSourceRef?.namespace) return;
  if (dataSourceRef)
    spec.dataSource ??= { apiGroup: dataSourceRef.apiGroup, kind: dataSourceRef.kind, name: dataSourceRef.name };
  else if (dataSource) {
    const type = `${dataSource.apiGroup ?? ""}/${dataSource.kind}`;
    if (old?.dataSource || type === "/PersistentVolumeClaim" || type === "snapshot.storage.k8s.io/VolumeSnapshot")
      spec.dataSourceRef = { ...dataSource };
    else delete spec.dataSource;
  }
}

const storageOf = (list: Readonly<Record<string, string>> | undefined): string => list?.["storage"] ?? "0";

/** The class may be named once, and then only as the older annotation had it. */
function validateClassUpdate(claim: Claim, old: Claim, at: FieldPath): boolean {
  const annotation = claim.metadata.annotations?.[CLASS_ANNOTATION];
  const oldAnnotation = old.metadata.annotations?.[CLASS_ANNOTATION];
  const name = claim.spec?.storageClassName;
  const isFirstNaming =
    old.spec?.storageClassName === undefined && name !== undefined && (oldAnnotation ?? name) === name;
  const replacesAnnotation = isFirstNaming && oldAnnotation !== undefined && annotation === undefined;
  if (!replacesAnnotation)
    immutable(annotation, oldAnnotation, at.child("metadata").child("annotations").child(CLASS_ANNOTATION));
  return isFirstNaming;
}

function validateClaimUpdate(claim: Claim, old: Claim, root: FieldPath): void {
  const { spec = {} } = claim;
  const { spec: oldSpec = {}, status = {} } = old;
  const at = root.child("spec");
  const namesClass = validateClassUpdate(claim, old, root);
  const isBound = status.phase === "Bound";
  const allowed: Spec = {
    ...oldSpec,
    ...(!oldSpec.volumeName && { volumeName: spec.volumeName }),
    ...(namesClass && { storageClassName: spec.storageClassName }),
    ...(isBound && { volumeAttributesClassName: spec.volumeAttributesClassName }),
    ...(isBound &&
      spec.resources?.requests && {
        resources: {
          ...oldSpec.resources,
          requests: { ...oldSpec.resources?.requests, storage: storageOf(spec.resources.requests) },
        },
      }),
  };
  if (!semanticallyEqual(spec, allowed))
    at.forbidden(
      "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
    );

  const size = storageOf(spec.resources?.requests);
  if (
    compareQuantities(size, storageOf(oldSpec.resources?.requests)) < 0 &&
    compareQuantities(size, storageOf(status.capacity)) <= 0
  )
    at.child("resources").child("requests").child("storage").forbidden("field can not be less than status.capacity");
  immutable(spec.volumeMode, oldSpec.volumeMode, root.child("volumeMode"));
  if (
    spec.volumeAttributesClassName !== oldSpec.volumeAttributesClassName &&
    !spec.volumeAttributesClassName &&
    status.currentVolumeAttributesClassName !== undefined
  )
    at.child("volumeAttributesClassName").forbidden(
      "may not be cleared while status.currentVolumeAttributesClassName is set",
    );
}

const claimResourceName: Rule<string> = (name, at) => {
  if (!qualifiedName.test(name)) qualifiedName(name, at);
  else if (isNativeResource(name) && name !== "storage") at.notSupported(name, ["storage"]);
};

const resizeState = oneOf(
  "ControllerResizeInProgress",
  "ControllerResizeInfeasible",
  "NodeResizeInProgress",
  "NodeResizeInfeasible",
  "NodeResizePending",
);

const claimStatus = fields<v1.PersistentVolumeClaimStatus>({
  capacity: (list, at) => Object.entries(list).forEach(([name, amount]) => nonNegativeQuantity(amount, at.at(name))),
  allocatedResources: (list, at) => {
    for (const [name, amount] of Object.entries(list)) {
      claimResourceName(name, at);
      nonNegativeQuantity(amount, at.at(name));
    }
  },
  allocatedResourceStatuses: (states, at) => {
    for (const [name, state] of Object.entries(states)) {
      claimResourceName(name, at);
      resizeState(state, at);
    }
  },
});

export const persistentVolumeClaimKind = defineKind<Claim>({
  ...builtIn(persistentVolumeClaims),
  defaults: defaultClaim,
  prepareCreate(claim) {
    claim.status = { phase: "Pending" };
    normalizeDataSources((claim.spec ??= {}), undefined);
  },
  prepareUpdate: (claim, old) => normalizeDataSources((claim.spec ??= {}), old.spec),
  validate: ({ spec = {} }, at, old) =>
    (old?.spec?.dataSourceRef ? storedClaimSpec : claimSpec)(spec, at.child("spec")),
  validateUpdate: validateClaimUpdate,
  warnings: (claim) => [
    ...classAnnotationWarnings(claim),
    ...warningsFrom((at) => claimSpecWarnings(claim.spec ?? {}, at.child("spec"))),
  ],
  returnsDeletedObject: true,
  facets: { status: statusFacet<Claim>(({ status = {} }, _, at) => claimStatus(status, at.child("status"))) },
  columns: [
    nameColumn,
    {
      name: "Status",
      value: (claim) => (claim.metadata.deletionTimestamp ? "Terminating" : (claim.status?.phase ?? "")),
    },
    { name: "Volume", value: ({ spec }) => spec?.volumeName ?? "" },
    { name: "Capacity", value: (claim) => (claim.spec?.volumeName ? storageOf(claim.status?.capacity) : "") },
    {
      name: "Access Modes",
      value: (claim) => (claim.spec?.volumeName ? accessModesCell(claim.status?.accessModes) : ""),
    },
    { name: "StorageClass", value: storageClassOf },
    { name: "VolumeAttributesClass", value: ({ spec }) => spec?.volumeAttributesClassName ?? "<unset>" },
    ageColumn,
    { name: "VolumeMode", priority: 1, value: ({ spec }) => spec?.volumeMode ?? "<unset>" },
  ],
});
