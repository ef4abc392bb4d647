import { posix } from "node:path";
import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind, type Facet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { persistentVolumes } from "../../resources.ts";
import { formatTime } from "../../time.ts";
import type * as v1 from "../../types/core-v1.ts";
import { dnsLabel, dnsSubdomain } from "../../validation/names.ts";
import {
  absentAs,
  each,
  type FieldRules,
  fields,
  immutable,
  membersSet,
  oneOf,
  optional,
  required,
  type Rule,
} from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "./columns.ts";
import { nodeSelector } from "./node-selector.ts";
import { defaultResourceList, positiveQuantity } from "./resource-list.ts";
import { noBacksteps, union } from "./shared-rules.ts";
import { accessModes, volumeMode } from "./volume/claim-spec.ts";
import {
  csiDriverName,
  defaultSharedSources,
  ISCSI_NAME_TOO_LONG,
  iscsiNameIsTooLong,
  sharedSources as shared,
  storageosNames,
} from "./volume/sources.ts";
import { accessModesCell, classAnnotationWarnings, storageClassOf } from "./volume/storage-class.ts";
import { nodeTermWarnings, RENAMED_NODE_LABELS, retiredVolumeWarnings, warn, warningsFrom } from "./warnings.ts";

type Volume = v1.PersistentVolume;
type Spec = v1.PersistentVolumeSpec;

export function defaultVolumeSpec(spec: Draft<Spec>): void {
  defaultResourceList(spec.capacity);
  defaultSharedSources(spec);
}

const secretRef = fields<v1.SecretReference>({ name: required(), namespace: required() });
const csiSecretRef = fields<v1.SecretReference>({ name: required(dnsSubdomain), namespace: required(dnsLabel) });

const SOURCES = {
  hostPath: shared.hostPath,
  gcePersistentDisk: shared.gcePersistentDisk,
  awsElasticBlockStore: shared.awsElasticBlockStore,
  glusterfs: shared.glusterfs,
  flocker: shared.flocker,
  nfs: shared.nfs,
  rbd: shared.rbd,
  quobyte: shared.quobyte,
  cephfs: shared.cephfs,
  iscsi: (source, at) => {
    shared.iscsi(source, at);
    if (source.secretRef && !source.secretRef.name) at.child("secretRef").child("name").required();
  },
  cinder: fields({ volumeID: required(), secretRef }),
  fc: shared.fc,
  flexVolume: shared.flexVolume,
  azureFile: shared.azureFile,
  vsphereVolume: shared.vsphereVolume,
  photonPersistentDisk: shared.photonPersistentDisk,
  portworxVolume: shared.portworxVolume,
  azureDisk: shared.azureDisk,
  scaleIO: shared.scaleIO,
  local: fields({ path: required(noBacksteps) }),
  storageos: fields({ ...storageosNames, secretRef }),
  csi: fields({
    driver: csiDriverName,
    volumeHandle: required(),
    controllerPublishSecretRef: csiSecretRef,
    controllerExpandSecretRef: csiSecretRef,
    nodePublishSecretRef: csiSecretRef,
    nodeExpandSecretRef: csiSecretRef,
  }),
} satisfies FieldRules<Spec>;

const SOURCE_NAMES = Object.keys(SOURCES) as (keyof typeof SOURCES)[];

export const volumeSource = union<Spec>("volume type", SOURCES, { cephfs: "cephFS" });

const capacity: Rule<Readonly<Record<string, string>>> = (list, at) => {
  const names = Object.keys(list);
  if (names.length === 0) at.required();
  if (names.length !== 1 || names[0] !== "storage") at.notSupported(list, ["storage"]);
  for (const [name, amount] of Object.entries(list)) positiveQuantity(amount, at.at(name));
};

const volumeSpec = fields<Spec>(
  {
    accessModes,
    capacity: absentAs({}, capacity),
    persistentVolumeReclaimPolicy: oneOf("Delete", "Recycle", "Retain"),
    nodeAffinity: fields({ required: required(nodeSelector, "must specify required node constraints") }),
    storageClassName: optional(dnsSubdomain),
    volumeMode,
    volumeAttributesClassName: (name, at) =>
      name ? dnsSubdomain(name, at) : at.required("an empty string is disallowed"),
  },
  volumeSource,
  (spec, at) => {
    if (spec.local && !spec.nodeAffinity && membersSet(spec, SOURCE_NAMES)[0] === "local")
      at.child("nodeAffinity").required("Local volume requires node affinity");
    if (spec.persistentVolumeReclaimPolicy === "Recycle" && posix.normalize(spec.hostPath?.path ?? "") === "/")
      at.child("persistentVolumeReclaimPolicy").forbidden("may not be 'recycle' for a hostPath mount of '/'");
    if (spec.volumeAttributesClassName !== undefined && !spec.csi)
      at.child("csi").required("has to be specified when using volumeAttributesClassName");
  },
);

