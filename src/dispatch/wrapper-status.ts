/** The changes to an AppWrapper's status for each step of its life. The wording that is not ours is MCAD's. */
import type { AppWrapper, AppWrapperCondition, AppWrapperStatus } from "../api/berth/app-wrapper.ts";
import { formatMicroTime } from "../api/time.ts";
import type { Eviction } from "../engine/engine.ts";
import { gpusIn } from "../model/amounts.ts";
import { unschedulableConditionOf } from "../model/pod.ts";
import { requestsOf } from "../model/shape.ts";
import { minAvailableOf, requeueWaitSeconds } from "../model/wrapper-times.ts";
import { REQUEUE_CONDITION } from "../model/wrapper.ts";
import { censusOf } from "./census.ts";
import type { Member } from "./tracker.ts";

/** A merge patch: `null` removes a field. */
export type StatusChange = { readonly [K in keyof AppWrapperStatus]?: AppWrapperStatus[K] | null };
type Step = Pick<AppWrapperCondition, "type" | "reason" | "message">;

const INIT: Step = { type: "Init" };
const QUEUED: Step = { type: "Queueing", reason: "AwaitingHeadOfLine" };
const TRIED: Step = { type: "HeadOfLine", reason: "FrontOfQueue." };
const RELEASED = { canrun: false, admission: null, doneItems: null } as const;
const NO_CAPACITY: Step = {
  type: "Backoff",
  reason: "AppWrapperNotRunnable.",
  message: "Insufficient resources to dispatch AppWrapper.",
};
const NO_QUOTA: Step = {
  type: "Backoff",
  reason: "quota limit exceeded",
  message: "Insufficient quota and/or resources to dispatch AppWrapper.",
};
const PREEMPTED = "Preempted";
const MOST_PENDING_PODS_LISTED = 20;

const tooFewPods = (message: string, hasUnboundPods: boolean): Step => ({
  type: REQUEUE_CONDITION,
  reason: hasUnboundPods ? "PodsFailedScheduling" : "MinPodsNotRunning",
  message,
});

/** It has lost its admission, and its items are still to be removed. */
export const isEvicted = ({ state, queuejobstate }: AppWrapperStatus): boolean =>
  state === "Pending" && (queuejobstate === REQUEUE_CONDITION || queuejobstate === PREEMPTED);

export class StatusSteps {
  private readonly wrapper: AppWrapper;
  private readonly status: AppWrapperStatus;
  private readonly priority: number;
  private readonly now: string;

  constructor(wrapper: AppWrapper, priority: number, nowMs: number) {
    this.wrapper = wrapper;
    this.status = wrapper.status ?? {};
    this.priority = priority;
    this.now = formatMicroTime(nowMs);
  }

  /** Clients match on MCAD's message, so the particulars get a condition of their own. */
  refused(message: string, isQuotaOn: boolean): StatusChange {
    const detail = { type: "Unschedulable", reason: "DoesNotFit", message };
    return {
      ...this.through(TRIED, detail, isQuotaOn ? NO_QUOTA : NO_CAPACITY),
      ...RELEASED,
      state: "Pending",
      message,
    };
  }

  admitted(admission: string): StatusChange {
    return { ...this.through(TRIED), state: "Pending", canrun: true, admission, message: null };
  }

  dispatched(): StatusChange {
    return {
      ...this.through({ type: "Dispatched", reason: "AppWrapperRunnable" }),
      state: "Running",
      message: null,
      template: minAvailableOf(this.wrapper) || null,
      requeueingTimeInSeconds: this.waitAfter(this.requeues),
      controllerfirstdispatchtimestamp: this.status.controllerfirstdispatchtimestamp ?? this.now,
    };
  }

  running(): StatusChange {
    return this.through({ type: "Running", reason: "PodsRunning" });
  }

  holdingCompletion(): StatusChange {
    return {
      ...this.through({ type: "RunningHoldCompletion", reason: "SomeItemsCompleted" }),
      state: "RunningHoldCompletion",
    };
  }

  completed(): StatusChange {
    return { ...this.through({ type: "Completed", reason: "PodsCompleted" }), ...RELEASED, state: "Completed" };
  }

