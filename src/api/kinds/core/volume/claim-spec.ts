import type { Draft } from "../../../object.ts";
import type { PersistentVolumeClaimSpec, TypedObjectReference } from "../../../types/core-v1.ts";
import { labelSelector } from "../../../validation/labels.ts";
import { dnsLabel, dnsSubdomain } from "../../../validation/names.ts";
import { all, check, fields, oneOf, optional, required, type Rule } from "../../../validation/rules.ts";
import { defaultResourceList, positiveQuantity } from "../resource-list.ts";

export function defaultClaimSpec(spec: Draft<PersistentVolumeClaimSpec>): void {
  spec.volumeMode ??= "Filesystem";
  defaultResourceList(spec.resources?.limits);
  defaultResourceList(spec.resources?.requests);
}

const ACCESS_MODES = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];

export const accessModes = required<readonly string[]>((modes, at) => {
  for (const mode of modes) if (!ACCESS_MODES.includes(mode)) at.notSupported(mode, ACCESS_MODES);
  if (
    modes.includes("ReadWriteOncePod") &&
    modes.some((mode) => mode !== "ReadWriteOncePod" && ACCESS_MODES.includes(mode))
  )
    at.forbidden("may not use ReadWriteOncePod with other access modes");
}, "at least 1 access mode is required");

export const volumeMode = oneOf("Block", "Filesystem");

const dataSource = fields<TypedObjectReference>(
  { name: required(), kind: required(), namespace: optional(dnsLabel) },
  ({ apiGroup, kind }, at) => {
    if (!apiGroup && kind !== "PersistentVolumeClaim")
      at.invalid(kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
  },
);

const sourcesAgree: Rule<PersistentVolumeClaimSpec> = ({ dataSource: source, dataSourceRef: ref }, at) => {
  if (!source || !ref) return;
  if (ref.namespace) at.invalid(source, "may not be specified when dataSourceRef.namespace is specified");
  else if (source.apiGroup !== ref.apiGroup || source.kind !== ref.kind || source.name !== ref.name)
    at.invalid(source, "must match dataSourceRef");
};

const storageRequest = required(positiveQuantity);

/** The sources of a stored claim cannot change, so their groups are not checked again. */
export const storedClaimSpec = fields<PersistentVolumeClaimSpec>(
  {
    accessModes,
    selector: labelSelector,
    storageClassName: optional(dnsSubdomain),
    volumeMode,
    dataSource,
    dataSourceRef: dataSource,
    volumeAttributesClassName: optional(dnsSubdomain),
  },
  ({ resources }, at) => check(storageRequest, resources?.requests?.["storage"], at.child("resources").at("storage")),
  sourcesAgree,
);

const sourceGroup = fields<TypedObjectReference>({ apiGroup: optional(dnsSubdomain) });

export const claimSpec = all(
  storedClaimSpec,
  fields<PersistentVolumeClaimSpec>({ dataSource: sourceGroup, dataSourceRef: sourceGroup }),
);
