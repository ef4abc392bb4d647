import { type AppWrapper, type AppWrapperStatus, appWrappers } from "../../api/berth/app-wrapper.ts";
import { HOLD_ANNOTATION } from "../../api/berth/names.ts";
import { itemsOf } from "../../api/berth/wrapped-items.ts";
import { ApiError, ignoreNotFound, isAlreadyExists } from "../../api/errors.ts";
import { getOwn, jsonEqual } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next } from "../../client/work-queue.ts";
import { Latest } from "../../dispatch/latest.ts";
import { isRefusal } from "../../dispatch/refusal.ts";
import { gistOf } from "../../dispatch/reporter.ts";
import type { AuthorCheck } from "../../dispatch/wrapper-authors.ts";
import { type StatusChange, StatusSteps } from "../../dispatch/wrapper-status.ts";
import { textAt } from "../../model/wrapped-item.ts";
import { isOnHold } from "../../model/workload.ts";
import { isWrapperFinished } from "../../model/wrapper.ts";
import type { Agent } from "./agent.ts";
import { copyOf, hasStarted, mirrorOf, originOf } from "./copies.ts";

export interface Hub {
  readonly runtime: Runtime;
  readonly id: string;
  readonly agents: ReadonlyMap<string, Agent>;
  readonly authors: AuthorCheck | undefined;
}

/** Longer than any server keeps a request alive. */
const DOUBT_MS = 120_000;
/** How long an agent may leave a copy waiting before another is looked for. */
const PATIENCE_MS = 5000;
const BAR_MS = 30_000;

/**
 * One wrapper's way to an agent. The choice is stored before the copy is made, and is undone only when the agent
 * itself shows that there is no copy and that none has started. So silence never moves a wrapper.
 */
export class Errand {
  readonly latest: Latest<AppWrapper>;
  /** Has room for it, and is not yet the stored choice. */
  chosen: Agent | undefined;
  /** Until then, a copy that was sent without an answer may still be made. */
  private doubtUntilMs: number;
  private waitingSinceMs: number | undefined;
  /** Why it is being taken away from its agent. */
  private leaving: string | undefined;
  private readonly bars = new Map<Agent, { readonly untilMs: number; readonly cause: string }>();
  private readonly hub: Hub;

  constructor(hub: Hub, wrapper: Stored<AppWrapper>) {
    this.hub = hub;
    this.latest = new Latest(hub.runtime.cluster, appWrappers, wrapper);
    this.doubtUntilMs = wrapper.status?.targetClusterName ? this.nowMs + DOUBT_MS : 0;
  }

  /** Time alone may change what it should do. */
  get isUnsettled(): boolean {
    return !this.status.isdispatched && !hasStarted(this.latest.value);
  }

  /** Tells each agent's engine whether to look for room, keep it, or forget the wrapper. */
  feed(): void {
    const { target, status, nowMs } = this;
    const wrapper = this.latest.value;
    const copy = this.ownCopy(target?.wrappers.get(keyOf(wrapper.metadata)));
    const isWaitingThere = copy !== undefined && this.isUnsettled && !hasStarted(copy);
    this.waitingSinceMs = isWaitingThere ? (this.waitingSinceMs ?? nowMs) : undefined;
    const isStuck =
      nowMs >= Math.max((this.waitingSinceMs ?? Infinity) + PATIENCE_MS, this.doubtUntilMs) && !target?.outage;
    const isFree = !status.targetClusterName || isStuck || this.leaving !== undefined;
    const mayMove = this.isUnsettled && isFree && !this.hub.authors?.obstacleTo(wrapper);
    const { chosen } = this;
    if (!mayMove || chosen === target || chosen?.outage || !chosen?.hasRoomFor(wrapper.metadata.uid))
      this.chosen = undefined;
    const arePodsDue = !isStuck && !isWrapperFinished(wrapper) && !status.running && !status.Succeeded;
    for (const agent of this.hub.agents.values()) {
      if (nowMs >= (this.bars.get(agent)?.untilMs ?? Infinity)) this.bars.delete(agent);
      const isCandidate = this.chosen ? agent === this.chosen : mayMove && !agent.outage && !this.bars.has(agent);
      if (agent === target && arePodsDue) agent.hold(wrapper);
      else if (agent !== target && isCandidate) agent.offer(wrapper);
      else agent.drop(wrapper);
    }
  }

  end(): void {
    for (const agent of this.hub.agents.values()) agent.drop(this.latest.value);
  }

  async reconcile(): Promise<Next> {
    const { target, status, chosen } = this;
    const { metadata } = this.latest.value;
    if (!status.targetClusterName) {
      // One that has started without a choice ran here, before this cluster became a dispatcher.
      if (!this.isUnsettled) return undefined;
      return chosen ? this.choose(chosen) : this.showReason();
    }
    if (target === undefined || target.outage !== undefined) {
      if (isWrapperFinished(this.latest.value)) return undefined;
      const trouble = target ? "does not answer" : "is not in --agentconfigs";
      return this.write({
        message: `cluster ${status.targetClusterName} ${trouble}; it may be running there, so it is not moved`,
      });
    }
    const mirrored = this.ownCopy(target.wrappers.get(keyOf(metadata)));
    if (mirrored === undefined && isWrapperFinished(this.latest.value)) return undefined;
    const namesake = mirrored ?? (await target.runtime.cluster.get(appWrappers, metadata).catch(ignoreNotFound));
    const copy = this.ownCopy(namesake);
    if (copy !== undefined) return this.follow(target, copy);
    if (status.isdispatched)
      return this.write(
        this.steps.failed(`its copy on cluster ${target.name} has gone; it may have run, so it is not sent again`),
      );
    if (this.leaving !== undefined && this.nowMs >= this.doubtUntilMs) return this.release(target, this.leaving);
    // The copy of an earlier wrapper of this name is on its way out.
    if (originOf(namesake, this.hub.id) !== undefined) return undefined;
    this.leaving = namesake ? "it has another AppWrapper of this name" : await this.send(target);
    return this.leaving === undefined ? undefined : { wakeAtMs: this.doubtUntilMs };
  }

