import { badRequest, conflict, notFound, refuseFaults } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import { FieldPath } from "../../api/field-path.ts";
import { extended } from "../../api/json.ts";
import { keyOf, type Draft, type Stored } from "../../api/object.ts";
import { bindings, pods } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Binding, Pod, PodCondition } from "../../api/types/core-v1.ts";
import type { Status } from "../../api/types/meta-v1.ts";
import { tableOf, type Backend } from "../backend.ts";
import { findEndpoint } from "../endpoint.ts";
import type { Action } from "../extension.ts";
import { runAction } from "./action.ts";
import { checkPreconditions } from "./deletion-rules.ts";

const BOUND: Status = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", code: 201 };

/** `pods/binding`, the only way to set the node of a pod that exists. */
export function bindingAction(backend: Backend): Action<Binding> {
  return {
    resource: pods,
    subresource: "binding",
    body: {
      resource: { group: "", version: "v1", kind: "Binding" },
      get schema() {
        return schemaNamed("io.k8s.api.core.v1.Binding");
      },
    },
    async run(request, binding) {
      const { name } = request;
      if (binding.metadata.name !== name) throw badRequest("name in URL does not match name in Binding object");
      validateTarget(binding);
      const table = tableOf(backend, request.kind);
      const pod = table.latest(keyOf(request))?.object as Stored<Pod> | undefined;
      if (pod === undefined) throw notFound(pods, name);
      checkPreconditions(request, pod, binding.metadata);
      const obstacle = obstacleTo(pod);
      if (obstacle) throw conflict({ group: "", plural: "pods/binding" }, name, `pod ${name} ${obstacle}`);
      if (!request.dryRun) backend.store.put(table, bind(pod, binding, backend.clock.nowMs()) as Draft<Pod>);
      await backend.store.durable();
      return BOUND;
    },
  };
}

/** The older address of the same, which custom schedulers still use. It is admitted as the subresource too. */
export function bindingsAction(backend: Backend): Action<Binding> {
  const action = bindingAction(backend);
  return {
    resource: bindings,
    body: action.body,
    run(request, binding) {
      const { kind } = findEndpoint(backend.kinds, pods, "binding");
      const onward = { ...request, kind, name: binding.metadata.name ?? "", subresource: "binding" };
      return runAction(backend, onward, action, binding);
    },
  };
}

function validateTarget({ metadata, target }: Binding): void {
  const at = FieldPath.root().child("target");
  if (target.kind && target.kind !== "Node") at.child("kind").notSupported(target.kind, ["Node", "<empty>"]);
  if (!target.name) at.child("name").required();
  refuseFaults({ group: "", kind: "Binding" }, metadata.name ?? "", at.faults);
}

function obstacleTo({ metadata, spec }: Pod): string | undefined {
  if (metadata.deletionTimestamp) return "is being deleted, cannot be assigned to a host";
  if (spec.nodeName) return `is already assigned to node "${spec.nodeName}"`;
  return spec.schedulingGates?.length ? "has non-empty .spec.schedulingGates" : undefined;
}

function bind(pod: Pod, { metadata: { annotations }, target }: Binding, nowMs: number): Pod {
  const scheduled = {
    type: "PodScheduled",
    status: "True",
    lastProbeTime: null,
    lastTransitionTime: formatTime(nowMs),
  } as unknown as PodCondition;
  const conditions = pod.status?.conditions ?? [];
  const place = conditions.findIndex(({ type }) => type === scheduled.type);
  return {
    ...pod,
    metadata: extended(pod.metadata, annotations && { annotations: extended(pod.metadata.annotations, annotations) }),
    spec: extended(pod.spec, { nodeName: target.name }),
    status: extended(pod.status, {
      conditions: conditions.toSpliced(place < 0 ? conditions.length : place, 1, scheduled),
    }),
  };
}
