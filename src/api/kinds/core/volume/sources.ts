/** The volume sources that pods and PersistentVolumes share. */
import type { Draft } from "../../../object.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { dnsLabel, dnsSubdomain } from "../../../validation/names.ts";
import {
  all,
  between,
  fields,
  maxBytes,
  must,
  oneOf,
  optional,
  required,
  type Rule,
  when,
} from "../../../validation/rules.ts";
import { noBacksteps, reportedAs } from "../shared-rules.ts";

type SharedName = "hostPath" | "iscsi" | "rbd" | "azureDisk" | "scaleIO";

export function defaultSharedSources(source: Draft<Pick<v1.Volume | v1.PersistentVolumeSpec, SharedName>>): void {
  const { hostPath, iscsi, rbd, azureDisk, scaleIO } = source;
  if (hostPath) hostPath.type ??= "";
  if (iscsi) iscsi.iscsiInterface ||= "default";
  if (rbd) {
    rbd.pool ||= "rbd";
    rbd.user ||= "admin";
    rbd.keyring ||= "/etc/ceph/keyring";
  }
  if (azureDisk) {
    azureDisk.cachingMode ??= "ReadWrite";
    azureDisk.fsType ??= "ext4";
    azureDisk.readOnly ??= false;
    azureDisk.kind ??= "Shared";
  }
  if (scaleIO) {
    scaleIO.storageMode ||= "ThinProvisioned";
    scaleIO.fsType ||= "xfs";
  }
}

const partition = between(0, 255, "must be between 1 and 255, inclusive");
const lun = between(0, 255);
export const named = fields<v1.LocalObjectReference>({ name: required() });

export const csiDriverName: Rule<string> = all(required(maxBytes(63)), (name, at) => {
  for (const fault of dnsSubdomain.faults(name.toLowerCase())) at.invalid(name, fault);
});

const ISCSI_NAME = /^(iqn\.\d{4}-\d{2}\.[a-zA-Z0-9.-]+:[^,;*&$|\s]+$|eui.[a-zA-Z0-9]{16}$|naa.[a-zA-Z0-9]{32}$)/;
const iscsiName: Rule<string> = (name, at) => {
  if (!/^(iqn|eui|naa)/.test(name)) at.invalid(name, "must be valid format starting with iqn, eui, or naa");
  else if (!ISCSI_NAME.test(name)) at.invalid(name, "must be valid format");
};

const iscsi = fields<v1.ISCSIVolumeSource>(
  { targetPortal: required(), iqn: required(iscsiName), lun },
  ({ chapAuthDiscovery, chapAuthSession, secretRef, initiatorName }, at) => {
    if ((chapAuthDiscovery || chapAuthSession) && !secretRef) at.child("secretRef").required();
    if (initiatorName !== undefined) iscsiName(initiatorName, at.child("initiatorname"));
  },
);

/** The initiator is named after the volume and its portal. */
export function iscsiNameIsTooLong(volumeName: string, source: v1.ISCSIVolumeSource | undefined): boolean {
  return source?.initiatorName !== undefined && `${volumeName}:${source.targetPortal}`.length > 64;
}
export const ISCSI_NAME_TOO_LONG =
  "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.";

const fc: Rule<v1.FCVolumeSource> = (source, at) => {
  const { targetWWNs = [], wwids = [] } = source;
  if (targetWWNs.length === 0) {
    if (wwids.length === 0) at.child("targetWWNs").required("must specify either targetWWNs or wwids, but not both");
    return;
  }
  if (wwids.length > 0)
    at.child("targetWWNs").invalid(targetWWNs, "targetWWNs and wwids can not be specified simultaneously");
  if (source.lun === undefined) at.child("lun").required("lun is required if targetWWNs is specified");
  else lun(source.lun, at.child("lun"));
};

const flocker = fields<v1.FlockerVolumeSource>(
  { datasetName: must((name) => !name.includes("/"), "must not contain '/'") },
  ({ datasetName, datasetUUID }, at) => {
    if (!datasetName && !datasetUUID) at.required("one of datasetName and datasetUUID is required");
    if (datasetName && datasetUUID)
      at.invalid("resource", "datasetName and datasetUUID can not be specified simultaneously");
  },
);

