import { ROLLBACK_TO } from "../../api/kinds/apps/deployment.ts";
import { messageOf } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import { deployments, pods, replicaSets } from "../../api/resources.ts";
import type { Deployment, ReplicaSet } from "../../api/types/apps-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { AlreadyReported, type Next, type WorkQueue } from "../../client/work-queue.ts";
import { allOf, reconcileEach, wakeAtFirst } from "../shared/controller.ts";
import { createRevision } from "../shared/history.ts";
import { byControllerUid } from "../shared/indexes.ts";
import { controllerKey, Ownership } from "../shared/ownership.ts";
import { deleteUnchanged, isDeleting } from "../shared/writes.ts";
import {
  type Annotations,
  DESIRED_REPLICAS,
  HASH_LABEL,
  latestAnnotations,
  MAX_REPLICAS,
  REVISION,
  type Revisions,
  revisionsOf,
  rollBack,
} from "./revisions.ts";
import {
  boundsOf,
  hasBeenScaled,
  isRolling,
  latestSize,
  rollingStep,
  scalingStep,
  sizeOf,
  type Sizes,
} from "./sizes.ts";
import { isComplete, type Progress, progressDeadlineMs, statusOf } from "./status.ts";

export function startDeploymentController(runtime: Runtime): void {
  new DeploymentController(runtime).wakeWhenPodsEnd();
}

const isObserved = (set: ReplicaSet): boolean =>
  (set.status?.observedGeneration ?? 0) >= (set.metadata.generation ?? 0);

function sizeAnnotations(deployment: Deployment): Annotations {
  const { replicas, mostPods } = boundsOf(deployment);
  return { [DESIRED_REPLICAS]: `${replicas}`, [MAX_REPLICAS]: `${mostPods}` };
}

