import type { FieldPath } from "../../../field-path.ts";
import { quantitySign } from "../../../quantity.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { annotations, labels } from "../../../validation/labels.ts";
import { dnsLabel, dnsSubdomain } from "../../../validation/names.ts";
import {
  all,
  atLeast,
  atMost,
  between,
  each,
  eachInPlace,
  fields,
  isBlank,
  membersSet,
  must,
  required,
  type Rule,
} from "../../../validation/rules.ts";
import { descendingPath, union } from "../shared-rules.ts";
import { claimSpec } from "../volume/claim-spec.ts";
import {
  csiDriverName,
  ISCSI_NAME_TOO_LONG,
  iscsiNameIsTooLong,
  named,
  sharedSources as shared,
  storageosNames,
} from "../volume/sources.ts";
import { volumeFieldRef, volumeResourceRef } from "./field-refs.ts";
import { TOKEN_VOLUME } from "./token-volume.ts";

const fileMode = between(0, 0o777, "must be a number between 0 and 0777 (octal), both inclusive");
const filePath = required(
  all(
    descendingPath,
    must<string>((path) => !path.startsWith("..") || path.startsWith("../"), "must not start with '..'"),
  ),
);
const keysToPaths = each(fields<v1.KeyToPath>({ key: required(), path: filePath, mode: fileMode }));

const downwardFile = fields<v1.DownwardAPIVolumeFile>(
  { path: filePath, mode: fileMode, fieldRef: volumeFieldRef },
  ({ fieldRef, resourceFieldRef }, at) => {
    if (fieldRef && resourceFieldRef)
      at.invalid("resource", "fieldRef and resourceFieldRef can not be specified simultaneously");
    else if (resourceFieldRef) volumeResourceRef(resourceFieldRef, at.child("resourceFieldRef"));
    else if (!fieldRef) at.required("one of fieldRef and resourceFieldRef is required");
  },
);

const projectedKeys = fields<v1.SecretProjection>({ name: required(), items: keysToPaths });
const PROJECTIONS = ["secret", "configMap", "downwardAPI", "serviceAccountToken"] as const;

const projection = fields<v1.VolumeProjection>(
  {
    secret: projectedKeys,
    configMap: projectedKeys,
    downwardAPI: ({ items = [] }, at) => items.forEach((file) => downwardFile(file, at)),
    serviceAccountToken: fields({
      expirationSeconds: all(
        atLeast(600, "may not specify a duration less than 10 minutes"),
        atMost(2 ** 32, "may not specify a duration larger than 2^32 seconds"),
      ),
    }),
  },
  (source, at) => {
    if (membersSet(source, PROJECTIONS).length > 1) at.forbidden("may not specify more than 1 volume type per source");
  },
);

const projectedPaths: Rule<v1.ProjectedVolumeSource> = ({ sources = [] }, at) => {
  const seen = new Set<string>();
  for (const { secret, configMap, downwardAPI, serviceAccountToken } of sources) {
    if (serviceAccountToken) filePath(serviceAccountToken.path, at.child("path"));
    for (const { path } of [secret, configMap, downwardAPI].flatMap<{ path: string }>((files) => files?.items ?? [])) {
      if (path && seen.has(path)) at.invalid(path, "conflicting duplicate paths");
      seen.add(path);
    }
  }
};

const claimTemplate = fields<v1.PersistentVolumeClaimTemplate>({
  metadata: fields({ labels, annotations }, (metadata, at) => {
    for (const [member, value] of Object.entries(metadata))
      if (member !== "labels" && member !== "annotations" && !isBlank(value))
        at.child(member === "uid" ? "uID" : member).forbidden("cannot be set");
  }),
  spec: claimSpec,
});

const source = union<v1.Volume>(
  "volume type",
  {
    emptyDir: fields({
      sizeLimit: (size, at) => {
        if (quantitySign(size) < 0) at.forbidden("SizeLimit field must be a valid resource quantity");
      },
    }),
    hostPath: shared.hostPath,
    gitRepo: fields({ repository: required(), directory: descendingPath }),
    gcePersistentDisk: shared.gcePersistentDisk,
    awsElasticBlockStore: shared.awsElasticBlockStore,
    secret: fields({ secretName: required(), defaultMode: fileMode, items: keysToPaths }),
    nfs: shared.nfs,
    iscsi: shared.iscsi,
    glusterfs: shared.glusterfs,
    flocker: shared.flocker,
    persistentVolumeClaim: fields({ claimName: required() }),
    rbd: shared.rbd,
    cinder: fields({ volumeID: required(), secretRef: named }),
    cephfs: shared.cephfs,
    quobyte: shared.quobyte,
    downwardAPI: fields({ defaultMode: fileMode }, ({ items = [] }, at) => eachInPlace(downwardFile)(items, at)),
    fc: shared.fc,
    flexVolume: shared.flexVolume,
    configMap: fields({ name: required(), defaultMode: fileMode, items: keysToPaths }),
    azureFile: shared.azureFile,
    vsphereVolume: shared.vsphereVolume,
    photonPersistentDisk: shared.photonPersistentDisk,
    portworxVolume: shared.portworxVolume,
    azureDisk: shared.azureDisk,
    storageos: fields({ ...storageosNames, secretRef: named }),
    projected: fields({ defaultMode: fileMode, sources: each(projection) }, projectedPaths),
    scaleIO: shared.scaleIO,
    csi: fields({ driver: csiDriverName, nodePublishSecretRef: named }, ({ nodePublishSecretRef: ref }, at) => {
      if (ref?.name) dnsSubdomain(ref.name, at.child("name"));
    }),
    ephemeral: fields({ volumeClaimTemplate: required(claimTemplate) }),
  },
  { cephfs: "cephFS", downwardAPI: "downwarAPI" },
);

const volume = fields<v1.Volume>({ name: required(dnsLabel) }, source, ({ name, iscsi }, at) => {
  if (iscsiNameIsTooLong(name, iscsi)) at.child("name").invalid(name, ISCSI_NAME_TOO_LONG);
});

export type VolumesByName = ReadonlyMap<string, v1.Volume>;
const NO_VOLUMES: VolumesByName = new Map();

/** Returns the valid volumes, which are the only ones that a container can mount. A template has no `podName`. */
export function validateVolumes(spec: v1.PodSpec, podName: string | undefined, specAt: FieldPath): VolumesByName {
  const { volumes } = spec;
  if (!volumes) return NO_VOLUMES;
  const valid = new Map<string, v1.Volume>();
  const createdClaims = new Set(podName ? volumes.filter((v) => v.ephemeral).map((v) => `${podName}-${v.name}`) : []);
  volumes.forEach((item, i) => {
    const at = specAt.child("volumes").at(i);
    const faultsBefore = at.faults.length;
    const { name, ephemeral, persistentVolumeClaim } = item;
    if (item !== TOKEN_VOLUME) volume(item, at);
    if (ephemeral && podName && name)
      for (const fault of dnsSubdomain.faults(`${podName}-${name}`))
        at.child("name").invalid(name, `PVC name "${podName}-${name}": ${fault}`);
    if (valid.has(name)) at.child("name").duplicate(name);
    if (at.faults.length === faultsBefore) valid.set(name, item);
    if (persistentVolumeClaim && createdClaims.has(persistentVolumeClaim.claimName))
      at.child("persistentVolumeClaim")
        .child("claimName")
        .invalid(persistentVolumeClaim.claimName, "must not reference a PVC that gets created for an ephemeral volume");
  });
  return valid;
}
