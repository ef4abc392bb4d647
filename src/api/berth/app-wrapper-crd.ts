import { appWrappers } from "./app-wrapper.ts";
import {
  AGE_COLUMN,
  anyObject,
  condition,
  count,
  definitionOf,
  flag,
  float,
  int32,
  int64,
  list,
  map,
  object,
  quantities,
  text,
  time,
  UNUSED,
} from "./schema.ts";

/** Keeps unknown fields, so that they can be refused: see `unknown-fields.ts`. */
const watched: typeof object = (...args) => ({ ...object(...args), "x-kubernetes-preserve-unknown-fields": true });

const item = watched("One wrapped object.", {
  generictemplate: anyObject("A whole Kubernetes object, created in the wrapper's namespace on admission."),
  custompodresources: list(
    "The pods that the object will make. They stand in for its template at admission.",
    watched(
      "Pods of one size.",
      {
        replicas: count("How many pods."),
        requests: quantities("What each pod requests."),
        limits: quantities("Stands in for a request that is zero or absent."),
      },
      ["replicas", "requests"],
    ),
  ),
  completionstatus: text("Condition types, separated by commas. The object is done when one of them is true."),
  replicas: int32(UNUSED),
  minavailable: int32("Its share of schedulingSpec.minAvailable, if that is not set."),
  allocated: int32(UNUSED),
  priority: int32("The highest stands for the wrapper's, if that is not set."),
  priorityslope: float("The highest stands for the wrapper's, if that is not set."),
});

const schedulingSpec = watched("How the workload is placed and kept running.", {
  minAvailable: count("With fewer pods Running or Succeeded, the wrapper is requeued; 0 checks nothing."),
  nodeSelector: map("Labels that the pods' nodes must have.", { type: "string" }),
  requeuing: watched("When to requeue a workload that has too few pods.", {
    timeInSeconds: { ...int32("The wait before a requeue."), default: 300 },
    initialTimeInSeconds: int32("The first wait, in place of timeInSeconds."),
    maxTimeInSeconds: { ...int32("The longest wait; 0 sets no limit."), default: 0 },
    growthType: { ...text("How the wait grows: exponential, linear or none."), default: "exponential" },
    numRequeuings: { ...int32("Requeues that count as used already."), default: 0 },
    maxNumRequeuings: { ...int32("How many requeues are allowed; 0 sets no limit."), default: 0 },
  }),
  dispatchDuration: watched("How long the workload runs.", {
    expected: int32("An estimate, in seconds."),
    limit: int32("Seconds allowed since the first dispatch."),
    overrun: flag("Whether it may run past the limit."),
  }),
});

const selector = watched("Pods of the namespace that count as the wrapper's though they lack its label.", {
  matchLabels: map("Labels that must be present.", { type: "string" }),
  matchExpressions: list(
    "Requirements that must all hold.",
    watched(
      "A requirement on one label.",
      {
        key: text("The label."),
        operator: { ...text("How the label is tested."), enum: ["In", "NotIn", "Exists", "DoesNotExist"] },
        values: list("The values for In and NotIn.", { type: "string" }),
      },
      ["key", "operator"],
    ),
  ),
});

export const appWrapperSpecSchema = watched(
  "What to run.",
  {
    priority: int32("Higher goes first."),
    priorityslope: float("Priority gained per second of waiting."),
    resources: watched("The wrapped objects.", {
      GenericItems: list("Created in this order.", item),
      Items: { ...list("Removed: use GenericItems.", anyObject("Refused.")), maxItems: 0 },
    }),
    schedulingSpec,
    selector,
    service: watched("A Service of the wrapper's name, which selects its pods by default.", {
      spec: anyObject("The Service's spec."),
    }),
  },
  ["resources"],
);

const status = object("What Berth has done and seen.", {
  state: text("Pending, Running, RunningHoldCompletion, Completed, Failed or Deleted."),
  queuejobstate: text("The type of the latest step in conditions."),
  canrun: flag("The workload is admitted and holds room."),
  isdispatched: flag("Another cluster has admitted a copy of the wrapper."),
  targetClusterName: text("The cluster that a dispatcher has chosen for it."),
  pending: int32("Pods that are Pending."),
  running: int32("Pods that are Running."),
  Succeeded: int32("Pods that have succeeded."),
  failed: int32("Pods that have failed."),
  template: int32("The minAvailable in effect."),
  message: text("Why the workload waits, or why it failed."),
  systempriority: float("The priority in effect."),
  controllerfirsttimestamp: time("When the wrapper was first seen."),
  controllerfirstdispatchtimestamp: time("When its objects were first created."),
  conditions: list(
    "The steps taken so far.",
    condition({
      lastUpdateMicroTime: time("When the step was last taken."),
      lastTransitionMicroTime: time("When the wrapper last came to this step from another."),
    }),
  ),
  pendingpodconditions: list(
    "Pods that cannot be scheduled.",
    object("One pod.", {
      podname: text("The pod's name."),
      conditions: list(
        "The pod's conditions.",
        condition({
          lastProbeTime: time("When it was last checked."),
          lastTransitionTime: time("When it last changed."),
        }),
      ),
    }),
  ),
  totalcpu: int64("Millicores requested by Running and Succeeded pods."),
  totalmemory: int64("Bytes of memory requested by Running and Succeeded pods."),
  totalgpu: int64("GPUs requested by Running and Succeeded pods."),
  requeueingTimeInSeconds: int32("The current wait before a requeue."),
  numberOfRequeueings: int32("Requeues so far."),
  filterignore: flag(UNUSED),
  sender: text(UNUSED),
  local: flag(UNUSED),
  admission: text("The signed record of the admission: the attempt and its slots."),
  doneItems: list("The items that have met their completionstatus, while others have not.", text("group/kind/name")),
});

export const appWrapperCrd = definitionOf(
  appWrappers,
  [
    { name: "State", type: "string", jsonPath: ".status.state" },
    { name: "Priority", type: "integer", jsonPath: ".spec.priority" },
    { name: "Running", type: "integer", jsonPath: ".status.running" },
    AGE_COLUMN,
    { name: "Message", type: "string", jsonPath: ".status.message", priority: 1 },
  ],
  object(
    "Any objects, queued as one workload and created once all their pods fit.",
    { spec: appWrapperSpecSchema, status },
    ["spec"],
  ),
);
