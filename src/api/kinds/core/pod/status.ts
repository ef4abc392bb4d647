import { isSidecar } from "../../../containers.ts";
import type { FieldPath } from "../../../field-path.ts";
import { extended } from "../../../json.ts";
import type { Facet } from "../../../kind.ts";
import type { Draft } from "../../../object.ts";
import type { ContainerStatus, Pod, PodIP, PodStatus } from "../../../types/core-v1.ts";
import { ipAddress } from "../../../validation/ip.ts";
import { dnsSubdomain, qualifiedName } from "../../../validation/names.ts";
import { all, each, fields, immutable, nonNegative, optional, type Rule, uniqueBy } from "../../../validation/rules.ts";
import { reportedAs, validateDualStack } from "../shared-rules.ts";
import { validatePodAnnotations, validatePodAnnotationsUpdate } from "./annotations.ts";
import { dropDisabledStatusFields } from "./disabled-fields.ts";
import { validateExtendedClaim } from "./extended-claim.ts";
import { claimEntryNamesOf } from "./resources.ts";
import { unixId } from "./security.ts";

const addresses: Rule<readonly PodIP[]> = (list, at) => {
  list.forEach(({ ip }, i) => ipAddress(ip, at.at(i)));
  validateDualStack(
    list.map(({ ip }) => ip),
    "IP",
    at,
  );
};

const containerStatuses = each(
  fields<ContainerStatus>({
    user: fields({ linux: fields({ uid: unixId, gid: unixId, supplementalGroups: each(unixId) }) }),
  }),
);

const statusFields = fields<PodStatus>(
  {
    conditions: each(fields({ type: reportedAs("Type", qualifiedName), observedGeneration: nonNegative })),
    nominatedNodeName: optional(dnsSubdomain),
    observedGeneration: nonNegative,
    podIPs: addresses,
    hostIPs: addresses,
    containerStatuses,
    initContainerStatuses: containerStatuses,
    ephemeralContainerStatuses: containerStatuses,
    resourceClaimStatuses: all<NonNullable<PodStatus["resourceClaimStatuses"]>>(
      uniqueBy("name"),
      each(({ resourceClaimName }, at) => {
        if (resourceClaimName !== undefined) dnsSubdomain(resourceClaimName, at.child("name"));
      }),
    ),
  },
  ({ hostIP = "", hostIPs }, at) => {
    const first = hostIPs?.[0]?.ip;
    if (first !== undefined && first !== hostIP)
      at.child("hostIPs").at(0).child("ip").invalid(first, "must be equal to `hostIP`");
  },
);

const STATUS_LISTS = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"] as const;

/** A container that has ended stays so, unless its restart policy brings it back. */
function validateEndedStayEnded({ spec, status }: Pod, old: PodStatus, at: FieldPath): void {
  for (const list of STATUS_LISTS) {
    const policy = list === "ephemeralContainerStatuses" ? "Never" : spec.restartPolicy;
    if (policy === "Always") continue;
    const ended = new Set<string>();
    for (const { name, state } of old[list] ?? [])
      if (state?.terminated && (policy !== "OnFailure" || state.terminated.exitCode === 0)) ended.add(name);
    if (ended.size === 0) continue;
    if (list === "initContainerStatuses")
      for (const { name } of spec.initContainers?.filter(isSidecar) ?? []) ended.delete(name);
    status?.[list]?.forEach(({ name, state }, i) => {
      if (ended.has(name) && !state?.terminated)
        at.child(list).at(i).child("state").forbidden("may not be transitioned to non-terminated state");
    });
  }
}

/** A writer that does not know of `observedGeneration` must not erase it. */
function keepObservedGenerations(status: Draft<PodStatus>, old: PodStatus): void {
  if (old.observedGeneration) status.observedGeneration ||= old.observedGeneration;
  if (!old.conditions?.some((condition) => condition.observedGeneration)) return;
  const before = new Map(old.conditions.map(({ type, observedGeneration }) => [type, observedGeneration]));
  for (const condition of status.conditions ?? []) condition.observedGeneration ||= before.get(condition.type);
}

export const podStatusFacet: Facet<Pod> = {
  unowned: ["spec", "metadata.ownerReferences", "metadata.deletionTimestamp"],
  merge({ metadata, status = {} }, old) {
    if (old.status && status !== old.status) {
      status.qosClass ||= old.status.qosClass;
      keepObservedGenerations(status, old.status);
      dropDisabledStatusFields(status);
    }
    const { ownerReferences, deletionTimestamp } = old.metadata;
    return { ...old, metadata: extended(metadata, { ownerReferences, deletionTimestamp }), status } as Draft<Pod>;
  },
  validate(pod, old, root) {
    const { metadata, spec, status = {} } = pod;
    if (metadata.annotations !== old.metadata.annotations) {
      const annotationsAt = root.child("metadata").child("annotations");
      validatePodAnnotationsUpdate(metadata.annotations, old.metadata.annotations, annotationsAt);
      validatePodAnnotations(metadata.annotations, spec, annotationsAt);
    }
    const at = root.child("status");
    statusFields(status, at);
    immutable(status.qosClass, old.status?.qosClass, at.child("qosClass"));
    validateEndedStayEnded(pod, old.status ?? {}, at);
    if (status.extendedResourceClaimStatus)
      validateExtendedClaim(status.extendedResourceClaimStatus, spec, at.child("extendedResourceClaimStatus"));
    if (!status.resourceClaimStatuses) return;
    const claims = claimEntryNamesOf(spec);
    status.resourceClaimStatuses.forEach(({ name }, i) => {
      if (!claims.has(name))
        at.child("resourceClaimStatuses")
          .at(i)
          .child("name")
          .invalid(name, "must match the name of an entry in `spec.resourceClaims`");
    });
  },
};
