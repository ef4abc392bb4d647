import { jsonEqual } from "../../../api/json.ts";
import { annotated } from "../../../api/legacy/conversion.ts";
import { controllerOf, type Draft, type Stored } from "../../../api/object.ts";
import { apiVersionOf } from "../../../api/resource.ts";
import { pods, podSecurityPolicies } from "../../../api/resources.ts";
import type { Pod } from "../../../api/types/core-v1.ts";
import type { PodSecurityPolicy } from "../../../api/types/extensions-v1beta1.ts";
import { resourceAccess } from "../../access/authorize.ts";
import { submitterOf } from "../../access/submitter.ts";
import { AUTHENTICATED, SERVER_USER, serviceAccountGroups, serviceAccountName } from "../../access/users.ts";
import { derivedFrom, newObject, refusal } from "../../admission/shared.ts";
import { type AdmissionPlugin, type Attempt, definePlugin, type ServerContext } from "../../extension.ts";
import type { ApiRequest, User } from "../../request.ts";
import { specWithDefaults } from "./defaults.ts";
import { violationsOf } from "./violations.ts";

const ADMITTED_BY = "kubernetes.io/psp";
const POLICY_GROUPS = ["policy", "extensions"];

/** Holds pods to the PodSecurityPolicies, once there is one. */
export function securityPolicyAdmission({ state, kinds, authorizer }: ServerContext): AdmissionPlugin {
  const allPolicies = derivedFrom(state, podSecurityPolicies, (policies) => policies);

  /** A controller may use any policy, so it acts for whoever submitted the pod's owner, if that is known. */
  function requesterOf({ user, namespace }: ApiRequest, pod: Pod): User | undefined {
    const reference = user === SERVER_USER ? controllerOf(pod) : undefined;
    if (!reference) return user;
    const resource = kinds
      .all()
      .find(
        ({ resource }) => resource.kind === reference.kind && apiVersionOf(resource) === reference.apiVersion,
      )?.resource;
    const owner = resource && state.get(resource, { namespace, name: reference.name });
    return owner?.metadata.uid === reference.uid ? submitterOf(owner) : undefined;
  }

  function usablePolicies(request: ApiRequest, pod: Pod): Stored<PodSecurityPolicy>[] {
    const { namespace } = request;
    const account: User = {
      name: serviceAccountName(namespace, pod.spec.serviceAccountName || "default"),
      groups: [...serviceAccountGroups(namespace), AUTHENTICATED],
    };
    const users = [account, requesterOf(request, pod)].filter((user) => user !== undefined);
    return (allPolicies() ?? []).filter(({ metadata: { name } }) =>
      POLICY_GROUPS.some((group) => {
        const access = resourceAccess("use", { ...podSecurityPolicies, group }, { namespace, name, subresource: "" });
        return users.some((user) => authorizer.allows(user, access));
      }),
    );
  }

  /** By name, the first policy that admits the pod as it is; failing that, the first that admits it with its defaults. */
  function admit(attempt: Attempt<Pod>, pod: Pod, mayChange: boolean): Pod {
    const causes: string[] = [];
    let changed: Pod | undefined;
    for (const policy of usablePolicies(attempt.request, pod)) {
      const metadata = annotated(pod.metadata, { [ADMITTED_BY]: policy.metadata.name });
      const candidate = { ...pod, metadata, spec: mayChange ? specWithDefaults(pod, policy) : pod.spec };
      const faults = violationsOf(candidate, policy);
      if (faults.length > 0) causes.push(...faults.map(({ field, message }) => `${field}: ${message}`));
      else if (jsonEqual(candidate.spec, pod.spec)) return { ...pod, metadata };
      else changed ??= candidate;
    }
    if (changed) return changed;
    throw refusal(attempt, `unable to validate against any pod security policy: [${[...new Set(causes)].join(", ")}]`);
  }

  return definePlugin<Pod>({
    resources: [pods],
    mutate(attempt) {
      const pod = allPolicies() && newObject(attempt);
      if (pod) attempt.object = admit(attempt, pod, true) as Draft<Pod>;
    },
    // Webhooks come between the two phases, and an update may change an image or add a container.
    validate(attempt) {
      const { object, old, request } = attempt;
      if (!object || !allPolicies()) return;
      const isExempt = old ? object.spec === old.spec || request.user === SERVER_USER : request.subresource !== "";
      if (!isExempt) admit(attempt, object, false);
    },
  });
}
