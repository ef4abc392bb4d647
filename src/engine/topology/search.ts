import type { Share } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import { largestFirst, podsFitting } from "../need.ts";
import type { Player } from "./board.ts";
import { boundOf, type Spot } from "./bounds.ts";
import type { OwnedSet, Party } from "./party.ts";

/** Charges one pod to a node, devices included, and takes it back. */
export interface Nodes {
  take<S extends OwnedSet>(host: Host, party: Party<S>): Share<S> | undefined;
  untake(share: Share): void;
}

/** Shared by all the searches of one placement, and spent only once a first choice has failed. */
export interface Budget {
  steps: number;
}

export interface Hand<S extends OwnedSet> {
  readonly player: Player<S>;
  /** Best first, if the player has several pods. */
  readonly spots: readonly Spot[];
}

/** One pod's turn. */
interface Frame<S extends OwnedSet> {
  /** Stands for the pods placed before it, in whatever order. */
  readonly state: number;
  /** Whose pod is being tried. */
  turn: number;
  tried: Set<Host> | undefined;
  share: Share<S> | undefined;
}

/** Those who seek others go after them, and large pods before small. */
const inTurn = (a: Player, b: Player): number =>
  a.near.length - b.near.length || largestFirst(a.party.set.need, b.party.set.need);

/** Gives each pod in turn its best node, and never goes back. On success the room is charged. */
export function playGreedily<S extends OwnedSet>(
  players: readonly Player<S>[],
  nodes: Nodes,
  bestHostFor: (player: Player) => Host | undefined,
): Share<S>[] | undefined {
  const moves: { readonly player: Player<S>; readonly share: Share<S> }[] = [];
  const isPlaced = players.toSorted(inTurn).every((player) => {
    while (player.left > 0) {
      const host = bestHostFor(player);
      const share = host && nodes.take(host, player.party);
      if (share === undefined) return false;
      player.put(share.host, 1);
      moves.push({ player, share });
    }
    return true;
  });
  for (const { player, share } of moves.toReversed()) {
    player.put(share.host, -1);
    if (!isPlaced) nodes.untake(share);
  }
  return isPlaced ? moves.map(({ share }) => share) : undefined;
}

/** A number of 44 bits that looks random, so that sums of them do not collide. */
function tokenOf(turn: number, { number }: Host): number {
  const mix = (seed: number): number => {
    const spread = Math.imul(Math.imul(number + 1, seed) ^ Math.imul(turn + 1, 0x27d4eb2f), 0x85ebca6b);
    return Math.imul(spread ^ (spread >>> 15), 0xc2b2ae35) >>> 10;
  };
  return mix(0x9e3779b1) * 2 ** 22 + mix(0x165667b1);
}

/**
 * Finds an order of the pods, and a node for each, such that each is allowed when its turn comes. The first path
 * that it tries is the greedy one. On success the room is charged.
 */
export class Search<S extends OwnedSet> {
  private readonly deadEnds = new Set<number>();
  private readonly players: readonly Player<S>[];
  /** Otherwise one order is as good as any. */
  private readonly orderMatters: boolean;
  private readonly hands: readonly Hand<S>[];
  private readonly nodes: Nodes;
  private readonly budget: Budget;

  constructor(hands: readonly Hand<S>[], nodes: Nodes, budget: Budget) {
    this.hands = hands.toSorted((a, b) => inTurn(a.player, b.player));
    this.players = this.hands.map(({ player }) => player);
    this.orderMatters = this.players.some(({ near, spreads }) => near.length + spreads.length > 0);
    this.nodes = nodes;
    this.budget = budget;
  }

  run(): Share<S>[] | "no room" | "impossible" | "undecided" {
    const pods = this.players.reduce((sum, { left }) => sum + left, 0);
    if (pods > 1 && this.isHopeless()) return "no room";
    const frames: Frame<S>[] = [{ state: 0, turn: 0, tried: undefined, share: undefined }];
    for (let frame = frames.at(-1); frame !== undefined; frame = frames.at(-1)) {
      this.retract(frame);
      const share = this.budget.steps > 0 ? this.advance(frame) : undefined;
      if (share === undefined) {
        this.deadEnds.add(frame.state);
        frames.pop();
      } else if (frames.length === pods) return frames.flatMap((each) => this.keep(each));
      else if (!this.hasJustDoomed(frame.turn))
        frames.push({
          state: frame.state + tokenOf(frame.turn, share.host),
          turn: 0,
          tried: undefined,
          share: undefined,
        });
    }
    return this.budget.steps <= 0 ? "undecided" : pods > 1 ? "impossible" : "no room";
  }

  private isHopeless(): boolean {
    return this.hands.some(
      ({ player, spots }) => player.left > 0 && boundOf(player, this.players, spots).pods < player.left,
    );
  }

  /** A player's first pod may settle the domain of the rest, and its last leaves the others what they will get. */
  private hasJustDoomed(turn: number): boolean {
    const player = this.players[turn];
    const isDecisive =
      player && (player.left === 0 || (player.near.length > 0 && player.left === player.party.count - 1));
    if (!isDecisive || !this.isHopeless()) return false;
    this.budget.steps -= 1 + (this.hands[turn]?.spots.length ?? 0) / 16;
    return true;
  }

  /** The ledger counts the pod anew. */
  private keep({ share, turn }: Frame<S>): Share<S>[] {
    if (share !== undefined) this.players[turn]?.put(share.host, -1);
    return share ? [share] : [];
  }

  private retract(frame: Frame<S>): void {
    const { share, turn } = frame;
    if (share === undefined) return;
    this.players[turn]?.put(share.host, -1);
    this.nodes.untake(share);
    frame.share = undefined;
    (frame.tried ??= new Set()).add(share.host);
  }

  private advance(frame: Frame<S>): Share<S> | undefined {
    for (let hand = this.hands[frame.turn]; hand !== undefined; hand = this.hands[++frame.turn]) {
      const { player } = hand;
      if (player.left === 0) continue;
      for (let host = this.bestHost(hand, frame); host !== undefined; host = this.bestHost(hand, frame)) {
        const share = this.nodes.take(host, player.party);
        if (share !== undefined) {
          player.put(host, 1);
          return (frame.share = share);
        }
        (frame.tried ??= new Set()).add(host);
      }
      if (!this.orderMatters) break;
      frame.tried = undefined;
    }
    return undefined;
  }

  private bestHost({ player, spots }: Hand<S>, { tried, state, turn }: Frame<S>): Host | undefined {
    const { party, wishes } = player;
    const isSorted = party.count > 1 && wishes.length === 0;
    const isRetry = this.deadEnds.size > 0;
    let best: Spot | undefined;
    let lowestRank = Infinity;
    for (const spot of spots) {
      const { host } = spot;
      if (isRetry) this.budget.steps -= 1 / 16;
      const rank = wishes.length > 0 ? spot.rank + player.regretAt(host) : spot.rank;
      if (rank > lowestRank || (rank === lowestRank && spot.cost >= (best?.cost ?? Infinity))) continue;
      if (tried?.has(host) || podsFitting(host.state.free, party.set.need) === 0 || player.objectionTo(host)) continue;
      if (isRetry && this.deadEnds.has(state + tokenOf(turn, host))) continue;
      [best, lowestRank] = [spot, rank];
      if (isSorted) break;
    }
    if (isRetry) this.budget.steps--;
    return best?.host;
  }
}
