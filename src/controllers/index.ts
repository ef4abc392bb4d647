import type { Runtime } from "../client/runtime.ts";
import { startAutoscaler } from "./autoscaler/index.ts";
import { startClusterRoleAggregation } from "./cluster-role-aggregation.ts";
import { startCronJobController } from "./cron-job.ts";
import { startDaemonSetController } from "./daemon-set/index.ts";
import { startDeploymentController } from "./deployment/index.ts";
import { startDeviceTaintEviction } from "./device-taint-eviction.ts";
import { startDisruptionController } from "./disruption.ts";
import { startEndpointsController } from "./endpoints/endpoints.ts";
import { startEndpointSliceMirroring } from "./endpoints/mirroring.ts";
import { startEndpointSliceController } from "./endpoints/slices.ts";
import { startEventExpiry, startTtlAfterFinished } from "./expiry.ts";
import { startGarbageCollector } from "./garbage-collector.ts";
import { startJobController } from "./job/index.ts";
import { startRootCaPublisher, startServiceAccountController } from "./namespace-defaults.ts";
import { startNamespaceController } from "./namespace.ts";
import { startNodeLifecycleController } from "./node-lifecycle/index.ts";
import type { ControllerOptions } from "./options.ts";
import { startPodGc } from "./pod-gc.ts";
import { startReplicaSetController, startReplicationController } from "./replica-set/index.ts";
import { startResourceClaimController } from "./resource-claim/index.ts";
import { startResourceQuotaController } from "./resource-quota.ts";
import { startJobRetention } from "./job-retention.ts";
import { startTokenController } from "./service-account-token.ts";
import { startStatefulSetController } from "./stateful-set/index.ts";
import { startTaintEviction } from "./taint-eviction.ts";
import { startVolumeBinder } from "./volume-binder/index.ts";
import { startAttributesClassProtection, startClaimProtection, startVolumeProtection } from "./volume-protection.ts";

export type { ControllerOptions };

/** Starts a controller, which runs until the runtime's signal aborts. */
export type Controller = (runtime: Runtime, options?: ControllerOptions) => void;

/** By kube-controller-manager's short names. `event-ttl` does what etcd does for Kubernetes, which has no `job-retention`. */
export const controllers = {
  "clusterrole-aggregation": startClusterRoleAggregation,
  cronjob: startCronJobController,
  daemonset: startDaemonSetController,
  deployment: startDeploymentController,
  "device-taint-eviction": startDeviceTaintEviction,
  disruption: startDisruptionController,
  endpoint: startEndpointsController,
  endpointslice: startEndpointSliceController,
  endpointslicemirroring: startEndpointSliceMirroring,
  "event-ttl": startEventExpiry,
  garbagecollector: startGarbageCollector,
  horizontalpodautoscaling: startAutoscaler,
  job: startJobController,
  "job-retention": startJobRetention,
  namespace: startNamespaceController,
  nodelifecycle: startNodeLifecycleController,
  "persistentvolume-binder": startVolumeBinder,
  podgc: startPodGc,
  "pv-protection": startVolumeProtection,
  "pvc-protection": startClaimProtection,
  replicaset: startReplicaSetController,
  replicationcontroller: startReplicationController,
  "resource-claim": startResourceClaimController,
  resourcequota: startResourceQuotaController,
  "root-ca-cert-publisher": startRootCaPublisher,
  serviceaccount: startServiceAccountController,
  "serviceaccount-token": startTokenController,
  statefulset: startStatefulSetController,
  "taint-eviction": startTaintEviction,
  "ttl-after-finished": startTtlAfterFinished,
  "volumeattributesclass-protection": startAttributesClassProtection,
} satisfies Record<string, Controller>;

/**
 * Reads a list such as `*,-nodelifecycle`: `*` is every controller, `NAME` adds one and `-NAME` leaves one out,
 * wherever it stands.
 */
export function selectControllers<Start>(list: string, table: Readonly<Record<string, Start>>): Start[] {
  const words = list
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);
  const unknown = words.find((word) => word !== "*" && !Object.hasOwn(table, word.replace(/^-/, "")));
  if (unknown !== undefined) {
    const names = Object.keys(table).sort().join(", ");
    throw new Error(`there is no controller ${JSON.stringify(unknown.replace(/^-/, ""))}; choose from *, ${names}`);
  }
  return Object.entries(table)
    .filter(([name]) => (words.includes("*") || words.includes(name)) && !words.includes(`-${name}`))
    .map(([, start]) => start);
}
