import type { AppWrapper } from "../api/berth/app-wrapper.ts";
import { AUTHOR_POLICY_NAME, authorPolicy, usualPluralOf } from "../api/berth/author-policy.ts";
import { RESOURCE_ANNOTATION, VOUCHED_ANNOTATION } from "../api/berth/names.ts";
import { getOwn, jsonEqual, type JsonObject } from "../api/json.ts";
import type { Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { validatingAdmissionPolicies, validatingAdmissionPolicyBindings } from "../api/resources.ts";
import { isEmptySelector } from "../api/selector.ts";
import type {
  MatchResources,
  ValidatingAdmissionPolicy as Policy,
  ValidatingAdmissionPolicyBinding as Binding,
} from "../api/types/admissionregistration-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { objectAt } from "../model/wrapped-item.ts";
import { isRefusal } from "./refusal.ts";

/** Where items are created with the dispatcher's rights: tells whether the author is known to have them too. */
export interface AuthorCheck {
  /** Why nothing of this wrapper may be created for now. */
  obstacleTo(wrapper: Stored<AppWrapper>): string | undefined;
  /** Why this item never may be. */
  faultOf(resource: Resource, template: JsonObject | undefined): string | undefined;
}

const UNCHECKED = "its author's rights have not been checked";
const INSTALL = "an administrator must run `berth install --crds | kubectl apply --server-side -f -`";

const leavesNothingOut = (match: MatchResources | undefined): boolean =>
  isEmptySelector(match?.namespaceSelector ?? {}) &&
  isEmptySelector(match?.objectSelector ?? {}) &&
  !match?.excludeResourceRules?.length;

function isIntact({ spec: policy }: Policy, { spec: binding }: Binding): boolean {
  const ours = authorPolicy.spec;
  const isSame = (["failurePolicy", "matchConditions", "variables", "validations"] as const).every((field) =>
    jsonEqual(policy?.[field], ours[field]),
  );
  return (
    isSame &&
    policy?.paramKind === undefined &&
    jsonEqual(policy?.matchConstraints?.resourceRules, ours.matchConstraints.resourceRules) &&
    leavesNothingOut(policy?.matchConstraints) &&
    binding?.policyName === AUTHOR_POLICY_NAME &&
    binding.validationActions?.includes("Deny") === true &&
    leavesNothingOut(binding.matchResources) &&
    !binding.matchResources?.resourceRules?.length
  );
}

function faultOf({ group, kind, plural }: Resource, template: JsonObject | undefined): string | undefined {
  // Creating one takes more than the right to create: the creator must hold all that it grants.
  if (/(^|\.)authorization\./.test(group))
    return "it grants rights, which the operator does not lend; create it yourself, outside the AppWrapper";
  const named = getOwn(objectAt(objectAt(template, "metadata"), "annotations"), RESOURCE_ANNOTATION);
  const checked = named ?? usualPluralOf(kind);
  if (checked === plural) return undefined;
  return `its author's rights were checked for ${JSON.stringify(checked)}; annotate it ${RESOURCE_ANNOTATION}: ${plural}`;
}

/** For a server that checks an author's rights itself. */
export const CHECKED_BY_SERVER: AuthorCheck = { faultOf, obstacleTo: () => undefined };

/** Follows the policy that `berth install` prints, and trusts only the wrappers that it has seen. */
export async function followAuthorPolicy({ cluster, informers }: Runtime): Promise<AuthorCheck> {
  const resources: Resource[] = [validatingAdmissionPolicies, validatingAdmissionPolicyBindings];
  try {
    await Promise.all(resources.map((resource) => cluster.list(resource, { fieldSelector: "metadata.name=-" })));
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const remedy = "restart it once it can, or with --trust-wrapper-authors";
    return {
      faultOf,
      obstacleTo: () => `${UNCHECKED}: the operator cannot read admission policies (${error.message}); ${remedy}`,
    };
  }
  const [policies, bindings] = [
    informers.of(validatingAdmissionPolicies),
    informers.of(validatingAdmissionPolicyBindings),
  ];
  await Promise.all([policies.synced, bindings.synced]);

  /** Undefined unless the policy is in force. */
  let current: { readonly since: string; readonly token: string } | undefined;
  const update = (): void => {
    const [policy, binding] = [policies.get(AUTHOR_POLICY_NAME), bindings.get(AUTHOR_POLICY_NAME)];
    current = undefined;
    if (!policy || !binding || !isIntact(policy, binding)) return;
    const [older, newer] = [policy.metadata, binding.metadata].sort((a, b) =>
      a.creationTimestamp.localeCompare(b.creationTimestamp),
    );
    // Nobody could have set the annotation to this before both existed.
    current = { since: newer?.creationTimestamp ?? "", token: `${older?.uid.slice(0, 8)}${newer?.uid.slice(0, 8)}` };
  };
  policies.subscribe(update);
  bindings.subscribe(update);

  return {
    faultOf,
    obstacleTo({ metadata: { creationTimestamp, annotations } }) {
      if (current === undefined)
        return `${UNCHECKED}: the ValidatingAdmissionPolicy ${AUTHOR_POLICY_NAME} or its binding is missing or altered; ${INSTALL}`;
      if (creationTimestamp >= current.since || annotations?.[VOUCHED_ANNOTATION] === current.token) return undefined;
      return `${UNCHECKED}: it is older than the policy that does so; someone who may create its items must annotate it ${VOUCHED_ANNOTATION}=${current.token}`;
    },
  };
}
