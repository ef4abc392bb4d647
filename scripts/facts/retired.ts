/**
 * The kinds of extensions/v1beta1 that were gone by 1.17, so that no server can be asked about them. Names and
 * protobuf numbers are those of client-go 1.5.
 */
import { capitalize, EXTENSIONS, META } from "../../src/api/facts/special-types.ts";
import type { Facts } from "./gather.ts";
import type { FieldFacts } from "./structs.ts";

const own = (name: string): string => `${EXTENSIONS}.${name}`;

/** A field that is left out when empty, unless it is required. Number zero travels in the envelope. */
function field(name: string, type: string, number: number, facts: Partial<FieldFacts> = {}): FieldFacts {
  return {
    name,
    goName: capitalize(name),
    type,
    protobufPath: number === 0 ? [] : [number],
    pointer: false,
    omitEmpty: !facts.required,
    required: false,
    patchStrategies: [],
    patchMergeKey: undefined,
    published: {},
    ...facts,
  };
}

const pointer = true;
const required = true;
const API_VERSION = { goName: "APIVersion" };
const OBJECT = [
  field("kind", "string", 0),
  field("apiVersion", "string", 0, API_VERSION),
  field("metadata", `${META}.ObjectMeta`, 1, { goName: "ObjectMeta" }),
];

function withSpecAndStatus(kind: string): FieldFacts[] {
  return [...OBJECT, field("spec", own(`${kind}Spec`), 2), field("status", own(`${kind}Status`), 3)];
}

const STRUCTS: Readonly<Record<string, FieldFacts[]>> = {
  HorizontalPodAutoscaler: withSpecAndStatus("HorizontalPodAutoscaler"),
  HorizontalPodAutoscalerSpec: [
    field("scaleRef", own("SubresourceReference"), 1, { required }),
    field("minReplicas", "int32", 2, { pointer }),
    field("maxReplicas", "int32", 3, { required }),
    field("cpuUtilization", own("CPUTargetUtilization"), 4, {
      pointer,
      goName: "CPUUtilization",
      // It stands for today's list of metrics, which has one owner.
      published: { "x-kubernetes-map-type": "atomic" },
    }),
  ],
  SubresourceReference: [
    field("kind", "string", 1),
    field("name", "string", 2),
    field("apiVersion", "string", 3, API_VERSION),
    field("subresource", "string", 4),
  ],
  CPUTargetUtilization: [field("targetPercentage", "int32", 1, { required })],
  HorizontalPodAutoscalerStatus: [
    field("observedGeneration", "int64", 1, { pointer }),
    field("lastScaleTime", `${META}.Time`, 2, { pointer }),
    field("currentReplicas", "int32", 3, { required }),
    field("desiredReplicas", "int32", 4, { required }),
    field("currentCPUUtilizationPercentage", "int32", 5, { pointer }),
  ],
  Job: withSpecAndStatus("Job"),
  JobSpec: [
    field("parallelism", "int32", 1, { pointer }),
    field("completions", "int32", 2, { pointer }),
    field("activeDeadlineSeconds", "int64", 3, { pointer }),
    field("selector", `${META}.LabelSelector`, 4, { pointer }),
    field("autoSelector", "boolean", 5, { pointer }),
    field("template", "io.k8s.api.core.v1.PodTemplateSpec", 6, { required }),
  ],
  JobStatus: [
    field("conditions", "[]io.k8s.api.batch.v1.JobCondition", 1, { patchStrategies: ["merge"], patchMergeKey: "type" }),
    field("startTime", `${META}.Time`, 2, { pointer }),
    field("completionTime", `${META}.Time`, 3, { pointer }),
    field("active", "int32", 4),
    field("succeeded", "int32", 5),
    field("failed", "int32", 6),
  ],
  ThirdPartyResource: [...OBJECT, field("description", "string", 2), field("versions", `[]${own("APIVersion")}`, 3)],
  APIVersion: [field("name", "string", 1)],
  ThirdPartyResourceData: [...OBJECT, field("data", "bytes", 2)],
};

const RESOURCES = [
  { kind: "HorizontalPodAutoscaler", namespaced: true, shortNames: ["hpa"] },
  { kind: "Job", namespaced: true, shortNames: undefined },
  { kind: "ThirdPartyResource", namespaced: false, shortNames: undefined },
];

export function addRetiredKinds({ structs, resources }: Facts): void {
  for (const [name, fields] of Object.entries(STRUCTS)) structs.set(own(name), { fields, atomic: false });
  for (const resource of RESOURCES) {
    const singular = resource.kind.toLowerCase();
    const address = { group: "extensions", version: "v1beta1", plural: `${singular}s` };
    resources.push({ ...resource, ...address, singular, categories: undefined, type: own(resource.kind) });
  }
}
