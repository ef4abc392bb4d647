import type { Share } from "../arrange.ts";
import type { Judge } from "../devices/allocator.ts";
import { deviceCostOf, DevicePlacer } from "../devices/device-placer.ts";
import type { Devices } from "../devices/devices.ts";
import type { FeasibleSets } from "../feasible.ts";
import type { Host, Inventory } from "../inventory.ts";
import type { Crew, PodEntry, Slot } from "../ledger.ts";
import { addTo } from "../maps.ts";
import { type Need, podsFitting } from "../need.ts";
import type { Refusal } from "../placer.ts";
import { type Player, playersOf } from "./board.ts";
import { seeksInVain, type Spot, sureObjectionOf } from "./bounds.ts";
import { choicesFor, placeBeside, placeOf } from "./domains.ts";
import type { Group } from "./groups.ts";
import type { Occupancy } from "./occupancy.ts";
import { anchorOf, crewOf, groupsNamedBy, localityOf, type OwnedSet, partiesOf } from "./party.ts";
import { type Ground, Prospect } from "./prospect.ts";
import { explainTopology } from "./reasons.ts";
import { scout } from "./scout.ts";
import { type Hand, type Nodes, playGreedily, Search } from "./search.ts";

/** Some milliseconds. */
const STEP_BUDGET = 10_000;

/** What the rules have against a request, before any of its pods is placed. */
export interface Hindrance {
  bars(host: Host, need: Need): boolean;
  /** The domain that the whole gang would then have to be in; undefined if it may not use the node. */
  placeOf(host: Host): string | undefined;
  /** Those whose going could lift a bar. */
  slots(): Iterable<Slot>;
}

/** Places pods whose place depends on other pods', and leaves the rest to the placer of devices. */
export class TopologyPlacer extends DevicePlacer {
  /** Their requests were filed with others' before a rule came to tell them apart, and must be made again. */
  readonly misfiled = new Set<PodEntry | Crew>();
  readonly occupancy: Occupancy;
  /** A measure of the work that its searches have cost. */
  hostsWeighed = 0;
  private readonly nodes: Nodes = {
    take: (host, { set, identity }) => {
      const [share] = super.placeOn(host, { need: set.need, count: 1 });
      return share && { set, host, pods: 1, kit: share.kit, identity };
    },
    untake: ({ host, set, kit }) =>
      kit ? this.devices.untake(host, set.need, kit) : this.inventory.charge(host, set.need, -1),
  };

  constructor(inventory: Inventory, feasible: FeasibleSets, devices: Devices, occupancy: Occupancy) {
    super(inventory, feasible, devices);
    this.occupancy = occupancy;
  }

  /** To follow the key of their shapes: equal for requests that the rules treat alike, and empty if none applies. */
  keyOf(sets: readonly OwnedSet[]): string {
    const parties = partiesOf(sets, this.occupancy);
    if (parties === undefined) return "";
    const named = groupsNamedBy(sets, this.occupancy);
    const matters = (group: Group): boolean => named.has(group) || group.repelledBy > 0;
    const members = new Map<string, number>();
    for (const { set, count, groups } of parties) {
      const keys = groups.filter(matters).map(({ selection }) => selection.key);
      addTo(members, sets.indexOf(set) + keys.sort().join(), count);
    }
    const locality = localityOf(sets);
    const anchor = locality && this.anchorFor(sets);
    return JSON.stringify([
      [...members].sort(([a], [b]) => (a < b ? -1 : 1)),
      locality,
      anchor && placeOf(anchor, locality.required),
    ]);
  }

