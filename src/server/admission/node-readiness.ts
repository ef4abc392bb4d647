import { DOWN_TAINTS } from "../../api/node-labels.ts";
import { nodes, pods } from "../../api/resources.ts";
import type { Node, Pod, Toleration } from "../../api/types/core-v1.ts";
import { NOT_READY_TAINT } from "../../api/well-known.ts";
import { definePlugin, type Attempt, type Extension } from "../extension.ts";
import { newObject } from "./shared.ts";

const GRACE: Toleration[] = DOWN_TAINTS.map((key) => ({
  key,
  operator: "Exists",
  effect: "NoExecute",
  tolerationSeconds: 300,
}));

function tolerateOutage({ object: pod, old, request }: Attempt<Pod>): void {
  if (!pod || request.subresource || pod.spec === old?.spec) return;
  const own = pod.spec.tolerations;
  const isMissing = (wanted: Toleration): boolean =>
    !own?.some(({ key, effect }) => (!key || key === wanted.key) && (!effect || effect === wanted.effect));
  pod.spec.tolerations = own ? [...own, ...GRACE.filter(isMissing)] : GRACE;
}

function taintNewNode(attempt: Attempt<Node>): void {
  const node = newObject(attempt);
  if (!node) return;
  const { taints = [] } = node.spec ?? {};
  if (!taints.some(({ key, effect }) => key === NOT_READY_TAINT && effect === "NoSchedule"))
    node.spec = { ...node.spec, taints: [...taints, { key: NOT_READY_TAINT, effect: "NoSchedule" }] };
}

/** A pod stays for five minutes on a node that is down, unless it says otherwise. */
export const defaultTolerationSeconds: Extension = () => ({
  admission: [definePlugin<Pod>({ resources: [pods], mutate: tolerateOutage })],
});

/** A new node gets no pods until something has looked at its conditions and lifted this taint. */
export const taintNodesByCondition: Extension = () => ({
  admission: [definePlugin<Node>({ resources: [nodes], mutate: taintNewNode })],
});
