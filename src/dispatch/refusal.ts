import { ApiError } from "../api/errors.ts";

const REFUSAL_CODES = new Set([400, 403, 404, 405, 413, 415, 422]);

/** The server surely did not make the write, and would answer the same again. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && REFUSAL_CODES.has(error.code);
}
