import type { Stored } from "../../api/object.ts";
import type { StatefulSet } from "../../api/types/apps-v1.ts";
import type { PersistentVolumeClaim, Pod } from "../../api/types/core-v1.ts";
import { REVISION_LABEL } from "../shared/history.ts";

/** The ordinals that the set should have pods for: from `start` up to but not including `end`. */
export function rangeOf({ spec: { ordinals, replicas = 1 } }: StatefulSet): {
  readonly start: number;
  readonly end: number;
} {
  const start = ordinals?.start ?? 0;
  return { start, end: start + replicas };
}

/** Absent if the pod's name is not one that the set would give. */
export function ordinalOf(set: StatefulSet, pod: Pod): number | undefined {
  const [, parent, ordinal] = /^(.*)-(0|[1-9]\d*)$/.exec(pod.metadata.name ?? "") ?? [];
  return parent === set.metadata.name ? Number(ordinal) : undefined;
}

export function identityLabels(set: StatefulSet, ordinal: number): Record<string, string> {
  return {
    "statefulset.kubernetes.io/pod-name": `${set.metadata.name}-${ordinal}`,
    "apps.kubernetes.io/pod-index": `${ordinal}`,
  };
}

/** The claims of one ordinal, by the name of the volume that each backs. */
export function claimsOf(
  set: Stored<StatefulSet>,
  ordinal: number,
): Map<string, PersistentVolumeClaim & { metadata: { name: string } }> {
  const { name: setName, namespace } = set.metadata;
  return new Map(
    (set.spec.volumeClaimTemplates ?? []).map(({ metadata: { name = "", labels, annotations, finalizers }, spec }) => {
      const metadata = {
        namespace,
        name: `${name}-${setName}-${ordinal}`,
        labels: { ...labels, ...set.spec.selector.matchLabels },
        annotations,
        finalizers,
      };
      return [name, { metadata, spec }];
    }),
  );
}

export function withIdentity(
  set: Stored<StatefulSet>,
  { metadata, spec }: Pod,
  ordinal: number,
  revision: string,
): Pod {
  const name = `${set.metadata.name}-${ordinal}`;
  const claims = claimsOf(set, ordinal);
  const volumes = [
    ...[...claims].map(([volume, claim]) => ({
      name: volume,
      persistentVolumeClaim: { claimName: claim.metadata.name },
    })),
    ...(spec.volumes ?? []).filter((volume) => !claims.has(volume.name)),
  ];
  return {
    metadata: {
      ...metadata,
      name,
      labels: { ...metadata.labels, ...identityLabels(set, ordinal), [REVISION_LABEL]: revision },
    },
    spec: { ...spec, hostname: name, subdomain: set.spec.serviceName, volumes },
  };
}
