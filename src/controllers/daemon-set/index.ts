import { groupBy } from "../../api/collections.ts";
import { jsonEqual } from "../../api/json.ts";
import { TEMPLATE_GENERATION } from "../../api/kinds/apps/daemon-set.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { isActive, isPodFinished } from "../../api/pod-phase.ts";
import { controllerRevisions, daemonSets, nodes, pods } from "../../api/resources.ts";
import type { DaemonSet } from "../../api/types/apps-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next, WorkQueue } from "../../client/work-queue.ts";
import { reconcileEach, wakeAtFirst } from "../shared/controller.ts";
import { History, REVISION_LABEL } from "../shared/history.ts";
import { Ownership } from "../shared/ownership.ts";
import { BURST, type Failure, PodControl } from "../shared/pod-control.ts";
import { availableAtMs, oldestFirst } from "../shared/pod-state.ts";
import { isDeleting, writeStatus } from "../shared/writes.ts";
import { type Judge, planFor, type Post, statusOf } from "./plan.ts";
import { compileFit, pinnedTo, targetNodeOf, withDaemonTolerations } from "./pod.ts";

const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 900_000;

export function startDaemonSetController(runtime: Runtime): void {
  new DaemonSetController(runtime).followNodes();
}

interface Backoff {
  readonly delayMs: number;
  readonly untilMs: number;
}

const hashOf = (object: Stored | Pod): string | undefined => object.metadata.labels?.[REVISION_LABEL];

class DaemonSetController {
  private readonly runtime: Runtime;
  private readonly recorder: EventRecorder;
  private readonly podControl: PodControl;
  private readonly queue: WorkQueue;
  private readonly ownership: Ownership<DaemonSet, Pod>;
  private readonly history: History<DaemonSet>;
  /** By DaemonSet uid, then by node and revision: a node that rejects its daemon must not be offered one in a loop. */
  private readonly backoffs = new Map<string, Map<string, Backoff>>();

  constructor(runtime: Runtime) {
    this.runtime = runtime;
    this.recorder = new EventRecorder(runtime, "daemonset-controller");
    this.podControl = new PodControl(runtime, daemonSets, this.recorder);
    this.queue = reconcileEach(runtime, {
      name: "daemon set",
      resource: daemonSets,
      reads: [pods, nodes, controllerRevisions],
      reconcile: (set) => this.reconcile(set),
    });
    this.ownership = new Ownership<DaemonSet, Pod>(
      runtime,
      { owners: daemonSets, children: pods, selectorOf: (set) => set.spec.selector },
      this.queue,
    );
    this.history = new History(runtime, daemonSets, REVISION_LABEL, this.queue);
    runtime.informers.of(daemonSets).subscribe((set, old) => {
      if (set === undefined && old !== undefined) this.backoffs.delete(old.metadata.uid);
    });
  }

  followNodes(): void {
    const sets = this.runtime.informers.of(daemonSets);
    this.runtime.informers.of(nodes).subscribe((node, old) => {
      if (sets.size === 0) return;
      if (node && old && jsonEqual([node.metadata.labels, node.spec?.taints], [old.metadata.labels, old.spec?.taints]))
        return;
      for (const set of sets.values()) this.queue.add(keyOf(set.metadata));
    });
  }

  private async reconcile(set: Stored<DaemonSet>): Promise<Next> {
    await this.ownership.claim(set);
    const latest = await this.history.latest(set);
    if (latest === undefined) return undefined;
    const hash = hashOf(latest) ?? latest.metadata.name;
    const nowMs = this.runtime.clock.nowMs();
    const availableAt = (pod: Pod): number => availableAtMs(pod, set.spec.minReadySeconds);
    const judge: Judge = { isUpdated: (pod) => hashOf(pod) === hash, isAvailable: (pod) => availableAt(pod) <= nowMs };
    const base = this.podOf(set, hash);
    const failure = isDeleting(set) ? undefined : await this.manage(set, base, judge);

    const owned = this.ownership.current(set);
    await writeStatus(this.runtime, daemonSets, set, statusOf(set, this.postsOf(set, base), judge));
    const hashesInUse = new Set([hash, ...owned.map(hashOf)]);
    await this.history.prune(set, (revision) => revision === latest || hashesInUse.has(hashOf(revision)));
    if (failure) throw failure;
    const retries = owned
      .filter(isPodFinished)
      .map((pod) => this.backoffs.get(set.metadata.uid)?.get(backoffKey(pod))?.untilMs);
    return wakeAtFirst(nowMs, [...owned.map(availableAt), ...retries]);
  }

