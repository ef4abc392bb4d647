/** What the restricted Pod Security Standard adds to the baseline. */
import type { Volume } from "../../../api/types/core-v1.ts";
import { baselineChecks } from "./baseline.ts";
import {
  addedCapabilities,
  containersWhere,
  demand,
  findSettings,
  naming,
  plural,
  quoted,
  sortedSet,
  unconfinedSeccomp,
  violation,
  type Check,
} from "./check.ts";

const SAFE_VOLUME_MEMBERS = new Set(
  "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret".split(" "),
);

/** From 1.25, a Windows pod is not asked for what only Linux has. */
const onLinux =
  (check: Check): Check =>
  (subject) =>
    subject.minor >= 25 && subject.spec.os?.name === "windows" ? undefined : check(subject);

const privilegeEscalation = onLinux(({ spec }) =>
  violation("allowPrivilegeEscalation != false", [
    demand(
      containersWhere(spec, (context) => context.allowPrivilegeEscalation !== false),
      "must set securityContext.allowPrivilegeEscalation=false",
    ),
  ]),
);

const capabilities = onLinux(({ spec }) =>
  violation("unrestricted capabilities", [
    demand(
      containersWhere(spec, (context) => !context.capabilities?.drop?.includes("ALL")),
      'must set securityContext.capabilities.drop=["ALL"]',
    ),
    addedCapabilities(spec, ["NET_BIND_SERVICE"]),
  ]),
);

const unsafeTypesOf = (volume: Volume): string[] =>
  Object.entries(volume).flatMap(([member, source]) => (source && !SAFE_VOLUME_MEMBERS.has(member) ? member : []));

const volumeTypes: Check = ({ spec }) => {
  const volumes = spec.volumes?.filter((volume) => unsafeTypesOf(volume).length > 0) ?? [];
  const types = sortedSet(volumes.flatMap(unsafeTypesOf));
  const uses = `${plural(volumes, "uses", "use")} ${plural(types, "restricted volume type")} ${quoted(types)}`;
  return violation("restricted volume types", [volumes.length > 0 && `${naming("volume", volumes)} ${uses}`]);
};

const nonRoot: Check = ({ spec }) => {
  const found = findSettings(spec, ({ runAsNonRoot }) => (runAsNonRoot === false ? ["false"] : []));
  const unset = containersWhere(spec, ({ runAsNonRoot = spec.securityContext?.runAsNonRoot }) => !runAsNonRoot);
  return violation("runAsNonRoot != true", [
    found
      ? `${found.setters.join(" and ")} must not set securityContext.runAsNonRoot=false`
      : unset.length > 0 && `pod or ${naming("container", unset)} must set securityContext.runAsNonRoot=true`,
  ]);
};

const nonZeroUser: Check = ({ spec }) => {
  const found = findSettings(spec, ({ runAsUser }) => (runAsUser === 0 ? ["0"] : []));
  return violation("runAsUser=0", [found && `${found.setters.join(" and ")} must not set runAsUser=0`]);
};

const seccomp = onLinux(({ spec }) => {
  const unset = containersWhere(spec, ({ seccompProfile = spec.securityContext?.seccompProfile }) => !seccompProfile);
  const rule = 'must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost"';
  return (
    unconfinedSeccomp(spec) ??
    violation("seccompProfile", [unset.length > 0 && `pod or ${naming("container", unset)} ${rule}`])
  );
});

/** Each applies from a minor version on, and may take the place of a milder check of the baseline. */
const ADDITIONS: readonly { readonly check: Check; readonly since: number; readonly replaces?: Check }[] = [
  { check: privilegeEscalation, since: 8 },
  { check: capabilities, since: 22, replaces: baselineChecks.capabilities },
  { check: volumeTypes, since: 0, replaces: baselineChecks.hostPaths },
  { check: nonRoot, since: 0 },
  { check: nonZeroUser, since: 23 },
  { check: seccomp, since: 19, replaces: baselineChecks.seccomp },
];

export function restrictedChecks(minor: number): Check[] {
  const additions = ADDITIONS.filter(({ since }) => minor >= since);
  const kept = Object.values(baselineChecks).filter((check) => !additions.some(({ replaces }) => replaces === check));
  return [...kept, ...additions.map(({ check }) => check)];
}
