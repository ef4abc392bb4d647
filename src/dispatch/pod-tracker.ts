import { ignoreNotFound, isNotFound } from "../api/errors.ts";
import type { Stored } from "../api/object.ts";
import { isPodFinished } from "../api/pod-phase.ts";
import { pods } from "../api/resources.ts";
import { formatTime } from "../api/time.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Next } from "../client/work-queue.ts";
import type { Eviction } from "../engine/engine.ts";
import { isGated, isPodLive, type PodModel, podModelOf, schedulerOf, unschedulableConditionOf } from "../model/pod.ts";
import type { Shape } from "../model/shape.ts";
import type { ClaimBook } from "./devices/claim-book.ts";
import { annotationFor, namedDevicesOf, needsClaim } from "./devices/counted.ts";
import { NO_DEVICE_API } from "./devices/index.ts";
import { Preparation, type Progress } from "./devices/preparation.ts";
import { stopPod } from "./queue/eviction.ts";
import { isRefusal, Pause } from "./refusal.ts";
import { CLEARED, type Context, type Member, type Subject, type Tracker } from "./tracker.ts";

/** What a pod belongs to; or why that cannot be told, which keeps it waiting; or undefined for a lone pod. */
export type Owner = Tracker | string | undefined;

export interface Surroundings {
  /** Absent on a cluster that has no API for devices. */
  readonly claims: ClaimBook | undefined;
  ownerOf(pod: Stored<Pod>): Owner;
}

/** One pod, whoever schedules it. */
export class PodTracker implements Subject, Member {
  readonly id: string;
  pod: Stored<Pod>;
  model: PodModel | undefined;
  isGone = false;
  /** Only for a pod that has claims. */
  preparation: Preparation | undefined;
  private tracker: Tracker | undefined;
  private lastRead: { readonly pod: Pod; readonly shape: Shape } | undefined;
  /** A binding has been sent, and may land. */
  private isSent = false;
  /** The server has answered its binding. The room stays held until the informer shows the outcome. */
  private isAnswered = false;
  private pause: Pause | undefined;
  /** What was last written, and over which version, for as long as the informer has not caught up. */
  private written: { readonly reason: string; readonly over: Pod } | undefined;
  private readonly context: Context;
  private readonly surroundings: Surroundings;

  constructor(context: Context, pod: Stored<Pod>, surroundings: Surroundings) {
    this.id = pod.metadata.uid;
    this.context = context;
    this.pod = pod;
    this.surroundings = surroundings;
  }

  get awaitsBinding(): boolean {
    return this.model !== undefined && this.model.node === undefined && !this.isAnswered;
  }

  /** Set if it must stop, and no Job or wrapper will see to that. */
  get eviction(): Eviction | undefined {
    const { engine } = this.context;
    const { tracker } = this;
    if (tracker?.holdsPods && (!tracker.isOnlyPods || engine.viewOf(tracker.id)?.firmPods === 0)) return undefined;
    return engine.evictionOf(this.id);
  }

  feed(): void {
    const { engine, classes, schedulerNames } = this.context;
    const { pod } = this;
    const owner = this.isGone ? undefined : this.surroundings.ownerOf(pod);
    this.join(typeof owner === "string" ? undefined : owner);
    const isBound = Boolean(pod.spec.nodeName);
    const counts = isBound ? !isPodFinished(pod) : isPodLive(pod) && schedulerNames.includes(schedulerOf(pod.spec));
    if (this.isGone || !counts) {
      this.model = this.lastRead = undefined;
      this.preparation?.claims.forget();
      return engine.removePod(this.id);
    }
    const stated = podModelOf(pod, classes, this.lastRead);
    this.lastRead = { pod, shape: stated.shape };
    const read =
      stated.user !== undefined && this.context.doubtsPodSubmitters ? { ...stated, user: undefined } : stated;
    const model = this.withDevices(
      schedulerNames.includes(schedulerOf(pod.spec)) ? read : { ...read, isForeign: true },
    );
    const obstacle = isBound ? undefined : this.obstacleOf(owner);
    this.model = obstacle === undefined ? model : { ...model, obstacle };
    engine.setPod(this.id, this.model, this.tracker?.holdsPods ? this.tracker.id : undefined);
  }

  /** Sends the binding that the engine has decided on, if the pod's workload allows it yet; or stops the pod. */
  async bind(): Promise<Next> {
    const { engine, runtime } = this.context;
    const { eviction } = this;
    if (eviction !== undefined) return stopPod(runtime, this.pod, eviction).catch(ignoreNotFound);
    if (engine.evictionOf(this.id) !== undefined) return undefined;
    const progress = this.mustPrepare() ? await this.prepare() : undefined;
    if (this.pause?.obstacle !== undefined) return this.pause.endIfDue();
    if (progress !== undefined && progress.kind !== "ready")
      return progress.kind === "waiting" ? progress.next : undefined;
    const node = this.awaitsBinding && !this.isGone ? engine.nodeOf(this.id) : undefined;
    if (node === undefined || this.awaitsGang()) return undefined;
    const clearance = this.tracker?.holdsPods ? this.tracker.clearanceFor(this) : CLEARED;
    if (clearance === undefined) return undefined;
    const counted = engine.kitOf(this.id)?.counted;
    const annotations = counted && !counted.isStored ? { ...clearance, ...annotationFor(counted) } : clearance;
    engine.beginBinding(this.id);
    this.isSent = true;
    // Conditional, so that one held up in a deposed leader fails if its successor has written to the pod since.
    const { namespace, name, uid, resourceVersion } = this.pod.metadata;
    const body = {
      apiVersion: "v1",
      kind: "Binding",
      metadata: {
        namespace,
        name,
        uid,
        resourceVersion,
        annotations: annotations === CLEARED ? undefined : annotations,
      },
      target: { apiVersion: "v1", kind: "Node", name: node },
    };
    try {
      await runtime.cluster.call(pods, { namespace, name }, { method: "POST", subresource: "binding", body });
    } catch (error) {
      // After a conflict it is tried again, unless the informer has by then shown the pod bound or gone.
      if (!isNotFound(error)) {
        if (isRefusal(error)) engine.abandonBinding(this.id);
        this.isSent = !isRefusal(error);
        return (this.pause ??= new Pause(this.context, this)).begin("binding", error);
      }
    }
    this.isAnswered = true;
    return this.preparation?.claims.negotiation?.close();
  }

