import { formatTime } from "../../../api/time.ts";
import type {
  CustomResourceDefinition,
  CustomResourceDefinitionCondition,
} from "../../../api/types/apiextensions-v1.ts";
import { parseRequestUri } from "../../../api/uri.ts";

export type Condition = CustomResourceDefinitionCondition;

export const CLEANUP_FINALIZER = "customresourcecleanup.apiextensions.k8s.io";
export const APPROVAL_ANNOTATION = "api-approved.kubernetes.io";

export function isEstablished({ status }: CustomResourceDefinition): boolean {
  return (
    status?.conditions?.some((condition) => condition.type === "Established" && condition.status === "True") ?? false
  );
}

export function condition(type: string, holds: boolean, reason: string, message: string): Condition {
  return { type, status: holds ? "True" : "False", reason, message };
}

/** Puts each change in place of the condition of its type, whose time stands if its status does. */
export function withConditions(
  present: readonly Condition[] | undefined,
  changes: readonly Condition[],
  nowMs: number,
): Condition[] {
  const byType = new Map(present?.map((old) => [old.type, old]));
  for (const { type, status, reason, message } of changes) {
    const old = byType.get(type);
    const lastTransitionTime = (old?.status === status && old.lastTransitionTime) || formatTime(nowMs);
    byType.set(type, { type, status, lastTransitionTime, reason, message });
  }
  return [...byType.values()];
}

/** How a definition stands with Kubernetes' API review, which only Kubernetes' own groups need. */
export function approvalOf({ metadata, spec }: CustomResourceDefinition): Condition | undefined {
  if (!/(?:^|\.)(?:k8s|kubernetes)\.io$/.test(spec.group)) return undefined;
  const type = "KubernetesAPIApprovalPolicyConformant";
  const text = metadata.annotations?.[APPROVAL_ANNOTATION] ?? "";
  const demand = `protected groups must have approval annotation "${APPROVAL_ANNOTATION}"`;
  if (text === "") return condition(type, false, "MissingAnnotation", demand);
  if (text.startsWith("unapproved"))
    return condition(type, false, "UnapprovedAnnotation", `not approved: ${JSON.stringify(text)}`);
  if (parseRequestUri(text)?.host) return condition(type, true, "ApprovedAnnotation", `approved in ${text}`);
  return condition(
    type,
    false,
    "InvalidAnnotation",
    `${demand} with either a URL or a reason starting with "unapproved"`,
  );
}
