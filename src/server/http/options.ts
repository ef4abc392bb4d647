import { refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import type { StreamOptions } from "../../api/pod-streams.ts";
import type { DeleteOptions } from "../../api/types/meta-v1.ts";
import type { LogOptions } from "../../client/cluster.ts";
import type { ApiRequest } from "../request.ts";
import type { ListOptions } from "../verbs/list.ts";
import type { WatchOptions } from "../verbs/watch.ts";
import type { Query } from "./query.ts";

export type WriteSettings = Pick<ApiRequest, "dryRun" | "fieldManager" | "fieldValidation">;

const FIELD_VALIDATIONS = ["", "Ignore", "Strict", "Warn"] as const;
const LONGEST_FIELD_MANAGER = 128;
const OPTIONS_KINDS: Record<string, string> = {
  create: "CreateOptions",
  update: "UpdateOptions",
  patch: "PatchOptions",
};

export function writeSettings(verb: string, query: Query, userAgent: string, isApply: boolean): WriteSettings {
  const at = FieldPath.root();
  const fieldManager = query.text("fieldManager") ?? "";
  const asked = query.text("fieldValidation") ?? "";
  const fieldValidation = FIELD_VALIDATIONS.find((name) => name === asked);
  if (isApply && !fieldManager) at.child("fieldManager").required("is required for apply patch");
  if (verb === "patch" && !isApply && query.flag("force") !== undefined)
    at.child("force").forbidden("may not be specified for non-apply patch");
  if (Buffer.byteLength(fieldManager) > LONGEST_FIELD_MANAGER) at.child("fieldManager").tooLong(LONGEST_FIELD_MANAGER);
  if (/\p{C}/u.test(fieldManager)) at.child("fieldManager").invalid(fieldManager, "must be printable");
  const dryRun = isDryRun(query.all("dryRun"), at);
  if (fieldValidation === undefined) at.child("fieldValidation").notSupported(asked, FIELD_VALIDATIONS);
  refuseOptions(OPTIONS_KINDS[verb] ?? "", at);
  return {
    dryRun,
    fieldManager:
      fieldManager ||
      (userAgent.split("/", 1)[0] as string).replace(/\p{C}/gu, "").slice(0, LONGEST_FIELD_MANAGER) ||
      "unknown",
    fieldValidation: fieldValidation || "Warn",
  };
}

export function isDryRunDeletion({ dryRun = [] }: DeleteOptions): boolean {
  const at = FieldPath.root();
  const result = isDryRun(dryRun, at);
  refuseOptions("DeleteOptions", at);
  return result;
}

function isDryRun(values: readonly string[], at: FieldPath): boolean {
  if (values.some((value) => value !== "All")) at.child("dryRun").notSupported(values, ["All"]);
  return values.length > 0;
}

function refuseOptions(kind: string, at: FieldPath): void {
  refuseFaults({ group: "meta.k8s.io", kind }, "", at.faults);
}

/** For a DELETE without a body. */
export function deleteOptions(query: Query): DeleteOptions {
  return {
    dryRun: query.all("dryRun"),
    gracePeriodSeconds: query.integer("gracePeriodSeconds"),
    propagationPolicy: query.text("propagationPolicy"),
    orphanDependents: query.flag("orphanDependents"),
  };
}

export function listOptions(query: Query): ListOptions & WatchOptions {
  return {
    labelSelector: query.text("labelSelector"),
    fieldSelector: query.text("fieldSelector"),
    limit: query.integer("limit"),
    continue: query.text("continue"),
    resourceVersion: query.text("resourceVersion"),
    resourceVersionMatch: query.text("resourceVersionMatch"),
    sendInitialEvents: query.flag("sendInitialEvents"),
    allowWatchBookmarks: query.flag("allowWatchBookmarks"),
    timeoutSeconds: query.integer("timeoutSeconds"),
  };
}

export function logOptions(query: Query): LogOptions {
  return {
    container: query.text("container"),
    follow: query.flag("follow"),
    previous: query.flag("previous"),
    timestamps: query.flag("timestamps"),
    tailLines: query.integer("tailLines"),
    limitBytes: query.integer("limitBytes"),
    sinceSeconds: query.integer("sinceSeconds"),
    sinceTime: query.text("sinceTime"),
    offsetBytes: query.integer("offsetBytes"),
  };
}

export function streamOptions(query: Query, subresource: string): Omit<StreamOptions, "signal"> {
  return {
    container: query.text("container") ?? "",
    command: subresource === "exec" ? query.all("command") : undefined,
    stdin: query.flag("stdin") ?? false,
    stdout: query.flag("stdout") ?? false,
    stderr: query.flag("stderr") ?? false,
    tty: query.flag("tty") ?? false,
  };
}
