import { hasCondition } from "../../api/conditions.ts";
import type { Stored } from "../../api/object.ts";
import type { Node } from "../../api/types/core-v1.ts";
import { ZONE_LABEL } from "../../api/well-known.ts";
import type { Informer } from "../../client/informer.ts";

const NORMAL_INTERVAL_MS = 10_000;
const SLOW_INTERVAL_MS = 100_000;
const UNHEALTHY_SHARE = 0.55;
const LARGEST_SMALL_ZONE = 50;

function zoneOf({ metadata: { labels = {} } }: Node): string {
  return `${labels["topology.kubernetes.io/region"] ?? ""}/${labels[ZONE_LABEL] ?? ""}`;
}

function byHealth(node: Node): string[] | undefined {
  if (node.metadata.labels?.["node.kubernetes.io/exclude-disruption"] !== undefined) return undefined;
  const health = hasCondition(node, "Ready") ? "up" : "down";
  return [health, `${health} ${zoneOf(node)}`];
}

/** Paces evictions. When many nodes fail together the network is the likelier culprit, and evicting would do harm. */
export class Zones {
  private readonly nodes: Informer<Node>;
  private readonly lastEvictionMs = new Map<string, number>();

  constructor(nodes: Informer<Node>) {
    this.nodes = nodes;
  }

  get isEveryNodeDown(): boolean {
    return this.count("up") === 0;
  }

  /** When the next node of this node's zone may be emptied: never, for as long as too much of the zone is down. */
  nextEvictionMs(node: Stored<Node>): number {
    const zone = zoneOf(node);
    const [up, down] = [this.count(`up ${zone}`), this.count(`down ${zone}`)];
    const isPartlyDown = up > 0 && down > 2 && down / (up + down) >= UNHEALTHY_SHARE;
    if (isPartlyDown && up + down <= LARGEST_SMALL_ZONE) return Infinity;
    return (this.lastEvictionMs.get(zone) ?? -Infinity) + (isPartlyDown ? SLOW_INTERVAL_MS : NORMAL_INTERVAL_MS);
  }

  recordEviction(node: Stored<Node>, nowMs: number): void {
    this.lastEvictionMs.set(zoneOf(node), nowMs);
  }

  /** The names of the nodes that are not ready. */
  down(): Iterable<string> {
    return this.nodes.index(byHealth).get("down").keys();
  }

  private count(filing: string): number {
    return this.nodes.index(byHealth).get(filing).size;
  }
}
