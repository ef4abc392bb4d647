/** What a dispatcher puts on an agent, and what it takes back. */
import type { AppWrapper, AppWrapperStatus } from "../../api/berth/app-wrapper.ts";
import { SUBMITTER_ANNOTATION, SUBMITTER_GROUPS_ANNOTATION, VOUCHED_ANNOTATION } from "../../api/berth/names.ts";
import type { Stored } from "../../api/object.ts";
import type { StatusChange } from "../../dispatch/wrapper-status.ts";
import { isWrapperFinished } from "../../model/wrapper.ts";

/** MCAD's label on a copy. */
const DISPATCHED_LABEL = "IsDispatched";
/** Tells apart the dispatchers that share an agent. */
const DISPATCHER_LABEL = "berth.dev/dispatcher";
const ORIGIN_ANNOTATION = "berth.dev/origin";
/** The rest of Berth's annotations, such as an estimate or a topology, go with the copy. */
const LOCAL_ANNOTATIONS = new Set([SUBMITTER_ANNOTATION, SUBMITTER_GROUPS_ANNOTATION, VOUCHED_ANNOTATION]);

export interface Origin {
  readonly uid: string;
  /** Of the spec that was copied. */
  readonly generation: string;
  /** The dispatcher's name for the agent at the time. */
  readonly agent: string;
}

export function copyOf({ metadata, spec }: Stored<AppWrapper>, dispatcherId: string, agent: string): AppWrapper {
  const { namespace, name, uid, generation = 0 } = metadata;
  const wishes = Object.entries(metadata.annotations ?? {}).filter(
    ([key]) => key.startsWith("berth.dev/") && !LOCAL_ANNOTATIONS.has(key),
  );
  const labels = { ...metadata.labels, [DISPATCHED_LABEL]: "true", [DISPATCHER_LABEL]: dispatcherId };
  const annotations = { ...Object.fromEntries(wishes), [ORIGIN_ANNOTATION]: `${uid}/${generation}/${agent}` };
  return { metadata: { namespace, name, labels, annotations }, spec };
}

/** Undefined unless this dispatcher made it. */
export function originOf(copy: AppWrapper | undefined, dispatcherId: string): Origin | undefined {
  if (copy?.metadata.labels?.[DISPATCHER_LABEL] !== dispatcherId) return undefined;
  const [uid, generation, agent] = copy.metadata.annotations?.[ORIGIN_ANNOTATION]?.split("/") ?? [];
  return uid && generation && agent ? { uid, generation, agent } : undefined;
}

/** Once it has been admitted, something of it may have run. */
export function hasStarted(wrapper: AppWrapper): boolean {
  const { canrun, controllerfirstdispatchtimestamp } = wrapper.status ?? {};
  return canrun === true || controllerfirstdispatchtimestamp !== undefined || isWrapperFinished(wrapper);
}

/** The change that makes a status the copy's. The agent's record of the admission means nothing elsewhere. */
export function mirrorOf(copy: AppWrapper, own: AppWrapperStatus): StatusChange {
  const cleared = Object.fromEntries(Object.keys(own).map((field) => [field, null]));
  return { ...cleared, ...copy.status, admission: null, isdispatched: true, targetClusterName: own.targetClusterName };
}
