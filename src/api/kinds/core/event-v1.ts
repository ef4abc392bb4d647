/** `events.k8s.io/v1`, a view of the core group's events. */
import { builtIn } from "../../facts/index.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import type { KubeObject } from "../../object.ts";
import { events, eventsV1 } from "../../resources.ts";
import type { Event } from "../../types/core-v1.ts";
import type { Event as EventV1 } from "../../types/events-v1.ts";
import { dnsSubdomain, pathSegment } from "../../validation/names.ts";
import { fields, immutableFields, required, type Rule } from "../../validation/rules.ts";
import { columns, referenceFields, validateEvent } from "./event.ts";

function toCore(event: EventV1): Event {
  const { metadata, eventTime, series, action, reason, related, type } = event;
  return {
    kind: "Event",
    apiVersion: "v1",
    metadata,
    involvedObject: event.regarding ?? {},
    reason,
    message: event.note,
    source: event.deprecatedSource ?? {},
    firstTimestamp: event.deprecatedFirstTimestamp,
    lastTimestamp: event.deprecatedLastTimestamp,
    count: event.deprecatedCount,
    type,
    eventTime,
    series: series && { count: series.count || undefined, lastObservedTime: series.lastObservedTime },
    action,
    related,
    reportingComponent: event.reportingController ?? "",
    reportingInstance: event.reportingInstance ?? "",
  };
}

function fromCore(stored: KubeObject): EventV1 {
  const event = stored as Event;
  const { metadata, eventTime, series, action, reason, related, type } = event;
  return {
    kind: "Event",
    apiVersion: "events.k8s.io/v1",
    metadata,
    eventTime,
    series: series && { count: series.count ?? 0, lastObservedTime: series.lastObservedTime },
    reportingController: event.reportingComponent || undefined,
    reportingInstance: event.reportingInstance || undefined,
    action,
    reason,
    regarding: event.involvedObject,
    related,
    note: event.message,
    type,
    deprecatedSource: event.source,
    deprecatedFirstTimestamp: event.firstTimestamp,
    deprecatedLastTimestamp: event.lastTimestamp,
    deprecatedCount: event.count,
  } as EventV1;
}

const series = fields<NonNullable<Event["series"]>>({ lastObservedTime: required() }, ({ count = 0 }, at) => {
  if (count < 2) at.child("count").invalid("", "should be at least 2");
});

const unset: Rule<unknown> = (_, at) => at.invalid("", "needs to be unset");

const newEvent = fields<Event>(
  {
    series,
    eventTime: required(),
    firstTimestamp: unset,
    lastTimestamp: unset,
    count: unset,
    source: (source, at) => (source.component || source.host ? unset(source, at) : undefined),
  },
  ({ type = "", metadata }, at) => {
    if (type !== "Normal" && type !== "Warning") at.child("type").invalid("", `has invalid value: ${type}`);
    if (metadata.name) dnsSubdomain(metadata.name, at.child("metadata").child("name"));
  },
);

const FIXED = [
  "involvedObject",
  "reason",
  "message",
  "source",
  "firstTimestamp",
  "lastTimestamp",
  "count",
  "type",
  "eventTime",
  "action",
  "related",
  "reportingInstance",
] as const;

/** The same objects as core events. Kubernetes validates them in that form, and names the fields as it does. */
export const eventV1Kind = defineKind<EventV1>({
  ...builtIn(eventsV1),
  nameFaults: pathSegment.faults,
  validate(event, at, old) {
    validateEvent(toCore(event), at, "reportingController");
    if (!old) newEvent(toCore(event), at);
  },
  validateUpdate(event, old, at) {
    const core = toCore(event);
    if (core.series && !jsonEqual(event.series, old.series)) series(core.series, at.child("series"));
    immutableFields(core, toCore(old), at, FIXED);
    immutableFields(event, old, at, ["reportingController"]);
  },
  createsOnUpdate: true,
  selectableFields: {
    ...referenceFields<EventV1>("regarding", (event) => event.regarding),
    reason: ({ reason }) => reason ?? "",
    reportingController: ({ reportingController }) => reportingController ?? "",
    type: ({ type }) => type ?? "",
  },
  columns: columns.map((column) => ({ ...column, value: (event, nowMs) => column.value(toCore(event), nowMs) })),
  view: { storedAs: events, toStored: toCore, fromStored: (stored) => stored.map(fromCore) },
});
