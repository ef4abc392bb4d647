import { blockingTaint } from "../../api/taints.ts";
import type { ClaimModel, ClaimUse, Pick } from "../../model/devices/claim.ts";
import { interner } from "../../api/memo.ts";
import type { NodeModel } from "../../model/node.ts";
import type { Host } from "../inventory.ts";
import type { Need } from "../need.ts";
import type { Allotment, Allotments } from "./allotments.ts";
import type { Counts } from "./counts.ts";
import { isWhole, type Likeness, likenessFor, type Look } from "./likeness.ts";
import { type Demand, Posed } from "./pose.ts";
import type { Answer } from "./problem.ts";
import { Searches, type Solving } from "./searches.ts";
import type { Shelf, Stock } from "./stock.ts";
import type { Unit } from "./unit.ts";

/** One pod on one node. */
export interface Seat {
  readonly need: Need;
  readonly host: Host;
}

/** The devices for one pod: by claim, then for its extended resources. A claim that has devices already is a gap. */
export type Plan = readonly (readonly Pick[] | undefined)[];

/** The claims of some seats, as one problem. */
export interface Question {
  readonly posed: Posed;
  /** By seat. */
  plansOf(answers: readonly Answer[]): Plan[];
}

/** Whether one pod's devices can be had on one node. */
export interface Verdict {
  readonly madeAt: number;
  /** No more pods than this fit. Zero if none does. */
  mostPods: number;
  /** Present if one pod is known to fit. */
  plan?: Plan | undefined;
  /** The sum of the places of the alternatives used: zero if every first choice is met. */
  rank: number;
  /** How many whole devices it would take a part of. */
  broken: number;
  /** The question is absent if the search is that of another node like this one. */
  undecided?: { readonly question?: Question; readonly search: Solving } | undefined;
  readonly errors: Posed["errors"];
}

export type Judge = (host: Host) => Verdict;

/** The verdict on one node, for every node like it. */
interface Precedent {
  readonly verdict: Verdict;
  /** As its `Look` lists them. */
  readonly deviceIds: readonly string[];
}

/** What is known for one combination of claims. */
interface Wish {
  /** By host number. */
  readonly verdicts: Map<number, Verdict>;
  /** By likeness. One with a plan is kept only if its devices are whole. */
  readonly precedents: Map<string, Precedent>;
  hasSetbacks: boolean;
  likeness?: Likeness;
}

const NO_FIT: Verdict = { madeAt: 0, mostPods: 0, rank: 0, broken: 0, errors: [] };
/** Nothing is known, so nothing is ruled out and nothing is planned. */
const UNSURVEYED: Verdict = { ...NO_FIT, mostPods: Infinity };
const NO_SHELF: Shelf = { units: [], fault: undefined };
const REMEMBERED_WISHES = 256;
const REMEMBERED_PRECEDENTS = 256;

const isShared = ({ id }: ClaimUse): boolean => id !== undefined;

/** Answers whether devices can be had, and which. It charges nothing. */
export class Allocator {
  readonly searches = new Searches();
  private clock = 0;
  /** By host number. */
  private readonly changedAt: number[] = [];
  private allChangedAt = 0;
  private readonly wishOf = interner<Wish>(REMEMBERED_WISHES);
  private readonly claimNumbers = new WeakMap<ClaimModel, number>();
  private readonly stock: Stock;
  private readonly allotments: Allotments;
  private readonly counts: Counts;

  constructor(stock: Stock, allotments: Allotments, counts: Counts) {
    this.stock = stock;
    this.allotments = allotments;
    this.counts = counts;
  }

  /** Without a host, for all. */
  forgetVerdicts(host?: Host): void {
    if (host === undefined) this.allChangedAt = ++this.clock;
    else this.changedAt[host.number] = ++this.clock;
  }

  /** The claims for which devices are still to be found. */
  openClaimsOf({ shape }: Need): Need["shape"]["claims"] {
    const { claims } = shape;
    return claims.some(isShared) ? claims.filter(({ id }) => this.allotments.of(id) === undefined) : claims;
  }

