import { visitContainers } from "../../../api/containers.ts";
import type { FieldPath } from "../../../api/field-path.ts";
import { ANY, volumeTypeOf } from "../../../api/legacy/security-policy/kind.ts";
import type { PodSpec, Volume } from "../../../api/types/core-v1.ts";
import type { PodSecurityPolicySpec as Policy } from "../../../api/types/extensions-v1beta1.ts";
import { ROOT_CA_CONFIG_MAP } from "../../../api/well-known.ts";

/** A service account's token came in a secret when policies were written. Now it comes as this. */
function isTokenVolume({ projected }: Volume): boolean {
  return (projected?.sources ?? [{}]).every(
    ({ serviceAccountToken, configMap, downwardAPI }) =>
      serviceAccountToken ||
      configMap?.name === ROOT_CA_CONFIG_MAP ||
      downwardAPI?.items?.every(({ fieldRef }) => fieldRef?.fieldPath === "metadata.namespace"),
  );
}

const segmentsOf = (path = ""): string[] => path.split("/").filter(Boolean);

function checkHostPath(
  { allowedHostPaths }: Policy,
  spec: PodSpec,
  volume: Volume,
  at: FieldPath,
  root: FieldPath,
): void {
  if (!volume.hostPath || !allowedHostPaths) return;
  const segments = segmentsOf(volume.hostPath.path);
  const matches = allowedHostPaths.filter(({ pathPrefix }) =>
    segmentsOf(pathPrefix).every((segment, index) => segment === segments[index]),
  );
  if (matches.length === 0)
    return at.child("hostPath").child("pathPrefix").invalid(volume.hostPath.path, "is not allowed to be used");
  if (matches.some(({ readOnly }) => !readOnly)) return;
  visitContainers(spec, root, ({ volumeMounts = [] }, here) => {
    for (const [index, { name, readOnly }] of volumeMounts.entries())
      if (name === volume.name && !readOnly)
        here.child("volumeMounts").at(index).child("readOnly").invalid(false, "must be read-only");
  });
}

export function checkVolumes(policy: Policy, spec: PodSpec, root: FieldPath): void {
  const { volumes: allowed = [], allowedFlexVolumes, allowedCSIDrivers } = policy;
  for (const [index, volume] of (spec.volumes ?? []).entries()) {
    const at = root.child("volumes").at(index);
    const { name: _, ...sources } = volume;
    const refused = Object.entries(sources).find(
      ([source, value]) => value !== undefined && !allowed.includes(ANY) && !allowed.includes(volumeTypeOf(source)),
    )?.[0];
    if (refused && !(refused === "projected" && allowed.includes("secret") && isTokenVolume(volume))) {
      at.invalid(volumeTypeOf(refused), `${volumeTypeOf(refused)} volumes are not allowed to be used`);
      continue;
    }
    checkHostPath(policy, spec, volume, at, root);
    const { flexVolume, csi } = volume;
    if (flexVolume && allowedFlexVolumes?.every(({ driver }) => driver !== flexVolume.driver))
      at.child("driver").invalid(flexVolume.driver, "Flexvolume driver is not allowed to be used");
    if (csi && allowedCSIDrivers?.every(({ name }) => name !== csi.driver))
      at.child("csi").child("driver").invalid(csi.driver, "Inline CSI driver is not allowed to be used");
  }
}
