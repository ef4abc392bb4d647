/** The annotations that mean something on a pod. */
import { allContainers, visitContainers } from "../../../containers.ts";
import type { FieldPath } from "../../../field-path.ts";

import type { KubeObject } from "../../../object.ts";
import type { AppArmorProfile, PodSpec, SeccompProfile, Toleration } from "../../../types/core-v1.ts";
import { DELETION_COST_ANNOTATION } from "../../../well-known.ts";
import { jsonAnnotation, listOf } from "../json-annotation.ts";
import { descendingPath } from "../shared-rules.ts";
import { tolerations } from "./scheduling.ts";

type Annotations = Readonly<Record<string, string>>;

export const MIRROR = "kubernetes.io/config.mirror";
export const APP_ARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/";
export const APP_ARMOR_ADVICE = 'deprecated since v1.30; use the "appArmorProfile" field instead';
export const POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod";
export const SECCOMP_PREFIX = "container.seccomp.security.alpha.kubernetes.io/";
const TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerations";
const LOCALHOST = "localhost/";

/** A node's report of a static pod. */
export const isMirrorPod = ({ metadata }: KubeObject): boolean => metadata.annotations?.[MIRROR] !== undefined;

/** The field that an AppArmor or seccomp annotation stands for. */
export function profileOf(annotation: string): AppArmorProfile | undefined {
  if (annotation === "unconfined") return { type: "Unconfined" };
  if (annotation === "runtime/default") return { type: "RuntimeDefault" };
  if (!annotation.startsWith(LOCALHOST)) return undefined;
  return { type: "Localhost", localhostProfile: annotation.slice(LOCALHOST.length) };
}

export const seccompOf = (annotation: string): SeccompProfile | undefined =>
  profileOf(annotation === "docker/default" ? "runtime/default" : annotation);

const tolerationsAnnotation = jsonAnnotation<Toleration[]>(TOLERATIONS, () => listOf("Toleration"), tolerations);

export function validatePodAnnotations(annotations: Annotations | undefined, spec: PodSpec, at: FieldPath): void {
  let containerNames: ReadonlySet<string> | undefined;
  for (const key in annotations) {
    const value = annotations[key] ?? "";
    if (key === MIRROR) {
      if (!spec.nodeName) at.at(key).invalid(value, "must set spec.nodeName if mirror pod annotation is set");
    } else if (key === TOLERATIONS) {
      tolerationsAnnotation(value, at);
    } else if (key === DELETION_COST_ANNOTATION) {
      if (!/^(0|-\d+|[1-9]\d*)$/.test(value) || Number(value) !== (Number(value) | 0))
        at.at(key).invalid(value, "must be a 32bit integer");
    } else if (key === POD_SECCOMP || key.startsWith(SECCOMP_PREFIX)) {
      const profile = seccompOf(value);
      if (profile) descendingPath(profile.localhostProfile ?? "", at.child(key));
      else at.child(key).invalid(value, "must be a valid seccomp profile");
    } else if (key.startsWith(APP_ARMOR_PREFIX)) {
      const name = key.slice(APP_ARMOR_PREFIX.length);
      containerNames ??= new Set(allContainers(spec).map((container) => container.name));
      if (!containerNames.has(name)) at.at(key).invalid(name, "container not found");
      if (value !== "" && !profileOf(value)) at.at(key).invalid(value, `invalid AppArmor profile name: "${value}"`);
    }
  }
}

function validateAgreement(
  noun: string,
  field: SeccompProfile,
  annotated: SeccompProfile | undefined,
  at: FieldPath,
): void {
  if (!["Localhost", "RuntimeDefault", "Unconfined"].includes(field.type)) return;
  if (field.type !== annotated?.type) at.child("type").forbidden(`${noun} type in annotation and field must match`);
  else if (field.type === "Localhost" && field.localhostProfile !== annotated.localhostProfile)
    at.child("localhostProfile").forbidden(`${noun} profile in annotation and field must match`);
}

/** A profile that is given both as an annotation and as a field must be the same in both. */
export function validateProfilesAgree(annotations: Annotations | undefined, spec: PodSpec, specAt: FieldPath): void {
  if (!annotations) return;
  const seccompAgrees = (key: string, field: SeccompProfile | undefined, at: FieldPath): void => {
    const annotation = annotations[key];
    if (field && annotation !== undefined)
      validateAgreement("seccomp", field, seccompOf(annotation), at.child("securityContext").child("seccompProfile"));
  };
  seccompAgrees(POD_SECCOMP, spec.securityContext?.seccompProfile, specAt);
  visitContainers(spec, specAt, ({ name, securityContext }, at) => {
    seccompAgrees(SECCOMP_PREFIX + name, securityContext?.seccompProfile, at);
    const field = securityContext?.appArmorProfile ?? spec.securityContext?.appArmorProfile;
    const annotation = field && annotations[APP_ARMOR_PREFIX + name];
    if (field && annotation !== undefined && spec.os?.name !== "windows")
      validateAgreement("apparmor", field, profileOf(annotation), at.child("securityContext").child("appArmorProfile"));
  });
}

export function validatePodAnnotationsUpdate(
  annotations: Annotations | undefined,
  old: Annotations | undefined,
  at: FieldPath,
): void {
  if (annotations === old) return;
  for (const key of Object.keys({ ...old, ...annotations })) {
    if (annotations?.[key] === old?.[key]) continue;
    const change = old?.[key] === undefined ? "add" : "remove or update";
    if (key === MIRROR) at.at(key).forbidden(`may not ${change} mirror pod annotation`);
    else if (key.startsWith(APP_ARMOR_PREFIX)) at.at(key).forbidden(`may not ${change} AppArmor annotations`);
  }
}
