import { type AppWrapper, appWrappers } from "../../api/berth/app-wrapper.ts";
import { DEFAULT_QUEUE, SCHEDULER_NAME } from "../../api/berth/names.ts";
import { sleep } from "../../api/clock.ts";
import { isForbidden, messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import type { Resource } from "../../api/resource.ts";
import { namespaces, nodes, pods, priorityClasses, runtimeClasses } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Informer } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import { ClaimBook } from "../../dispatch/devices/claim-book.ts";
import { namedDevicesOf } from "../../dispatch/devices/counted.ts";
import { NO_DEVICE_API, syncDeviceApi } from "../../dispatch/devices/index.ts";
import { SearchPacer } from "../../dispatch/devices/search-pacer.ts";
import { readTemplateClaims } from "../../dispatch/devices/template-claims.ts";
import { STORAGE_RESOURCES, VolumeBook } from "../../dispatch/volumes.ts";
import { ItemResources } from "../../dispatch/wrapper-items.ts";
import { Engine } from "../../engine/engine.ts";
import { POLICIES } from "../../engine/queue/policy.ts";
import { nodeModelOf } from "../../model/node.ts";
import { podModelOf, tiesOf } from "../../model/pod.ts";
import type { Classes } from "../../model/template.ts";
import { wrapperKeyOf } from "../../model/wrapped-item.ts";
import { readWrapper, wrapperWorkloadOf } from "../../model/wrapper.ts";
import { tryListing } from "../preflight.ts";

export interface AgentHooks {
  /** Its free room may have changed. */
  passSoon(): void;
  /** What wrappers mean on it, or whether it answers, has changed. */
  reconsiderAll(): void;
}

const PROBE_MS = 2000;
const PROBE_LIMIT_MS = 10_000;
const wrapperKeyOfPod = (pod: Pod): string | undefined => tiesOf(pod).wrapperKey;

/** Another cluster, mirrored into an engine of its own that tells which wrappers would fit there. */
export class Agent {
  readonly name: string;
  readonly runtime: Runtime;
  readonly wrappers: Informer<AppWrapper>;
  readonly resources: ItemResources;
  /** Why nothing can be sent to it now. */
  outage: string | undefined = "it has not answered yet";
  private isMirrored = false;
  private readonly engine = new Engine({ policy: POLICIES.greedy });
  /** The wrappers that the engine knows: as which version, and by the key that their pods carry. */
  private readonly described = new Map<string, string>();
  private readonly held = new Map<string, string>();
  private claims: ClaimBook | undefined;
  private readonly volumes: VolumeBook;
  private readonly classes: Classes;
  private readonly pacer: SearchPacer;
  private readonly hooks: AgentHooks;

  constructor(name: string, runtime: Runtime, hooks: AgentHooks) {
    const { informers } = runtime;
    this.name = name;
    this.runtime = runtime;
    this.hooks = hooks;
    this.wrappers = informers.of(appWrappers);
    this.resources = new ItemResources(runtime.cluster);
    this.pacer = new SearchPacer({ runtime, engine: this.engine, touch: () => hooks.passSoon() }, () =>
      hooks.passSoon(),
    );
    this.volumes = new VolumeBook(informers);
    this.classes = {
      storage: this.volumes,
      priority: informers.of(priorityClasses),
      runtime: informers.of(runtimeClasses),
      claims: (...template) => (this.claims ? readTemplateClaims(this.claims, ...template) : NO_DEVICE_API),
    };
    void this.probe();
  }

  /** Queues the wrapper for room here. The agent's own queue sees to quota and time limits. */
  offer(wrapper: Stored<AppWrapper>): void {
    const { uid, generation, annotations } = wrapper.metadata;
    const version = JSON.stringify([generation, annotations]);
    if (!this.isMirrored || this.described.get(uid) === version) return;
    this.described.set(uid, version);
    const { podSets, priority, arrivalMs, namespace, locality, obstacle } = wrapperWorkloadOf(
      wrapper,
      readWrapper(wrapper, this.classes, [SCHEDULER_NAME]),
    );
    this.engine.setWorkload(uid, { queue: DEFAULT_QUEUE, podSets, priority, arrivalMs, namespace, locality, obstacle });
  }

  /** Keeps room for a wrapper that has been sent here, until its pods show for themselves. */
  hold(wrapper: Stored<AppWrapper>): void {
    const { uid } = wrapper.metadata;
    const key = wrapperKeyOf(wrapper);
    this.offer(wrapper);
    if (!this.isMirrored || this.held.get(key) === uid) return;
    this.held.set(key, uid);
    for (const pod of this.runtime.informers.of(pods).index(wrapperKeyOfPod).get(key).values()) this.feedPod(pod);
    if (!this.hasRoomFor(uid)) this.engine.restore(uid, () => []);
  }

