/** What a policy fills in where a new pod says nothing. */
import { profileOf } from "../../../api/kinds/core/pod/annotations.ts";
import { profileRules } from "../../../api/legacy/security-policy/profiles.ts";
import type { Capabilities, Container, Pod, PodSpec } from "../../../api/types/core-v1.ts";
import type * as old from "../../../api/types/extensions-v1beta1.ts";
import { profilesOf } from "./profiles.ts";

function firstId(strategy: old.FSGroupStrategyOptions | undefined): number | undefined {
  return strategy?.rule === "MustRunAs" ? strategy.ranges?.[0]?.min : undefined;
}

/** The members that `given` lacks are added to it. With none to add, it is returned as it is. */
function filled<T extends object>(given: T | undefined, fallbacks: T): T | undefined {
  const missing = Object.entries(fallbacks).filter(
    ([name, value]) => value !== undefined && given?.[name as keyof T] === undefined,
  );
  return missing.length > 0 ? ({ ...given, ...Object.fromEntries(missing) } as T) : given;
}

function capabilitiesFor(given: Capabilities | undefined, policy: old.PodSecurityPolicySpec): Capabilities | undefined {
  const { add = [], drop = [] } = given ?? {};
  const added = (policy.defaultAddCapabilities ?? []).filter((name) => !drop.includes(name) && !add.includes(name));
  const dropped = (policy.requiredDropCapabilities ?? []).filter((name) => !drop.includes(name));
  if (added.length + dropped.length === 0) return given;
  const list = (names: string[]): string[] | undefined => (names.length > 0 ? names.sort() : undefined);
  return { add: list([...add, ...added]), drop: list([...drop, ...dropped]) };
}

function containerWithDefaults(container: Container, pod: Pod, policy: old.PodSecurityPolicy): Container {
  const { spec } = policy;
  const effective = { ...pod.spec.securityContext, ...container.securityContext };
  const unless = <T>(given: unknown, fallback: T): T | undefined => (given === undefined ? fallback : undefined);
  const profiles = profilesOf(pod, container);
  const context = filled(container.securityContext, {
    runAsUser: unless(effective.runAsUser, firstId(spec.runAsUser)),
    runAsGroup: unless(effective.runAsGroup, firstId(spec.runAsGroup)),
    runAsNonRoot: unless(
      effective.runAsNonRoot ?? effective.runAsUser,
      spec.runAsUser.rule === "MustRunAsNonRoot" || undefined,
    ),
    readOnlyRootFilesystem: spec.readOnlyRootFilesystem || undefined,
    allowPrivilegeEscalation: spec.defaultAllowPrivilegeEscalation ?? (spec.allowPrivilegeEscalation && undefined),
    appArmorProfile: unless(profiles.appArmor, profileOf(profileRules(policy, "appArmor").fallback ?? "")),
    // One that the pod names in an annotation becomes the field, or it would be allowed and then not applied.
    seccompProfile: unless(
      effective.seccompProfile,
      profileRules(policy, "seccomp").allowed?.includes("*") && profiles.seccomp
        ? undefined
        : profileOf(profiles.seccomp ?? profileRules(policy, "seccomp").fallback ?? ""),
    ),
  });
  const capabilities = capabilitiesFor(context?.capabilities, spec);
  const securityContext = capabilities === context?.capabilities ? context : { ...context, capabilities };
  return securityContext === container.securityContext ? container : { ...container, securityContext };
}

export function specWithDefaults(pod: Pod, policy: old.PodSecurityPolicy): PodSpec {
  const { spec } = pod;
  const { fsGroup, supplementalGroups, seLinux, runtimeClass } = policy.spec;
  const group = firstId(supplementalGroups);
  const fill = (container: Container): Container => containerWithDefaults(container, pod, policy);
  return {
    ...spec,
    securityContext: filled(spec.securityContext, {
      fsGroup: firstId(fsGroup),
      supplementalGroups: group === undefined ? undefined : [group],
      seLinuxOptions: seLinux.rule === "MustRunAs" ? seLinux.seLinuxOptions : undefined,
    }),
    runtimeClassName: spec.runtimeClassName ?? runtimeClass?.defaultRuntimeClassName,
    initContainers: spec.initContainers?.map(fill),
    containers: spec.containers?.map(fill),
  };
}