  /** Sends its Job or wrapper back to the queue, unless that is on its way there. False if it has neither. */
  requeue(cause: string): boolean {
    const { tracker } = this;
    if (!tracker?.abandon || !tracker.holdsPods) return false;
    if (tracker.clearanceFor(this)) tracker.abandon(`pod ${this.pod.metadata.name}: ${cause}`);
    return true;
  }

  /** The server itself tells why a gated pod waits. */
  reason(): string | undefined {
    if (!this.awaitsBinding || isGated(this.pod)) return undefined;
    return this.context.engine.explainPod(this.id) ?? this.preparation?.reason;
  }

  shownReason(): string | undefined {
    if (this.written?.over === this.pod) return this.written.reason;
    const condition = unschedulableConditionOf(this.pod);
    return condition?.reason === "Unschedulable" ? condition.message : undefined;
  }

  async showReason(message: string): Promise<void> {
    const { cluster, clock } = this.context.runtime;
    const { pod } = this;
    const { uid, resourceVersion } = pod.metadata;
    const lastTransitionTime = unschedulableConditionOf(pod)?.lastTransitionTime ?? formatTime(clock.nowMs());
    const condition = { type: "PodScheduled", status: "False", reason: "Unschedulable", message, lastTransitionTime };
    const others = pod.status?.conditions?.filter(({ type }) => type !== condition.type) ?? [];
    // Conditional, so that it cannot land after the binding.
    const body = { metadata: { uid, resourceVersion }, status: { conditions: [...others, condition] } };
    await cluster.patch(pods, pod.metadata, { type: "merge", body }, { subresource: "status" });
    this.written = this.pod === pod ? { reason: message, over: pod } : undefined;
  }

  private withDevices(model: PodModel): PodModel {
    const { claims } = this.surroundings;
    const hasClaims = Boolean(this.pod.spec.resourceClaims?.length);
    if (claims === undefined) return hasClaims && !model.node ? { ...model, obstacle: NO_DEVICE_API.obstacle } : model;
    if (hasClaims || claims.extendedClaims.has(this.id)) this.preparation ??= new Preparation(claims, this);
    if (this.preparation !== undefined) return this.preparation.claims.describe(model);
    const named = model.node && namedDevicesOf(this.pod);
    return named ? { ...model, devices: { claimIds: [], named } } : model;
  }

  private mustPrepare(): boolean {
    const { engine } = this.context;
    const { claims } = this.surroundings;
    if (claims === undefined || !this.awaitsBinding || this.isGone || this.isSent) return false;
    const counted = this.preparation ? undefined : engine.kitOf(this.id)?.counted;
    if (counted && needsClaim(claims, counted, engine.nodeOf(this.id) ?? ""))
      this.preparation = new Preparation(claims, this);
    return this.preparation !== undefined;
  }

  private async prepare(): Promise<Progress | undefined> {
    const { engine } = this.context;
    const { preparation, tracker } = this;
    const hasRoom = engine.nodeOf(this.id) !== undefined && this.pause?.obstacle === undefined;
    const pause = (): Pause => (this.pause ??= new Pause(this.context, this));
    let progress: Progress | undefined;
    try {
      progress = await (hasRoom ? preparation?.advance() : preparation?.undo());
    } catch (error) {
      // A claim that has gone will be missed when the pod is read again.
      if (!isNotFound(error)) pause().begin("allocation", error);
      return { kind: "waiting" };
    }
    if (progress?.kind !== "failed") return progress;
    pause().hold(progress.cause);
    if (tracker && engine.viewOf(tracker.id)?.firmPods === 0)
      tracker.abandon?.(`pod ${this.pod.metadata.name}: ${progress.cause}`);
    return progress;
  }

  /** A binding cannot be undone, so a gang's first waits until all its pods have their devices. */
  private awaitsGang(): boolean {
    const { engine } = this.context;
    const { tracker } = this;
    const view = tracker?.holdsPods ? engine.viewOf(tracker.id) : undefined;
    if (tracker === undefined || view === undefined || view.firmPods > 0) return false;
    const hasVacancy = view.emptySlots + view.lackingSlots > 0;
    if (this.preparation?.isSlow && tracker.makesPodsAtOnce && hasVacancy) return true;
    for (const member of tracker.members) {
      const isUnready = member instanceof PodTracker && member.awaitsBinding && member.preparation?.isReady === false;
      if (isUnready && (hasVacancy || engine.nodeOf(member.id) !== undefined)) return true;
    }
    return false;
  }

  private obstacleOf(owner: Owner): string | undefined {
    if (typeof owner === "string") return owner;
    return this.pause?.obstacle;
  }

  private join(tracker: Tracker | undefined): void {
    if (this.tracker !== undefined && this.tracker !== tracker) {
      this.tracker.members.delete(this);
      this.context.touch(this.tracker);
    }
    this.tracker = tracker;
    if (tracker === undefined) return;
    tracker.members.add(this);
    this.context.touch(tracker);
  }
}
