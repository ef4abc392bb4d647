import type * as wrapper from "../../api/berth/app-wrapper.ts";
import type { ObjectSchema, Schema } from "../../api/schema.ts";
import { getOwn } from "../../api/json.ts";

const SPEC = { priorityslope: "PrioritySlope", resources: "AggrResources", schedulingSpec: "SchedSpec" } as const;

const ITEM = {
  replicas: "DesiredAvailable",
  minavailable: "MinAvailable",
  priorityslope: "PrioritySlope",
  generictemplate: "GenericTemplate",
  custompodresources: "CustomPodResources",
  completionstatus: "CompletionStatus",
} as const;

const STATUS = {
  template: "MinAvailable",
  canrun: "CanRun",
  isdispatched: "IsDispatched",
  systempriority: "SystemPriority",
  queuejobstate: "QueueJobState",
  controllerfirsttimestamp: "ControllerFirstTimestamp",
  controllerfirstdispatchtimestamp: "ControllerFirstDispatchTimestamp",
  filterignore: "FilterIgnore",
  pendingpodconditions: "PendingPodConditions",
  totalcpu: "TotalCPU",
  totalmemory: "TotalMemory",
  totalgpu: "TotalGPU",
} as const;

const PENDING_POD = { podname: "PodName" } as const;

/** A definition does not say what MCAD's Go types call their fields. */
export type AppWrapperNames =
  | [wrapper.AppWrapperSpec, typeof SPEC]
  | [wrapper.GenericItem, typeof ITEM]
  | [wrapper.AppWrapperStatus, typeof STATUS]
  | [wrapper.PendingPod, typeof PENDING_POD];

const BY_PATH: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  ".spec": SPEC,
  ".spec.resources.GenericItems": ITEM,
  ".status": STATUS,
  ".status.pendingpodconditions": PENDING_POD,
};

/** The schema of an AppWrapper, with those names on its fields. */
export function withGoNames(schema: ObjectSchema, path = ""): ObjectSchema {
  if (schema.isBuiltIn || !schema.fields) return schema;
  const renamed = (member: Schema, at: string): Schema => {
    if (member.type === "array") return { ...member, items: renamed(member.items, at) };
    return member.type === "object" ? withGoNames(member, at) : member;
  };
  const fields = [...schema.fields].map(
    ([name, field]) =>
      [
        name,
        { ...field, goName: getOwn(BY_PATH[path], name), schema: renamed(field.schema, `${path}.${name}`) },
      ] as const,
  );
  return { ...schema, fields: new Map(fields) };
}