  private async manage(set: Stored<DaemonSet>, base: Pod, judge: Judge): Promise<Failure | undefined> {
    const { create, remove } = planFor(set, this.postsOf(set, base), judge);
    const knownNodes = this.runtime.informers.of(nodes);
    // Pod GC clears the bound pods of a node that has gone. Those still waiting for it are cleared here.
    const cleared = this.ownership.current(set).filter((pod) => {
      if (isActive(pod)) return !pod.spec.nodeName && knownNodes.get(targetNodeOf(pod) ?? "") === undefined;
      return !isDeleting(pod) && this.takeTurnToRetry(set, pod);
    });
    const failures = await Promise.all([
      this.podControl.create(
        set,
        create.slice(0, BURST).map((nodeName) => pinnedTo(base, nodeName)),
      ),
      this.podControl.delete(set, [...remove, ...cleared].slice(0, BURST)),
    ]);
    return failures.find(Boolean);
  }

  private takeTurnToRetry(set: Stored<DaemonSet>, pod: Stored<Pod>): boolean {
    const nowMs = this.runtime.clock.nowMs();
    const backoffs = this.backoffs.get(set.metadata.uid) ?? new Map<string, Backoff>();
    const last = backoffs.get(backoffKey(pod));
    if (last !== undefined && nowMs < last.untilMs) return false;
    const isRecent = last !== undefined && nowMs < last.untilMs + 2 * LONGEST_DELAY_MS;
    const delayMs = isRecent ? Math.min(last.delayMs * 2, LONGEST_DELAY_MS) : FIRST_DELAY_MS;
    this.backoffs.set(set.metadata.uid, backoffs.set(backoffKey(pod), { delayMs, untilMs: nowMs + delayMs }));
    const message = `Pod ${pod.metadata.name} on node ${targetNodeOf(pod)} has ended, and will be replaced`;
    this.recorder.warning(daemonSets, set, `${pod.status?.phase}DaemonPod`, message);
    return true;
  }

  private podOf(set: Stored<DaemonSet>, hash: string): Pod {
    const { metadata, spec } = this.podControl.podFrom(set, set.spec.template);
    const generation = set.metadata.annotations?.[TEMPLATE_GENERATION];
    const labels = {
      ...metadata.labels,
      [REVISION_LABEL]: hash,
      ...(generation && { "pod-template-generation": generation }),
    };
    return { metadata: { ...metadata, labels }, spec: withDaemonTolerations(spec) };
  }

  private postsOf(set: Stored<DaemonSet>, base: Pod): Post[] {
    const present = this.ownership.current(set).filter((pod) => !(isPodFinished(pod) && isDeleting(pod)));
    const podsByNode = groupBy(present, targetNodeOf);
    const fitOf = compileFit(base.spec);
    return Array.from(this.runtime.informers.of(nodes).values(), (node) => ({
      nodeName: node.metadata.name,
      fit: fitOf(node),
      pods: (podsByNode.get(node.metadata.name) ?? []).sort(
        (a, b) => Number(!a.spec.nodeName) - Number(!b.spec.nodeName) || oldestFirst(a, b),
      ),
    }));
  }
}

function backoffKey(pod: Pod): string {
  return `${targetNodeOf(pod)} ${hashOf(pod)}`;
}
