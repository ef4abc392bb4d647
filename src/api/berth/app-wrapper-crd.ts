import { qualifiedName } from "../resource.ts";
import type { CustomResourceDefinition, JSONSchemaProps } from "../types/apiextensions-v1.ts";
import { appWrappers } from "./app-wrapper.ts";

type Schema = JSONSchemaProps;

const scalar =
  (type: string, format?: string) =>
  (description: string): Schema => ({ description, type, ...(format && { format }) });
const text = scalar("string");
const time = scalar("string", "date-time");
const flag = scalar("boolean");
const int32 = scalar("integer", "int32");
const int64 = scalar("integer", "int64");
const float = scalar("number");
const count = (description: string): Schema => ({ ...int32(description), minimum: 0 });
const list = (description: string, items: Schema): Schema => ({ description, type: "array", items });
const map = (description: string, values: Schema): Schema => ({
  description,
  type: "object",
  additionalProperties: values,
});
const object = (description: string, properties: Record<string, Schema>, required?: string[]): Schema => ({
  description,
  type: "object",
  properties,
  ...(required && { required }),
});
const anyObject = (description: string): Schema => ({
  description,
  type: "object",
  "x-kubernetes-preserve-unknown-fields": true,
});

const quantity: Schema = {
  anyOf: [{ type: "integer" }, { type: "string" }],
  pattern: String.raw`^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$`,
  "x-kubernetes-int-or-string": true,
};

const UNUSED = "Stored for compatibility with MCAD; it has no effect.";

const item = object("One wrapped object.", {
  generictemplate: anyObject("A whole Kubernetes object, created in the wrapper's namespace on admission."),
  custompodresources: list(
    "The pods that the object will make. They stand in for its template at admission.",
    object(
      "Pods of one size.",
      {
        replicas: count("How many pods."),
        requests: map("What each pod requests.", quantity),
        limits: map("Stands in for a request that is zero or absent.", quantity),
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

const condition = (times: Record<string, Schema>): Schema =>
  object(
    "Something that has been observed.",
    {
      type: text("What was observed."),
      status: text("True, False or Unknown."),
      reason: text("The cause, for programs."),
      message: text("The cause, for people."),
      ...times,
    },
    ["type", "status"],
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

export const appWrapperCrd: CustomResourceDefinition = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: qualifiedName(appWrappers) },
  spec: {
    group: appWrappers.group,
    scope: "Namespaced",
    names: { kind: appWrappers.kind, listKind: "AppWrapperList", plural: appWrappers.plural, singular: "appwrapper" },
    versions: [
      {
        name: appWrappers.version,
        served: true,
        storage: true,
        subresources: { status: {} },
        additionalPrinterColumns: [
          { name: "State", type: "string", jsonPath: ".status.state" },
          { name: "Priority", type: "integer", jsonPath: ".spec.priority" },
          { name: "Running", type: "integer", jsonPath: ".status.running" },
          { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
          { name: "Message", type: "string", jsonPath: ".status.message", priority: 1 },
        ],
        schema: {
          openAPIV3Schema: object(
            "Any objects, queued as one workload and created once all their pods fit.",
            { apiVersion: { type: "string" }, kind: { type: "string" }, metadata: { type: "object" }, spec, status },
            ["spec"],
          ),
        },
      },
    ],
  },
};