  drop(wrapper: Stored<AppWrapper>): void {
    const { uid } = wrapper.metadata;
    if (this.held.get(wrapperKeyOf(wrapper)) === uid) this.held.delete(wrapperKeyOf(wrapper));
    if (this.described.delete(uid)) this.engine.removeWorkload(uid);
  }

  hasRoomFor(uid: string): boolean {
    return this.engine.viewOf(uid)?.isAdmitted === true;
  }

  explain(uid: string): string | undefined {
    return this.outage ?? this.engine.explainWorkload(uid);
  }

  /** The offered wrappers that have now been given room, in queue order. */
  decide(): readonly string[] {
    if (this.outage !== undefined) return [];
    this.claims?.refresh();
    this.engine.setTime(this.runtime.clock.nowMs());
    const { admitted } = this.engine.decide();
    this.pacer.follow();
    return admitted;
  }

  /** A watch may stay silent for long on a dead link, so it is asked. */
  private async probe(): Promise<void> {
    const { cluster, clock, activity, signal } = this.runtime;
    while (!signal.aborted) {
      const cancel = clock.wakeAt(clock.nowMs() + PROBE_LIMIT_MS, () => this.setOutage("it does not answer"));
      try {
        await activity.during(tryListing(cluster, appWrappers));
        if (!this.isMirrored) await this.mirror();
        // Its watches may have missed changes.
        else if (this.outage !== undefined) await this.runtime.informers.refresh(() => true);
        await this.lookForDevices();
        this.setOutage(undefined);
      } catch (error) {
        const trouble = isForbidden(error) ? "its user lacks the ClusterRole berth:dispatcher" : "it cannot be reached";
        this.setOutage(`${trouble} (${messageOf(error)})`);
      }
      cancel();
      await sleep(clock, PROBE_MS, signal);
    }
  }

  private setOutage(outage: string | undefined): void {
    const isNews = (outage === undefined) !== (this.outage === undefined);
    this.outage = outage;
    if (isNews) this.hooks.reconsiderAll();
  }

  private rereadTemplates(): void {
    for (const uid of this.described.keys()) this.described.set(uid, "");
    this.hooks.reconsiderAll();
  }

  private async lookForDevices(): Promise<void> {
    const { runtime, engine } = this;
    if (this.claims !== undefined) return;
    const { dialect, selectors } = await runtime.activity.during(syncDeviceApi(runtime));
    if (dialect === undefined) return;
    const passSoon = (): void => this.hooks.passSoon();
    const hooks = { passSoon, rereadTemplates: () => this.rereadTemplates(), touchPod: passSoon };
    this.claims = new ClaimBook({ runtime, engine, touch: passSoon }, dialect, hooks);
    this.claims.follow(selectors);
    this.rereadTemplates();
  }

  private async mirror(): Promise<void> {
    const { runtime, engine, hooks } = this;
    const { informers } = runtime;
    const mirrored: Resource[] = [
      appWrappers,
      nodes,
      pods,
      priorityClasses,
      runtimeClasses,
      namespaces,
      ...STORAGE_RESOURCES,
    ];
    await runtime.activity.during(Promise.all(mirrored.map((resource) => tryListing(runtime.cluster, resource))));
    await Promise.all(mirrored.map((resource) => informers.of(resource).synced));
    const passSoon = (): void => hooks.passSoon();
    const rereadTemplates = (): void => this.rereadTemplates();
    informers.of(priorityClasses).subscribe(rereadTemplates);
    informers.of(runtimeClasses).subscribe(rereadTemplates);
    this.volumes.follow({ rereadTemplates, touchPod: passSoon });
    informers.of(namespaces).subscribe((namespace, old) => {
      engine.setNamespace((namespace ?? old)?.metadata.name ?? "", namespace?.metadata.labels);
      passSoon();
    });
    informers.of(nodes).subscribe((node, old) => {
      if (node !== undefined) engine.setNode(nodeModelOf(node));
      else if (old !== undefined) engine.removeNode(old.metadata.name);
      passSoon();
    });
    informers.of(pods).subscribe((pod, old) => {
      if (pod !== undefined) this.feedPod(pod);
      else if (old !== undefined) engine.removePod(old.metadata.uid);
      passSoon();
    });
    this.isMirrored = true;
  }

  private feedPod(pod: Stored<Pod>): void {
    const { uid } = pod.metadata;
    if (!pod.spec.nodeName || isPodFinished(pod)) return this.engine.removePod(uid);
    const named = namedDevicesOf(pod);
    const model = { ...podModelOf(pod, this.classes), queue: DEFAULT_QUEUE, devices: named && { claimIds: [], named } };
    this.engine.setPod(uid, model, this.held.get(wrapperKeyOfPod(pod) ?? ""));
  }
}
