import type { Host } from "../inventory.ts";
import type { Tenant } from "../queue/tenant.ts";

export interface Candidate {
  readonly tenant: Tenant;
  /** The work that evicting it throws away. */
  readonly loss: number;
  readonly size: number;
}

/** A set of victims under trial. */
export interface Bench {
  /** Refuses if the candidate may not be evicted together with those already taken. */
  take(candidate: Candidate): boolean;
  spare(candidate: Candidate): void;
  fits(): boolean;
  /** Whether evicting it could help at all on that node. */
  isUseful(host: Host): boolean;
}

/** The exact search looks at this many of the cheapest candidates, and makes at most so many tries. */
const MOST_SEARCHED = 24;
const SEARCH_TRIES = 2000;
/** Among a sample of all candidates, the very best is worth less. */
const SEARCH_TRIES_IN_SAMPLE = 64;
/** Scattered victims seldom add up to room in one place, so a second opinion gives up early. */
const MOST_TAKEN_IN_VAIN = 256;

const lossOf = (victims: readonly Candidate[]): number => victims.reduce((sum, { loss }) => sum + loss, 0);

/** Takes candidates in this order until the preemptor fits, then spares each that it can do without, dearest first. */
function greedily(bench: Bench, order: Iterable<Candidate>, most = Infinity): Candidate[] | undefined {
  const taken: Candidate[] = [];
  let fits = false;
  for (const candidate of order) {
    if (!bench.take(candidate)) continue;
    taken.push(candidate);
    if ((fits = bench.fits()) || taken.length >= most) break;
  }
  const needed = (fits ? taken.toSorted((a, b) => b.loss - a.loss) : []).filter((candidate) => {
    bench.spare(candidate);
    return !bench.fits() && bench.take(candidate);
  });
  const isEnough = fits && bench.fits();
  for (const candidate of fits ? needed : taken) bench.spare(candidate);
  return isEnough ? needed : undefined;
}

/** Node by node, the cheapest to clear first. A pod needs its room in one place, which loss alone does not see. */
function* byNode(bench: Bench, cheapestFirst: readonly Candidate[]): Generator<Candidate> {
  const nodes = new Map<Host, { readonly host: Host; readonly candidates: Candidate[]; loss: number }>();
  for (const candidate of cheapestFirst) {
    const { rooms } = candidate.tenant;
    for (const { host } of rooms) {
      let node = nodes.get(host);
      if (node === undefined) nodes.set(host, (node = { host, candidates: [], loss: 0 }));
      node.candidates.push(candidate);
      node.loss += candidate.loss / rooms.length;
    }
  }
  const seen = new Set<Candidate>();
  const isNew = (candidate: Candidate): boolean => seen.size < seen.add(candidate).size;
  for (const { host, candidates } of [...nodes.values()].sort((a, b) => a.loss - b.loss))
    if (bench.isUseful(host)) yield* candidates.filter(isNew);
  // Those on other nodes may still hold its quota.
  yield* cheapestFirst.filter(isNew);
}

/** Branch and bound over the cheapest candidates. Returns `known` unless it finds a cheaper set. */
function exactly(
  bench: Bench,
  cheapestFirst: readonly Candidate[],
  tries: number,
  known?: Candidate[],
): Candidate[] | undefined {
  const candidates = cheapestFirst.slice(0, MOST_SEARCHED);
  const taken: Candidate[] = [];
  let best = known;
  let bound = known ? lossOf(known) : Infinity;
  let triesLeft = tries;
  const extend = (from: number, loss: number): void => {
    for (let at = from, candidate = candidates[at]; candidate !== undefined; candidate = candidates[++at]) {
      if (loss + candidate.loss >= bound || triesLeft-- <= 0) return;
      if (!bench.take(candidate)) continue;
      taken.push(candidate);
      if (bench.fits()) [best, bound] = [[...taken], loss + candidate.loss];
      else extend(at + 1, loss + candidate.loss);
      taken.pop();
      bench.spare(candidate);
    }
  };
  extend(0, 0);
  return best === known ? known : greedily(bench, best ?? []);
}

/** The victims that let the preemptor fit at the least loss found. None of them could be spared. */
export function chooseVictims(
  bench: Bench,
  candidates: readonly Candidate[],
  mayConflict: () => boolean,
  isSample: boolean,
): Candidate[] | undefined {
  const cheapestFirst = candidates.toSorted((a, b) => a.loss - b.loss || b.tenant.sequence - a.tenant.sequence);
  let best = greedily(bench, byNode(bench, cheapestFirst));
  // Unless taking one can rule out another, what all of them cannot do, no fewer can.
  if (best === undefined && !mayConflict()) return undefined;
  const bySize = cheapestFirst.toSorted((a, b) => a.loss / a.size - b.loss / b.size || b.size - a.size);
  for (const order of [cheapestFirst, bySize]) {
    const other = greedily(bench, order, MOST_TAKEN_IN_VAIN + 4 * (best?.length ?? 0));
    if (other !== undefined && (best === undefined || lossOf(other) < lossOf(best))) best = other;
  }
  return exactly(bench, cheapestFirst, isSample ? SEARCH_TRIES_IN_SAMPLE : SEARCH_TRIES, best);
}
