import { conflict } from "../../api/errors.ts";
import { nextInt64 } from "../../api/int64.ts";
import { extended } from "../../api/json.ts";
import type { Kind } from "../../api/kind.ts";
import type { KubeObject, Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { formatTime } from "../../api/time.ts";
import type { DeleteOptions, Preconditions } from "../../api/types/meta-v1.ts";
import type { ApiRequest } from "../request.ts";

const ORPHAN = "orphan";
const FOREGROUND = "foregroundDeletion";
/** What fits in Go's durations, and so in a timestamp. */
const LONGEST_GRACE_SECONDS = 9_223_372_036;

const graceMs = (seconds: number): number => Math.min(Number(seconds), LONGEST_GRACE_SECONDS) * 1000;

export function checkPreconditions(
  { kind, name }: ApiRequest,
  { metadata }: Stored,
  { uid, resourceVersion }: Preconditions,
  subject: Pick<Resource, "group" | "plural"> = kind.resource,
): void {
  if (uid && uid !== metadata.uid) {
    throw conflict(
      subject,
      name,
      `Precondition failed: UID in precondition: ${uid}, UID in object meta: ${metadata.uid}`,
    );
  }
  if (resourceVersion && resourceVersion !== metadata.resourceVersion) {
    const cause = `Precondition failed: ResourceVersion in precondition: ${resourceVersion}, ResourceVersion in object meta: ${metadata.resourceVersion}`;
    throw conflict(subject, name, cause);
  }
}

/** Deletion was asked for, and neither a grace period nor a finalizer is left to wait on. */
export function isReadyToGo(kind: Kind, object: KubeObject): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata;
  return (
    deletionTimestamp !== undefined &&
    !deletionGracePeriodSeconds &&
    !finalizers?.length &&
    !kind.holdsDeletion?.(object)
  );
}

/** The object as a deletion leaves it, which `isReadyToGo` if nothing holds it back. */
export function markForDeletion(kind: Kind, object: Stored, options: DeleteOptions, nowMs: number): KubeObject {
  const { deletionTimestamp, deletionGracePeriodSeconds: oldGrace, generation } = object.metadata;
  const requested =
    options.gracePeriodSeconds !== undefined && options.gracePeriodSeconds < 0 ? 1 : options.gracePeriodSeconds;
  const metadata = extended(object.metadata);
  if (deletionTimestamp === undefined) {
    const grace = kind.gracePeriodSeconds?.(object, requested) ?? 0;
    metadata.deletionTimestamp = formatTime(nowMs + graceMs(grace));
    metadata.deletionGracePeriodSeconds = grace;
    if (generation) metadata.generation = nextInt64(generation);
  } else if (oldGrace) {
    // A grace period under way can only be shortened.
    if (requested === undefined || requested >= oldGrace) return object;
    const endMs = Date.parse(deletionTimestamp) + graceMs(requested) - graceMs(oldGrace);
    metadata.deletionTimestamp = formatTime(Math.max(endMs, nowMs));
    metadata.deletionGracePeriodSeconds = endMs < nowMs ? Math.min(Number(requested), 1) : requested;
  }
  const finalizers = finalizersFor(kind, metadata.finalizers ?? [], options);
  if (finalizers.length > 0) metadata.finalizers = finalizers;
  else if (metadata.finalizers) delete metadata.finalizers;

  const marked = { ...object, metadata };
  return deletionTimestamp === undefined && kind.prepareDelete ? kind.prepareDelete(marked, nowMs) : marked;
}

/** The garbage collector learns the propagation policy from a finalizer. */
function finalizersFor(
  kind: Kind,
  finalizers: readonly string[],
  { propagationPolicy, orphanDependents }: DeleteOptions,
): readonly string[] {
  const policy = orphanDependents === undefined ? propagationPolicy : orphanDependents ? "Orphan" : "Background";
  const standing = finalizers.find((name) => name === ORPHAN || name === FOREGROUND);
  const unasked = standing ?? (kind.orphansByDefault ? ORPHAN : undefined);
  const wanted =
    policy === "Orphan" ? ORPHAN : policy === "Foreground" ? FOREGROUND : policy === undefined ? unasked : undefined;
  if (wanted === standing) return finalizers;
  const others = finalizers.filter((name) => name !== ORPHAN && name !== FOREGROUND);
  return wanted ? [...others, wanted] : others;
}
