/** Pod annotations that stood in for fields, and that Kubernetes now ignores. */
import { decodeValue } from "../codec/decode.ts";
import { schemaNamed } from "../facts/index.ts";
import { getOwn, isJsonObject, jsonEqual } from "../json.ts";
import { POD_SECCOMP, SECCOMP_PREFIX, seccompOf } from "../kinds/core/pod/annotations.ts";
import type { PodSpec, PodTemplateSpec } from "../types/core-v1.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";
import { isBlank } from "../validation/rules.ts";
import { AnnotationError, readAnnotation } from "./conversion.ts";

type Path = readonly (string | number)[];

interface StandIn {
  readonly key: string;
  /** Of the field, in the pod's spec. */
  readonly path: Path;
  read(metadata: ObjectMeta, text: string): unknown;
}

function json(key: string, field: string): StandIn {
  const check = (value: unknown): unknown => {
    decodeValue(schemaNamed("io.k8s.api.core.v1.PodSpec"), { [field]: value });
    return value ?? undefined;
  };
  return { key, path: [field], read: (metadata) => readAnnotation(metadata, key, check) };
}

function plain(key: string, field: string): StandIn {
  return { key, path: [field], read: (_, text) => text };
}

function seccomp(key: string, ...holder: Path): StandIn {
  return {
    key,
    path: [...holder, "securityContext", "seccompProfile"],
    read(_, text) {
      const profile = seccompOf(text);
      if (!profile && text) throw new AnnotationError(key, `${JSON.stringify(text)} is not a seccomp profile`);
      return profile;
    },
  };
}

/** `name=value`, with commas between. Safe and unsafe ones share one field. */
const SYSCTL_KEYS = ["security.alpha.kubernetes.io/sysctls", "security.alpha.kubernetes.io/unsafe-sysctls"];

function readSysctls({ annotations }: ObjectMeta): unknown {
  return SYSCTL_KEYS.flatMap((key) =>
    (annotations?.[key]?.split(",") ?? []).filter(Boolean).map((setting) => {
      const [name, value, ...excess] = setting.split("=");
      if (!name || value === undefined || excess.length > 0) throw new AnnotationError(key, "expected name=value");
      return { name, value };
    }),
  );
}

/** Where two give one field, the first wins. */
const STAND_INS: readonly StandIn[] = [
  json("pod.beta.kubernetes.io/init-containers", "initContainers"),
  json("pod.alpha.kubernetes.io/init-containers", "initContainers"),
  json("scheduler.alpha.kubernetes.io/affinity", "affinity"),
  json("scheduler.alpha.kubernetes.io/tolerations", "tolerations"),
  plain("scheduler.alpha.kubernetes.io/name", "schedulerName"),
  plain("pod.beta.kubernetes.io/hostname", "hostname"),
  plain("pod.beta.kubernetes.io/subdomain", "subdomain"),
  ...SYSCTL_KEYS.map((key) => ({ key, path: ["securityContext", "sysctls"], read: readSysctls })),
  seccomp(POD_SECCOMP),
];

export function mayStandIn(annotation: string): boolean {
  return annotation.startsWith(SECCOMP_PREFIX) || STAND_INS.some(({ key }) => key === annotation);
}

/** The spec is asked for its containers only once those in annotations have joined it. */
function* standIns(specNow: () => PodSpec): Generator<StandIn> {
  yield* STAND_INS;
  for (const list of ["initContainers", "containers"] as const)
    for (const [index, { name }] of (specNow()[list] ?? []).entries())
      yield seccomp(SECCOMP_PREFIX + name, list, index);
}

function valueAt(holder: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (inner, step) =>
      Array.isArray(inner) ? inner[Number(step)] : isJsonObject(inner) ? getOwn(inner, String(step)) : undefined,
    holder,
  );
}

function withValueAt(holder: unknown, [step, ...below]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const inner = withValueAt(valueAt(holder, [step]), below, value);
  return Array.isArray(holder)
    ? holder.with(Number(step), inner)
    : { ...(isJsonObject(holder) && holder), [step]: inner };
}

export interface Lifted {
  readonly spec: PodSpec;
  /** The annotations that were found. One is overruled if the field already says something else. */
  readonly found: readonly { readonly key: string; readonly isOverruled: boolean }[];
}

/**
 * Gives the pod's spec with its dead annotations carried out. A field that is set stays, unless the annotation has
 * changed since `previous`: the field then follows it, as it did when the two were one.
 */
export function liftAnnotations({ metadata = {}, spec: given }: PodTemplateSpec, previous?: PodTemplateSpec): Lifted {
  let spec = given;
  const found: { key: string; isOverruled: boolean }[] = [];
  if (!metadata.annotations && !previous?.metadata?.annotations) return { spec, found };
  const decided = new Set<string>();
  for (const standIn of standIns(() => spec)) {
    const { key, path } = standIn;
    const [text, before] = [metadata.annotations?.[key], previous?.metadata?.annotations?.[key]];
    if (text === undefined && before === undefined) continue;
    const field = valueAt(spec, path);
    const value = text === undefined ? undefined : standIn.read(metadata, text);
    const isLeftAlone = previous !== undefined && text !== before && jsonEqual(field, valueAt(previous.spec, path));
    const follows = !decided.has(String(path)) && (isBlank(field) || isLeftAlone);
    if (follows && !(isBlank(value) && isBlank(field))) spec = withValueAt(spec, path, value) as PodSpec;
    if (text === undefined) continue;
    decided.add(String(path));
    found.push({ key, isOverruled: !follows && !jsonEqual(field, value) });
  }
  return { spec, found };
}
