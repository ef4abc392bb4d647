import type { resourceV1alpha2 } from "berth/api";
import { type Client, resourceClaimsV1alpha2 } from "berth/client";
import { type ClassicDriver, onNode } from "berth/driver";

const nodeOf = (claim: resourceV1alpha2.ResourceClaim) => claim.status?.allocation?.resourceHandles?.[0]?.data;

/** A driver whose nodes each serve a number of claims. The claims are its only record, so it can restart at any time. */
export function countingDriver(client: Client, name: string, room: Record<string, number>): ClassicDriver {
  async function freeRoom() {
    const { items } = await client.list(resourceClaimsV1alpha2);
    const taken = items.filter(({ status }) => status?.driverName === name).map(nodeOf);
    return (node: string) => (room[node] ?? 0) - taken.filter((other) => other === node).length;
  }
  return {
    name,
    async unsuitableNodes({ claims, nodes }) {
      const freeOn = await freeRoom();
      return nodes.filter((node) => freeOn(node) < claims.length);
    },
    async allocate({ node }) {
      const freeOn = await freeRoom();
      const chosen = (node ? [node] : Object.keys(room).reverse()).find((candidate) => freeOn(candidate) > 0);
      if (!chosen) return undefined;
      return {
        resourceHandles: [{ driverName: name, data: chosen }],
        availableOnNodes: onNode(chosen),
        shareable: true,
      };
    },
  };
}