  /** With `among`, it is tried on those nodes alone. */
  override place<S extends OwnedSet>(sets: readonly S[], among?: readonly Host[]): Share<S>[] | Refusal {
    const parties = partiesOf(sets, this.occupancy, among !== undefined);
    if (parties === undefined) return super.place(sets);
    if (this.awaitsSurvey(sets)) return "searching";
    if (sets.some(({ need, count }) => this.roomFor(need, count) < count || this.selectorErrorOf(need)))
      return "no room";
    const players = playersOf(parties, this.occupancy);
    if (players.some((player) => seeksInVain(player, players))) return this.refuse(sets, players, "no room");
    const isAnywhere = among === undefined && localityOf(sets) === undefined;
    const greedy = isAnywhere && playGreedily(players, this.nodes, (player) => this.bestHostFor(player));
    if (greedy) return greedy;
    const hands = this.handsOf(players, among);
    const budgets = { wishes: { steps: STEP_BUDGET }, needs: { steps: STEP_BUDGET } };
    let refusal: Refusal = "no room";
    for (const choice of choicesFor(hands, localityOf(sets), this.anchorFor(sets))) {
      const budget = choice.isWish ? budgets.wishes : budgets.needs;
      // Each domain gets its greedy try, whatever the others have cost.
      budget.steps = Math.max(budget.steps, 1);
      const outcome = new Search(choice.hands, this.nodes, budget).run();
      if (typeof outcome !== "string") return outcome;
      if (!choice.isWish && outcome !== "no room" && refusal !== "undecided") refusal = outcome;
    }
    return this.refuse(sets, players, hands.some((hand) => this.awaitsDevices(hand)) ? "searching" : refusal);
  }

  hasRulesFor(sets: readonly OwnedSet[]): boolean {
    return partiesOf(sets, this.occupancy) !== undefined;
  }

  /** Undefined if no rule has a say in where the sets go. */
  prospectFor(sets: readonly OwnedSet[], roomOn: Ground["roomOn"]): Prospect | undefined {
    const parties = partiesOf(sets, this.occupancy);
    return (
      parties &&
      new Prospect({
        players: () => playersOf(parties, this.occupancy),
        hostsWithRoom: (need) => this.hostsWithRoom(need),
        roomOn,
        required: localityOf(sets)?.required ?? [],
        anchor: this.anchorFor(sets),
      })
    );
  }

  /** Undefined if no rule has a say in where the sets go. */
  hindranceTo(sets: readonly OwnedSet[]): Hindrance | undefined {
    const parties = partiesOf(sets, this.occupancy);
    if (parties === undefined) return undefined;
    const players = playersOf(parties, this.occupancy);
    const objections = players.map((player) => ({ need: player.party.set.need, to: sureObjectionOf(player, players) }));
    const required = localityOf(sets)?.required ?? [];
    const anchor = this.anchorFor(sets);
    const groups = new Set(
      players.flatMap(({ apart, near, spreads }) => [...apart, ...near, ...spreads].map(({ group }) => group)),
    );
    return {
      bars: (host, need) => objections.every((objection) => objection.need !== need || objection.to(host)),
      placeOf: (host) => placeBeside(anchor, host, required),
      slots: () => [...groups].flatMap(({ members, dependants }) => [...members, ...dependants]),
    };
  }

  /** The rules are checked for a pod that is named. A slot that is taken back from a record was checked before. */
  override placeOn<S extends OwnedSet>(host: Host, set: S, preferred?: ReadonlySet<string>): Share<S>[] {
    const [party] = (set.pod && partiesOf([set], this.occupancy)) ?? [];
    const [player] = party ? playersOf([party], this.occupancy) : [];
    const isAllowed = !party || (!player?.objectionTo(host) && this.staysTogether(host, set));
    return isAllowed ? super.placeOn(host, set, preferred) : [];
  }

  /** Whether a slot that is only promised still keeps every lasting rule. */
  isSound(slot: Slot): boolean {
    const { occupancy } = this;
    const { host, need, identity, role, pod } = slot;
    const set = { need, count: 1, role, pod };
    if (!this.staysTogether(host, set)) return false;
    if (need.shape.topology === undefined && !occupancy.hasRepellers) return true;
    occupancy.lift(slot, 1);
    const [player] = playersOf(
      [{ set, identity, count: 1, groups: occupancy.groups.selecting(identity, need) }],
      occupancy,
      true,
    );
    const check = player?.objectionTo(host);
    occupancy.lift(slot, -1);
    // A pod that seeks its own kind may have been the first of it.
    return (
      check === undefined || (player !== undefined && player.near.includes(check) && player.feeds.has(check.tally))
    );
  }

