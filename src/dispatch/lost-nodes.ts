/** Members that have met cannot take in a replacement, so a gang of them that loses a node starts again whole. */
import { RENDEZVOUS_LABEL } from "../api/berth/names.ts";
import { conditionOf } from "../api/conditions.ts";
import { nodes, pods } from "../api/resources.ts";
import type { Node, Pod } from "../api/types/core-v1.ts";
import type { Informers } from "../client/informer.ts";
import { isPodLive } from "../model/pod.ts";
import type { Member } from "./tracker.ts";

const isLost = (node: Node | undefined): boolean =>
  node === undefined || conditionOf(node, "Ready")?.status === "Unknown";

function nodeOfMeetingPod(pod: Pod): string | undefined {
  return pod.metadata.labels?.[RENDEZVOUS_LABEL] !== undefined && isPodLive(pod) ? pod.spec.nodeName : undefined;
}

/** Why these members cannot go on, if they cannot. */
export function lossAmong(members: Iterable<Member>, informers: Informers): string | undefined {
  for (const { pod } of members) {
    const name = nodeOfMeetingPod(pod);
    if (name && isLost(informers.of(nodes).get(name))) return `it lost the node ${name}`;
  }
  return undefined;
}

export function followLostNodes(informers: Informers, touchPod: (uid: string) => void): void {
  informers.of(nodes).subscribe((node, old) => {
    if (!old || isLost(old) || !isLost(node)) return;
    for (const { metadata } of informers.of(pods).index(nodeOfMeetingPod).get(old.metadata.name).values())
      touchPod(metadata.uid);
  });
}
