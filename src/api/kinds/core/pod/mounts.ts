import type { FieldPath } from "../../../field-path.ts";
import type { Container, VolumeDevice, VolumeMount } from "../../../types/core-v1.ts";
import { oneOf } from "../../../validation/rules.ts";
import { descendingPath } from "../shared-rules.ts";
import type { VolumesByName } from "./volumes.ts";

const propagation = oneOf("Bidirectional", "HostToContainer", "None");
const recursiveReadOnlyMode = oneOf("Disabled", "Enabled", "IfPossible");

/** Kubernetes reports these at the list, without the mount's index. */
function validateMountOptions(mount: VolumeMount, container: Container, at: FieldPath): void {
  const { subPath, subPathExpr, mountPropagation, recursiveReadOnly } = mount;
  if (subPath) descendingPath(subPath, at.child("subPath"));
  if (subPathExpr) descendingPath(subPathExpr, at.child("subPathExpr"));
  if (mountPropagation !== undefined) propagation(mountPropagation, at.child("mountPropagation"));
  if (mountPropagation === "Bidirectional" && !container.securityContext?.privileged)
    at.child("mountPropagation").forbidden(
      "Bidirectional mount propagation is available only to privileged containers",
    );
  if (recursiveReadOnly === undefined) return;
  const modeAt = at.child("recursiveReadOnly");
  recursiveReadOnlyMode(recursiveReadOnly, modeAt);
  if (recursiveReadOnly !== "Enabled" && recursiveReadOnly !== "IfPossible") return;
  if (!mount.readOnly) modeAt.forbidden("may only be specified when readOnly is true");
  if ((mountPropagation ?? "None") !== "None")
    modeAt.forbidden("may only be specified when mountPropagation is None or not specified");
}

/** The names and paths that one of a container's two lists takes, and the other may not. */
interface Taken {
  readonly names: ReadonlySet<string>;
  readonly paths: ReadonlySet<string>;
}

function takenBy(list: readonly (VolumeMount | VolumeDevice)[] = []): Taken {
  const pathByName = new Map(list.map((item) => [item.name, "mountPath" in item ? item.mountPath : item.devicePath]));
  return { names: new Set(pathByName.keys()), paths: new Set(pathByName.values()) };
}

export function validateMounts(container: Container, volumes: VolumesByName, listAt: FieldPath): void {
  const devices = container.volumeDevices && takenBy(container.volumeDevices);
  const paths = new Set<string>();
  container.volumeMounts?.forEach((mount, i) => {
    const { name, mountPath } = mount;
    const at = listAt.at(i);
    if (!name) at.child("name").required();
    if (!volumes.has(name)) at.child("name").notFound(name);
    if (!mountPath) at.child("mountPath").required();
    if (paths.has(mountPath)) at.child("mountPath").invalid(mountPath, "must be unique");
    paths.add(mountPath);
    if (devices?.names.has(name)) at.child("name").invalid(name, "must not already exist in volumeDevices");
    if (devices?.paths.has(mountPath))
      at.child("mountPath").invalid(mountPath, "must not already exist as a path in volumeDevices");
    if (mount.subPath && mount.subPathExpr)
      at.child("subPathExpr").invalid(mount.subPathExpr, "subPathExpr and subPath are mutually exclusive");
    validateMountOptions(mount, container, listAt);
  });
}

export function validateDevices(container: Container, volumes: VolumesByName, listAt: FieldPath): void {
  const mounts = takenBy(container.volumeMounts);
  const names = new Set<string>();
  const paths = new Set<string>();
  container.volumeDevices?.forEach(({ name, devicePath }, i) => {
    const nameAt = listAt.at(i).child("name");
    const volume = volumes.get(name);
    if (!name) nameAt.required();
    if (names.has(name)) nameAt.invalid(name, "must be unique");
    names.add(name);
    if (!volume) nameAt.notFound(name);
    else if (!volume.persistentVolumeClaim && !volume.ephemeral)
      nameAt.invalid(name, "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode");
    if (mounts.names.has(name)) nameAt.invalid(name, "must not already exist in volumeMounts");

    const pathAt = listAt.at(i).child("devicePath");
    if (!devicePath) pathAt.required();
    if (paths.has(devicePath)) pathAt.invalid(devicePath, "must be unique");
    if (devicePath.split("/").includes("..")) pathAt.invalid(devicePath, "can not contain backsteps ('..')");
    else paths.add(devicePath);
    if (mounts.paths.has(devicePath)) pathAt.invalid(devicePath, "must not already exist as a path in volumeMounts");
  });
}
