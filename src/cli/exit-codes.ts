import { ApiError, hasCode, messageOf } from "../api/errors.ts";

const EXIT_CODES = { other: 1, usage: 2, unreachable: 3, notFound: 4, forbidden: 5, refused: 6 } as const;
/** Where the code is otherwise the job's. `env`, `timeout` and `docker run` use it in the same way. */
export const OWN_FAILURE_CODE = 125;
export const USAGE_CODE = EXIT_CODES.usage;

type FailureKind = keyof typeof EXIT_CODES;

/** An error that a script may want to tell from others. */
export class Failure extends Error {
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

/** For a reader of a flag that knows nothing of the command line. */
export function asUsage<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new Failure("usage", messageOf(error));
  }
}

const KINDS_BY_STATUS = new Map<number, FailureKind>([
  [401, "forbidden"],
  [403, "forbidden"],
  [404, "notFound"],
  [400, "refused"],
  [409, "refused"],
  [413, "refused"],
  [422, "refused"],
]);
/** By name, so that the program need not load their modules to start. */
const KINDS_BY_NAME = new Map<string, FailureKind>([
  ["FlagError", "usage"],
  ["FleetError", "usage"],
  ["FolderLockedError", "refused"],
  ["OccupiedError", "refused"],
]);

export const isUnreachable = (error: unknown): boolean =>
  hasCode(error, "ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH", "ETIMEDOUT");

function kindOf(error: unknown): FailureKind {
  if (!(error instanceof Error)) return "other";
  if (error instanceof Failure) return error.kind;
  if (error instanceof ApiError) return KINDS_BY_STATUS.get(error.code) ?? "other";
  if (isUnreachable(error)) return "unreachable";
  if (hasCode(error, "EADDRINUSE")) return "refused";
  return KINDS_BY_NAME.get(error.name) ?? kindOf(error.cause);
}

export const exitCodeFor = (error: unknown): number => EXIT_CODES[kindOf(error)];
