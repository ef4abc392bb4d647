/** Kubernetes 1.34 drops the fields of features that are off by default, and so does Berth. */
import { unlessEmpty } from "../../../collections.ts";
import { CONTAINER_LISTS, isSidecar } from "../../../containers.ts";
import type { Draft } from "../../../object.ts";
import type { Container, PodSpec, PodStatus } from "../../../types/core-v1.ts";
import type { ObjectMeta } from "../../../types/meta-v1.ts";

export function dropDisabledContainerFields(container: Draft<Container>): void {
  if (container.restartPolicyRules) delete container.restartPolicyRules;
  const { lifecycle } = container;
  if (lifecycle?.stopSignal !== undefined) {
    delete lifecycle.stopSignal;
    if (!lifecycle.postStart && !lifecycle.preStop) delete container.lifecycle;
  }
  for (const { valueFrom } of container.env ?? []) if (valueFrom?.fileKeyRef) delete valueFrom.fileKeyRef;
}

function dropImageVolumes(spec: Draft<PodSpec>): void {
  const dropped = new Set(spec.volumes?.filter((volume) => volume.image).map((volume) => volume.name));
  spec.volumes = unlessEmpty(spec.volumes?.filter((volume) => !volume.image));
  for (const container of CONTAINER_LISTS.flatMap((list) => spec[list] ?? []))
    container.volumeMounts &&= unlessEmpty(container.volumeMounts.filter(({ name }) => !dropped.has(name)));
}

function dropRestartPolicy(container: Draft<Container>): void {
  if (container.restartPolicy !== undefined) delete container.restartPolicy;
}

export function dropDisabledPodFields(spec: Draft<PodSpec>): void {
  if (spec.hostnameOverride !== undefined) delete spec.hostnameOverride;
  spec.containers.forEach(dropRestartPolicy);
  spec.ephemeralContainers?.forEach(dropRestartPolicy);
  for (const container of spec.initContainers ?? []) if (!isSidecar(container)) dropRestartPolicy(container);
  if (spec.volumes?.some((volume) => volume.image)) dropImageVolumes(spec);
  for (const volume of spec.volumes ?? []) {
    for (const source of volume.projected?.sources ?? []) {
      if (source.clusterTrustBundle) delete source.clusterTrustBundle;
      if (source.podCertificate) delete source.podCertificate;
    }
  }
}

const INIT_CONTAINER_ANNOTATIONS = ["alpha", "beta"].flatMap((stage) =>
  ["init-containers", "init-container-statuses"].map((name) => `pod.${stage}.kubernetes.io/${name}`),
);

/** Init containers were once annotations, which an old kubelet would still obey. */
export function dropInitContainerAnnotations(metadata: Draft<ObjectMeta>): void {
  const { annotations } = metadata;
  if (!annotations || !INIT_CONTAINER_ANNOTATIONS.some((key) => key in annotations)) return;
  for (const key of INIT_CONTAINER_ANNOTATIONS) delete annotations[key];
  if (Object.keys(annotations).length === 0) delete metadata.annotations;
}

export function dropDisabledStatusFields(status: Draft<PodStatus>): void {
  for (const statuses of [status.containerStatuses, status.initContainerStatuses, status.ephemeralContainerStatuses])
    for (const container of statuses ?? [])
      if (container.allocatedResourcesStatus) delete container.allocatedResourcesStatus;
}
