/** The event loop: it tells the engine of arrivals and ends in virtual time, and notes what the engine starts. */
import { DEFAULT_QUEUE } from "../api/berth/names.ts";
import type { Engine } from "../engine/engine.ts";
import { Heap } from "../engine/heap.ts";
import type { Policy } from "../engine/queue/policy.ts";
import { loadSelectors } from "../model/devices/selectors.ts";
import type { Workload } from "../model/workload.ts";
import { accountsOf, type Queues } from "./queues.ts";
import { type SimulatedFleet, takesShare } from "./shapes.ts";
import type { TraceJob } from "./trace.ts";

/** What became of one job. Times count from the first submission. */
export interface Outcome {
  readonly job: TraceJob;
  readonly submitMs: number;
  /** Of the run that it finished. Absent if there was none. */
  startMs: number | undefined;
  endMs: number;
  /** Runs that were preempted. Their work is lost. */
  readonly lostRuns: (readonly [startMs: number, endMs: number])[];
  /** Why it never ran. */
  reason?: string | undefined;
}

export interface Setup {
  readonly fleet: SimulatedFleet;
  readonly policy: Policy;
  readonly queues?: Queues | undefined;
  /** Called with the fraction that is done. */
  readonly onProgress?: ((fraction: number) => void) | undefined;
}

export interface Replay {
  readonly outcomes: readonly Outcome[];
  /** Idle GPUs that are on partly used nodes, from each time on. */
  readonly scattered: readonly (readonly [atMs: number, gpus: number])[];
}

/** With nothing running and nothing to come, work that no budget's renewal has let in by then never will be. */
const LONGEST_STANDSTILL_MS = 400 * 86_400_000;
const SAMPLES = 2000;

/** Lets every search for devices finish, since virtual time stands still meanwhile. */
export function decideFully(engine: Engine): { admitted: string[]; evicted: string[]; wakeAtMs: number } {
  const [admitted, evicted]: [string[], string[]] = [[], []];
  for (;;) {
    const decisions = engine.decide();
    for (const id of decisions.admitted) admitted.push(id);
    for (const id of decisions.evicted) evicted.push(id);
    if (!engine.isSearching) return { admitted, evicted, wakeAtMs: decisions.wakeAtMs };
    engine.search();
  }
}

/** `jobs` are in order of submission. */
export async function replay(jobs: readonly TraceJob[], { fleet, policy, queues, onProgress }: Setup): Promise<Replay> {
  const engine = fleet.start(policy, jobs.some(takesShare) ? await loadSelectors() : undefined);
  engine.setAccounts(accountsOf(queues, jobs, fleet));
  const originMs = jobs[0]?.submitMs ?? 0;
  const outcomes = jobs.map((job): Outcome => {
    return { job, submitMs: job.submitMs - originMs, startMs: undefined, endMs: 0, lostRuns: [] };
  });
  const workloadOf = ({ job, submitMs }: Outcome): Workload => {
    const { queue = DEFAULT_QUEUE, priority = 0, user, limitMs, estimateMs } = job;
    return { queue, priority, arrivalMs: submitMs, user, limitMs, estimateMs, podSets: fleet.podSetsOf(job) };
  };
  const running = new Heap<Outcome>((a, b) => a.endMs - b.endMs);
  const ids = new Map<Outcome, string>();
  const scattered: [number, number][] = [];
  const sampleMs = (outcomes.at(-1)?.submitMs ?? 0) / SAMPLES;
  let [arrived, ended, wakeAtMs, lastEventMs, sampledMs] = [0, 0, Infinity, 0, -Infinity];

  function end(outcome: Outcome): void {
    running.delete(outcome);
    engine.removeWorkload(ids.get(outcome) ?? "");
    ids.delete(outcome);
  }

  function stop(id: string, outcome: Outcome, nowMs: number): void {
    const isFinal = engine.viewOf(id)?.eviction?.kind === "TimeLimit";
    end(outcome);
    outcome.endMs = nowMs;
    if (isFinal) {
      ended++;
      return;
    }
    outcome.lostRuns.push([outcome.startMs ?? nowMs, nowMs]);
    outcome.startMs = undefined;
    engine.setWorkload(id, workloadOf(outcome));
  }

  function decide(nowMs: number): number {
    const decisions = decideFully(engine);
    for (const id of decisions.admitted) {
      const outcome = outcomes[Number(id)];
      if (outcome === undefined) continue;
      outcome.startMs = nowMs;
      outcome.endMs = nowMs + Math.min(outcome.job.runMs, outcome.job.limitMs ?? Infinity);
      running.put(outcome);
      ids.set(outcome, id);
    }
    for (const id of decisions.evicted) {
      const outcome = outcomes[Number(id)];
      if (outcome !== undefined) stop(id, outcome, nowMs);
    }
    return decisions.evicted.length > 0 ? decide(nowMs) : decisions.wakeAtMs;
  }

  while (ended < outcomes.length) {
    const eventMs = Math.min(outcomes[arrived]?.submitMs ?? Infinity, running.first?.endMs ?? Infinity);
    const nowMs = Math.min(eventMs, wakeAtMs);
    if (eventMs < Infinity) lastEventMs = nowMs;
    else if (nowMs > lastEventMs + LONGEST_STANDSTILL_MS) break;
    engine.setTime(nowMs);
    for (let next = running.first; next !== undefined && next.endMs <= nowMs; next = running.first, ended++) end(next);
    for (let next = outcomes[arrived]; next !== undefined && next.submitMs <= nowMs; next = outcomes[++arrived])
      engine.setWorkload(`${arrived}`, workloadOf(next));
    wakeAtMs = Math.max(decide(nowMs), nowMs + 1);
    if (nowMs < sampledMs + sampleMs) continue;
    scattered.push([(sampledMs = nowMs), engine.scatteredGpus]);
    onProgress?.(ended / outcomes.length);
  }
  for (const [id, outcome] of outcomes.entries())
    if (outcome.startMs === undefined) outcome.reason = engine.explainWorkload(`${id}`) ?? "it was never tried";
  return { outcomes, scattered };
}
