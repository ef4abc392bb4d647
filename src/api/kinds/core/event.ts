import { ageOf } from "../../duration.ts";
import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { type Column, defineKind } from "../../kind.ts";
import { events } from "../../resources.ts";
import type { Event, ObjectReference } from "../../types/core-v1.ts";
import { pathSegment, qualifiedName } from "../../validation/names.ts";
import { all, fields, required, type Rule } from "../../validation/rules.ts";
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
export function validateEvent(event: Event, at: FieldPath, reporterField: string): void {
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

export const columns: readonly Column<Event>[] = [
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

export function referenceFields<T>(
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
