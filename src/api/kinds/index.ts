import type { Kind } from "../kind.ts";
import { admissionPolicyBindingKind, admissionPolicyKind } from "./admissionregistration/policies.ts";
import {
  mutatingWebhookConfigurationKind,
  validatingWebhookConfigurationKind,
} from "./admissionregistration/webhook-configurations.ts";
import { controllerRevisionKind } from "./apps/controller-revision.ts";
import { daemonSetKind } from "./apps/daemon-set.ts";
import { deploymentKind } from "./apps/deployment.ts";
import { replicaSetKind } from "./apps/replica-set.ts";
import { statefulSetKind } from "./apps/stateful-set.ts";
import { autoscalerKind, autoscalerV1Kind } from "./autoscaling/horizontal-pod-autoscaler.ts";
import { cronJobKind } from "./batch/cron-job.ts";
import { jobKind } from "./batch/job.ts";
import { signingRequestKind } from "./certificates/signing-request.ts";
import { leaseKind } from "./coordination/lease.ts";
import { coreKinds } from "./core/index.ts";
import { endpointSliceKind } from "./discovery/endpoint-slice.ts";
import { ingressClassKind } from "./networking/ingress-class.ts";
import { ingressKind } from "./networking/ingress.ts";
import { ipAddressKind } from "./networking/ip-address.ts";
import { networkPolicyKind } from "./networking/network-policy.ts";
import { serviceCidrKind } from "./networking/service-cidr.ts";
import { runtimeClassKind } from "./node/runtime-class.ts";
import { podDisruptionBudgetKind } from "./policy/pod-disruption-budget.ts";
import { clusterRoleBindingKind, roleBindingKind } from "./rbac/bindings.ts";
import { clusterRoleKind, roleKind } from "./rbac/roles.ts";
import { resourceKinds } from "./resource/index.ts";
import { priorityClassKind } from "./scheduling/priority-class.ts";
import { csiDriverKind, csiNodeKind, csiStorageCapacityKind } from "./storage/csi.ts";
import { storageClassKind } from "./storage/storage-class.ts";
import { volumeAttachmentKind } from "./storage/volume-attachment.ts";
import { volumeAttributesClassKind } from "./storage/volume-attributes-class.ts";

/** Groups in the order of Kubernetes' discovery, and a resource's preferred version first. */
export const builtInKinds: readonly Kind[] = [
  ...coreKinds,
  controllerRevisionKind,
  daemonSetKind,
  deploymentKind,
  replicaSetKind,
  statefulSetKind,
  autoscalerKind,
  autoscalerV1Kind,
  cronJobKind,
  jobKind,
  signingRequestKind,
  ingressClassKind,
  ingressKind,
  ipAddressKind,
  networkPolicyKind,
  serviceCidrKind,
  podDisruptionBudgetKind,
  clusterRoleBindingKind,
  clusterRoleKind,
  roleBindingKind,
  roleKind,
  csiDriverKind,
  csiNodeKind,
  csiStorageCapacityKind,
  storageClassKind,
  volumeAttachmentKind,
  volumeAttributesClassKind,
  mutatingWebhookConfigurationKind,
  admissionPolicyKind,
  admissionPolicyBindingKind,
  validatingWebhookConfigurationKind,
  priorityClassKind,
  leaseKind,
  runtimeClassKind,
  endpointSliceKind,
  ...resourceKinds,
];
