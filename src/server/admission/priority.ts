import { SYSTEM_PRIORITIES } from "../../api/kinds/scheduling/priority-class.ts";
import { pods, priorityClasses } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { PriorityClass } from "../../api/types/scheduling-v1.ts";
import { definePlugin, type Attempt, type Extension } from "../extension.ts";
import { derivedFrom, refusal } from "./shared.ts";

const NO_CLASS: PriorityClass = { metadata: {}, value: 0, preemptionPolicy: "PreemptLowerPriority" };

const computed = (what: string, given: unknown, value: unknown): string =>
  `the ${what} (${String(given)}) must not be provided in pod spec; priority admission controller computed ${String(value)} from the given PriorityClass name`;

/** A pod's priority is its class's, fixed when the pod is created. */
export const priorityAdmission: Extension = ({ state, clusterAs }) => {
  const defaultClass = derivedFrom(
    state,
    priorityClasses,
    (classes) => classes.filter(({ globalDefault }) => globalDefault).sort((a, b) => a.value - b.value)[0] ?? NO_CLASS,
  );

  function mutate(attempt: Attempt<Pod>): void {
    const { object: pod, old, request } = attempt;
    if (!pod || request.subresource || pod.spec === old?.spec) return;
    const { spec } = pod;
    if (old) {
      spec.priority ??= old.spec.priority;
      spec.preemptionPolicy ??= old.spec.preemptionPolicy;
      return;
    }
    const { priorityClassName: name, priority, preemptionPolicy } = spec;
    const found = name ? state.get(priorityClasses, { name }) : (defaultClass() ?? NO_CLASS);
    if (!found) throw refusal(attempt, `no PriorityClass with name ${name} was found`);
    if (priority !== undefined && priority !== found.value)
      throw refusal(attempt, computed("integer value of priority", priority, found.value));
    if (preemptionPolicy !== undefined && preemptionPolicy !== found.preemptionPolicy)
      throw refusal(attempt, computed("string value of PreemptionPolicy", preemptionPolicy, found.preemptionPolicy));
    if (found !== NO_CLASS) spec.priorityClassName = found.metadata.name;
    spec.priority = found.value;
    spec.preemptionPolicy = found.preemptionPolicy;
  }

  function guard(attempt: Attempt<PriorityClass>): void {
    const { object, request } = attempt;
    if (!object && SYSTEM_PRIORITIES.has(request.name))
      throw refusal(attempt, "this is a system priority class and cannot be deleted");
    const { name } = defaultClass()?.metadata ?? {};
    if (object?.globalDefault && name !== undefined && name !== object.metadata.name)
      throw refusal(attempt, `PriorityClass ${name} is already marked as default. Only one default can exist`);
  }

  return {
    admission: [
      definePlugin<Pod>({ resources: [pods], mutate }),
      definePlugin<PriorityClass>({ resources: [priorityClasses], guard }),
    ],
    async start() {
      const description = "For pods that the cluster or its nodes cannot do without.";
      const missing = [...SYSTEM_PRIORITIES].filter(([name]) => !state.get(priorityClasses, { name }));
      await Promise.all(
        missing.map(([name, value]) => clusterAs().create(priorityClasses, { metadata: { name }, value, description })),
      );
    },
  };
};
