import type { Locality } from "../../model/topology/locality.ts";
import type { Host } from "../inventory.ts";
import { addTo } from "../maps.ts";
import type { Refusal } from "../placer.ts";
import { counted } from "../reasons.ts";
import { boundOf } from "./bounds.ts";
import { domainsOf, placeOf } from "./domains.ts";
import type { OwnedSet } from "./party.ts";
import type { Hand } from "./search.ts";

type Hands = readonly Hand<OwnedSet>[];

function explainRules(hands: Hands): string | undefined {
  const players = hands.map(({ player }) => player);
  for (const { player, spots } of hands) {
    const { pods, check } = boundOf(player, players, spots);
    const causes = new Map<string, number>();
    for (const { host } of spots) addTo(causes, player.objectionTo(host)?.cause() ?? "", 1);
    const isShutOut = spots.length > 0 && !causes.has("") && (pods < player.left || players.length === 1);
    if (isShutOut) {
      const clauses = [...causes].map(
        ([cause, nodes]) => `${nodes} ${nodes === 1 ? "is" : "are"} ruled out by ${cause}`,
      );
      return `of ${counted(spots.length, "node")} with room, ${clauses.join(", ")}`;
    }
    if (check && pods < player.left)
      return `at most ${pods} of ${player.left} pods would fit, because of ${check.cause()}`;
  }
  return undefined;
}

function explainLocality(hands: Hands, labels: readonly string[], anchor: Host | undefined): string | undefined {
  const lead = `needs one value of the node label ${labels.join(" and ")}`;
  const own = anchor && placeOf(anchor, labels);
  const pods = hands.reduce((sum, { player }) => sum + player.left, 0);
  const players = hands.map(({ player }) => player);
  const domains = domainsOf(hands, labels).filter(({ place }) => (own ?? place) === place);
  let best = { place: own, pods: 0 };
  for (const { place, hands: local } of domains) {
    const fit = local.reduce(
      (sum, { player, spots }) => sum + Math.min(boundOf(player, players, spots).pods, player.left),
      0,
    );
    if (fit > best.pods || best.place === undefined) best = { place, pods: fit };
  }
  if (best.pods >= pods) return undefined;
  if (own !== undefined) return `${lead}; its other pods are in ${own}, where ${best.pods} of ${pods} more would fit`;
  if (best.place === undefined) return `${lead}, which no node with room has`;
  return `${lead}; at most ${best.pods} of ${counted(pods, "pod")} would fit in one (${best.place})`;
}

/** For a request that the nodes have room for. Undefined if no rule is seen to be in its way. */
export function explainTopology(
  hands: Hands,
  locality: Locality | undefined,
  anchor: Host | undefined,
  refusal: Refusal,
): string | undefined {
  const required = locality?.required ?? [];
  const cause = explainRules(hands) ?? (required.length > 0 ? explainLocality(hands, required, anchor) : undefined);
  const rules = new Set(
    hands.flatMap(({ player }) => [...player.apart, ...player.near, ...player.spreads].map((check) => check.cause())),
  );
  if (required.length > 0) rules.add(`one value of the node label ${required.join(" and ")}`);
  if (cause !== undefined || rules.size === 0 || refusal === "searching") return cause;
  const outcome = refusal === "undecided" ? "the search ran out of steps before it found a" : "there is no";
  return `${outcome} way to place all its pods that keeps to ${[...rules].join(" and ")}`;
}
