import { ADMISSION_ANNOTATION } from "../api/berth/names.ts";
import { gangWorkloadOf } from "../model/pod-gang.ts";
import { podsIn } from "../model/workload.ts";
import { censusOf } from "./census.ts";
import { holdingOf, recordedNodes } from "./records.ts";
import { CLEARED, type Context, type Member, type Tracker } from "./tracker.ts";

/**
 * Pods that share a gang annotation. No object stands for the gang, so its first binding is the write that admits it:
 * that one goes alone and carries the record. A binding cannot be undone, so from then on the gang only goes forward.
 */
export class GangTracker implements Tracker {
  readonly id: string;
  readonly members = new Set<Member>();
  readonly holdsPods = true;
  readonly isOnlyPods = true;
  /** The pod whose binding admits the gang. */
  private lead: Member | undefined;
  private isUnderWay = false;
  private hasBoundPods = false;
  private readonly context: Context;

  constructor(context: Context, id: string) {
    this.id = id;
    this.context = context;
  }

  feed(): void {
    const { engine } = this.context;
    const { bound, unbound } = censusOf(this.members);
    const { lead } = this;
    if (lead?.pod.spec.nodeName) this.isUnderWay = true;
    if (lead && (this.isUnderWay || !this.members.has(lead) || engine.nodeOf(lead.id) === undefined))
      this.lead = undefined;
    this.hasBoundPods = bound > 0;
    const workload = gangWorkloadOf([...this.members], this.isUnderWay);
    if (workload === undefined) {
      this.isUnderWay = false;
      return engine.removeWorkload(this.id);
    }
    engine.setWorkload(this.id, workload);
    if (bound > 0 && unbound > 0 && bound < podsIn(workload.podSets)) engine.expedite(this.id);
  }

  restore(): void {
    const { engine, notary } = this.context;
    for (const { id, pod, model } of this.members) {
      const record = model?.node ? notary.open(id, pod.metadata.annotations?.[ADMISSION_ANNOTATION]) : undefined;
      if (record === undefined) continue;
      this.isUnderWay = true;
      this.feed();
      return engine.restore(this.id, recordedNodes(record), record.charge);
    }
  }

  clearanceFor(member: Member): typeof CLEARED | undefined {
    const { engine, notary } = this.context;
    if (this.isUnderWay || this.hasBoundPods) return CLEARED;
    if ((this.lead ??= member) !== member) return undefined;
    return {
      [ADMISSION_ANNOTATION]: notary.seal(member.id, { attempt: 1, ...holdingOf(engine, this.id) }),
    };
  }

  /** Evicted before any pod is bound, it loses only its slots. */
  async reconcile(): Promise<void> {
    const { engine } = this.context;
    const view = engine.viewOf(this.id);
    if (view?.eviction === undefined || view.firmPods > 0 || this.isUnderWay) return;
    engine.removeWorkload(this.id);
    this.context.touch(this);
  }

  // With no object of its own, it has nothing to write. Its pods show its reason.
  reason(): undefined {}
  shownReason(): undefined {}
  async showReason(): Promise<void> {}
}
