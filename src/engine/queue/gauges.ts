import { ClaimGauge } from "../devices/gauge.ts";
import { isAllowed } from "../feasible.ts";
import { hasGrown, type Need, type NeedSet, podsFitting } from "../need.ts";
import type { Site } from "./site.ts";

/** How many pods of one shape fit in the whole fleet, kept for as long as a refused line needs that shape. */
export interface Gauge<Line> {
  readonly need: Need;
  readonly lines: Set<Line>;
  room: number;
}

export interface Watch<Line> {
  readonly gauge: Gauge<Line>;
  readonly count: number;
}

export class Gauges<Line> {
  private readonly counted = new Map<string, Gauge<Line>>();
  private readonly claimed = new Map<string, ClaimGauge<Line>>();
  private readonly site: Site;

  constructor(site: Site) {
    this.site = site;
  }

  get claimants(): Need[] {
    return Array.from(this.claimed.values(), ({ need }) => need);
  }

  watch(sets: readonly NeedSet[], line: Line): Watch<Line>[] {
    return sets.map(({ need, count }) => {
      const gauge = this.gaugeOf(need);
      gauge.lines.add(line);
      return { gauge, count };
    });
  }

  unwatch(watches: readonly Watch<Line>[], line: Line): void {
    for (const { gauge } of watches) {
      const gauges = gauge instanceof ClaimGauge ? this.claimed : this.counted;
      if (gauge.lines.delete(line) && gauge.lines.size === 0) gauges.delete(gauge.need.shape.key);
    }
  }

  /** Takes in what has changed on the nodes. Returns the gauges whose lines are worth another try. */
  read(): Iterable<Gauge<Line>> {
    const changes = this.site.inventory.takeChanges();
    const news = this.site.devices.takeNews();
    const isCalm = changes.size + news.hosts.size + news.claims.size === 0 && !news.isEverywhere;
    if (isCalm || this.counted.size + this.claimed.size === 0) return [];
    const grown = new Set<Gauge<Line>>();
    for (const gauge of this.claimed.values()) if (gauge.follow(changes, news)) grown.add(gauge);
    for (const [{ model, state }, before] of changes) {
      if (model === before.model && state.key === before.state.key) continue;
      const isRoomier = model !== before.model || hasGrown(before.state.free, state.free);
      for (const gauge of this.counted.values()) {
        const { need } = gauge;
        const had = podsFitting(before.state.free, need);
        const has = podsFitting(state.free, need);
        if (had === has && model === before.model && (has === 0 || !isRoomier)) continue;
        if (had > 0 && isAllowed(before.model, need.shape.constraints)) gauge.room -= had;
        if (has === 0 || !isAllowed(model, need.shape.constraints)) continue;
        gauge.room += has;
        // Even if no count rose, two shapes that competed for this node may now share it.
        if (isRoomier) grown.add(gauge);
      }
    }
    return grown;
  }

  private gaugeOf(need: Need): Gauge<Line> {
    const { placer } = this.site;
    const { key, claims } = need.shape;
    if (claims.length > 0) {
      const gauge = this.claimed.get(key) ?? new ClaimGauge<Line>(need, placer);
      this.claimed.set(key, gauge);
      gauge.countIfUnknown();
      return gauge;
    }
    const gauge = this.counted.get(key) ?? { need, lines: new Set<Line>(), room: placer.roomFor(need) };
    this.counted.set(key, gauge);
    return gauge;
  }
}
