import { isPodLive } from "../model/pod.ts";
import type { Member } from "./tracker.ts";

/** A workload's pods, counted. */
export interface Census {
  pending: number;
  running: number;
  succeeded: number;
  failed: number;
  /** Given a node, whether or not they have ended since. */
  started: number;
  /** Of those neither finished nor being deleted. */
  bound: number;
  unbound: number;
}

export function censusOf(members: Iterable<Member>): Census {
  const census = { pending: 0, running: 0, succeeded: 0, failed: 0, started: 0, bound: 0, unbound: 0 };
  for (const { pod } of members) {
    const phase = pod.status?.phase;
    if (phase === "Running") census.running++;
    else if (phase === "Succeeded") census.succeeded++;
    else if (phase === "Failed") census.failed++;
    else census.pending++;
    if (pod.spec.nodeName) census.started++;
    if (isPodLive(pod)) census[pod.spec.nodeName ? "bound" : "unbound"]++;
  }
  return census;
}
