import { allContainers } from "../../../api/containers.ts";
import { claimNamesOf } from "../../../api/pod-claims.ts";
import type { Pod, PodSpec } from "../../../api/types/core-v1.ts";

type Names = (string | undefined)[];

/** Whatever can name a Secret or a ConfigMap, in one shape. */
function sourcesOf(spec: PodSpec): { readonly secret?: string; readonly configMap?: string }[] {
  const containers = allContainers(spec);
  return [
    ...(spec.imagePullSecrets ?? []).map(({ name }) => ({ secret: name })),
    ...containers.flatMap(({ env = [], envFrom = [] }) => [
      ...envFrom.map((from) => ({ secret: from.secretRef?.name, configMap: from.configMapRef?.name })),
      ...env.map(({ valueFrom: from }) => ({
        secret: from?.secretKeyRef?.name,
        configMap: from?.configMapKeyRef?.name,
      })),
    ]),
    ...(spec.volumes ?? []).flatMap(({ secret, configMap, projected }) => [
      { secret: secret?.secretName, configMap: configMap?.name },
      ...(projected?.sources ?? []).map((from) => ({ secret: from.secret?.name, configMap: from.configMap?.name })),
    ]),
  ];
}

/** By `group/resource`: the objects in its own namespace that a pod needs its node to read. */
export const NAMES_USED_BY: ReadonlyMap<string, (pod: Pod) => Readonly<Names>> = new Map([
  ["/secrets", ({ spec }: Pod): Names => sourcesOf(spec).map(({ secret }) => secret)],
  ["/configmaps", ({ spec }: Pod): Names => sourcesOf(spec).map(({ configMap }) => configMap)],
  ["resource.k8s.io/resourceclaims", (pod: Pod): Names => [...claimNamesOf(pod)]],
]);