  private get nowMs(): number {
    return this.hub.runtime.clock.nowMs();
  }

  private get status(): AppWrapperStatus {
    return this.latest.value.status ?? {};
  }

  private get target(): Agent | undefined {
    return this.hub.agents.get(this.status.targetClusterName ?? "");
  }

  private get steps(): StatusSteps {
    return new StatusSteps(this.latest.value, this.latest.value.spec?.priority ?? 0, this.nowMs);
  }

  private ownCopy(candidate: Stored<AppWrapper> | undefined): Stored<AppWrapper> | undefined {
    return originOf(candidate, this.hub.id)?.uid === this.latest.value.metadata.uid ? candidate : undefined;
  }

  private async choose({ name }: Agent): Promise<void> {
    await this.write({ state: "Pending", targetClusterName: name, message: `being sent to cluster ${name}` });
    if (!this.status.targetClusterName)
      throw new Error("the AppWrapper CRD drops status.targetClusterName; apply `berth install --crds`");
  }

  private async release(agent: Agent, cause: string): Promise<void> {
    this.bars.set(agent, { untilMs: this.nowMs + BAR_MS, cause });
    await this.write({ targetClusterName: null, message: `${agent.name}: ${cause}` });
    this.leaving = undefined;
  }

  private async showReason(): Promise<void> {
    const wrapper = this.latest.value;
    this.leaving = undefined;
    const reasons = [...this.hub.agents.values()].flatMap((agent) => {
      const reason = this.bars.get(agent)?.cause ?? agent.explain(wrapper.metadata.uid);
      return reason === undefined ? [] : `${agent.name}: ${reason}`;
    });
    const obstacle = this.hub.authors?.obstacleTo(wrapper);
    if (obstacle === undefined && reasons.length < this.hub.agents.size) return;
    const message = obstacle ?? `no cluster can take it: ${reasons.join("; ")}`;
    if (gistOf(message) !== gistOf(this.status.message)) await this.write(this.steps.refused(message, false));
  }

  /** Returns why the agent surely has not taken it. */
  private async send({ name, runtime, resources }: Agent): Promise<string | undefined> {
    const wrapper = this.latest.value;
    const fault = await this.faultOn(resources);
    if (fault !== undefined) return fault;
    try {
      await runtime.cluster.create(appWrappers, copyOf(wrapper, this.hub.id, name));
      return undefined;
    } catch (error) {
      if (isRefusal(error)) return error.message;
      if (!isAlreadyExists(error) && !(error instanceof ApiError && error.code < 500))
        this.doubtUntilMs = this.nowMs + DOUBT_MS;
      throw error;
    }
  }

  private async faultOn(resources: Agent["resources"]): Promise<string | undefined> {
    for (const { generictemplate } of itemsOf(this.latest.value)) {
      const kind = textAt(generictemplate, "kind");
      const resource = await resources.of(generictemplate);
      const fault = resource ? this.hub.authors?.faultOf(resource, generictemplate) : "the cluster does not serve it";
      if (fault !== undefined) return `its ${kind}: ${fault}`;
    }
    return undefined;
  }

  private async follow(agent: Agent, copy: Stored<AppWrapper>): Promise<void> {
    const { uid, resourceVersion, deletionTimestamp } = copy.metadata;
    if (hasStarted(copy) || this.status.isdispatched) {
      this.leaving = undefined;
      await this.write(mirrorOf(copy, this.status));
    } else if (this.chosen !== undefined && deletionTimestamp === undefined) {
      this.leaving = copy.status?.message ?? "it did not admit the copy";
      // An admission is a write to the copy, so either that or this fails.
      const options = { preconditions: { uid, resourceVersion }, propagationPolicy: "Background" } as const;
      return agent.runtime.cluster.delete(appWrappers, copy.metadata, options).catch(ignoreNotFound);
    } else {
      await this.write({
        message: `queued on cluster ${agent.name}${copy.status?.message ? `: ${copy.status.message}` : ""}`,
      });
    }
    await this.passEditsOn(agent, copy);
  }

  private async passEditsOn({ name, runtime, resources }: Agent, copy: Stored<AppWrapper>): Promise<void> {
    const wrapper = this.latest.value;
    const hasSameSpec = originOf(copy, this.hub.id)?.generation === String(wrapper.metadata.generation);
    if (hasSameSpec && isOnHold(copy) === isOnHold(wrapper)) return;
    const fault = this.hub.authors?.obstacleTo(wrapper) ?? (await this.faultOn(resources));
    if (fault !== undefined) throw new Error(`its edit is not passed on to cluster ${name}: ${fault}`);
    const { metadata, spec } = copyOf(wrapper, this.hub.id, name);
    const { [HOLD_ANNOTATION]: _, ...kept } = copy.metadata.annotations ?? {};
    const annotations = { ...kept, ...metadata.annotations };
    await runtime.cluster.update(appWrappers, {
      ...copy,
      metadata: { ...copy.metadata, labels: metadata.labels, annotations },
      spec,
    });
  }

  private async write(change: StatusChange): Promise<void> {
    const stored: Readonly<Record<string, unknown>> = { ...this.status };
    const isShown = Object.entries(change).every(([field, value]) => jsonEqual(value, getOwn(stored, field) ?? null));
    if (!isShown) await this.latest.patch({ status: change });
  }
}