  /** Whether the selectors of its open claims have seen every device. Until then, a search goes on that shows them. */
  isSurveyed(need: Need): boolean {
    for (const { claim } of this.openClaimsOf(need)) {
      for (const { alternatives } of claim.requests) {
        for (const alternative of alternatives) {
          const survey = this.stock.surveying(alternative);
          if (survey !== undefined && !this.searches.pursueSurvey(survey, this.stock.size)) return false;
        }
      }
    }
    return true;
  }

  /** An untolerated NoExecute taint bars new users from devices that are already allocated. */
  admits(allotment: Allotment, node: NodeModel | undefined): boolean {
    const isBarred = ({ deviceId, tolerations }: Pick): boolean => {
      const evicting = this.stock.unitNamed(deviceId)?.taints.filter(({ effect }) => effect === "NoExecute");
      return blockingTaint(evicting, tolerations) !== undefined;
    };
    return node !== undefined && allotment.reaches(node) && !allotment.picks.some(isBarred);
  }

  /** Good until one of the need's shared claims gains or loses its devices. Needs with equal claims share verdicts. */
  judgeOf(need: Need): Judge {
    if (!this.isSurveyed(need)) return () => UNSURVEYED;
    const pins = need.shape.claims.flatMap(({ id }) => this.allotments.of(id) ?? []);
    const claims = need.shape.claims.map(({ claim, id }) =>
      this.allotments.of(id) ? "-" : `${id ? "s" : ""}${this.numberOf(claim)}`,
    );
    const key = [...claims, ...this.counts.backedPartsOf(need).map(({ name, amount }) => `${name}=${amount}`)].join();
    const wish = this.wishOf(key, () => ({ verdicts: new Map(), precedents: new Map(), hasSetbacks: false }));
    return (host) => {
      for (const pin of pins) if (!this.admits(pin, host.model)) return NO_FIT;
      const known = wish.verdicts.get(host.number);
      const isCurrent = known && known.madeAt >= Math.max(this.changedAt[host.number] ?? 0, this.allChangedAt);
      let verdict = this.conclude(isCurrent ? known : this.recallOrTry({ need, host }, wish));
      // The search of a node like this one has found a way, and this node's own is now quickly had.
      if (verdict.undecided?.search.outcome !== undefined) verdict = this.conclude(this.tryOne({ need, host }));
      if (verdict !== known) wish.verdicts.set(host.number, verdict);
      return verdict;
    };
  }

  /** Only the devices named in `among` are considered, if it is given. */
  shelfOf(host: Host, among?: ReadonlySet<string>): Shelf {
    const shelf = host.model ? this.stock.shelfOf(host.model) : NO_SHELF;
    return among ? { ...shelf, units: shelf.units.filter(({ model }) => among.has(model.id)) } : shelf;
  }

  ask(seats: readonly Seat[], among?: ReadonlySet<string>): Question {
    const shelves = new Map<Host, Shelf>();
    for (const { host } of seats) if (!shelves.has(host)) shelves.set(host, this.shelfOf(host, among));
    const shared = new Map<string, { claim: ClaimModel; shelf: Shelf }>();
    const rows = seats.map(({ need, host }): (Demand | undefined)[] => {
      const shelf = shelves.get(host) ?? NO_SHELF;
      const counted = this.counts.claimFor(host, need);
      const claims = need.shape.claims.map(({ claim, id }) => {
        if (id === undefined) return { claim, shelf };
        if (this.allotments.of(id)) return undefined;
        const demand = shared.get(id) ?? { claim, shelf };
        if (demand.shelf !== shelf) demand.shelf = commonTo(demand.shelf, shelf);
        shared.set(id, demand);
        return demand;
      });
      return [...claims, counted && { claim: counted, shelf }];
    });
    // Column by column, which puts equal claims next to each other.
    const width = rows.reduce((most, { length }) => Math.max(most, length), 0);
    const columns = Array.from({ length: width }, (_, i) => rows.flatMap((row) => row[i] ?? []));
    const numbers = new Map([...new Set(columns.flat())].map((demand, number) => [demand, number]));
    const posed = new Posed([...numbers.keys()]);
    const plansOf = (answers: readonly Answer[]): Plan[] => {
      const picks = posed.picksOf(answers);
      return rows.map((row) => row.map((demand) => demand && picks[numbers.get(demand) ?? -1]));
    };
    return { posed, plansOf };
  }

