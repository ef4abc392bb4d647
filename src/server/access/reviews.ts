import { badRequest, refuseFaults } from "../../api/errors.ts";
import { builtIn } from "../../api/facts/index.ts";
import { FieldPath } from "../../api/field-path.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import {
  localSubjectAccessReviews,
  selfSubjectAccessReviews,
  selfSubjectReviews,
  selfSubjectRulesReviews,
  subjectAccessReviews,
  tokenReviews,
} from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { UserInfo } from "../../api/types/authentication-v1.ts";
import type {
  SubjectAccessReview,
  SubjectAccessReviewSpec,
  SubjectAccessReviewStatus,
  SubjectRulesReviewStatus,
} from "../../api/types/authorization-v1.ts";
import type { Action, Extension } from "../extension.ts";
import type { Access, ApiRequest, Authorizer, Grant, User } from "../request.ts";
import { MASTERS } from "./users.ts";

function review<T extends KubeObject>(
  resource: Resource<T>,
  answer: (request: ApiRequest, body: T) => Partial<T> | Promise<Partial<T>>,
): Action<T> {
  const body = {
    resource,
    get schema() {
      return builtIn(resource).schema;
    },
  };
  return { resource, body, run: async (request, asked) => ({ ...asked, ...(await answer(request, asked)) }) };
}

/** The kinds that ask who somebody is and what they may do. */
export const reviews: Extension = ({ authorizer, tokens, clock }) => {
  const judgeOther = (request: ApiRequest, asked: SubjectAccessReview): Pick<SubjectAccessReview, "status"> => {
    const { user = "", groups = [] } = asked.spec;
    return { status: judge(authorizer, { name: user, groups }, accessAskedAbout(request, asked, true)) };
  };
  return {
    actions: [
      review(selfSubjectReviews, ({ user }) => ({
        metadata: { creationTimestamp: formatTime(clock.nowMs()) },
        status: { userInfo: userInfoOf(user) },
      })),
      review(tokenReviews, async (_, { spec }) => {
        if (!spec.token) throw badRequest("token is required for TokenReview in authentication");
        const verdict = await tokens.check(spec.token, spec.audiences?.length ? spec.audiences : undefined);
        return {
          status:
            "error" in verdict
              ? { user: {}, error: verdict.error }
              : { authenticated: true, user: userInfoOf(verdict.user), audiences: verdict.audiences },
        };
      }),
      review(subjectAccessReviews, judgeOther),
      review(localSubjectAccessReviews, judgeOther),
      review(selfSubjectAccessReviews, (request, asked) => ({
        status: judge(authorizer, request.user, accessAskedAbout(request, asked, false)),
      })),
      review(selfSubjectRulesReviews, ({ user }, { spec }) => {
        if (!spec.namespace) throw badRequest("no namespace on request");
        return { spec: {}, status: rulesHeld(authorizer, user, spec.namespace) };
      }),
    ],
  };
};

export function userInfoOf({ name, uid, groups, extra }: User): UserInfo {
  return { username: name, uid, groups, extra };
}

function accessAskedAbout(
  { namespace }: ApiRequest,
  { metadata, spec }: { metadata: KubeObject["metadata"]; spec: SubjectAccessReviewSpec },
  needsSubject: boolean,
): Access {
  const { resourceAttributes: attributes, nonResourceAttributes } = spec;
  const at = FieldPath.root();
  const atSpec = at.child("spec");
  if (attributes && nonResourceAttributes)
    atSpec
      .child("nonResourceAttributes")
      .invalid(nonResourceAttributes, "cannot be specified in combination with resourceAttributes");
  if (!attributes && !nonResourceAttributes)
    atSpec
      .child("resourceAttributes")
      .invalid(null, "exactly one of nonResourceAttributes or resourceAttributes must be specified");
  if (needsSubject && !spec.user && !spec.groups?.length)
    atSpec.child("user").invalid("", "at least one of user or group must be specified");
  if (Object.keys(metadata).some((field) => field !== "namespace" && field !== "managedFields"))
    at.child("metadata").invalid(metadata, namespace ? "must be empty except for namespace" : "must be empty");
  if (namespace && attributes && attributes.namespace !== namespace)
    atSpec
      .child("resourceAttributes")
      .child("namespace")
      .invalid(attributes.namespace ?? "", "must match metadata.namespace");
  if (namespace && nonResourceAttributes)
    atSpec.child("nonResourceAttributes").invalid(nonResourceAttributes, "disallowed on this kind of request");
  refuseFaults({ group: subjectAccessReviews.group, kind: "" }, "", at.faults);

  if (nonResourceAttributes) return { verb: nonResourceAttributes.verb ?? "", path: nonResourceAttributes.path ?? "" };
  return { verb: "", group: "", resource: "", subresource: "", namespace: "", name: "", ...attributes };
}

function judge(authorizer: Authorizer, user: User, access: Access): SubjectAccessReviewStatus {
  if (user.groups.includes(MASTERS)) return { allowed: true };
  const allowed = authorizer.allows(user, access);
  const grant = allowed && authorizer.grantFor(user, access);
  return grant ? { allowed, reason: `RBAC: allowed by ${describe(grant)}` } : { allowed };
}

function describe({ binding: { kind, metadata, roleRef }, subject }: Grant): string {
  const inNamespace = (name: string, namespace: string | undefined): string =>
    JSON.stringify(namespace ? `${name}/${namespace}` : name);
  const subjectName = inNamespace(
    subject.name,
    subject.kind === "ServiceAccount" ? subject.namespace || metadata.namespace : undefined,
  );
  return `${kind} ${inNamespace(metadata.name ?? "", metadata.namespace)} of ${roleRef.kind} ${JSON.stringify(roleRef.name)} to ${subject.kind} ${subjectName}`;
}

function rulesHeld(authorizer: Authorizer, user: User, namespace: string): SubjectRulesReviewStatus {
  const rules = [...authorizer.grantsOf(user, namespace)].flatMap((grant) => grant.rules);
  return {
    resourceRules: rules.filter(({ resources }) => resources?.length),
    nonResourceRules: rules.filter(({ nonResourceURLs }) => nonResourceURLs?.length),
    incomplete: false,
  };
}
