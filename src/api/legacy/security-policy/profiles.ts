/** A policy has no fields for seccomp and AppArmor, but annotations. */
import type { PodSecurityPolicy } from "../../types/extensions-v1beta1.ts";

const PREFIXES = {
  seccomp: "seccomp.security.alpha.kubernetes.io",
  appArmor: "apparmor.security.beta.kubernetes.io",
};

export interface ProfileRules {
  readonly allowed: readonly string[] | undefined;
  readonly fallback: string | undefined;
}

/** Profiles are named as in pod annotations. `docker/default` is an older name for the runtime's. */
export function profileRules({ metadata }: PodSecurityPolicy, kind: keyof typeof PREFIXES): ProfileRules {
  const names = (key: string): string[] | undefined =>
    metadata.annotations?.[`${PREFIXES[kind]}/${key}`]
      ?.split(",")
      .map((name) => (name.trim() === "docker/default" ? "runtime/default" : name.trim()));
  return { allowed: names("allowedProfileNames"), fallback: names("defaultProfileName")?.[0] };
}
