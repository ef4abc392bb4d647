import { setImmediate as nextTurn } from "node:timers/promises";
import { sleep } from "../../api/clock.ts";
import { ignoreNotFound, isConflict, messageOf } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { qualifiedName, type Resource } from "../../api/resource.ts";
import { customResourceDefinitions } from "../../api/resources.ts";
import { backoffMs } from "../../client/backoff.ts";
import type { ServerContext } from "../extension.ts";
import type { Standing } from "./catalog.ts";
import { approvalOf, CLEANUP_FINALIZER, condition, type Condition, withConditions } from "./definition/conditions.ts";
import { resourceOf } from "./kinds.ts";

const WRITER = { fieldManager: "kube-apiserver", subresource: "status" };

function conditionsOf({ definition, verdict, isEstablished }: Standing): Condition[] {
  const established = isEstablished
    ? condition("Established", true, "InitialNamesAccepted", "the initial names have been accepted")
    : condition("Established", false, "NotAccepted", "not all names are accepted");
  return [approvalOf(definition), verdict, established].filter((entry) => entry !== undefined);
}

/** Writes each definition's status, and removes its instances when it is deleted. */
export class Upkeep {
  private readonly context: ServerContext;
  private readonly find: (name: string) => Standing | undefined;
  /** The definitions being worked on, and whether each has changed again meanwhile. */
  private readonly working = new Map<string, boolean>();
  /** Instances left, for each resource whose definition has been deleted. */
  private readonly instanceCounts = new Map<string, number>();
  private readonly deletionFailures = new Map<string, string>();

  constructor(context: ServerContext, find: (name: string) => Standing | undefined) {
    this.context = context;
    this.find = find;
  }

  request(name: string): void {
    const isIdle = !this.working.has(name);
    this.working.set(name, true);
    // Starting before the present write commits lets the status share that commit.
    if (isIdle) queueMicrotask(() => void this.work(name));
  }

  private async work(name: string): Promise<void> {
    const { clock, signal, reportError } = this.context;
    for (let failures = 0; this.working.get(name) && !signal.aborted;) {
      this.working.set(name, false);
      try {
        await this.reconcile(name);
      } catch (error) {
        this.working.set(name, true);
        if (!isConflict(error) && !signal.aborted) reportError(`updating the CustomResourceDefinition ${name}`, error);
        await (isConflict(error) ? nextTurn() : sleep(clock, backoffMs(++failures), signal));
      }
    }
    this.working.delete(name);
  }

  private async reconcile(name: string): Promise<void> {
    const standing = this.find(name);
    if (standing === undefined) return;
    const { metadata } = standing.definition;
    if (!metadata.deletionTimestamp || !metadata.finalizers?.includes(CLEANUP_FINALIZER))
      return this.writeStatus(standing, conditionsOf(standing));

    const versions = standing.served?.versions.filter(({ served }) => served) ?? [];
    const version = versions.find(({ storage }) => storage) ?? versions[0];
    const resource = version && resourceOf(standing.definition.spec, version.name);
    if (resource === undefined || this.countInstances(resource) === 0) {
      this.deletionFailures.delete(metadata.uid);
      const done = condition("Terminating", false, "InstanceDeletionCompleted", "removed all instances");
      return this.writeStatus(
        standing,
        [done],
        metadata.finalizers.filter((held) => held !== CLEANUP_FINALIZER),
      );
    }

    const failure = this.deletionFailures.get(metadata.uid);
    await this.writeStatus(standing, [
      failure === undefined
        ? condition("Terminating", true, "InstanceDeletionInProgress", "CustomResource deletion is in progress")
        : condition("Terminating", true, "InstanceDeletionFailed", `could not issue all deletes: ${failure}`),
    ]);
    try {
      const cluster = this.context.clusterAs();
      const namespaces = new Set(Array.from(this.context.state.list(resource), (object) => object.metadata.namespace));
      await Promise.all(Array.from(namespaces, (namespace) => cluster.deleteCollection(resource, { namespace })));
      this.deletionFailures.delete(metadata.uid);
    } catch (error) {
      this.deletionFailures.set(metadata.uid, messageOf(error));
      throw error;
    }
  }

  private countInstances(resource: Resource): number {
    const name = qualifiedName(resource);
    if (!this.instanceCounts.has(name)) {
      this.instanceCounts.set(name, 0);
      this.context.state.observe(resource, (object, old) => {
        const count = (this.instanceCounts.get(name) ?? 0) + (object ? 1 : 0) - (old ? 1 : 0);
        this.instanceCounts.set(name, count);
        if (count === 0) this.request(name);
      });
    }
    return this.instanceCounts.get(name) ?? 0;
  }

  private async writeStatus(
    { definition, accepted }: Standing,
    changes: Condition[],
    finalizers = definition.metadata.finalizers,
  ): Promise<void> {
    const conditions = withConditions(definition.status?.conditions ?? [], changes, this.context.clock.nowMs());
    const status = { ...definition.status, conditions, acceptedNames: accepted };
    const next = { ...definition, metadata: { ...definition.metadata, finalizers }, status };
    if (jsonEqual(next, definition)) return;
    await this.context.clusterAs().update(customResourceDefinitions, next, WRITER).catch(ignoreNotFound);
  }
}
