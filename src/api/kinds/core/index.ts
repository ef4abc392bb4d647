import type { Kind } from "../../kind.ts";
import { configMapKind, secretKind } from "./config-data.ts";
import { endpointsKind } from "./endpoints.ts";
import { eventV1Kind } from "./event-v1.ts";
import { eventKind } from "./event.ts";
import { limitRangeKind } from "./limit-range.ts";
import { namespaceKind } from "./namespace.ts";
import { nodeKind } from "./node.ts";
import { persistentVolumeClaimKind } from "./persistent-volume-claim.ts";
import { persistentVolumeKind } from "./persistent-volume.ts";
import { podTemplateKind } from "./pod-template.ts";
import { podKind } from "./pod/index.ts";
import { replicationControllerKind } from "./replication-controller.ts";
import { resourceQuotaKind } from "./resource-quota.ts";
import { serviceAccountKind } from "./service-account.ts";
import { serviceKind } from "./service/index.ts";

export { containerColumns, defaultPodTemplate, podTemplateWarnings, validatePodTemplate } from "./pod-template.ts";

/** All of `v1`, and the view of its events in `events.k8s.io/v1`. */
export const coreKinds: readonly Kind[] = [
  configMapKind,
  endpointsKind,
  eventKind,
  limitRangeKind,
  namespaceKind,
  nodeKind,
  persistentVolumeClaimKind,
  persistentVolumeKind,
  podKind,
  podTemplateKind,
  replicationControllerKind,
  resourceQuotaKind,
  secretKind,
  serviceAccountKind,
  serviceKind,
  eventV1Kind,
];
