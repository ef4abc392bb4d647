import { stringifyJson } from "../../../api/codec/json.ts";
import { ApiError, internalError } from "../../../api/errors.ts";
import { jsonEqual } from "../../../api/json.ts";
import type { Kind } from "../../../api/kind.ts";
import { applyJsonPatch } from "../../../api/patch/json-patch.ts";
import type { Attempt } from "../../extension.ts";
import { intake } from "../../verbs/intake.ts";
import { convert } from "../review/request.ts";
import type { Approval, Hook } from "./hook.ts";

/** What the first round leaves for the second. */
interface Rounds {
  /** Those that asked to see the object again, and have seen it as it is. */
  readonly upToDate: Set<Hook>;
  /** Those that asked, and have not. */
  readonly outOfDate: Set<Hook>;
  firstResult?: string;
}

const roundsOf = new WeakMap<Attempt, Rounds>();

/** The patched object is decoded and defaulted like any other. Says whether anything changed. */
async function applyPatch(attempt: Attempt, hook: Hook, kind: Kind, { review, patch }: Approval): Promise<boolean> {
  if (patch.length === 0) return false;
  const blame = `admission webhook "${hook.spec.name}"`;
  if (!review.object)
    throw internalError(`${blame} attempted to modify the object, which is not supported for this operation`);
  const refuse = (cause: string): ApiError => internalError(`${blame} gave a patch that cannot be used: ${cause}`);
  let patched: unknown;
  try {
    patched = applyJsonPatch(review.object, patch);
  } catch (error) {
    throw error instanceof ApiError ? refuse(error.message) : error;
  }
  const object = intake({ ...attempt.request, fieldValidation: "Ignore" }, review.type, patched, { refuse });
  if (!attempt.bodyType) kind.defaults?.(object);
  if (jsonEqual(object, review.object)) return false;
  attempt.object = await convert(attempt, object, kind, attempt.request.kind);
  return true;
}

function noteChange({ upToDate, outOfDate }: Rounds): void {
  for (const hook of upToDate) outOfDate.add(hook);
  upToDate.clear();
}

/**
 * Calls the webhooks one after another. If any changes the object, the whole chain runs a second time, and then
 * those are called again that ask for it and have not seen the latest change.
 */
export async function mutateWith(hooks: readonly Hook[], attempt: Attempt): Promise<void> {
  const rounds = roundsOf.get(attempt) ?? { upToDate: new Set(), outOfDate: new Set() };
  const isSecond = roundsOf.has(attempt);
  if (isSecond && rounds.firstResult !== stringifyJson(attempt.object)) noteChange(rounds);
  for (const hook of hooks) {
    const kind = isSecond && !rounds.outOfDate.has(hook) ? undefined : hook.match(attempt);
    if (!kind) continue;
    const approval = await hook.ask(attempt, kind);
    if (approval && (await applyPatch(attempt, hook, kind, approval))) {
      noteChange(rounds);
      attempt.needsSecondRound = true;
    }
    if (hook.spec.reinvocationPolicy === "IfNeeded") rounds.upToDate.add(hook);
  }
  if (!isSecond && attempt.needsSecondRound)
    roundsOf.set(attempt, { ...rounds, firstResult: stringifyJson(attempt.object) });
}
