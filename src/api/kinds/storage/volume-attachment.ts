import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { volumeAttachments } from "../../resources.ts";
import type { PersistentVolumeSpec } from "../../types/core-v1.ts";
import type {
  VolumeAttachment,
  VolumeAttachmentSource,
  VolumeAttachmentSpec,
  VolumeAttachmentStatus,
  VolumeError,
} from "../../types/storage-v1.ts";
import { dnsSubdomain } from "../../validation/names.ts";
import { check, fields, immutable, maxBytes, required, type Rule, when } from "../../validation/rules.ts";
import { filteredFacet, unchangedMetadata } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { defaultVolumeSpec, volumeSource } from "../core/persistent-volume.ts";
import { accessModes } from "../core/volume/claim-spec.ts";
import { csiDriverName } from "../core/volume/sources.ts";
import { boundedMap } from "./rules.ts";

const notInline: Rule<unknown> = (_, at) => at.forbidden("may not be specified in the context of inline volumes");

const inlineVolumeSpec = fields<PersistentVolumeSpec>(
  {
    accessModes,
    csi: required(undefined, "has to be specified in the context of inline volumes"),
    capacity: notInline,
    claimRef: notInline,
    nodeAffinity: notInline,
    storageClassName: notInline,
    persistentVolumeReclaimPolicy: when((policy) => policy !== "Retain", notInline),
    volumeMode: when((mode) => mode !== "Filesystem", notInline),
  },
  volumeSource,
  when((spec) => spec.local, fields({ nodeAffinity: required(undefined, "Local volume requires node affinity") })),
);

const source: Rule<VolumeAttachmentSource> = ({ persistentVolumeName: name, inlineVolumeSpec: inline }, at) => {
  const detail = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
  if (inline && name !== undefined) at.forbidden(detail);
  else if (inline) inlineVolumeSpec(inline, at.child("inlineVolumeSpec"));
  else if (name === undefined) at.required(detail);
  else if (name === "") at.child("persistentVolumeName").required("must specify non empty persistentVolumeName");
};

const attachmentSpec = fields<VolumeAttachmentSpec>({ attacher: required(), source, nodeName: dnsSubdomain });
const newAttachmentSpec = fields<VolumeAttachmentSpec>({
  attacher: csiDriverName,
  source: fields({ persistentVolumeName: dnsSubdomain }),
});

const volumeError = fields<VolumeError>({ message: maxBytes(1024) });
const attachmentStatus = fields<VolumeAttachmentStatus>({
  attachmentMetadata: boundedMap,
  attachError: volumeError,
  detachError: volumeError,
});

/** The code is behind a feature gate that is off by default. */
const withoutCode = (error: VolumeError | undefined): VolumeError | undefined =>
  error && { ...error, errorCode: undefined };

export const volumeAttachmentKind = defineKind<VolumeAttachment>({
  ...builtIn(volumeAttachments),
  defaults({ spec }) {
    if (spec.source.inlineVolumeSpec) defaultVolumeSpec(spec.source.inlineVolumeSpec);
  },
  validate({ spec }, at, old) {
    attachmentSpec(spec, at.child("spec"));
    if (!old) newAttachmentSpec(spec, at.child("spec"));
  },
  validateUpdate: ({ spec }, old, at) => immutable(spec, old.spec, at.child("spec")),
  requiresResourceVersion: true,
  returnsDeletedObject: true,
  facets: {
    status: filteredFacet<VolumeAttachment>(
      ({ status, ...incoming }, old) => ({
        metadata: unchangedMetadata(incoming, old),
        status: status && {
          ...status,
          attachError: withoutCode(status.attachError),
          detachError: withoutCode(status.detachError),
        },
      }),
      ({ status }, _, at) => check(attachmentStatus, status, at.child("status")),
    ),
  },
  columns: [
    nameColumn,
    { name: "Attacher", format: "name", value: ({ spec }) => spec.attacher },
    { name: "PV", value: ({ spec }) => spec.source.persistentVolumeName ?? "" },
    { name: "Node", value: ({ spec }) => spec.nodeName },
    { name: "Attached", type: "boolean", value: ({ status }) => status?.attached ?? false },
    ageColumn,
  ],
});
