import type { CustomResourceDefinition } from "../types/apiextensions-v1.ts";
import { queues } from "./queue.ts";
import {
  AGE_COLUMN,
  condition,
  count,
  definitionOf,
  flag,
  float,
  int64,
  list,
  object,
  quantities,
  type Schema,
  text,
  time,
} from "./schema.ts";

export const DURATION_PATTERN = String.raw`^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$`;
export const NOT_A_DURATION = "must be a duration in ms, s, m or h, such as 90s or 1h30m; a week is 168h";
const DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

const specWith = (duration: (description: string) => Schema): Schema =>
  object("The queue's share and rules.", {
    parent: {
      ...text("The queue that it borrows from, and whose limits hold for it too."),
      maxLength: 253,
      pattern: String.raw`^(${DNS_LABEL}(\.${DNS_LABEL})*)?$`,
    },
    guarantee: quantities(
      "What it can always get, by resource or device class. Others may borrow what it leaves idle.",
    ),
    limit: quantities("The most that it can hold, loans included. A resource that is not named has no limit."),
    weight: { ...float("Its fair share beside other queues; 1 by default."), minimum: 0, exclusiveMinimum: true },
    namespaces: list("The namespaces that may use it; all by default.", {
      type: "string",
      maxLength: 63,
      pattern: `^${DNS_LABEL}$`,
    }),
    budget: object(
      "How much it may use in each period.",
      {
        gpuHours: { ...float("GPU-hours for each period."), minimum: 0 },
        period: duration("How often the budget starts anew."),
      },
      ["gpuHours", "period"],
    ),
    defaultRunTime: duration("The run time of work that states none."),
    maxRunTime: duration("The longest that work may run."),
    minRunTime: duration("How long work runs before it can be preempted."),
    reclaim: flag("Whether borrowers are preempted to give it its guarantee; true by default."),
  });

const status = object("What the queue and those below it use.", {
  used: quantities("What admitted work holds."),
  borrowed: quantities("The part of that beyond the guarantee."),
  admitted: count("Workloads that hold room."),
  waiting: count("Workloads that wait."),
  gpuHours: float("GPU-hours spent in the budget's current period."),
  periodStart: time("When that period began."),
  conditions: list(
    "What is wrong with the queue, if anything.",
    condition({
      lastTransitionTime: time("When it last changed."),
      observedGeneration: int64("The generation that it is about."),
    }),
  ),
});

const COLUMNS = [
  { name: "Parent", type: "string", jsonPath: ".spec.parent" },
  { name: "Admitted", type: "integer", jsonPath: ".status.admitted" },
  { name: "Waiting", type: "integer", jsonPath: ".status.waiting" },
  { name: "Used", type: "string", jsonPath: ".status.used" },
  AGE_COLUMN,
  { name: "Guarantee", type: "string", jsonPath: ".spec.guarantee", priority: 1 },
  { name: "Limit", type: "string", jsonPath: ".spec.limit", priority: 1 },
  { name: "Weight", type: "number", jsonPath: ".spec.weight", priority: 1 },
];

function definitionWith(durationCheck: Schema): CustomResourceDefinition {
  const spec = specWith((about) => ({ ...text(`${about} A duration such as 90s or 1h30m.`), ...durationCheck }));
  const root = object("A share of the cluster. Work chooses one with the label berth.dev/queue.", { spec, status });
  return definitionOf(queues, COLUMNS, root);
}

export const queueCrd = definitionWith({ pattern: DURATION_PATTERN });

/** Kubernetes answers a pattern by quoting it, and a rule with its message. */
export const queueCrdForKubernetes = (): CustomResourceDefinition =>
  definitionWith({
    maxLength: 128,
    "x-kubernetes-validations": [{ rule: `self.matches(r'${DURATION_PATTERN}')`, message: NOT_A_DURATION }],
  });
