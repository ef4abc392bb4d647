import type { Resource } from "../../../api/resource.ts";
import { validatingAdmissionPolicies, validatingAdmissionPolicyBindings } from "../../../api/resources.ts";
import type { Attempt, Extension } from "../../extension.ts";
import { isStartUpWrite, type ReviewOptions } from "../review/exemptions.ts";
import { compileMatcher } from "../review/matching.ts";
import { derivedFrom } from "../shared.ts";
import { Policy } from "./policy.ts";

/** No policy can keep itself from being removed, or a user from asking who they are and what they may do. */
const isExempt = (resource: Resource): boolean =>
  resource === validatingAdmissionPolicies ||
  resource === validatingAdmissionPolicyBindings ||
  resource.group === "authentication.k8s.io" ||
  resource.group === "authorization.k8s.io";

async function inTurn(steps: readonly (() => Promise<void>)[]): Promise<void> {
  for (const step of steps) await step();
}

/** Enforces each ValidatingAdmissionPolicy through each of its bindings. */
export function admissionPolicies(options: ReviewOptions): Extension {
  return (context) => {
    const { state } = context;
    const policies = derivedFrom(state, validatingAdmissionPolicies, (all) =>
      all.map((policy) => new Policy(policy, context)),
    );
    const bindings = derivedFrom(state, validatingAdmissionPolicyBindings, (all) =>
      all.map((binding) => ({ binding, match: compileMatcher(context, binding.spec?.matchResources ?? {}) })),
    );

    function validate(attempt: Attempt): Promise<void> | undefined {
      const bound = bindings();
      if (!bound || isExempt(attempt.request.kind.resource) || isStartUpWrite(attempt, options)) return undefined;
      const steps = policies()?.flatMap((policy) => {
        const kind = policy.match(attempt);
        if (!kind) return [];
        return bound
          .filter(({ binding, match }) => binding.spec?.policyName === policy.name && match(attempt))
          .map(
            ({ binding }) =>
              () =>
                policy.apply(attempt, kind, binding),
          );
      });
      return steps?.length ? inTurn(steps) : undefined;
    }

    return { admission: [{ validate }] };
  };
}
