import { jsonEqual } from "../api/json.ts";
import type { PodModel } from "../model/pod.ts";
import { isSameStanding, type Workload } from "../model/workload.ts";
import { Gang, type Parts } from "./gang.ts";
import type { PodEntry } from "./ledger.ts";
import type { NeedSet } from "./need.ts";
import { Tenant } from "./queue/tenant.ts";
import { isSameIdentity } from "./topology/occupancy.ts";

/** The workloads and pods that the engine has been told of. It enters each change in the ledger, and decides nothing. */
export class Roster {
  readonly gangs = new Map<string, Gang>();
  readonly pods = new Map<string, PodEntry>();
  /** Not yet told to the mix, since what their claims come to is known only once devices are in step. */
  readonly arrivals: NeedSet[] = [];
  private sequence = 0;
  private readonly parts: Parts;

  constructor(parts: Parts) {
    this.parts = parts;
  }

  setWorkload(id: string, workload: Workload): void {
    const gang = this.touchGang(id);
    if (gang.workload === undefined)
      for (const { shape, count } of workload.podSets)
        this.arrivals.push({ need: this.parts.inventory.resources.needOf(shape), count });
    gang.describe(workload, this.sequence++);
  }

  setPod(id: string, model: PodModel, workloadId?: string): void {
    const old = this.pods.get(id);
    if (old !== undefined && old.crew?.id === workloadId && this.updatePod(old, model)) return;
    // A binding that is on its way may land, whatever has happened to the pod's workload.
    const node = model.node ?? (old?.isFirm ? old.slot?.host.name : undefined);
    const holder = node === undefined ? undefined : old?.slot?.tenant;
    this.removePod(id);
    const sequence = old?.sequence ?? this.sequence++;
    const crew = workloadId === undefined ? undefined : this.touchGang(workloadId);
    const pod: PodEntry = {
      id,
      sequence,
      // A pod that outlives its workload stays charged where it was.
      tenant: crew?.tenant ?? holder ?? this.tenantFor(id, sequence, model),
      need: this.parts.inventory.resources.needOf(model.shape),
      crew,
      model,
      slot: undefined,
      request: undefined,
      standsFor: undefined,
      isFirm: false,
    };
    this.pods.set(id, pod);
    if (old === undefined && crew === undefined) this.arrivals.push({ need: pod.need, count: 1 });
    pod.crew?.members.add(pod);
    if (node === undefined) return this.parts.ledger.wait(pod);
    const host = this.parts.inventory.hostNamed(node);
    this.parts.ledger.seat(pod, this.parts.ledger.take(host, pod));
    this.parts.ledger.setFirm(pod, true);
    this.parts.ledger.suspects.add(host);
    this.noticeLeaving(pod);
  }

  removePod(id: string): void {
    const pod = this.pods.get(id);
    if (pod === undefined) return;
    this.parts.ledger.unseat(pod);
    pod.crew?.members.delete(pod);
    this.pods.delete(id);
  }

  touchGang(id: string): Gang {
    let gang = this.gangs.get(id);
    if (gang === undefined) this.gangs.set(id, (gang = new Gang(id, this.sequence++, this.parts)));
    this.parts.ledger.touchedCrews.add(gang);
    return gang;
  }

  /** Returns false if the change is too great for the pod to keep its slot or its place. */
  private updatePod(pod: PodEntry, model: PodModel): boolean {
    const { model: old, slot } = pod;
    if (old.shape.key !== model.shape.key) return false;
    if (model.node !== undefined) {
      if (model.node !== slot?.host.name) return false;
      this.parts.ledger.setFirm(pod, true);
    } else if (old.obstacle !== model.obstacle || !isSameStanding(old, model)) return false;
    else if (
      slot === undefined &&
      !this.parts.placer.occupancy.groups.isEmpty &&
      !isSameIdentity(old.identity, model.identity)
    )
      return false;
    else if (!jsonEqual(old.locality, model.locality)) return false;
    pod.model = model;
    if (slot !== undefined) this.parts.placer.occupancy.relabel(slot, model.identity);
    this.noticeLeaving(pod);
    return true;
  }

  private tenantFor(podId: string, sequence: number, model: PodModel): Tenant {
    const tenant = new Tenant(podId, sequence);
    tenant.standing = model.isForeign ? undefined : model;
    tenant.isPermanent = model.isPermanent ?? false;
    if (model.node !== undefined && model.startedAt !== undefined) tenant.startedMs = Date.parse(model.startedAt);
    return tenant;
  }

  /** One pod's going says nothing of a workload that goes on. */
  private noticeLeaving({ slot, crew, model }: PodEntry): void {
    if (slot !== undefined && model.goneByMs !== undefined && slot.tenant !== crew?.tenant)
      this.parts.scheduler.tenancy.expectGone(slot.tenant, model.goneByMs);
  }
}
