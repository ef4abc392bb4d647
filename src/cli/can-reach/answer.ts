import { hostNetworking, type Party } from "../../api/network/party.ts";
import { decide, type Direction, nameOf, type Ruling, type Verdict } from "../../api/network/policy.ts";
import { networkPolicies } from "../../api/resources.ts";
import { requirementsOf } from "../../api/selector.ts";
import type { NetworkPolicy } from "../../api/types/networking-v1.ts";
import { NAMESPACE_NAME_LABEL } from "../../api/well-known.ts";
import type { Inventory } from "./inventory.ts";
import { Parties } from "./parties.ts";
import type { Port, Reference } from "./reference.ts";

export interface ExplainedRuling extends Ruling {
  /** `FILE:LINE` of the rule. */
  readonly source?: string;
  readonly message: string;
}

export interface Path extends Readonly<Record<Direction, ExplainedRuling>> {
  readonly from: string;
  readonly to: string;
  readonly port: number;
  readonly protocol: string;
  readonly verdict: Verdict;
}

export interface Answer {
  readonly verdict: Verdict;
  readonly allowed: boolean;
  /** One for each pair of pods or templates. */
  readonly connections: readonly Path[];
  readonly notes: readonly string[];
}

function messageOf(ruling: Ruling, subject: Party, other: Party, source: string | undefined): string {
  const selecting = ruling.selectedBy.join(", ");
  const rule = `NetworkPolicy ${ruling.policy} ${ruling.rule}${source ? ` (${source})` : ""}`;
  const otherIs = hostNetworking(other.pod?.spec);
  switch (ruling.reason) {
    case "Rule":
      return `allowed by ${rule}`;
    case "NoRule":
      return `denied: isolated by NetworkPolicy ${selecting}, and no rule allows this${otherIs ? `; the other end is ${otherIs}, which no selector matches` : ""}`;
    case "AddressUnknown":
      return `depends on an address that the other end does not have yet: only an ipBlock in ${rule} could allow this`;
    case "HostNetwork":
      return `allowed: it is ${hostNetworking(subject.pod?.spec)}, which is not isolated${selecting ? `, although NetworkPolicy ${selecting} selects it` : ""}`;
    case "NotSelected":
      return "allowed: no policy isolates it in this direction";
    case "NotAPod":
      return `allowed: ${subject.name} is not a pod's address, so no policy applies to it`;
    case "Self":
      return "allowed: no policy keeps a pod from itself";
    case "OwnNode":
      return "allowed: a pod's own node always reaches it";
  }
}

function readsNamespaceLabels({ spec }: NetworkPolicy, direction: Direction): boolean {
  const peers =
    direction === "egress"
      ? spec?.egress?.flatMap(({ to = [] }) => to)
      : spec?.ingress?.flatMap(({ from = [] }) => from);
  const requirements = peers?.flatMap(({ namespaceSelector = {} }) => requirementsOf(namespaceSelector));
  return requirements?.some(({ key }) => key !== NAMESPACE_NAME_LABEL) ?? false;
}

export async function answer(
  inventory: Inventory,
  from: Reference,
  to: Port & { readonly reference: Reference },
  earlierNotes: readonly string[] = [],
): Promise<Answer> {
  const notes = [...earlierNotes];
  const parties = new Parties(inventory);
  const sources = await parties.sources(from);
  const targets = await parties.targets(to.reference, to, notes);
  const ends = { egress: sources[0], ingress: targets[0]?.to };
  const involved = new Set([ends.egress, ends.ingress].flatMap((party) => party?.pod?.namespace ?? []));
  const policies = (await Promise.all([...involved].map((namespace) => inventory.list(networkPolicies, namespace))))
    .flat()
    .sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));

  function explain(ruling: Ruling, subject: Party, other: Party): ExplainedRuling {
    const source = ruling.policy && ruling.rule && inventory.placeOf?.(ruling.policy, ruling.rule);
    return { ...ruling, source, message: messageOf(ruling, subject, other, source) };
  }
  const connections = sources.flatMap((source) =>
    targets.map((target): Path => {
      const { verdict, egress, ingress } = decide(policies, { from: source, ...target });
      return {
        from: source.name,
        ...target,
        to: target.to.name,
        verdict,
        egress: explain(egress, source, target.to),
        ingress: explain(ingress, target.to, source),
      };
    }),
  );

  for (const [direction, other] of [
    ["egress", ends.ingress],
    ["ingress", ends.egress],
  ] as const) {
    const namespace = other?.pod?.namespace;
    const selecting = new Set(connections.flatMap((path) => path[direction].selectedBy));
    const reader = policies.find((policy) => selecting.has(nameOf(policy)) && readsNamespaceLabels(policy, direction));
    if (reader && namespace && (await inventory.labelsOf(namespace)) === undefined)
      notes.push(
        `NetworkPolicy ${nameOf(reader)} selects namespaces by label, but there is no Namespace "${namespace}" ${inventory.where}; it is taken to have only ${NAMESPACE_NAME_LABEL}`,
      );
  }
  const [only = "depends", ...others] = new Set(connections.map((path) => path.verdict));
  const verdict = others.length > 0 ? "depends" : only;
  return { verdict, allowed: verdict === "allowed", connections, notes: [...new Set(notes)] };
}
