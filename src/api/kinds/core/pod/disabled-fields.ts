/** Kubernetes 1.34 drops the fields of features that are off by default, and so does Berth. */
import type { Draft } from "../../../object.ts";
import type { Container, PodSpec, PodStatus } from "../../../types/core-v1.ts";

export function dropDisabledContainerFields(container: Draft<Container>): void {
  if (container.restartPolicyRules) delete container.restartPolicyRules;
  const { lifecycle } = container;
  if (lifecycle?.stopSignal !== undefined) {
    delete lifecycle.stopSignal;
    if (!lifecycle.postStart && !lifecycle.preStop) delete container.lifecycle;
  }
  for (const { valueFrom } of container.env ?? []) if (valueFrom?.fileKeyRef) delete valueFrom.fileKeyRef;
}

export function dropDisabledPodFields(spec: Draft<PodSpec>): void {
  if (spec.hostnameOverride !== undefined) delete spec.hostnameOverride;
  for (const volume of spec.volumes ?? []) {
    if (volume.image) delete volume.image;
    for (const source of volume.projected?.sources ?? []) {
      if (source.clusterTrustBundle) delete source.clusterTrustBundle;
      if (source.podCertificate) delete source.podCertificate;
    }
  }
}

export function dropDisabledStatusFields(status: Draft<PodStatus>): void {
  if (status.extendedResourceClaimStatus) delete status.extendedResourceClaimStatus;
  for (const statuses of [status.containerStatuses, status.initContainerStatuses, status.ephemeralContainerStatuses])
    for (const container of statuses ?? [])
      if (container.allocatedResourcesStatus) delete container.allocatedResourcesStatus;
}
