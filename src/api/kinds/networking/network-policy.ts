import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { cidrContains, parseCidr } from "../../network/ip.ts";
import { networkPolicies } from "../../resources.ts";
import { formatLabelSelector } from "../../selector.ts";
import type {
  IPBlock,
  NetworkPolicy,
  NetworkPolicyEgressRule,
  NetworkPolicyIngressRule,
  NetworkPolicyPeer,
  NetworkPolicyPort,
  NetworkPolicySpec,
} from "../../types/networking-v1.ts";
import { cidr, cidrWarnings } from "../../validation/ip.ts";
import { labelSelector } from "../../validation/labels.ts";
import {
  check,
  each,
  fields,
  isBlank,
  membersSet,
  oneOf,
  portNumber,
  required,
  type Rule,
} from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { portNumberOrName } from "../core/shared-rules.ts";

const ports = each(
  fields<NetworkPolicyPort>({ protocol: oneOf("TCP", "UDP", "SCTP") }, ({ port, endPort }, at) => {
    check(portNumberOrName, port, at.child("port"));
    if (endPort === undefined) return;
    const here = at.child("endPort");
    if (typeof port !== "number") return here.invalid(endPort, "may only be specified when `port` is a number");
    if (endPort < port) here.invalid(port, "must be greater than or equal to `port`");
    portNumber(endPort, here);
  }),
);

const ipBlock = fields<IPBlock>({ cidr: required(cidr) }, (block, at) => {
  const whole = parseCidr(block.cidr ?? "");
  if (!whole) return;
  block.except?.forEach((text, i) => {
    const part = parseCidr(text);
    if (!part) cidr(text, at.child("except").at(i));
    else if (!cidrContains(whole, part) || part.prefixLength <= whole.prefixLength)
      at.child("except").at(i).invalid(text, "must be a strict subset of `cidr`");
  });
});

const peers = each(
  fields<NetworkPolicyPeer>({ podSelector: labelSelector, namespaceSelector: labelSelector, ipBlock }, (peer, at) => {
    const count = membersSet(peer, ["podSelector", "namespaceSelector", "ipBlock"]).length;
    if (count === 0) at.required("must specify a peer");
    else if (count > 1 && peer.ipBlock) at.forbidden("may not specify both ipBlock and another peer");
  }),
);

const policyTypes: Rule<readonly string[]> = (types, at) => {
  if (types.length > 2) at.invalid(types, "may not specify more than two policyTypes");
  else each(oneOf("Ingress", "Egress"))(types, at);
};

function peerWarnings(list: readonly NetworkPolicyPeer[] = [], path: string): string[] {
  return list.flatMap(({ ipBlock: block }, i) => [
    ...cidrWarnings(`${path}[${i}].ipBlock.cidr`, block?.cidr ?? ""),
    ...(block?.except ?? []).flatMap((text, j) => cidrWarnings(`${path}[${i}].ipBlock.except[${j}]`, text)),
  ]);
}

export const networkPolicyKind = defineKind<NetworkPolicy>({
  ...builtIn(networkPolicies),
  defaults(policy) {
    const spec = (policy.spec ??= {});
    if (isBlank(spec.policyTypes)) spec.policyTypes = isBlank(spec.egress) ? ["Ingress"] : ["Ingress", "Egress"];
    for (const rule of [...(spec.ingress ?? []), ...(spec.egress ?? [])])
      for (const port of rule.ports ?? []) port.protocol ??= "TCP";
  },
  validate: validateSpec(
    fields<NetworkPolicySpec>({
      podSelector: labelSelector,
      ingress: each(fields<NetworkPolicyIngressRule>({ ports, from: peers })),
      egress: each(fields<NetworkPolicyEgressRule>({ ports, to: peers })),
      policyTypes,
    }),
  ),
  warnings: ({ spec }) => [
    ...(spec?.ingress ?? []).flatMap(({ from }, i) => peerWarnings(from, `spec.ingress[${i}].from`)),
    ...(spec?.egress ?? []).flatMap(({ to }, i) => peerWarnings(to, `spec.egress[${i}].to`)),
  ],
  changesGeneration: specChanged,
  columns: [
    nameColumn,
    { name: "Pod-Selector", value: ({ spec }) => formatLabelSelector(spec?.podSelector) || "<none>" },
    ageColumn,
  ],
});