  explain(sets: readonly OwnedSet[], refusal: Refusal): string | undefined {
    const parties = partiesOf(sets, this.occupancy);
    if (
      parties === undefined ||
      sets.some(({ need, count }) => this.devices.concerns(need) && this.deviceRoomFor(need, count) < count)
    )
      return undefined;
    return explainTopology(
      this.handsOf(playersOf(parties, this.occupancy)),
      localityOf(sets),
      this.anchorFor(sets),
      refusal,
    );
  }

  private anchorFor(sets: readonly OwnedSet[]): Host | undefined {
    return sets[0] && localityOf(sets) && anchorOf(crewOf(sets[0]));
  }

  private staysTogether(host: Host, set: OwnedSet): boolean {
    const required = localityOf([set])?.required;
    if (!required?.length) return true;
    return placeBeside(anchorOf(crewOf(set), host), host, required) !== undefined;
  }

  private handsOf<S extends OwnedSet>(players: readonly Player<S>[], among?: readonly Host[]): Hand<S>[] {
    const spots = new Map(
      [...new Set(players.map(({ party }) => party.set))].map((set) => [
        set,
        this.spotsFor(set.need, set.count > 1, among),
      ]),
    );
    return players.map((player) => ({
      player,
      spots: spots.get(player.party.set) ?? [],
    }));
  }

  private bestHostFor(player: Player): Host | undefined {
    const { need } = player.party.set;
    const judge = this.judgeFor(need);
    const { best, weighed } = scout(player, {
      feasible: this.feasible.of(need.shape.constraints),
      cheapestFirst: (tier) => this.cheapestFirst(tier, need),
      costOn: (host) => this.spotOn(host, need, 0, judge)?.cost ?? Infinity,
    });
    this.hostsWeighed += weighed;
    return best;
  }

  private spotsFor(need: Need, isSorted: boolean, among: readonly Host[] | undefined): Spot[] {
    const judge = this.judgeFor(need);
    const spots: Spot[] = [];
    const { tiers } = this.feasible.of(need.shape.constraints);
    for (const { rank, hosts } of tiers) {
      const candidates =
        among?.filter((host) => hosts.has(host)) ?? (tiers.length === 1 ? this.hostsWithRoom(need) : hosts);
      for (const host of candidates) {
        const spot = this.spotOn(host, need, rank, judge);
        if (spot !== undefined) spots.push(spot);
      }
    }
    this.hostsWeighed += spots.length;
    return isSorted ? spots.sort((a, b) => a.rank - b.rank || a.cost - b.cost) : spots;
  }

  private spotOn(host: Host, need: Need, rank: number, judge: Judge | undefined): Spot | undefined {
    const fitting = podsFitting(host.state.free, need);
    const room = fitting > 0 && judge ? this.roomOn(host, need, judge) : fitting;
    if (room === 0) return undefined;
    return { host, room, rank, cost: this.costOf(host.state, need) + (judge ? deviceCostOf(judge(host)) : 0) };
  }

  private judgeFor(need: Need): Judge | undefined {
    return this.devices.concerns(need) ? this.devices.allocator.judgeOf(need) : undefined;
  }

  private awaitsDevices<S extends OwnedSet>({ player, spots }: Hand<S>): boolean {
    const judge = this.judgeFor(player.party.set.need);
    return judge !== undefined && spots.some(({ host }) => judge(host).undecided !== undefined);
  }

  /** Sees to it that the request is tried again when the pods in its way have changed. */
  private refuse(sets: readonly OwnedSet[], players: readonly Player[], refusal: Refusal): Refusal {
    const asker = sets[0]?.pod ?? sets[0]?.role?.crew;
    const request = asker?.request;
    if (asker === undefined || request?.sets !== sets) return refusal;
    const awaited = players.flatMap(({ apart, near, spreads }) => [
      ...apart.map(({ group }) => [group, false] as const),
      ...[...near, ...spreads].map(({ group }) => [group, true] as const),
    ]);
    if (request.key.endsWith(this.keyOf(sets))) this.occupancy.await(request.key, awaited);
    else {
      this.misfiled.add(asker);
      this.occupancy.woken.add(request.key);
    }
    return refusal;
  }
}
