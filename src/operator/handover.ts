/** Before Berth is removed: nothing may be left that only Berth could start. */
import { type AppWrapper, appWrappers } from "../api/berth/app-wrapper.ts";
import {
  ADMISSION_ANNOTATION,
  AFTER_ANNOTATION,
  DEFAULT_SCHEDULER_NAME,
  PLACEHOLDER_LABEL,
  QUEUE_LABEL,
  REASON_ANNOTATION,
  SCHEDULER_NAME,
} from "../api/berth/names.ts";
import { ignoreNotFound } from "../api/errors.ts";
import { isJsonObject } from "../api/json.ts";
import { controllerOf, keyOf, type KubeObject, type Stored } from "../api/object.ts";
import { applyMergePatch } from "../api/patch/merge.ts";
import type { Resource } from "../api/resource.ts";
import { jobs, pods, resourceClaims } from "../api/resources.ts";
import { JOB_UID_LABEL } from "../api/well-known.ts";
import type { Runtime } from "../client/runtime.ts";
import { isPlaceholder } from "../dispatch/devices/claim-tracker.ts";
import type { AuthorCheck } from "../dispatch/wrapper-authors.ts";
import { createItems, ItemResources } from "../dispatch/wrapper-items.ts";
import {
  adapterFor,
  batchJobAdapter,
  isQueuedAlone,
  type JobAdapter,
  schedulerAt,
} from "../model/job-kinds/adapter.ts";
import { patchAt, valueAt } from "../model/job-kinds/paths.ts";
import type { JobKind } from "../model/job-kinds/table.ts";
import { isPodLive } from "../model/pod.ts";
import { isOnHold } from "../model/workload.ts";
import { isWrapperFinished } from "../model/wrapper.ts";
import { type Replacement, Replacements } from "./replacements.ts";

/** Work that depends on Berth. What has no `handOver` has to finish first. */
export interface Dependant {
  readonly title: string;
  readonly handOver?: (() => Promise<void>) | undefined;
}

export interface HandoverOptions {
  readonly jobKinds: readonly JobKind[];
  readonly authors: AuthorCheck | undefined;
  /** Where an object's replacement is stored while the object is being deleted. */
  readonly namespace: string;
}

/** What the server generates for a Job from its uid. */
const JOB_UID_LABELS = { "controller-uid": null, [JOB_UID_LABEL]: null };
const GENERATED = {
  metadata: { labels: JOB_UID_LABELS },
  spec: { selector: null, template: { metadata: { labels: JOB_UID_LABELS } } },
};
const UNQUEUED = {
  labels: { [QUEUE_LABEL]: null },
  annotations: { [REASON_ANNOTATION]: null, [ADMISSION_ANNOTATION]: null },
};

const titleOf = ({ kind }: Resource, { metadata }: Replacement["object"]): string => `${kind} ${keyOf(metadata)}`;

/** Its owner has said that it must not start yet, which no other scheduler would know. */
const mustWait = (work: KubeObject): boolean =>
  isOnHold(work) || Boolean(work.metadata.annotations?.[AFTER_ANNOTATION]);

function withDefaultScheduler<T>(value: T): T;
function withDefaultScheduler(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withDefaultScheduler);
  if (!isJsonObject(value)) return value;
  const fields = Object.entries(value).map(([name, field]) => [
    name,
    name === "schedulerName" && field === SCHEDULER_NAME ? DEFAULT_SCHEDULER_NAME : withDefaultScheduler(field),
  ]);
  return Object.fromEntries(fields);
}

export class Handover {
  private readonly runtime: Runtime;
  private readonly options: HandoverOptions;
  private readonly replacements: Replacements;

  constructor(runtime: Runtime, options: HandoverOptions) {
    this.runtime = runtime;
    this.options = options;
    this.replacements = new Replacements(runtime, options.namespace);
  }

  /** What an earlier run may have deleted and not made again. It goes before all else. */
  async interrupted(): Promise<Dependant[]> {
    return (await this.replacements.unfinished()).map((replacement) => ({
      title: titleOf(replacement.resource, replacement.object),
      handOver: () => this.replacements.finish(replacement),
    }));
  }

  async dependants(): Promise<Dependant[]> {
    const adapters = [batchJobAdapter, ...this.options.jobKinds.map(adapterFor)];
    return (
      await Promise.all([...adapters.map((adapter) => this.jobsOf(adapter)), this.wrappers(), this.pods()])
    ).flat();
  }

