import { HOST_RUNTIME_CLASS } from "../../api/berth/names.ts";
import { selectsPod } from "../../api/network/policy.ts";
import type { Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import { networkPolicies, pods } from "../../api/resources.ts";
import type { NetworkPolicy } from "../../api/types/networking-v1.ts";
import { POD_BEARERS, podTemplateOf } from "../../api/workload-template.ts";
import { type AdmissionPlugin, definePlugin, type Extension } from "../extension.ts";

const NOT_ISOLATED = "a host process uses the machine's network and is not isolated";
const MOST_NAMED = 3;

function listed(objects: readonly Stored[]): string {
  const names = objects.map(({ metadata }) => metadata.name).sort();
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + more;
}

/** A policy that selects a host pod could pass for protecting it. Whichever of the two comes later draws the warning. */
export const hostIsolation: Extension = ({ state }) => {
  const onPolicies = definePlugin<NetworkPolicy>({
    resources: [networkPolicies],
    validate({ request, object }) {
      if (object === undefined) return;
      const selected = [...state.list(pods, request.namespace)].filter(
        (pod) =>
          pod.spec.runtimeClassName === HOST_RUNTIME_CLASS &&
          !isPodFinished(pod) &&
          selectsPod(object, pod.metadata.labels),
      );
      if (selected.length > 0)
        request.warnings.push(`spec.podSelector selects host pod ${listed(selected)}, but ${NOT_ISOLATED}`);
    },
  });

  const onPods: AdmissionPlugin = {
    resources: POD_BEARERS,
    validate({ request, object, old }) {
      if (object === undefined || request.subresource) return;
      const template = podTemplateOf(request.kind.resource, object);
      if (template?.spec?.runtimeClassName !== HOST_RUNTIME_CLASS) return;
      const before = old && podTemplateOf(request.kind.resource, old);
      const wasSelected = (policy: NetworkPolicy): boolean =>
        before?.spec?.runtimeClassName === HOST_RUNTIME_CLASS && selectsPod(policy, before.metadata?.labels);
      const selecting = [...state.list(networkPolicies, request.namespace)].filter(
        (policy) => selectsPod(policy, template.metadata?.labels) && !wasSelected(policy),
      );
      if (selecting.length > 0)
        request.warnings.push(`NetworkPolicy ${listed(selecting)} selects this pod, but ${NOT_ISOLATED}`);
    },
  };
  return { admission: [onPolicies, onPods] };
};
