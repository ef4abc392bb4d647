import { withCondition } from "../../api/conditions.ts";
import { messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import type { Resource } from "../../api/resource.ts";
import { pods } from "../../api/resources.ts";
import type { Pod, PodTemplateSpec } from "../../api/types/core-v1.ts";
import type { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { AlreadyReported } from "../../client/work-queue.ts";
import { deleteObject, isNamespaceTerminating, writeStatus } from "./writes.ts";

/** The most pods that one pass creates or deletes. Their arrival wakes the owner for the rest. */
export const BURST = 512;
/** If these are refused, by a quota say, the rest are not tried. */
const FIRST_BATCH = 8;
const BATCH_GROWTH = 8;
const NAMES_IN_EVENT = 8;

/** The first refusal in a batch. It is returned, for the caller to throw once it has written the owner's status. */
export class Failure extends AlreadyReported {
  readonly reason: "FailedCreate" | "FailedDelete";

  constructor(reason: Failure["reason"], cause: unknown) {
    super(messageOf(cause), { cause });
    this.reason = reason;
  }
}

/** Creates and deletes the pods of one kind of owner, and records that on the owner. */
export class PodControl {
  private readonly runtime: Runtime;
  private readonly owners: Resource;
  private readonly recorder: EventRecorder;

  constructor(runtime: Runtime, owners: Resource, recorder: EventRecorder) {
    this.runtime = runtime;
    this.owners = owners;
    this.recorder = recorder;
  }

  podFrom(owner: Stored, { metadata = {}, spec = { containers: [] } }: Partial<PodTemplateSpec> = {}): Pod {
    const { labels, annotations, finalizers } = metadata;
    const { namespace, name } = owner.metadata;
    const ownerReferences = [controlledBy(this.owners, owner)];
    return {
      metadata: { namespace, generateName: `${name}-`, labels, annotations, finalizers, ownerReferences },
      spec,
    };
  }

  async create(owner: Stored, wanted: readonly Pod[]): Promise<Failure | undefined> {
    for (let start = 0, size = FIRST_BATCH; start < wanted.length; start += size, size *= BATCH_GROWTH) {
      const batch = wanted.slice(start, start + size).map((pod) => this.runtime.cluster.create(pods, pod));
      const errors = await this.report(owner, "SuccessfulCreate", "Created", batch);
      if (errors.length === 0) continue;
      const [error] = errors;
      if (isNamespaceTerminating(error)) return undefined;
      this.recorder.warning(this.owners, owner, "FailedCreate", `Error creating: ${messageOf(error)}`);
      return new Failure("FailedCreate", error);
    }
    return undefined;
  }

  async delete(owner: Stored, unwanted: readonly Stored<Pod>[]): Promise<Failure | undefined> {
    if (unwanted.length === 0) return undefined;
    const batch = unwanted.map((pod) => deleteObject(this.runtime, pods, pod).then(() => pod));
    const errors = await this.report(owner, "SuccessfulDelete", "Deleted", batch);
    if (errors.length === 0) return undefined;
    this.recorder.warning(this.owners, owner, "FailedDelete", `Error deleting: ${messageOf(errors[0])}`);
    return new Failure("FailedDelete", errors[0]);
  }

  /** Waits for a batch, records one event for all that succeeded, and returns the errors of the others. */
  private async report(owner: Stored, reason: string, verb: string, batch: Promise<Stored>[]): Promise<unknown[]> {
    const names: string[] = [];
    const errors: unknown[] = [];
    for (const result of await Promise.allSettled(batch)) {
      if (result.status === "fulfilled") names.push(result.value.metadata.name);
      else errors.push(result.reason);
    }
    if (names.length > 0) {
      const more = names.length > NAMES_IN_EVENT ? ` and ${names.length - NAMES_IN_EVENT} more` : "";
      const listed = names.slice(0, NAMES_IN_EVENT).join(", ");
      this.recorder.normal(this.owners, owner, reason, `${verb} pod${names.length > 1 ? "s" : ""}: ${listed}${more}`);
    }
    return errors;
  }
}

/** Says on a pod that the cluster, not its own fault, is ending it. Pod failure policies match on this. */
export function markDisrupted(
  runtime: Runtime,
  pod: Stored<Pod>,
  cause: { readonly reason: string; readonly message: string },
  phase = pod.status?.phase,
): Promise<Stored<Pod>> {
  const condition = { type: "DisruptionTarget", status: "True", ...cause };
  const conditions = withCondition(pod.status?.conditions, condition, runtime.clock.nowMs());
  return writeStatus(runtime, pods, pod, { ...pod.status, phase, conditions });
}