class DeploymentController {
  private readonly runtime: Runtime;
  private readonly recorder: EventRecorder;
  private readonly queue: WorkQueue;
  private readonly ownership: Ownership<Deployment, ReplicaSet>;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
    this.recorder = new EventRecorder(runtime, "deployment-controller");
    this.queue = reconcileEach(runtime, {
      name: "deployment",
      resource: deployments,
      reads: [replicaSets, pods],
      reconcile: (deployment) => this.reconcile(deployment),
    });
    this.ownership = new Ownership<Deployment, ReplicaSet>(
      runtime,
      { owners: deployments, children: replicaSets, selectorOf: (deployment) => deployment.spec.selector },
      this.queue,
    );
  }

  /** Recreate waits for terminating pods, which no ReplicaSet reports. */
  wakeWhenPodsEnd(): void {
    const { informers } = this.runtime;
    informers.of(pods).subscribe((pod, old) => {
      if (old === undefined || (pod !== undefined && !isPodFinished(pod))) return;
      const set = informers.of(replicaSets).get(controllerKey(old, replicaSets) ?? "");
      const key = controllerKey(set, deployments);
      if (key !== undefined) this.queue.add(key);
    });
  }

  private async reconcile(deployment: Stored<Deployment>): Promise<Next> {
    await this.ownership.claim(deployment);
    if (isDeleting(deployment)) return this.report(deployment);
    await this.refreshLatest(deployment);
    const revisions = this.revisions(deployment);
    const { paused } = deployment.spec;
    if (!paused && deployment.metadata.annotations?.[ROLLBACK_TO] !== undefined)
      return this.rollBack(deployment, revisions);

    const bounds = boundsOf(deployment);
    const { latest, older, all } = revisions;
    const scaling = paused || hasBeenScaled(bounds, revisions) ? scalingStep(deployment, revisions) : undefined;
    if (scaling !== undefined && (paused || scaling.size > 0)) await this.resize(deployment, scaling);
    else if (!isRolling(deployment) && older.some((set) => this.mayHavePods(set)))
      await this.resize(deployment, new Map(older.filter((set) => sizeOf(set) > 0).map((set) => [set, 0])));
    else if (latest === undefined) return this.createLatest(deployment, revisions);
    else if (all.every(isObserved)) await this.resize(deployment, rollingStep(bounds, latest, revisions));
    return this.report(deployment);
  }

  private revisions(deployment: Stored<Deployment>): Revisions {
    return revisionsOf(deployment, this.ownership.current(deployment));
  }

  private mayHavePods(set: Stored<ReplicaSet>): boolean {
    if (sizeOf(set) > 0 || !isObserved(set)) return true;
    const owned = this.runtime.informers.of(pods).index(byControllerUid).get(set.metadata.uid);
    for (const pod of owned.values()) if (!isPodFinished(pod)) return true;
    return false;
  }

  private async refreshLatest(deployment: Stored<Deployment>): Promise<void> {
    const revisions = this.revisions(deployment);
    const { latest } = revisions;
    if (latest === undefined) return;
    const annotations = latestAnnotations(deployment, revisions);
    const { minReadySeconds = 0 } = deployment.spec;
    if (jsonEqual(annotations, latest.metadata.annotations) && minReadySeconds === (latest.spec.minReadySeconds ?? 0))
      return;
    await this.patch(latest, annotations, { minReadySeconds });
  }

  private async createLatest(deployment: Stored<Deployment>, revisions: Revisions): Promise<Next> {
    const { template, selector, minReadySeconds } = deployment.spec;
    const replicas = latestSize(boundsOf(deployment), revisions);
    const build = (hash: string): ReplicaSet => {
      const labels = { ...template.metadata?.labels, [HASH_LABEL]: hash };
      return {
        metadata: {
          labels,
          annotations: { ...latestAnnotations(deployment, revisions), ...sizeAnnotations(deployment) },
        },
        spec: {
          replicas,
          minReadySeconds,
          selector: { ...selector, matchLabels: { ...selector.matchLabels, [HASH_LABEL]: hash } },
          template: { ...template, metadata: { ...template.metadata, labels } },
        },
      };
    };
    const created = await createRevision(this.runtime, deployments, deployment, replicaSets, build).catch(
      async (error: unknown) => {
        const [reason, message] = ["ReplicaSetCreateError", `Failed to create new replica set: ${messageOf(error)}`];
        this.recorder.warning(deployments, deployment, reason, message);
        await this.report(deployment, { status: "False", reason, message });
        throw new AlreadyReported();
      },
    );
    if (created === undefined) return undefined;
    this.announce(deployment, created, 0, replicas);
    const message = `Created new replica set "${created.metadata.name}"`;
    return this.report(deployment, { status: "True", reason: "NewReplicaSetCreated", message });
  }

  private async resize(deployment: Stored<Deployment>, sizes: Sizes): Promise<void> {
    const annotations = sizeAnnotations(deployment);
    await allOf(
      [...sizes].map(async ([set, replicas]) => {
        const isAnnotated = jsonEqual({ ...set.metadata.annotations, ...annotations }, set.metadata.annotations);
        if (replicas === sizeOf(set) && isAnnotated) return;
        await this.patch(set, annotations, { replicas });
        this.announce(deployment, set, sizeOf(set), replicas);
      }),
    );
  }

  /** Not conditional on the version: the set's status changes all the time, and these fields have one writer. */
  private patch({ metadata }: Stored<ReplicaSet>, annotations: Annotations, spec: object): Promise<unknown> {
    const body = { metadata: { uid: metadata.uid, annotations }, spec };
    return this.runtime.cluster.patch(replicaSets, metadata, { type: "merge", body });
  }

  private announce(deployment: Stored<Deployment>, set: Stored<ReplicaSet>, from: number, to: number): void {
    if (from === to) return;
    const message = `Scaled ${to > from ? "up" : "down"} replica set ${set.metadata.name} from ${from} to ${to}`;
    this.recorder.normal(deployments, deployment, "ScalingReplicaSet", message);
  }

  private async rollBack(deployment: Stored<Deployment>, revisions: Revisions): Promise<void> {
    const { deployment: wanted, reason, message } = rollBack(deployment, revisions);
    await this.runtime.cluster.update(deployments, wanted);
    this.recorder[reason === "DeploymentRollback" ? "normal" : "warning"](deployments, deployment, reason, message);
  }

  /** Prunes the history if no rollout is under way, and writes the status. */
  private async report(deployment: Stored<Deployment>, news?: Progress): Promise<Next> {
    const nowMs = this.runtime.clock.nowMs();
    const revisions = this.revisions(deployment);
    const status = statusOf(deployment, revisions, news, nowMs);
    const revision = revisions.latest?.metadata.annotations?.[REVISION];
    // Written with the status, since a Deployment counts any other change to its annotations as a new generation.
    const annotations = revision
      ? { ...deployment.metadata.annotations, [REVISION]: revision }
      : deployment.metadata.annotations;
    const wanted = { ...deployment, metadata: { ...deployment.metadata, annotations }, status };
    if (!isDeleting(deployment) && (deployment.spec.paused || isComplete(deployment, status)))
      await this.prune(deployment, revisions);
    if (!jsonEqual(wanted, deployment))
      await this.runtime.cluster.update(deployments, wanted, { subresource: "status" });
    return wakeAtFirst(nowMs, [progressDeadlineMs(wanted)]);
  }

  private async prune({ spec: { revisionHistoryLimit = Infinity } }: Deployment, { older }: Revisions): Promise<void> {
    const kept = older.filter((set) => !isDeleting(set));
    const excess = kept.slice(0, Math.max(kept.length - revisionHistoryLimit, 0));
    const idle = excess.filter((set) => sizeOf(set) === 0 && !set.status?.replicas && isObserved(set));
    await allOf(idle.map((set) => deleteUnchanged(this.runtime, replicaSets, set)));
  }
}
