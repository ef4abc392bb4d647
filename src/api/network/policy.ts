/** Decides whether NetworkPolicies let a connection through. */
import { keyOf } from "../object.ts";
import { compileLabelSelector, type Labels } from "../selector.ts";
import type { LabelSelector } from "../types/meta-v1.ts";
import type {
  NetworkPolicy,
  NetworkPolicyEgressRule,
  NetworkPolicyIngressRule,
  NetworkPolicyPeer,
  NetworkPolicyPort,
} from "../types/networking-v1.ts";
import { type Match, matchBlock } from "./ip-block.ts";
import type { Ip } from "./ip.ts";
import { hostNetworking, type Party, portsNamed, protocolOf } from "./party.ts";

export interface Connection {
  readonly from: Party;
  readonly to: Party;
  readonly port: number;
  readonly protocol: string;
}

export type Direction = "egress" | "ingress";
export type Verdict = "allowed" | "denied" | "depends";

/** The answer at one end. */
export interface Ruling {
  readonly verdict: Verdict;
  readonly reason:
    | "Rule"
    | "NoRule"
    | "AddressUnknown"
    | "NotSelected"
    | "HostNetwork"
    | "NotAPod"
    | "Self"
    | "OwnNode";
  /** The first policy, as `namespace/name`, with a rule that allows the connection or might. */
  readonly policy?: string;
  /** Such as `spec.ingress[1]`. */
  readonly rule?: string;
  /** All that select this end for this direction, even where they have no effect. */
  readonly selectedBy: readonly string[];
}

export interface Decision {
  readonly verdict: Verdict;
  readonly egress: Ruling;
  readonly ingress: Ruling;
}

type Rule = NetworkPolicyEgressRule & NetworkPolicyIngressRule;

/** An absent selector here means everything. */
const selects = (selector: LabelSelector | undefined, labels: Labels | undefined): boolean =>
  compileLabelSelector(selector ?? {})(labels);

export function selectsPod({ spec }: NetworkPolicy, labels: Labels | undefined): boolean {
  return selects(spec?.podSelector, labels);
}

export const nameOf = ({ metadata }: NetworkPolicy): string => keyOf({ name: "", ...metadata });

function governs(policy: NetworkPolicy, direction: Direction, { pod }: Party): boolean {
  const hasType = policy.spec?.policyTypes?.includes(direction === "egress" ? "Egress" : "Ingress") ?? false;
  return hasType && pod !== undefined && policy.metadata.namespace === pod.namespace && selectsPod(policy, pod.labels);
}

/** A name always means a port of the destination. */
function matchesPort(allowed: NetworkPolicyPort, { to, port, protocol }: Connection): boolean {
  if (protocolOf(allowed) !== protocol) return false;
  if (allowed.port === undefined) return true;
  if (typeof allowed.port === "number") return port >= allowed.port && port <= (allowed.endPort ?? allowed.port);
  return portsNamed(to, allowed.port).some((named) => named.containerPort === port && protocolOf(named) === protocol);
}

function familyOf({ from, to }: Connection): Ip["family"] {
  const shared = to.addresses.find(({ family }) => from.addresses.some((other) => other.family === family));
  return (shared ?? to.addresses[0] ?? from.addresses[0])?.family ?? 4;
}

function matchPeer(peer: NetworkPolicyPeer, namespace: string | undefined, other: Party, family: Ip["family"]): Match {
  if (peer.ipBlock) return matchBlock(peer.ipBlock, other.addresses.find((ip) => ip.family === family) ?? { family });
  const { pod } = other;
  if (pod === undefined || hostNetworking(pod.spec)) return "no";
  const isInPlace = peer.namespaceSelector
    ? selects(peer.namespaceSelector, pod.namespaceLabels)
    : pod.namespace === namespace;
  return isInPlace && selects(peer.podSelector, pod.labels) ? "yes" : "no";
}

function isFromOwnNode({ from, to }: Connection): boolean {
  if (from.pod && !hostNetworking(from.pod.spec)) return false;
  if (from.pod?.spec.nodeName && from.pod.spec.nodeName === to.pod?.spec.nodeName) return true;
  return from.addresses.some((ip) =>
    to.pod?.nodeAddresses.some((own) => own.family === ip.family && own.value === ip.value),
  );
}

function rule(direction: Direction, policies: readonly NetworkPolicy[], connection: Connection): Ruling {
  const { from, to } = connection;
  const [subject, other] = direction === "egress" ? [from, to] : [to, from];
  const governing = policies.filter((policy) => governs(policy, direction, subject));
  const selectedBy = governing.map(nameOf);
  const open = (reason: Ruling["reason"]): Ruling => ({ verdict: "allowed", reason, selectedBy });
  if (subject.pod === undefined) return open("NotAPod");
  if (hostNetworking(subject.pod.spec)) return open("HostNetwork");
  if (governing.length === 0) return open("NotSelected");
  if (from.name === to.name && !subject.pod.isTemplate) return open("Self");
  if (direction === "ingress" && isFromOwnNode(connection)) return open("OwnNode");

  const family = familyOf(connection);
  let doubt: Ruling | undefined;
  for (const policy of governing) {
    const rules: readonly Rule[] = policy.spec?.[direction] ?? [];
    for (const [i, { ports = [], to: targets, from: sources }] of rules.entries()) {
      if (ports.length > 0 && !ports.some((allowed) => matchesPort(allowed, connection))) continue;
      const matches = (targets ?? sources ?? []).map((peer) =>
        matchPeer(peer, policy.metadata.namespace, other, family),
      );
      const place = { policy: nameOf(policy), rule: `spec.${direction}[${i}]`, selectedBy };
      if (matches.length === 0 || matches.includes("yes")) return { verdict: "allowed", reason: "Rule", ...place };
      if (matches.includes("maybe")) doubt ??= { verdict: "depends", reason: "AddressUnknown", ...place };
    }
  }
  return doubt ?? { verdict: "denied", reason: "NoRule", selectedBy };
}

/** The policies are defaulted. Both ends must allow a connection. */
export function decide(policies: readonly NetworkPolicy[], connection: Connection): Decision {
  const [egress, ingress] = [rule("egress", policies, connection), rule("ingress", policies, connection)];
  const verdicts = [egress.verdict, ingress.verdict];
  const verdict = verdicts.includes("denied") ? "denied" : verdicts.includes("depends") ? "depends" : "allowed";
  return { verdict, egress, ingress };
}