  /** Nobody else would, and they keep devices from kube-scheduler. Returns how many there were. */
  async removePlaceholders(): Promise<number> {
    const { cluster } = this.runtime;
    const list = await cluster.list(resourceClaims, { labelSelector: PLACEHOLDER_LABEL }).catch(ignoreNotFound);
    const placeholders = list?.items.filter(isPlaceholder) ?? [];
    for (const { metadata } of placeholders) await cluster.delete(resourceClaims, metadata).catch(ignoreNotFound);
    return placeholders.length;
  }

  private async live<T extends KubeObject>(resource: Resource<T>): Promise<Stored<T>[]> {
    const list = await this.runtime.cluster.list(resource).catch(ignoreNotFound);
    return (list?.items ?? []).filter(({ metadata }) => metadata.deletionTimestamp === undefined);
  }

  private async jobsOf(adapter: JobAdapter): Promise<Dependant[]> {
    const { resource, suspendPath } = adapter;
    return (await this.live(resource)).flatMap((job): Dependant[] => {
      const title = titleOf(resource, job);
      const namesBerth = adapter.podSpecsOf(job).some((spec) => schedulerAt(spec) === SCHEDULER_NAME);
      const isHeld = valueAt(job, suspendPath) === true && isQueuedAlone(job, this.options.jobKinds);
      if (adapter.outcomeOf(job) || (!namesBerth && !isHeld)) return [];
      if (!isHeld) {
        // A suspended child goes with its parent.
        return valueAt(job, suspendPath) === true && controllerOf(job) ? [] : [{ title }];
      }
      // One that its owner suspended after it was admitted stays so.
      const release = patchAt(
        suspendPath,
        mustWait(job) || job.metadata.annotations?.[ADMISSION_ANNOTATION] !== undefined,
      );
      if (!namesBerth) return [{ title, handOver: () => this.amend(resource, job, release) }];
      // Making it anew would forget the completions of an earlier attempt.
      return [
        { title, handOver: valueAt(job, "status.succeeded") ? undefined : () => this.replace(resource, job, release) },
      ];
    });
  }

  private async wrappers(): Promise<Dependant[]> {
    const resources = new ItemResources(this.runtime.cluster);
    const unfinished = (await this.live(appWrappers)).filter(
      (wrapper) => !isWrapperFinished(wrapper) && !wrapper.status?.targetClusterName,
    );
    return unfinished.map((wrapper) => ({
      title: titleOf(appWrappers, wrapper),
      handOver: wrapper.status?.canrun || mustWait(wrapper) ? undefined : () => this.unwrap(wrapper, resources),
    }));
  }

  /** A pod that has a controller will be followed by others that name Berth. */
  private async pods(): Promise<Dependant[]> {
    const own = (await this.live(pods)).filter((pod) => pod.spec.schedulerName === SCHEDULER_NAME && isPodLive(pod));
    return own.flatMap((pod) => {
      const owner = controllerOf(pod);
      if (owner) return { title: `${owner.kind} ${keyOf({ ...pod.metadata, name: owner.name })}` };
      if (pod.spec.nodeName) return [];
      return { title: titleOf(pods, pod), handOver: mustWait(pod) ? undefined : () => this.replace(pods, pod, {}) };
    });
  }

  private async amend(resource: Resource, { metadata }: Stored, change: object): Promise<void> {
    const body = { ...change, metadata: { ...UNQUEUED, resourceVersion: metadata.resourceVersion } };
    await this.runtime.cluster.patch(resource, metadata, { type: "merge", body });
  }

  /** The scheduler of a pod or a template cannot be changed, so the object is made again under its name. */
  private async replace(resource: Resource, object: Stored, change: object): Promise<void> {
    const { namespace, name, labels, annotations, ownerReferences } = object.metadata;
    const bare = { ...object, metadata: { namespace, name, labels, annotations, ownerReferences } };
    const generated = resource === jobs && valueAt(object, "spec.manualSelector") !== true ? GENERATED : {};
    const changes = [{ metadata: UNQUEUED, status: null }, generated, change];
    const replacement = changes.reduce(applyMergePatch, withDefaultScheduler(bare)) as Replacement["object"];
    await this.replacements.replace(resource, object, replacement);
  }

  private async unwrap(wrapper: Stored<AppWrapper>, resources: ItemResources): Promise<void> {
    const { authors } = this.options;
    const fault =
      authors?.obstacleTo(wrapper) ??
      (await createItems(
        this.runtime.cluster,
        resources,
        withDefaultScheduler(wrapper),
        DEFAULT_SCHEDULER_NAME,
        authors,
      ));
    if (fault !== undefined) throw new Error(typeof fault === "string" ? fault : "the name of an item is still in use");
  }
}
