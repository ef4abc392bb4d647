import { setImmediate as nextTurn } from "node:timers/promises";
import { ApiError, badRequest, expired, isExpired, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { isJsonObject } from "../../api/json.ts";
import type { Status } from "../../api/types/meta-v1.ts";
import { placeOf } from "../../store/key-order.ts";
import type { Encoded, Revision } from "../../store/revision.ts";
import { tableOf, type Backend } from "../backend.ts";
import type { ApiRequest } from "../request.ts";
import { checkReached, parseVersion } from "./get.ts";
import { compileFilter, type Selectors } from "./filter.ts";
import { presentAll } from "./views.ts";

export interface ListOptions extends Selectors {
  readonly limit?: number;
  readonly continue?: string;
  readonly resourceVersion?: string;
  readonly resourceVersionMatch?: string;
  /** Only a watch may have it. */
  readonly sendInitialEvents?: boolean;
}

export interface Page {
  readonly items: readonly Encoded[];
  readonly metadata: {
    readonly resourceVersion: string;
    readonly continue?: string;
    readonly remainingItemCount?: number;
  };
}

/** Where a paged list goes on. With no version, it goes on in the newest state. */
interface Position {
  readonly version?: number;
  readonly afterKey: string;
}

/** A long list lets other calls through after looking at this many objects. */
const OBJECTS_PER_TURN = 4096;

export async function list(backend: Backend, request: ApiRequest, options: ListOptions): Promise<Page> {
  validateOptions(options);
  const filter = compileFilter(request, options);
  const table = tableOf(backend, request.kind);
  const position = options.continue ? decodePosition(options.continue) : undefined;
  const asked = position?.version ?? parseVersion(options.resourceVersion);
  checkReached(backend, asked);
  const limit =
    options.limit && options.limit > 0 && (position || options.resourceVersion !== "0") ? options.limit : Infinity;
  const isExact =
    position !== undefined ||
    options.resourceVersionMatch === "Exact" ||
    (limit < Infinity && !options.resourceVersionMatch);
  const version = (isExact && asked) || backend.store.version;

  let candidates: readonly Revision[];
  try {
    const sole = version === backend.store.version ? filter.soleKey : undefined;
    if (sole !== undefined) candidates = [table.get(sole)].filter((revision) => revision !== undefined);
    else candidates = table.list(request.namespace, version);
  } catch (error) {
    if (!isExpired(error)) throw error;
    throw position ? new ExpiredPosition(position) : expired("The resourceVersion for the provided list is too old.");
  }

  let next = position ? placeOf(candidates, `${position.afterKey}\0`) : 0;
  let endOfTurn = next + OBJECTS_PER_TURN;
  const items: Encoded[] = [];
  while (items.length < limit && next < candidates.length) {
    if (next === endOfTurn) endOfTurn += await nextTurn(OBJECTS_PER_TURN);
    const chunk: Revision[] = [];
    for (; chunk.length < limit - items.length && next < Math.min(candidates.length, endOfTurn); next++) {
      const candidate = candidates[next] as Revision;
      if (filter.mayMatch(candidate)) chunk.push(candidate);
    }
    const presenting = presentAll(request.kind, chunk);
    for (const item of presenting instanceof Promise ? await presenting : presenting)
      if (filter.matches(item.object)) items.push(item);
  }

  const resourceVersion = String(version);
  const last = candidates[next - 1];
  if (next === candidates.length || last === undefined) return { items, metadata: { resourceVersion } };
  const remainingItemCount = filter.isEverything ? candidates.length - next : undefined;
  return {
    items,
    metadata: { resourceVersion, continue: encodePosition({ version, afterKey: last.key }), remainingItemCount },
  };
}

function encodePosition(position: Position): string {
  return Buffer.from(JSON.stringify(position)).toString("base64url");
}

function decodePosition(token: string): Position {
  try {
    const parsed: unknown = JSON.parse(Buffer.from(token, "base64url").toString());
    if (isJsonObject(parsed)) {
      const { version, afterKey } = parsed;
      if (typeof afterKey === "string" && (version === undefined || typeof version === "number"))
        return { version, afterKey };
    }
  } catch {
    // Refused below, like any other token that this server did not make.
  }
  throw badRequest("invalid continue token: continue key is not valid");
}

class ExpiredPosition extends ApiError {
  private readonly afterKey: string;

  constructor({ afterKey }: Position) {
    super(
      410,
      "Expired",
      "The provided continue parameter is too old to display a consistent list result. Start a new list, or go on with the token in this reply, which skips what changed among the earlier items.",
    );
    this.afterKey = afterKey;
  }

  override toStatus(): Status {
    return { ...super.toStatus(), metadata: { continue: encodePosition({ afterKey: this.afterKey }) } };
  }
}

function validateOptions(options: ListOptions): void {
  const { resourceVersion, resourceVersionMatch: match, continue: token } = options;
  const root = FieldPath.root();
  if (options.sendInitialEvents !== undefined)
    root.child("sendInitialEvents").forbidden("sendInitialEvents is forbidden for list");
  if (match) {
    const at = root.child("resourceVersionMatch");
    if (!resourceVersion) at.forbidden("resourceVersionMatch is forbidden unless resourceVersion is provided");
    if (token) at.forbidden("resourceVersionMatch is forbidden when continue is provided");
    if (match !== "Exact" && match !== "NotOlderThan") at.notSupported(match, ["Exact", "NotOlderThan", ""]);
    if (match === "Exact" && resourceVersion === "0")
      at.forbidden('resourceVersionMatch "exact" is forbidden for resourceVersion "0"');
  }
  refuseFaults({ group: "meta.k8s.io", kind: "ListOptions" }, "", root.faults);
  if (token && parseVersion(resourceVersion))
    throw badRequest("specifying resource version is not allowed when using continue");
}