  /** By seat. Undefined if there are none, or the search does not end within this round. */
  plansFor(seats: readonly Seat[], among?: ReadonlySet<string>): Plan[] | undefined {
    const question = this.ask(seats, among);
    const answers = this.answer(question.posed);
    return answers && question.plansOf(answers);
  }

  picksFor(claim: ClaimModel, host: Host, among?: ReadonlySet<string>): Pick[] | undefined {
    const posed = new Posed([{ claim, shelf: this.shelfOf(host, among) }]);
    const answers = this.answer(posed);
    return answers && posed.picksOf(answers)[0];
  }

  private answer({ problem }: Posed): Answer[] | undefined {
    const search = this.searches.start(problem);
    this.searches.pursue(search);
    return search.outcome?.value;
  }

  private recallOrTry(seat: Seat, wish: Wish): Verdict {
    const { need, host } = seat;
    if (this.counts.claimFor(host, need) !== undefined) return this.tryOne(seat);
    const shelf = this.shelfOf(host);
    const likeness = (wish.likeness ??= likenessFor(this.openClaimsOf(need).map(({ claim }) => claim)));
    const areWhole = shelf.units.every(isWhole);
    const look = areWhole || wish.hasSetbacks ? likeness(shelf) : undefined;
    const precedent = look && wish.precedents.get(look.key);
    if (precedent !== undefined && look !== undefined) return this.follow(precedent, look);
    const verdict = this.conclude(this.tryOne(seat));
    const { plan, undecided, errors } = verdict;
    if (errors.length > 0 || (plan !== undefined && !areWhole)) return verdict;
    const { key, units } = look ?? likeness(shelf);
    if (wish.precedents.size >= REMEMBERED_PRECEDENTS) wish.precedents.clear();
    wish.hasSetbacks ||= plan === undefined;
    wish.precedents.set(key, {
      verdict: { ...verdict, undecided: undecided && { search: undecided.search } },
      deviceIds: units.map(({ model }) => model.id),
    });
    return verdict;
  }

  private follow({ verdict, deviceIds }: Precedent, { units }: Look): Verdict {
    const { mostPods, rank, broken, errors, undecided } = verdict;
    const plan = verdict.plan?.map((picks) =>
      picks?.map((pick) => ({ ...pick, deviceId: (units[deviceIds.indexOf(pick.deviceId)] as Unit).model.id })),
    );
    return { madeAt: this.clock, mostPods, rank, broken, errors, undecided, plan };
  }

  private tryOne(seat: Seat): Verdict {
    const question = this.ask([seat]);
    const { problem, mostTimes, errors } = question.posed;
    if (mostTimes.includes(0)) return { ...NO_FIT, madeAt: this.clock, errors };
    const open = this.openClaimsOf(seat.need);
    const mostPods = Math.min(...mostTimes.filter((_, demand) => open[demand]?.id === undefined));
    const undecided = { question, search: this.searches.start(problem) };
    return { madeAt: this.clock, mostPods, rank: 0, broken: 0, errors, undecided, plan: undefined };
  }

  private conclude(verdict: Verdict): Verdict {
    const { question, search } = verdict.undecided ?? {};
    if (search !== undefined) this.searches.pursue(search);
    const answers = search?.outcome?.value;
    if (search?.outcome === undefined || (answers !== undefined && question === undefined)) return verdict;
    verdict.undecided = undefined;
    if (answers === undefined) verdict.mostPods = 0;
    verdict.plan = answers && question?.plansOf(answers)[0];
    verdict.rank = answers?.reduce((sum, { choice }) => sum + choice, 0) ?? 0;
    verdict.broken = answers && question ? question.posed.brokenBy(answers) : 0;
    return verdict;
  }

  private numberOf(claim: ClaimModel): number {
    let number = this.claimNumbers.get(claim);
    if (number === undefined) this.claimNumbers.set(claim, (number = ++this.clock));
    return number;
  }
}

/** The devices that pods on two nodes can share. */
function commonTo(a: Shelf, b: Shelf): Shelf {
  const others = new Set(b.units);
  return { units: a.units.filter((unit) => others.has(unit) && !unit.model.bindsToNode), fault: a.fault ?? b.fault };
}
