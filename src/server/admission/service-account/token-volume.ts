import type { Draft } from "../../../api/object.ts";
import type { Container, PodSpec, Volume, VolumeMount } from "../../../api/types/core-v1.ts";

const PREFIX = "kube-api-access-";
const MOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount";

/** Kubernetes draws five letters for each pod. With one name for all, pods share these objects. */
const VOLUME: Draft<Volume> = {
  name: `${PREFIX}berth`,
  projected: {
    sources: [
      { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
      { configMap: { name: "kube-root-ca.crt", items: [{ key: "ca.crt", path: "ca.crt" }] } },
      {
        downwardAPI: {
          items: [{ path: "namespace", fieldRef: { apiVersion: "v1", fieldPath: "metadata.namespace" } }],
        },
      },
    ],
    defaultMode: 0o644,
  },
};
const VOLUMES = [VOLUME];

const mountsOf = (name: string): Draft<VolumeMount>[] => [{ name, readOnly: true, mountPath: MOUNT_PATH }];
const MOUNTS = mountsOf(VOLUME.name);

/** Says whether any container needed the mount. */
function mountIn(containers: Draft<Container>[] | undefined, mounts: Draft<VolumeMount>[]): boolean {
  let isMounted = false;
  for (const container of containers ?? []) {
    const own = container.volumeMounts;
    if (own?.some(({ mountPath }) => mountPath === MOUNT_PATH)) continue;
    container.volumeMounts = own ? [...own, ...mounts] : mounts;
    isMounted = true;
  }
  return isMounted;
}

/** Gives the token to each container that has nothing else at its path. */
export function mountToken(spec: Draft<PodSpec>): void {
  const existing = spec.volumes?.find(({ name }) => name.startsWith(PREFIX));
  const mounts = existing ? mountsOf(existing.name) : MOUNTS;
  const isInInit = mountIn(spec.initContainers, mounts);
  if ((mountIn(spec.containers, mounts) || isInInit) && !existing)
    spec.volumes = spec.volumes ? [...spec.volumes, VOLUME] : VOLUMES;
}
