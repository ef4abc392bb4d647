import { REQUEUES_ANNOTATION } from "../api/berth/names.ts";
import type { AnyClaim } from "../api/pod-claims.ts";
import type { Event, Pod } from "../api/types/core-v1.ts";
import { refusalOf } from "../dispatch/steering.ts";
import { isChoosableClass, rationingOf } from "../model/chosen-priority.ts";
import { byKey } from "../model/devices/listed-claims.ts";
import { devicesHeldBy } from "../model/node-rows.ts";
import { nameOrder } from "../model/queue-rows.ts";
import type { EventLine, JobView, PodLine } from "./contract.ts";
import type { Scene } from "./scene.ts";

const MOST_PODS = 256;
const MOST_EVENTS = 50;

function podLineOf(pod: Pod, claims: ReadonlyMap<string, AnyClaim>): PodLine {
  const { metadata, spec, status } = pod;
  return {
    name: metadata.name ?? "",
    phase: metadata.deletionTimestamp ? "Terminating" : (status?.phase ?? "Pending"),
    node: spec.nodeName ?? "",
    restarts: (status?.containerStatuses ?? []).reduce((sum, { restartCount }) => sum + restartCount, 0),
    devices: devicesHeldBy(pod, claims).map(({ id }) => id.slice(id.lastIndexOf("/") + 1)),
    containers: [...spec.containers, ...(spec.initContainers ?? [])].map(({ name }) => name),
  };
}

function eventLineOf({
  metadata,
  lastTimestamp,
  eventTime,
  type,
  involvedObject,
  reason = "",
  message = "",
}: Event): EventLine {
  const atMs = Date.parse(lastTimestamp ?? eventTime ?? metadata.creationTimestamp ?? "") || 0;
  return { atMs, isWarning: type === "Warning", about: involvedObject.name ?? "", reason, message };
}

/** Null if it has gone. */
export function jobViewOf(scene: Scene, id: string, allEvents: Iterable<Event>): JobView | null {
  const { contents, lineOf, placeOf } = scene;
  const item = scene.itemFor(id);
  if (item === undefined) return null;
  const { row, workload, object, members } = item;
  const uids = new Set([object, ...members].map(({ metadata }) => metadata.uid));
  const events = [...allEvents].filter(({ involvedObject }) => uids.has(involvedObject.uid));
  // Times are whole seconds, within which the later write is the later event.
  events.sort((a, b) => Number(b.metadata.resourceVersion) - Number(a.metadata.resourceVersion));
  const rivals = scene.itemsWith(placeOf(row)?.behind?.map(({ ticket }) => ticket) ?? []);
  const wrapper = [...contents.wrappers].find((each) => each.metadata.uid === id);
  const claims = byKey(contents.claims);
  const quotas = [...contents.resourceQuotas].filter(({ metadata }) => metadata.namespace === row.namespace);
  const classes = (refusalOf(item, { verb: "priority" }) ? [] : [...contents.priorityClasses])
    .map(({ metadata: { name = "" }, value }) => ({ name, value }))
    .filter(({ name }) => isChoosableClass(name) && !rationingOf(quotas, name, workload.podClasses));
  return {
    line: lineOf(item),
    user: workload.user,
    requeues: Number(wrapper?.status?.numberOfRequeueings ?? object.metadata.annotations?.[REQUEUES_ANNOTATION]) || 0,
    behind: rivals.map(lineOf),
    podCount: members.length,
    pods: members
      .map((pod) => podLineOf(pod, claims))
      .sort((a, b) => nameOrder().compare(a.name, b.name))
      .slice(0, MOST_PODS),
    events: events
      .map(eventLineOf)
      .sort((a, b) => b.atMs - a.atMs)
      .slice(0, MOST_EVENTS),
    classes: classes.sort((a, b) => b.value - a.value),
  };
}
