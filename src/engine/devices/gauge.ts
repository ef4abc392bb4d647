import type { Host, HostSnapshot } from "../inventory.ts";
import { hasGrown, type Need } from "../need.ts";
import type { DevicePlacer } from "./device-placer.ts";
import type { News } from "./devices.ts";

/** For a shape with claims: a count that is never below the number of its pods that fit in the whole fleet. */
export class ClaimGauge<Line> {
  readonly need: Need;
  readonly lines = new Set<Line>();
  room = Infinity;
  /** Absent after a change that may concern every node, until a refusal makes counting worth while. */
  private rooms: Map<Host, number> | undefined;
  private readonly placer: DevicePlacer;

  constructor(need: Need, placer: DevicePlacer) {
    this.need = need;
    this.placer = placer;
  }

  countIfUnknown(): void {
    if (this.rooms !== undefined) return;
    this.rooms = new Map(this.placer.roomsFor(this.need));
    this.room = [...this.rooms.values()].reduce((sum, pods) => sum + pods, 0);
  }

  /** Returns whether its lines are worth another try. */
  follow(changes: ReadonlyMap<Host, HostSnapshot>, news: News): boolean {
    if (news.isEverywhere || this.need.shape.claims.some(({ id }) => id !== undefined && news.claims.has(id))) {
      this.rooms = undefined;
      this.room = Infinity;
      return true;
    }
    let isWorthTrying = news.hosts.size > 0;
    for (const host of news.hosts) this.recount(host);
    for (const [host, { state }] of changes) {
      if (host.state.key === state.key || news.hosts.has(host)) continue;
      if (this.recount(host) > 0 && hasGrown(state.free, host.state.free)) isWorthTrying = true;
    }
    return isWorthTrying;
  }

  private recount(host: Host): number {
    if (this.rooms === undefined) return Infinity;
    const pods = this.placer.roomOn(host, this.need);
    this.room += pods - (this.rooms.get(host) ?? 0);
    if (pods > 0) this.rooms.set(host, pods);
    else this.rooms.delete(host);
    return pods;
  }
}
