import { ApiError } from "../../api/errors.ts";
import type { StatusCause } from "../../api/types/meta-v1.ts";

export class BadRequestError extends ApiError {
  override readonly name = "BadRequestError";
}

export class UnauthorizedError extends ApiError {
  override readonly name = "UnauthorizedError";
}

export class ForbiddenError extends ApiError {
  override readonly name = "ForbiddenError";
}

export class NotFoundError extends ApiError {
  override readonly name = "NotFoundError";
}

export class AlreadyExistsError extends ApiError {
  override readonly name = "AlreadyExistsError";
}

/** The object has changed since it was read, or another manager owns a field of an apply. */
export class ConflictError extends ApiError {
  override readonly name = "ConflictError";
}

/** The resourceVersion is older than what the server remembers. */
export class ExpiredError extends ApiError {
  override readonly name = "ExpiredError";
}

export class InvalidError extends ApiError {
  override readonly name = "InvalidError";
  /** One for each field at fault. */
  readonly causes: readonly StatusCause[] = this.details?.causes ?? [];
}

export class TooManyRequestsError extends ApiError {
  override readonly name = "TooManyRequestsError";
}

const BY_REASON: ReadonlyMap<string, typeof ApiError> = new Map<string, typeof ApiError>([
  ["BadRequest", BadRequestError],
  ["Unauthorized", UnauthorizedError],
  ["Forbidden", ForbiddenError],
  ["NotFound", NotFoundError],
  ["AlreadyExists", AlreadyExistsError],
  ["Conflict", ConflictError],
  ["Expired", ExpiredError],
  ["Gone", ExpiredError],
  ["Invalid", InvalidError],
  ["TooManyRequests", TooManyRequestsError],
]);

/** A refusal as the class of its reason, with a stack that leads to the caller. Any other error stays as it is. */
export function typedError(error: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  return new (BY_REASON.get(error.reason) ?? ApiError)(error.code, error.reason, error.message, error.details);
}
