import type { Share } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import type { NeedSet } from "../need.ts";
import type { Refusal } from "../placer.ts";
import type { Prospect } from "../topology/prospect.ts";
import type { Site } from "./site.ts";
import type { Room } from "./tenant.ts";

/** Asks whether sets would fit if some rooms were free. It must be ended before anything is decided. */
export class Trial {
  readonly lifted = new Set<Room>();
  /** `mayFit` is then the whole answer. */
  readonly isExact: boolean;
  /** By set: a count that is never too low, so that most refusals need no placement. */
  private readonly room: number[];
  /** A device that many nodes reach makes room where it was not lifted. */
  private readonly isCounted: boolean;
  private readonly prospect: Prospect | undefined;
  private readonly site: Site;
  private readonly sets: readonly NeedSet[];

  constructor(site: Site, sets: readonly NeedSet[]) {
    this.site = site;
    this.sets = sets;
    this.room = sets.map((set) => site.roomFor(set));
    this.isCounted = !site.devices.stock.hasFarDevices;
    this.prospect = site.placer.prospectFor(sets, (host, need) => site.roomOn(host, need));
    this.isExact =
      this.isCounted && !this.prospect && sets.length === 1 && !sets.some(({ need }) => site.devices.concerns(need));
  }

  get mayFit(): boolean {
    if (!this.isCounted) return true;
    return this.sets.every(({ count }, i) => (this.room[i] ?? 0) >= count) && (this.prospect?.mayFit ?? true);
  }

  lift(rooms: Iterable<Room>): void {
    for (const room of rooms) if (this.lifted.size < this.lifted.add(room).size) this.move(room, 1);
  }

  putBack(rooms: Iterable<Room>): void {
    for (const room of rooms) if (this.lifted.delete(room)) this.move(room, -1);
  }

  /** Where they would go. Nothing stays charged. */
  place(): readonly Share[] | Refusal {
    if (!this.mayFit) return "no room";
    const likely = this.isCounted ? this.prospect?.likelyHosts : undefined;
    let shares = this.site.placer.place(this.sets, likely);
    if (likely && typeof shares === "string") shares = this.site.placer.place(this.sets);
    this.site.steps += typeof shares === "string" ? 1 : shares.length;
    if (typeof shares !== "string") this.site.unplace(shares);
    return shares;
  }

  end(): void {
    for (const room of this.lifted) this.site.lift(room, -1);
    this.lifted.clear();
  }

  private move(room: Room, times: 1 | -1): void {
    if (this.prospect && this.site.placer.occupancy.counts(room)) this.prospect.forget();
    this.count(room.host, -1);
    this.site.lift(room, times);
    this.count(room.host, 1);
  }

  private count(host: Host, sign: number): void {
    this.prospect?.count(host, sign);
    for (const [i, { need }] of this.sets.entries())
      this.room[i] = (this.room[i] ?? 0) + sign * this.site.roomOn(host, need);
  }
}
