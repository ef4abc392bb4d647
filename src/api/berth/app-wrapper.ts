import type { JsonObject } from "../json.ts";
import type { Resource } from "../resource.ts";
import type { PodCondition } from "../types/core-v1.ts";
import type { LabelSelector, ObjectMeta } from "../types/meta-v1.ts";
import type { Quantities } from "./queue.ts";

/** Any objects, queued as one workload. The names, odd capitals included, are MCAD's. */
export interface AppWrapper {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
  readonly spec?: AppWrapperSpec;
  readonly status?: AppWrapperStatus;
}

export interface AppWrapperSpec {
  readonly priority?: number;
  readonly priorityslope?: number;
  readonly resources?: AppWrapperResourceList;
  readonly schedulingSpec?: SchedulingSpec;
  readonly selector?: LabelSelector;
  readonly service?: AppWrapperService;
}

export interface AppWrapperResourceList {
  readonly GenericItems?: readonly GenericItem[];
}

export interface AppWrapperService {
  readonly spec?: JsonObject;
}

export interface GenericItem {
  readonly generictemplate?: JsonObject;
  readonly custompodresources?: readonly CustomPodResources[];
  readonly completionstatus?: string;
  readonly replicas?: number;
  readonly minavailable?: number;
  readonly allocated?: number;
  readonly priority?: number;
  readonly priorityslope?: number;
}

export interface CustomPodResources {
  readonly replicas: number;
  readonly requests: Quantities;
  readonly limits?: Quantities;
}

export interface SchedulingSpec {
  readonly minAvailable?: number;
  readonly nodeSelector?: Readonly<Record<string, string>>;
  readonly requeuing?: Requeuing;
  readonly dispatchDuration?: DispatchDuration;
}

export interface Requeuing {
  readonly timeInSeconds?: number;
  readonly initialTimeInSeconds?: number;
  readonly maxTimeInSeconds?: number;
  readonly growthType?: string;
  readonly numRequeuings?: number;
  readonly maxNumRequeuings?: number;
}

export interface DispatchDuration {
  readonly expected?: number;
  readonly limit?: number;
  readonly overrun?: boolean;
}

export type AppWrapperState = "Pending" | "Running" | "RunningHoldCompletion" | "Completed" | "Failed" | "Deleted";

export interface AppWrapperStatus {
  readonly state?: AppWrapperState;
  readonly queuejobstate?: string;
  readonly canrun?: boolean;
  readonly isdispatched?: boolean;
  /** The agent that a dispatcher has chosen. */
  readonly targetClusterName?: string;
  readonly pending?: number;
  readonly running?: number;
  readonly Succeeded?: number;
  readonly failed?: number;
  readonly template?: number;
  /** Why it waits, or why it failed. */
  readonly message?: string;
  readonly systempriority?: number;
  readonly controllerfirsttimestamp?: string;
  readonly controllerfirstdispatchtimestamp?: string;
  readonly conditions?: readonly AppWrapperCondition[];
  readonly pendingpodconditions?: readonly PendingPod[];
  readonly totalcpu?: number;
  readonly totalmemory?: number;
  readonly totalgpu?: number;
  readonly requeueingTimeInSeconds?: number;
  readonly numberOfRequeueings?: number;
  readonly filterignore?: boolean;
  readonly sender?: string;
  readonly local?: boolean;
  /** Berth's own: the signed record of the admission. */
  readonly admission?: string;
  /** Berth's own: the items that are done, as `group/kind/name`, while others are not. */
  readonly doneItems?: readonly string[];
}

export interface PendingPod {
  readonly podname?: string;
  readonly conditions?: readonly PodCondition[];
}

export interface AppWrapperCondition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastUpdateMicroTime?: string;
  readonly lastTransitionMicroTime?: string;
}

export const appWrappers: Resource<AppWrapper> = {
  group: "workload.codeflare.dev",
  version: "v1beta1",
  kind: "AppWrapper",
  plural: "appwrappers",
  namespaced: true,
};
