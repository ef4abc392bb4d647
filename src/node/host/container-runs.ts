import { join } from "node:path";
import { formatTime } from "../../api/time.ts";
import type { Container, ContainerState, ContainerStateWaiting, ContainerStatus } from "../../api/types/core-v1.ts";
import { containerStatus } from "../pod-status.ts";
import { kubeletBackoffMs } from "./backoff.ts";
import { lostOutcome, type Plan, Run, type RunContext } from "./run.ts";
import type { Supervisor } from "./supervisor.ts";

/** A run that lasts this long forgives the failures before it. */
const STABLE_MS = 600_000;

function stateOf({ record: { startedAtMs, outcome } }: Run): ContainerState {
  const startedAt = formatTime(startedAtMs);
  if (outcome === undefined) return { running: { startedAt } };
  const { finishedAtMs, ...rest } = outcome;
  return { terminated: { ...rest, startedAt, finishedAt: formatTime(finishedAtMs) } };
}

/** The last two attempts at one container. */
export class ContainerRuns {
  current: Run | undefined;
  previous: Run | undefined;
  /** Of the current run, while that is live. */
  supervisor: Supervisor | undefined;
  /** Why the next attempt cannot start, apart from backoff. */
  obstacle: ContainerStateWaiting | undefined;
  private readonly prefix: string;
  private readonly context: RunContext;

  constructor(podDir: string, name: string, context: RunContext) {
    this.prefix = join(podDir, name);
    this.context = context;
  }

  get isRunning(): boolean {
    return this.current !== undefined && this.current.outcome === undefined;
  }

  /** One that had to be stopped for failing a probe has not, whatever its exit code. */
  get hasSucceeded(): boolean {
    return this.current?.outcome?.exitCode === 0 && this.current.record.fault === undefined;
  }

  get nextAttempt(): number {
    return (this.current?.record.attempt ?? -1) + 1;
  }

  adopt(attempt: number): void {
    const run = Run.adopt(`${this.prefix}.${attempt}`, this.context);
    if (run) this.push(run);
  }

  /** The stored status is durable and our files are not, so it has the last word on what has already started. */
  catchUpWith({ state, restartCount: attempt }: ContainerStatus): void {
    const reported = state?.running ?? state?.terminated;
    if (reported === undefined || attempt <= (this.current?.record.attempt ?? -1)) return;
    const nowMs = this.context.clock.nowMs();
    const { exitCode, reason = "Error" } = state?.terminated ?? {};
    const outcome = exitCode === undefined ? lostOutcome(nowMs) : { exitCode, reason, finishedAtMs: nowMs };
    const startedAtMs = reported.startedAt ? Date.parse(reported.startedAt) : nowMs;
    this.push(Run.ended(`${this.prefix}.${attempt}`, { attempt, streak: 0, startedAtMs, outcome }, this.context));
  }

  /** When the next attempt is due; nothing if one is running or the policy wants no more. */
  dueAtMs(policy: string): number | undefined {
    if (this.current === undefined) return 0;
    const { outcome } = this.current;
    if (outcome === undefined || policy === "Never" || (policy === "OnFailure" && this.hasSucceeded)) return undefined;
    // As in Kubernetes, the first restart comes at once.
    const failures = this.failuresInARow();
    return outcome.finishedAtMs + (failures > 1 ? kubeletBackoffMs(failures - 1) : 0);
  }

  start(plan: Plan): void {
    const attempt = this.nextAttempt;
    this.obstacle = undefined;
    this.push(Run.start(`${this.prefix}.${attempt}`, { attempt, streak: this.failuresInARow() }, plan, this.context));
  }

  status(container: Container, policy: string, notYet: ContainerStateWaiting): ContainerStatus {
    const { current, previous } = this;
    if (current === undefined) return containerStatus(container, { waiting: this.obstacle ?? notYet });
    const { attempt, outcome } = current.record;
    const dueAtMs = this.dueAtMs(policy);
    const lastState = previous && stateOf(previous);
    if (outcome === undefined) {
      const { hasBegun = true, isStarted: started = false, isReady: ready = false } = this.supervisor ?? {};
      const state = hasBegun ? stateOf(current) : { waiting: { reason: "ContainerCreating" } };
      return { ...containerStatus(container, state, attempt, lastState), started, ready };
    }
    if (dueAtMs === undefined) return containerStatus(container, stateOf(current), attempt, lastState);
    const message = `back-off ${Math.round((dueAtMs - outcome.finishedAtMs) / 1000)}s restarting failed container=${container.name}`;
    const waiting = this.obstacle ?? { reason: "CrashLoopBackOff", message };
    return containerStatus(container, { waiting }, attempt, stateOf(current));
  }

  private failuresInARow(): number {
    const { outcome, startedAtMs = 0, streak = 0 } = this.current?.record ?? {};
    if (outcome === undefined) return 0;
    return outcome.finishedAtMs - startedAtMs >= STABLE_MS ? 1 : streak + 1;
  }

  private push(run: Run): void {
    this.previous?.removeFiles();
    this.previous = this.current;
    this.current = run;
    this.supervisor = undefined;
  }
}
