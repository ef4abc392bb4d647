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

const item = object("One wrapped object.", {
  generictemplate: anyObject("A whole Kubernetes object, created in the wrapper's namespace on admission."),
  custompodresources: list(
    "The pods that the object will make. They stand in for its template at admission.",
    object(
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
  minavailable: int32(UNUSED),
  allocated: int32(UNUSED),
  priority: int32(UNUSED),
  priorityslope: float(UNUSED),
});

const schedulingSpec = object("How the workload is placed and kept running.", {
  minAvailable: count("How many pods must have started for the gang to count as assembled."),
  nodeSelector: map("Labels that the pods' nodes must have.", { type: "string" }),
  requeuing: object("When to requeue a workload that has too few pods.", {
    timeInSeconds: { ...int32("The wait before a requeue."), default: 300 },
    initialTimeInSeconds: int32("The first wait, in place of timeInSeconds."),
    maxTimeInSeconds: { ...int32("The longest wait; 0 sets no limit."), default: 0 },
    growthType: { ...text("How the wait grows: exponential, linear or none."), default: "exponential" },
    numRequeuings: { ...int32(UNUSED), default: 0 },
    maxNumRequeuings: { ...int32("How many requeues are allowed; 0 sets no limit."), default: 0 },
  }),
  dispatchDuration: object("How long the workload runs.", {
    expected: int32("An estimate, in seconds."),
    limit: int32("Seconds allowed since the first dispatch."),
    overrun: flag("Whether it may run past the limit."),
  }),
});

const selector = object("Selects the workload's pods.", {
  matchLabels: map("Labels that must be present.", { type: "string" }),
  matchExpressions: list(
    "Requirements that must all hold.",
    object(
      "A requirement on one label.",
      {
        key: text("The label."),
        operator: text("In, NotIn, Exists or DoesNotExist."),
        values: list("The values for In and NotIn.", { type: "string" }),
      },
      ["key", "operator"],
    ),
  ),
});

const spec = object(
  "What to run.",
  {
    priority: int32("Higher goes first."),
    priorityslope: float("Priority gained per second of waiting."),
    resources: object("The wrapped objects.", { GenericItems: list("Created in this order.", item) }),
    schedulingSpec,
    selector,
    service: object("A Service for the workload.", { spec: anyObject("The Service's spec.") }),
  },
  ["resources"],
);

const status = object("What Berth has done and seen.", {
  state: text("Pending, Running, RunningHoldCompletion, Completed, Failed or Deleted."),
  queuejobstate: text("The type of the latest step in conditions."),
  canrun: flag("The workload is admitted and holds room."),
  isdispatched: flag("The wrapper has been copied to another cluster."),
  pending: int32("Pods that are Pending."),
  running: int32("Pods that are Running."),
  Succeeded: int32("Pods that have succeeded."),
  failed: int32("Pods that have failed."),
  template: int32(UNUSED),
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
  object("Any objects, queued as one workload and created once all their pods fit.", { spec, status }, ["spec"]),
);
