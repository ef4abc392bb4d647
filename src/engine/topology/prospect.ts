import type { Host } from "../inventory.ts";
import type { Need } from "../need.ts";
import type { Player } from "./board.ts";
import { sureObjectionOf } from "./bounds.ts";
import { placeBeside } from "./domains.ts";

const ENOUGH_HOSTS = 64;

export interface Ground {
  /** As the rules stand now. */
  players(): readonly Player[];
  hostsWithRoom(need: Need): Iterable<Host>;
  roomOn(host: Host, need: Need): number;
  /** The labels that the gang's nodes must agree on, and a node that it holds already. */
  readonly required: readonly string[];
  readonly anchor: Host | undefined;
}

/**
 * Follows a trial that frees room bit by bit, and tells cheaply that the rules still leave too little of it in any
 * one domain. It never says so wrongly.
 */
export class Prospect {
  /** By domain, and then by player. */
  private readonly rooms = new Map<string, number[]>();
  private readonly hosts = new Map<string, Set<Host>>();
  private readonly roomy = new Set<string>();
  /** Absent until it is asked, and again once a pod that some rule counts has come or gone. */
  private counters: { readonly player: Player; readonly roomOn: (host: Host) => number }[] | undefined;
  private readonly ground: Ground;

  constructor(ground: Ground) {
    this.ground = ground;
  }

  get mayFit(): boolean {
    if (this.counters === undefined) this.countAll();
    return this.roomy.size > 0;
  }

  /** Just after `mayFit`, for a gang that must stay together: the nodes of a few domains that are worth a first try. */
  get likelyHosts(): Host[] | undefined {
    if (this.ground.required.length === 0) return undefined;
    const hosts: Host[] = [];
    for (const place of this.roomy) {
      for (const host of this.hosts.get(place) ?? []) hosts.push(host);
      if (hosts.length >= ENOUGH_HOSTS) break;
    }
    return hosts;
  }

  forget(): void {
    this.counters = undefined;
  }

  /** Call it with -1 before the node's room changes, and with 1 afterwards. */
  count(host: Host, sign: number): void {
    const { counters } = this;
    const { required, anchor } = this.ground;
    const place = placeBeside(anchor, host, required);
    if (counters === undefined || place === undefined) return;
    const before = this.rooms.get(place);
    const rooms = counters.map(({ roomOn }, i) => (before?.[i] ?? 0) + sign * roomOn(host));
    this.rooms.set(place, rooms);
    this.hosts.set(place, (this.hosts.get(place) ?? new Set<Host>()).add(host));
    this.roomy[counters.every(({ player }, i) => (rooms[i] ?? 0) >= player.left) ? "add" : "delete"](place);
  }

  private countAll(): void {
    const { ground } = this;
    const players = ground.players();
    this.rooms.clear();
    this.roomy.clear();
    this.counters = players.map((player) => {
      const objection = sureObjectionOf(player, players);
      const shunned = player.apart.filter(({ tally }) => player.feeds.has(tally));
      const roomOn = (host: Host): number => {
        const room = objection(host) ? 0 : ground.roomOn(host, player.party.set.need);
        return room > 1 && shunned.some(({ tally }) => tally.at(host) !== undefined) ? 1 : room;
      };
      return { player, roomOn };
    });
    for (const host of new Set(players.flatMap(({ party }) => [...ground.hostsWithRoom(party.set.need)])))
      this.count(host, 1);
  }
}
