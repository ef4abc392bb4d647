import { builtIn, schemaNamed } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { specChanged, validateSpec } from "../../kinds/common.ts";
import { nameColumn } from "../../kinds/core/columns.ts";
import { noBacksteps } from "../../kinds/core/shared-rules.ts";
import { podSecurityPolicies } from "../../resources.ts";
import type * as old from "../../types/extensions-v1beta1.ts";
import { dnsSubdomain } from "../../validation/names.ts";
import {
  absentAs,
  all,
  between,
  each,
  fields,
  isBlank,
  must,
  nonNegative,
  oneOf,
  required,
  type Rule,
  unique,
} from "../../validation/rules.ts";

type Spec = old.PodSecurityPolicySpec;

export const ANY = "*";

/** Policies spell one source otherwise than pods do. */
export function volumeTypeOf(source: string): string {
  return source === "cephfs" ? "cephFS" : source;
}

const volumeType: Rule<string> = (type, at) => {
  const sources = [...(schemaNamed("io.k8s.api.core.v1.Volume").fields?.keys() ?? [])].filter((key) => key !== "name");
  oneOf(ANY, "none", ...sources.map(volumeTypeOf).sort())(type, at);
};

const ranges = (bound: Rule<number>): Rule<readonly old.IDRange[]> =>
  each(
    fields<old.IDRange>({ min: bound, max: bound }, ({ min, max }, at) => {
      if (min > max) at.child("min").invalid(min, "min cannot be greater than max");
    }),
  );

/** Kubernetes stores a `MustRunAs` without ranges, and then fails to apply the policy. */
function idStrategy(...rules: string[]): Rule<old.FSGroupStrategyOptions> {
  return fields({ rule: absentAs("", oneOf(...rules)), ranges: ranges(nonNegative) }, (strategy, at) => {
    if ((strategy.rule === "MustRunAs" || strategy.rule === "MayRunAs") && isBlank(strategy.ranges))
      at.child("ranges").required(`${strategy.rule} needs at least one range`);
  });
}

const groupStrategy = idStrategy("MayRunAs", "MustRunAs", "RunAsAny");
const sysctlPattern = must<string>(
  (text) => text.length <= 253 && /^(?:[a-z0-9][-_a-z0-9]*[./])*(?:[a-z0-9][-_a-z0-9]*\*?|\*)$/.test(text),
  "must be the name of a sysctl, or the start of one and then *",
);

const agreement: Rule<Spec> = (spec, at) => {
  const { requiredDropCapabilities: dropped = [], allowedCapabilities = [], runtimeClass } = spec;
  for (const list of ["defaultAddCapabilities", "allowedCapabilities"] as const)
    for (const name of spec[list] ?? [])
      if (dropped.includes(name))
        at.child(list).invalid(name, `capability is listed in ${list} and requiredDropCapabilities`);
  if (dropped.length > 0 && allowedCapabilities.includes(ANY))
    at.child("requiredDropCapabilities").invalid(
      dropped,
      "must be empty when all capabilities are allowed by a wildcard",
    );
  if (spec.defaultAllowPrivilegeEscalation && !spec.allowPrivilegeEscalation)
    at.child("defaultAllowPrivilegeEscalation").invalid(
      true,
      "may not be true while allowPrivilegeEscalation is false",
    );
  const { defaultRuntimeClassName: name, allowedRuntimeClassNames: allowed = [] } = runtimeClass ?? {};
  if (name !== undefined && !allowed.includes(name) && !allowed.includes(ANY))
    at.child("runtimeClass").child("allowedRuntimeClassNames").required(`default "${name}" must be allowed`);
};

const policySpec = fields<Spec>(
  {
    runAsUser: idStrategy("MustRunAs", "MustRunAsNonRoot", "RunAsAny"),
    runAsGroup: groupStrategy,
    seLinux: fields({ rule: absentAs("", oneOf("MustRunAs", "RunAsAny")) }, ({ rule, seLinuxOptions }, at) => {
      if (rule === "MustRunAs" && !seLinuxOptions) at.child("seLinuxOptions").required("MustRunAs needs them");
    }),
    supplementalGroups: groupStrategy,
    fsGroup: groupStrategy,
    volumes: each(volumeType),
    hostPorts: ranges(between(0, 65535)),
    allowedHostPaths: each(fields({ pathPrefix: required(noBacksteps) })),
    allowedFlexVolumes: each(fields({ driver: required() })),
    allowedCSIDrivers: each(fields({ name: required() })),
    allowedUnsafeSysctls: each(sysctlPattern),
    forbiddenSysctls: each(sysctlPattern),
    allowedProcMountTypes: each(oneOf("Default", "Unmasked")),
    runtimeClass: fields({
      allowedRuntimeClassNames: all<readonly string[]>(
        each((name, at) => (name === ANY ? undefined : dnsSubdomain(name, at))),
        unique,
      ),
      defaultRuntimeClassName: dnsSubdomain,
    }),
  },
  agreement,
);

export const securityPolicyKind = defineKind<old.PodSecurityPolicy>({
  ...builtIn(podSecurityPolicies),
  defaults({ spec }) {
    spec.allowPrivilegeEscalation ??= true;
  },
  validate: validateSpec(policySpec),
  changesGeneration: specChanged,
  returnsDeletedObject: true,
  columns: [
    nameColumn,
    { name: "Priv", value: ({ spec }) => String(spec.privileged ?? false) },
    { name: "Caps", value: ({ spec }) => spec.allowedCapabilities?.join(",") ?? "" },
    { name: "SELinux", value: ({ spec }) => spec.seLinux.rule },
    { name: "RunAsUser", value: ({ spec }) => spec.runAsUser.rule },
    { name: "FsGroup", value: ({ spec }) => spec.fsGroup.rule ?? "" },
    { name: "SupGroup", value: ({ spec }) => spec.supplementalGroups.rule ?? "" },
    { name: "ReadOnlyRootFs", value: ({ spec }) => String(spec.readOnlyRootFilesystem ?? false) },
    { name: "Volumes", value: ({ spec }) => spec.volumes?.join(",") ?? "" },
  ],
});