/** A CSI volume may be given a secret for expansion later. */
function sourceOf(spec: Spec, old: Spec): unknown[] {
  const csi =
    spec.csi && !old.csi?.controllerExpandSecretRef ? { ...spec.csi, controllerExpandSecretRef: undefined } : spec.csi;
  return SOURCE_NAMES.map((name) => (name === "csi" ? csi : spec[name]));
}

/** The old affinity, with each retired label replaced where the new one has its successor. */
function modernized(old: v1.VolumeNodeAffinity, now: v1.VolumeNodeAffinity | undefined): v1.VolumeNodeAffinity {
  const nodeSelectorTerms = (old.required?.nodeSelectorTerms ?? []).map((term, i) => ({
    ...term,
    matchExpressions: term.matchExpressions?.map((requirement, j) => {
      const key = now?.required?.nodeSelectorTerms[i]?.matchExpressions?.[j]?.key;
      // An empty key is refused for that alone.
      const isAllowed = key === "" || key === RENAMED_NODE_LABELS.get(requirement.key)?.successor;
      return key !== undefined && isAllowed ? { ...requirement, key } : requirement;
    }),
  }));
  return { required: { nodeSelectorTerms } };
}

function validateVolumeUpdate({ spec = {} }: Volume, { spec: old = {} }: Volume, at: FieldPath): void {
  if (!jsonEqual(sourceOf(spec, old), sourceOf(old, old)))
    at.child("spec")
      .child("persistentvolumesource")
      .forbidden("spec.persistentvolumesource is immutable after creation");
  immutable(spec.volumeMode, old.volumeMode, at.child("volumeMode"));
  if (old.nodeAffinity)
    immutable(spec.nodeAffinity, modernized(old.nodeAffinity, spec.nodeAffinity), at.child("nodeAffinity"));
  if (old.volumeAttributesClassName !== undefined && spec.volumeAttributesClassName === undefined)
    at.child("spec").child("volumeAttributesClassName").forbidden("update from non-nil value to nil is forbidden");
}

const specWarnings = fields<Spec>({
  persistentVolumeReclaimPolicy: (policy, at) => {
    if (policy === "Recycle")
      warn(
        at,
        "The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.",
      );
  },

  nodeAffinity: fields({ required: fields({ nodeSelectorTerms: each(nodeTermWarnings) }) }),
  ...retiredVolumeWarnings,
});

const statusFacet: Facet<Volume> = {
  merge({ metadata, status = {} }, old, nowMs) {
    const since = old.status?.lastPhaseTransitionTime;
    const given = status.lastPhaseTransitionTime ?? since;
    const isNewPhase = status.phase !== old.status?.phase;
    const lastPhaseTransitionTime = isNewPhase && given === since ? formatTime(nowMs) : given;
    return { ...old, metadata, status: { ...status, lastPhaseTransitionTime } } as Draft<Volume>;
  },
};

export const persistentVolumeKind = defineKind<Volume>({
  ...builtIn(persistentVolumes),
  defaults(volume) {
    const spec = (volume.spec ??= {});
    spec.persistentVolumeReclaimPolicy ||= "Retain";
    spec.volumeMode ??= "Filesystem";
    defaultVolumeSpec(spec);
    (volume.status ??= {}).phase ||= "Pending";
  },
  prepareCreate(volume, nowMs) {
    volume.status = { phase: "Pending", lastPhaseTransitionTime: formatTime(nowMs) };
  },
  validate({ metadata: { name = "" }, spec = {} }, at) {
    volumeSpec(spec, at.child("spec"));
    if (iscsiNameIsTooLong(name, spec.iscsi))
      at.child("spec").child("iscsi").child("targetportal").invalid(spec.iscsi?.targetPortal, ISCSI_NAME_TOO_LONG);
  },
  validateUpdate: validateVolumeUpdate,
  warnings: (volume) => [
    ...classAnnotationWarnings(volume),
    ...warningsFrom((at) => specWarnings(volume.spec ?? {}, at.child("spec"))),
  ],
  returnsDeletedObject: true,
  facets: { status: statusFacet },
  columns: [
    nameColumn,
    { name: "Capacity", value: ({ spec }) => spec?.capacity?.["storage"] ?? "0" },
    { name: "Access Modes", value: ({ spec }) => accessModesCell(spec?.accessModes) },
    { name: "Reclaim Policy", value: ({ spec }) => spec?.persistentVolumeReclaimPolicy ?? "" },
    {
      name: "Status",
      value: ({ metadata, status }) => (metadata.deletionTimestamp ? "Terminating" : (status?.phase ?? "")),
    },
    {
      name: "Claim",
      value: ({ spec }) => (spec?.claimRef ? `${spec.claimRef.namespace ?? ""}/${spec.claimRef.name ?? ""}` : ""),
    },
    { name: "StorageClass", value: storageClassOf },
    { name: "VolumeAttributesClass", value: ({ spec }) => spec?.volumeAttributesClassName ?? "<unset>" },
    { name: "Reason", value: ({ status }) => status?.reason ?? "" },
    ageColumn,
    { name: "VolumeMode", priority: 1, value: ({ spec }) => spec?.volumeMode ?? "<unset>" },
  ],
});