  failed(message: string): StatusChange {
    return {
      ...this.through({ type: "Failed", reason: "ItemCreationFailure.", message }),
      ...RELEASED,
      state: "Failed",
      message,
    };
  }

  expired(message: string): StatusChange {
    const step = { type: REQUEUE_CONDITION, reason: "DispatchDeadlineExceeded", message };
    return { ...this.through(step), ...RELEASED, state: "Failed", message };
  }

  /** Stored before the items are removed, so that a restart finishes removing them. */
  evicted(cause: string, hasUnboundPods: boolean): StatusChange {
    const message = `requeued: ${cause}`;
    return {
      ...this.through(tooFewPods(message, hasUnboundPods)),
      ...RELEASED,
      state: "Pending",
      message,
      numberOfRequeueings: this.requeues + 1,
      requeueingTimeInSeconds: this.waitAfter(this.requeues + 1),
    };
  }

  /** Also stored first. It is not the wrapper's fault, so it uses up no requeue. */
  preempted({ kind: reason, message }: Eviction): StatusChange {
    return { ...this.through({ type: PREEMPTED, reason, message }), ...RELEASED, state: "Pending", message };
  }

  exhausted(cause: string, hasUnboundPods: boolean): StatusChange {
    const message = `${cause}, and maxNumRequeuings allows no more requeues`;
    const end = { type: "Deleted", reason: "MaxNumRequeuingsReached", message };
    return { ...this.through(tooFewPods(cause, hasUnboundPods), end), ...RELEASED, state: "Deleted", message };
  }

  requeued(): StatusChange {
    return this.through({ type: "Backoff", reason: "PreemptionTriggered", message: this.status.message }, QUEUED);
  }

  private get requeues(): number {
    return this.status.numberOfRequeueings ?? 0;
  }

  private waitAfter(requeues: number): number | null {
    return minAvailableOf(this.wrapper) > 0 ? requeueWaitSeconds(this.wrapper, requeues) : null;
  }

  /** Conditions are a history. A step that was taken before reuses its entry. */
  private through(...steps: Step[]): StatusChange {
    const { status, now } = this;
    const conditions = [...(status.conditions ?? [])];
    const isSameStep = steps.at(-1)?.type === status.queuejobstate;
    for (const step of conditions.length === 0 ? [INIT, QUEUED, ...steps] : steps) {
      const at = conditions.findIndex(({ type, reason }) => type === step.type && reason === step.reason);
      const lastTransitionMicroTime = (isSameStep && conditions[at]?.lastTransitionMicroTime) || now;
      conditions[at < 0 ? conditions.length : at] = {
        ...step,
        status: "True",
        lastUpdateMicroTime: now,
        lastTransitionMicroTime,
      };
    }
    return {
      conditions,
      queuejobstate: steps.at(-1)?.type,
      systempriority: this.priority,
      controllerfirsttimestamp: status.controllerfirsttimestamp ?? now,
    };
  }
}

/** As in MCAD, a zero is left out. */
export function podCounts(members: ReadonlySet<Member>, succeeded: number): StatusChange {
  const { pending, running, failed } = censusOf(members);
  const total = { cpu: 0, memory: 0, gpus: 0 };
  const unschedulable = [];
  for (const { pod, model } of members) {
    const condition = unschedulableConditionOf(pod);
    if (condition !== undefined && unschedulable.length < MOST_PENDING_PODS_LISTED) {
      const { type, status, reason, message } = condition;
      unschedulable.push({ podname: pod.metadata.name, conditions: [{ type, status, reason, message }] });
    }
    if (pod.status?.phase !== "Running" && pod.status?.phase !== "Succeeded") continue;
    const requests = model?.shape.requests ?? requestsOf(pod.spec);
    total.cpu += requests.get("cpu") ?? 0;
    total.memory += requests.get("memory") ?? 0;
    total.gpus += gpusIn(requests);
  }
  return {
    pending: pending || null,
    running: running || null,
    Succeeded: succeeded || null,
    failed: failed || null,
    totalcpu: total.cpu || null,
    totalmemory: total.memory || null,
    totalgpu: total.gpus || null,
    pendingpodconditions: unschedulable.length > 0 ? unschedulable : null,
  };
}
