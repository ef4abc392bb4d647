import { decodeValue, DecodeError } from "../../codec/decode.ts";
import { schemaNamed } from "../../facts/index.ts";
import { isJsonObject, type JsonObject } from "../../json.ts";
import type { KubeObject } from "../../object.ts";
import { apiVersionOf } from "../../resource.ts";
import type { PodTemplateSpec } from "../../types/core-v1.ts";
import { POD_HOLDERS, podPathOf } from "../../workload-template.ts";
import { annotated } from "../conversion.ts";
import { liftAnnotations, mayStandIn } from "../pod-annotations.ts";
import type { Note } from "./step.ts";

const CRITICAL = "scheduler.alpha.kubernetes.io/critical-pod";

function liftPod(pod: JsonObject, path: readonly string[], note: Note): JsonObject {
  const annotations = isJsonObject(pod.metadata) ? pod.metadata.annotations : undefined;
  if (!isJsonObject(annotations) || !isJsonObject(pod.spec)) return pod;
  const at = [...path, "metadata", "annotations"].join(".");
  if (CRITICAL in annotations && !pod.spec.priorityClassName)
    note(at, `${CRITICAL} is now ignored; set priorityClassName, such as system-cluster-critical`);
  if (!Object.keys(annotations).some(mayStandIn)) return pod;
  try {
    decodeValue(schemaNamed("io.k8s.api.core.v1.PodTemplateSpec"), pod);
    const template = pod as unknown as PodTemplateSpec;
    const { spec, found } = liftAnnotations(template);
    for (const { key, isOverruled } of found)
      note(at, isOverruled ? `${key} is dropped: its field is set, and says otherwise` : `${key} is now a field`);
    const metadata = annotated(template.metadata ?? {}, Object.fromEntries(found.map(({ key }) => [key, undefined])));
    return { ...pod, metadata, spec };
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    throw new DecodeError(error.detail, error.path ? [...path, error.path].join(".") : at);
  }
}

/** Turns the dead annotations of the object's pod, if it has one, into fields. */
export function withPodUpgraded(object: KubeObject, note: Note): KubeObject {
  const resource = POD_HOLDERS.find((one) => one.kind === object.kind && apiVersionOf(one) === object.apiVersion);
  const path = resource && podPathOf(resource.kind);
  function descend(holder: unknown, [step, ...below]: readonly string[]): unknown {
    if (!isJsonObject(holder)) return holder;
    return step === undefined ? liftPod(holder, path ?? [], note) : { ...holder, [step]: descend(holder[step], below) };
  }
  return path ? (descend(object, path) as KubeObject) : object;
}
