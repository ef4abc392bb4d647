import { ageOf } from "../../duration.ts";
import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { jsonEqual } from "../../json.ts";
import { type Column, defineKind } from "../../kind.ts";
import type { KubeObject } from "../../object.ts";
import { events, eventsV1 } from "../../resources.ts";
import type { Event, ObjectReference } from "../../types/core-v1.ts";
import type { Event as EventV1 } from "../../types/events-v1.ts";
import { dnsSubdomain, pathSegment, qualifiedName } from "../../validation/names.ts";
import { all, fields, immutableFields, required, type Rule } from "../../validation/rules.ts";
import { nameColumn } from "./columns.ts";

const shorterThan =
  (max: number): Rule<string> =>
  (text, at) => {
    if (Buffer.byteLength(text) > max) at.invalid("", `can have at most ${max} characters`);
  };

const reporting = fields<Event>({
  reportingInstance: required(shorterThan(128)),
  action: required(shorterThan(128)),
  reason: required(shorterThan(128)),
  message: shorterThan(1024),
});
const reporter = all(required<string>(), qualifiedName);

/** An event without `eventTime` comes from the older recorder, and is held to less. */
function validateEvent(event: Event, at: FieldPath, reporterField: string): void {
  const { namespace } = event.metadata;
  const about = event.involvedObject?.namespace ?? "";
  const isAtHome = about
    ? Boolean(event.eventTime) || about === namespace
    : namespace === "default" || (Boolean(event.eventTime) && namespace === "kube-system");
  if (!isAtHome) at.child("involvedObject").child("namespace").invalid(about, "does not match event.namespace");
  if (!event.eventTime) return;
  reporting(event, at);
  reporter(event.reportingComponent ?? "", at.child(reporterField));
}

function sourceCell({ source, reportingComponent, reportingInstance }: Event): string {
  const instance = source?.host || reportingInstance;
  return `${source?.component || reportingComponent || ""}${instance ? `, ${instance}` : ""}`;
}

const firstSeen = (event: Event): string | undefined => event.firstTimestamp ?? event.eventTime;

const columns: readonly Column<Event>[] = [
  {
    name: "Last Seen",
    value: (event, nowMs) =>
      ageOf(event.series ? event.series.lastObservedTime : (event.lastTimestamp ?? firstSeen(event)), nowMs),
  },
  { name: "Type", value: ({ type }) => type ?? "" },
  { name: "Reason", value: ({ reason }) => reason ?? "" },
  {
    name: "Object",
    value: ({ involvedObject: { kind = "", name } }) => kind.toLowerCase() + (name ? `/${name}` : ""),
  },
  { name: "Subobject", priority: 1, value: ({ involvedObject }) => involvedObject.fieldPath ?? "" },
  { name: "Source", priority: 1, value: sourceCell },
  { name: "Message", value: ({ message }) => message?.trim() ?? "" },
  { name: "First Seen", priority: 1, value: (event, nowMs) => ageOf(firstSeen(event), nowMs) },
  { name: "Count", priority: 1, value: ({ series, count }) => (series ? (series.count ?? 0) : count || 1) },
  { ...nameColumn, priority: 1 },
];

const REFERENCE_MEMBERS = ["kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath"] as const;

function referenceFields<T>(
  prefix: string,
  referenceOf: (event: T) => ObjectReference | undefined,
): Record<string, (event: T) => string> {
  return Object.fromEntries(
    REFERENCE_MEMBERS.map((member) => [`${prefix}.${member}`, (event: T) => referenceOf(event)?.[member] ?? ""]),
  );
}

export const eventKind = defineKind<Event>({
  ...builtIn(events),
  nameFaults: pathSegment.faults,
  validate: (event, at) => validateEvent(event, at, "reportingComponent"),
  createsOnUpdate: true,
  selectableFields: {
    ...referenceFields<Event>("involvedObject", (event) => event.involvedObject),
    reason: ({ reason }) => reason ?? "",
    reportingComponent: ({ reportingComponent }) => reportingComponent ?? "",
    source: ({ source, reportingComponent }) => source?.component || reportingComponent || "",
    type: ({ type }) => type ?? "",
  },
  columns,
});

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
