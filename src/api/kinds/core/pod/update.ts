/** What may change in the spec of a pod that exists. */
import type { FieldPath } from "../../../field-path.ts";
import { jsonEqual } from "../../../json.ts";
import { hasLabels } from "../../../selector.ts";
import type { Container, PodSpec } from "../../../types/core-v1.ts";
import { semanticallyEqual } from "../semantic-equality.ts";

const UPDATABLE =
  "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`," +
  "`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)," +
  "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

/** Says whether checking should go on. */
function validateDeadline(seconds: number | undefined, old: number | undefined, at: FieldPath): boolean {
  if (seconds === undefined) {
    if (old !== undefined) at.invalid(seconds, "must not update from a positive integer to nil value");
    return true;
  }
  if (seconds < 0 || seconds >= 2 ** 31) at.invalid(seconds, `must be between 0 and ${2 ** 31 - 1}, inclusive`);
  else if (old !== undefined && seconds > old) at.invalid(seconds, "must be less than or equal to previous value");
  else return true;
  return false;
}

function validateTolerationsKept({ tolerations = [] }: PodSpec, old: PodSpec, at: FieldPath): void {
  const identity = ({ key, operator, value, effect }: (typeof tolerations)[number]): string =>
    JSON.stringify([key, operator, value, effect]);
  const kept = new Set(tolerations.map(identity));
  if (old.tolerations?.some((toleration) => !kept.has(identity(toleration))))
    at.forbidden("existing toleration can not be modified except its tolerationSeconds");
}

function validateNoNewGates({ schedulingGates }: PodSpec, old: PodSpec, at: FieldPath): void {
  const known = new Set(old.schedulingGates?.map((gate) => gate.name));
  schedulingGates?.forEach(({ name }, i) => {
    if (!known.has(name))
      at.at(i).child("name").forbidden(`only deletion is allowed, but found new scheduling gate '${name}'`);
  });
}

const startsWith = (list: readonly unknown[] = [], prefix: readonly unknown[] = []): boolean =>
  prefix.every((item, i) => jsonEqual(item, list[i]));

/** While a pod is gated, the set of nodes that it may run on can shrink. */
function validateOnlyNarrowed(spec: PodSpec, old: PodSpec, at: FieldPath): void {
  if (!hasLabels(spec.nodeSelector, old.nodeSelector))
    at.child("nodeSelector").invalid(
      spec.nodeSelector,
      "only additions to spec.nodeSelector are allowed (no mutations or deletions)",
    );

  const [terms = [], oldTerms = []] = [spec, old].map(
    ({ affinity }) => affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
  );
  const termsAt = at.child("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
  if (oldTerms.length > 0 && terms.length !== oldTerms.length)
    return termsAt.invalid(terms, "no additions/deletions to non-empty NodeSelectorTerms list are allowed");
  oldTerms.forEach(({ matchExpressions, matchFields }, i) => {
    const term = terms[i];
    const wasEmpty = !matchExpressions && !matchFields;
    const isNarrower = wasEmpty
      ? !term?.matchExpressions && !term?.matchFields
      : startsWith(term?.matchExpressions, matchExpressions) && startsWith(term?.matchFields, matchFields);
    if (!isNarrower) termsAt.at(i).invalid(term, "only additions are allowed (no mutations or deletions)");
  });
}

/** The spec with everything that an update may change taken out. */
function fixedPart(spec: PodSpec, isGated: boolean): PodSpec {
  const withoutImage = (container: Container): Container => ({ ...container, image: undefined });
  const { podAffinity, podAntiAffinity } = spec.affinity ?? {};
  return {
    ...spec,
    containers: spec.containers.map(withoutImage),
    initContainers: spec.initContainers?.map(withoutImage),
    activeDeadlineSeconds: undefined,
    tolerations: undefined,
    schedulingGates: undefined,
    ...(isGated && { nodeSelector: undefined, affinity: { podAffinity, podAntiAffinity } }),
  };
}

export function validatePodSpecUpdate(spec: PodSpec, old: PodSpec, at: FieldPath): void {
  for (const list of ["containers", "initContainers"] as const)
    if ((spec[list]?.length ?? 0) !== (old[list]?.length ?? 0))
      return at.child(list).forbidden("pod updates may not add or remove containers");
  if (!validateDeadline(spec.activeDeadlineSeconds, old.activeDeadlineSeconds, at.child("activeDeadlineSeconds")))
    return;
  validateTolerationsKept(spec, old, at.child("tolerations"));
  validateNoNewGates(spec, old, at.child("schedulingGates"));
  const isGated = Boolean(old.schedulingGates?.length);
  if (isGated) validateOnlyNarrowed(spec, old, at);
  if (!semanticallyEqual(fixedPart(spec, isGated), fixedPart(old, isGated))) at.forbidden(UPDATABLE);
}
