import type { FieldFault } from "./field-path.ts";
import { qualifiedName, type Resource } from "./resource.ts";
import type { Status, StatusDetails } from "./types/meta-v1.ts";

/** A refusal by an API server, in process or remote. The wording is Kubernetes', since clients match on it. */
export class ApiError extends Error {
  override readonly name: string = "ApiError";
  readonly code: number;
  readonly reason: string;
  readonly details: StatusDetails | undefined;

  constructor(code: number, reason: string, message: string, details?: StatusDetails) {
    super(message);
    this.code = code;
    this.reason = reason;
    this.details = details;
  }

  static fromStatus({ code = 500, reason = "", message = "", details }: Status): ApiError {
    return new ApiError(code, reason, message, details);
  }

  toStatus(): Status {
    const { message, reason, details, code } = this;
    return {
      kind: "Status",
      apiVersion: "v1",
      metadata: {},
      status: "Failure",
      message,
      reason: reason || undefined,
      details,
      code,
    };
  }
}

type Named = Pick<Resource, "group" | "plural">;

function detailsOf(group: string, kind: string, name: string): StatusDetails {
  return { name: name || undefined, group: group || undefined, kind: kind || undefined };
}

export function notFound(resource: Named, name: string): ApiError {
  const message = `${qualifiedName(resource)} "${name}" not found`;
  return new ApiError(404, "NotFound", message, detailsOf(resource.group, resource.plural, name));
}

export function alreadyExists(resource: Named, name: string, prefix = ""): ApiError {
  const message = `${prefix}${qualifiedName(resource)} "${name}" already exists`;
  return new ApiError(409, "AlreadyExists", message, detailsOf(resource.group, resource.plural, name));
}

export function conflict(resource: Named, name: string, cause: string): ApiError {
  const message = `Operation cannot be fulfilled on ${qualifiedName(resource)} "${name}": ${cause}`;
  return new ApiError(409, "Conflict", message, detailsOf(resource.group, resource.plural, name));
}

export function forbidden(resource: Named, name: string, cause: string, causes?: StatusDetails["causes"]): ApiError {
  const message = `${qualifiedName(resource)}${name ? ` "${name}"` : ""} is forbidden: ${cause}`;
  return new ApiError(403, "Forbidden", message, { ...detailsOf(resource.group, resource.plural, name), causes });
}

/** Several causes as one, in the form that Kubernetes gives them. */
export function joinCauses(causes: readonly string[]): string {
  const distinct = [...new Set(causes)];
  return distinct.length === 1 ? distinct.join("") : `[${distinct.join(", ")}]`;
}

const MOST_FAULT_CHARACTERS = 256 * 1024;

export function invalid(
  { group, kind }: Pick<Resource, "group" | "kind">,
  name: string,
  allFaults: readonly FieldFault[],
): ApiError {
  let room = MOST_FAULT_CHARACTERS;
  const faults = allFaults.filter(({ field, message }, i) => (room -= field.length + message.length) >= 0 || i === 0);
  const lines = faults.map(({ field, message }) => `${field}: ${message}`);
  if (faults.length < allFaults.length) lines.push(`and ${allFaults.length - faults.length} more`);
  const summary = joinCauses(lines);
  const message = `${group ? `${kind}.${group}` : kind} "${name}" is invalid: ${summary}`;
  return new ApiError(422, "Invalid", message, { ...detailsOf(group, kind, name), causes: faults });
}

/** Throws `invalid` if there are any faults. */
export function refuseFaults(
  type: Pick<Resource, "group" | "kind">,
  name: string,
  faults: readonly FieldFault[],
): void {
  if (faults.length > 0) throw invalid(type, name, faults);
}

export function badRequest(message: string): ApiError {
  return new ApiError(400, "BadRequest", message);
}

export function tooLarge(message: string): ApiError {
  return new ApiError(413, "RequestEntityTooLarge", `Request entity too large: ${message}`);
}

export function expired(message: string): ApiError {
  return new ApiError(410, "Expired", message);
}

export function internalError(message: string): ApiError {
  return new ApiError(500, "InternalError", `Internal error occurred: ${message}`, { causes: [{ message }] });
}

const hasReason =
  (...reasons: string[]) =>
  (error: unknown): boolean =>
    error instanceof ApiError && reasons.includes(error.reason);

export const isNotFound = hasReason("NotFound");
export const isAlreadyExists = hasReason("AlreadyExists");
export const isForbidden = hasReason("Forbidden");
export const isConflict = hasReason("Conflict");
export const isExpired = hasReason("Expired", "Gone");

/** Makes a handler for `.catch()` that lets every other error through. */
export const ignoring =
  (isHarmless: (error: unknown) => boolean) =>
  (error: unknown): undefined => {
    if (!isHarmless(error)) throw error;
  };

/** Where an object that has gone is as good as done. */
export const ignoreNotFound = ignoring(isNotFound);
/** On a create, where an object of that name will do. */
export const ignoreAlreadyExists = ignoring(isAlreadyExists);
/** Where a user may lack the right to something that they can do without. */
export const ignoreForbidden = ignoring(isForbidden);

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For errors of the operating system, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** For `.catch()`, or a `catch` block, where a file that is not there gives nothing. */
export const ignoreAbsent = ignoring((error) => hasCode(error, "ENOENT"));