const REGISTRY_FORM = "must be a host:port pair or multiple pairs separated by commas";
const quobyte = fields<v1.QuobyteVolumeSource>(
  { registry: required(undefined, REGISTRY_FORM), volume: required() },
  when(
    (source) => source.registry,
    ({ registry, tenant = "" }, at) => {
      if (tenant.length > 64)
        at.child("tenant").required("must be a UUID and may not exceed a length of 64 characters");
      else if (!registry.split(",").every((pair) => /^(\[[^[\]]*\]|[^:[\]]*):[^:[\]]*$/.test(pair)))
        at.child("registry").invalid(registry, REGISTRY_FORM);
    },
  ),
);

const flexVolume = fields<v1.FlexVolumeSource>({
  driver: required(),
  options: (options, at) => {
    for (const key in options)
      if (/^([^/]*\.)?(kubernetes|k8s)\.io(\/|$)/i.test(key))
        at.at(key).invalid(key, "kubernetes.io and k8s.io namespaces are reserved");
  },
});

const azureDisk = fields<v1.AzureDiskVolumeSource>(
  {
    diskName: required(),
    diskURI: required(),
    cachingMode: oneOf("None", "ReadOnly", "ReadWrite"),
    kind: oneOf("Dedicated", "Managed", "Shared"),
  },
  ({ kind, diskURI }, at) => {
    const form =
      kind === "Managed"
        ? "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}"
        : "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd";
    if (!diskURI.startsWith(form.slice(0, form.indexOf("{")))) at.child("diskURI").notSupported(diskURI, [form]);
  },
);

const hostPath = fields<v1.HostPathVolumeSource>(
  { path: required(noBacksteps) },
  when(
    (source) => source.path,
    fields({
      type: oneOf("", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"),
    }),
  ),
);

const gcePersistentDisk = fields<v1.GCEPersistentDiskVolumeSource>({ pdName: required(), partition });

export const sharedSources = {
  hostPath,
  gcePersistentDisk: reportedAs("persistentDisk", gcePersistentDisk),
  awsElasticBlockStore: fields<v1.AWSElasticBlockStoreVolumeSource>({ volumeID: required(), partition }),
  nfs: fields<v1.NFSVolumeSource>({ server: required(), path: required() }, ({ path }, at) => {
    if (!path.startsWith("/")) at.child("path").invalid(path, "must be an absolute path");
  }),
  iscsi,
  glusterfs: fields<v1.GlusterfsPersistentVolumeSource>({
    endpoints: required(),
    path: required(),
    endpointsNamespace: (name, at) => {
      if (name === "") at.invalid(name, "if the endpointnamespace is set, it must be a valid namespace name");
      else dnsLabel(name, at);
    },
  }),
  flocker,
  rbd: fields<v1.RBDVolumeSource>({ monitors: required(), image: required() }),
  cephfs: fields<v1.CephFSVolumeSource>({ monitors: required() }),
  quobyte,
  fc,
  flexVolume,
  azureFile: fields<v1.AzureFilePersistentVolumeSource>({
    secretName: required(),
    shareName: required(),
    secretNamespace: (name, at) => (name === "" ? at.required() : undefined),
  }),
  vsphereVolume: fields<v1.VsphereVirtualDiskVolumeSource>({ volumePath: required() }),
  photonPersistentDisk: fields<v1.PhotonPersistentDiskVolumeSource>({ pdID: required() }),
  portworxVolume: fields<v1.PortworxVolumeSource>({ volumeID: required() }),
  azureDisk,
  scaleIO: fields<Omit<v1.ScaleIOVolumeSource, "secretRef">>({
    gateway: required(),
    system: required(),
    volumeName: required(),
  }),
};

export const storageosNames = { volumeName: required(dnsLabel), volumeNamespace: optional(dnsLabel) };
