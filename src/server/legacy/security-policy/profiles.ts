import { APP_ARMOR_PREFIX, POD_SECCOMP, SECCOMP_PREFIX } from "../../../api/kinds/core/pod/annotations.ts";
import type { Container, Pod, SeccompProfile } from "../../../api/types/core-v1.ts";

const NAMES: Readonly<Record<string, string>> = { RuntimeDefault: "runtime/default", Unconfined: "unconfined" };

function nameOf(profile: SeccompProfile | undefined): string | undefined {
  return profile && (NAMES[profile.type] ?? `localhost/${profile.localhostProfile}`);
}

/** The profiles that a container asks for, by field or by annotation, under the names that policies use. */
export function profilesOf(
  { metadata: { annotations }, spec }: Pod,
  { name, securityContext }: Container,
): { readonly seccomp: string | undefined; readonly appArmor: string | undefined } {
  // Nodes no longer read a seccomp annotation, so it cannot excuse a field.
  const seccomp =
    nameOf(securityContext?.seccompProfile ?? spec.securityContext?.seccompProfile) ??
    annotations?.[SECCOMP_PREFIX + name] ??
    annotations?.[POD_SECCOMP];
  const appArmor =
    nameOf(securityContext?.appArmorProfile) ??
    (annotations?.[APP_ARMOR_PREFIX + name] || nameOf(spec.securityContext?.appArmorProfile));
  return { seccomp: seccomp === "docker/default" ? "runtime/default" : seccomp, appArmor };
}
