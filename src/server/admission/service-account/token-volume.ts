import { TOKEN_VOLUME, TOKEN_VOLUME_PREFIX } from "../../../api/kinds/core/pod/token-volume.ts";
import type { Draft } from "../../../api/object.ts";
import type { Container, PodSpec, VolumeMount } from "../../../api/types/core-v1.ts";

const MOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount";

const VOLUMES = [TOKEN_VOLUME];

const mountsOf = (name: string): Draft<VolumeMount>[] => [{ name, readOnly: true, mountPath: MOUNT_PATH }];
const MOUNTS = mountsOf(TOKEN_VOLUME.name);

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
  const existing = spec.volumes?.find(({ name }) => name.startsWith(TOKEN_VOLUME_PREFIX));
  const mounts = existing ? mountsOf(existing.name) : MOUNTS;
  const isInInit = mountIn(spec.initContainers, mounts);
  if ((mountIn(spec.containers, mounts) || isInInit) && !existing)
    spec.volumes = spec.volumes ? [...spec.volumes, TOKEN_VOLUME] : VOLUMES;
}
