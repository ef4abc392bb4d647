import type { Host } from "../inventory.ts";
import { type Need, type NeedSet, type Part, podsFitting } from "../need.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import type { Room, Tenant } from "../queue/tenant.ts";
import type { Prey } from "./prey.ts";

/** What evictions on one node could do for a set of pods, by counts alone. */
export interface Offer {
  /** Never too low. */
  readonly mostPods: number;
  /** Those that hold something that the pods lack there. */
  readonly tenants: readonly Tenant[];
  /** About what room for the first pod would cost. */
  readonly loss: number;
}

const STEPS_PER_NODE = 4;

function amountIn({ need }: Room, resource: number): number {
  for (const part of need.parts) if (part.resource === resource) return part.amount;
  return 0;
}

function holdsAnyOf(room: Room, parts: readonly Part[]): boolean {
  for (const { resource } of parts) if (amountIn(room, resource) > 0) return true;
  return false;
}

function podsWithout({ state: { free } }: Host, rooms: readonly Room[], { parts }: Need): number {
  let pods = Infinity;
  for (const { resource, amount } of parts) {
    let left = free[resource] ?? 0;
    for (const room of rooms) left += amountIn(room, resource);
    if (left < amount) return 0;
    pods = Math.min(pods, left / amount);
  }
  return Math.floor(pods);
}

/** Counts do not show what its devices would be worth to the pod. */
const isOpaqueTo = (need: Need, { kit, need: own }: Room): boolean =>
  kit !== undefined &&
  (need.shape.claims.length + own.shape.claims.length > 0 || own.parts[0]?.resource !== need.parts[0]?.resource);

/** Undefined if no evictions would make room there. A victim's loss is shared among as many of `pods` as it has. */
export function offerOn(
  host: Host,
  { need, count }: NeedSet,
  prey: Prey,
  { site, tenancy }: Scheduler,
  pods: number,
): Offer | undefined {
  const { size, free } = host.state;
  const wanted = Math.min(podsFitting(size, need), count);
  const lacking = need.parts.filter(({ resource, amount }) => (free[resource] ?? 0) < amount * wanted);
  const hasDevices = site.devices.concerns(need);
  const isOpaque = (room: Room): boolean => hasDevices && isOpaqueTo(need, room);
  let rooms: Room[] = [];
  site.steps += STEPS_PER_NODE;
  for (const room of tenancy.roomsOn(host))
    if ((holdsAnyOf(room, lacking) || isOpaque(room)) && prey.includes(room.tenant)) rooms.push(room);
  const isCounted = !rooms.some(isOpaque);
  if (isCounted && podsWithout(host, rooms, need) === 0) return undefined;
  rooms = rooms.filter(({ tenant }) => prey.mayDisrupt(tenant));
  const mostPods = isCounted ? Math.min(podsWithout(host, rooms, need), wanted) : wanted;
  if (mostPods === 0) return undefined;
  const tenants = rooms.map(({ tenant }) => tenant);
  if (site.roomOn(host, need) > 0) return { mostPods, tenants, loss: 0 };
  const lossOf = ({ tenant }: Room): number => prey.candidateOf(tenant).loss / Math.min(tenant.rooms.length, pods);
  for (const dearest of isCounted ? rooms.toSorted((a, b) => lossOf(b) - lossOf(a)) : []) {
    const others = rooms.filter((room) => room !== dearest);
    if (podsWithout(host, others, need) > 0) rooms = others;
  }
  return rooms.length > 0 ? { mostPods, tenants, loss: rooms.reduce((sum, room) => sum + lossOf(room), 0) } : undefined;
}
