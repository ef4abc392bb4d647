/** `berth/apply`. */
import { appWrapperCrd } from "../api/berth/app-wrapper-crd.ts";
import type * as wrapper from "../api/berth/app-wrapper.ts";
import { queueCrd } from "../api/berth/queue-crd.ts";
import type { Queue, QueueSpec } from "../api/berth/queue.ts";
import { quotaSubtreeCrd } from "../api/berth/quota-subtree-crd.ts";
import type { QuotaChild, QuotaSubtree, QuotaSubtreeSpec } from "../api/berth/quota-subtree.ts";
import type { AppWrapperNames } from "../client/apply/app-wrapper-names.ts";
import { builtInGroups } from "../client/apply/groups.ts";
import type { Builder } from "../client/apply/types.ts";
import { ownKind, ownPart } from "./objects/custom-builders.ts";

export type { Input } from "../api/input.ts";
export type { AppWrapperNames } from "../client/apply/app-wrapper-names.ts";
export type { Builder, Configured } from "../client/apply/types.ts";
export { builderFor, extract, type KindBuilder } from "./objects/custom-builders.ts";

export const {
  admissionregistrationV1,
  apiextensionsV1,
  apiregistrationV1,
  appsV1,
  authenticationV1,
  authorizationV1,
  autoscalingV1,
  autoscalingV2,
  batchV1,
  certificatesV1,
  coordinationV1,
  coreV1,
  discoveryV1,
  eventsV1,
  extensionsV1beta1,
  flowcontrolV1,
  metaV1,
  networkingV1,
  nodeV1,
  policyV1,
  rbacV1,
  resourceV1,
  resourceV1alpha2,
  resourceV1alpha3,
  schedulingV1,
  storageV1,
} = builtInGroups;

const part = <T>(...path: string[]): (() => Builder<T, AppWrapperNames>) => ownPart(appWrapperCrd, ...path);

export const appWrapper = ownKind<wrapper.AppWrapper, AppWrapperNames>(appWrapperCrd);
export const appWrapperSpec = part<wrapper.AppWrapperSpec>("spec");
export const appWrapperService = part<wrapper.AppWrapperService>("spec", "service");
export const appWrapperResourceList = part<wrapper.AppWrapperResourceList>("spec", "resources");
export const appWrapperGenericResource = part<wrapper.GenericItem>("spec", "resources", "GenericItems");
export const customPodResourceTemplate = part<wrapper.CustomPodResources>(
  "spec",
  "resources",
  "GenericItems",
  "custompodresources",
);
export const schedulingSpecTemplate = part<wrapper.SchedulingSpec>("spec", "schedulingSpec");
export const requeuingTemplate = part<wrapper.Requeuing>("spec", "schedulingSpec", "requeuing");
export const dispatchDurationSpec = part<wrapper.DispatchDuration>("spec", "schedulingSpec", "dispatchDuration");
export const appWrapperStatus = part<wrapper.AppWrapperStatus>("status");
export const appWrapperCondition = part<wrapper.AppWrapperCondition>("status", "conditions");
export const pendingPodSpec = part<wrapper.PendingPod>("status", "pendingpodconditions");

export const queue = ownKind<Queue>(queueCrd);
export const queueSpec = ownPart<QueueSpec>(queueCrd, "spec");

export const quotaSubtree = ownKind<QuotaSubtree>(quotaSubtreeCrd);
export const quotaSubtreeSpec = ownPart<QuotaSubtreeSpec>(quotaSubtreeCrd, "spec");
export const quotaChild = ownPart<QuotaChild>(quotaSubtreeCrd, "spec", "children");
