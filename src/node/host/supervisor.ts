import { sleep } from "../../api/clock.ts";
import type { Handler } from "../../api/containers.ts";
import { messageOf } from "../../api/errors.ts";
import type { ContainerStatus, Probe } from "../../api/types/core-v1.ts";
import { followSignals } from "../../client/signals.ts";
import { runHandler, type Target } from "./handlers.ts";
import { Obstacle } from "./obstacle.ts";
import type { Run, RunContext } from "./run.ts";

export interface Duties {
  /** Resolves once commands can be run beside the container's own. */
  readonly target: Promise<Target>;
  readonly container: Target["container"];
  readonly graceSeconds: number;
  /** What an earlier Berth last reported of this run. */
  readonly reported: ContainerStatus | undefined;
  warn(reason: string, message: string): void;
}

/** What the kubelet allows even a pod that was deleted by force, or whose preStop hook used up the grace period. */
export const SHORTEST_GRACE_SECONDS = 2;
/** A container that has never been ready is asked this often, so that it gets traffic soon after it can take it. */
const EAGER_PERIOD_MS = 1000;

/** Runs the hooks and probes of one run, and stops it. It does nothing once the run has ended or Berth has stopped. */
export class Supervisor {
  /** It is up, and its postStart hook is over. */
  hasBegun = false;
  isStarted = false;
  isReady = false;
  private readonly run: Run;
  private readonly context: RunContext;
  /** Absent for the adopted run of a pod that has gone. */
  private readonly duties: Duties | undefined;
  private readonly over: AbortController;
  private killAtMs = Infinity;
  private cancelKill: (() => void) | undefined;

  constructor(run: Run, context: RunContext, duties: Duties | undefined) {
    this.run = run;
    this.context = context;
    this.duties = duties;
    this.over = followSignals(run.ended, context.signal);
    this.over.signal.addEventListener("abort", () => this.cancelKill?.());
    if (duties) this.watch(duties);
    if (run.record.killAtMs !== undefined) this.stop(run.record.killAtMs);
  }

  /** Runs the preStop hook, sends SIGTERM, and at that time SIGKILL. A later call can only bring the time forward. */
  stop(killAtMs: number): void {
    const {
      run,
      duties,
      context: { clock },
    } = this;
    if (killAtMs >= this.killAtMs || this.over.signal.aborted) return;
    const isFirst = this.killAtMs === Infinity;
    run.note({ killAtMs: (this.killAtMs = killAtMs) });
    this.cancelKill?.();
    this.cancelKill = clock.wakeAt(killAtMs, () => {
      if (run.record.signal) return run.kill();
      run.terminate();
      this.cancelKill = clock.wakeAt(clock.nowMs() + SHORTEST_GRACE_SECONDS * 1000, () => run.kill());
    });
    if (!isFirst) return;
    const preStop = run.record.signal ? undefined : duties?.container.lifecycle?.preStop;
    if (duties === undefined || preStop === undefined) return run.terminate();
    this.inBackground(async () => {
      const fault = await this.faultOf(duties, preStop);
      if (this.over.signal.aborted) return;
      if (fault) duties.warn("FailedPreStopHook", `PreStopHook failed: ${fault.message}`);
      run.terminate();
    });
  }

  private watch(duties: Duties): void {
    const { container, reported, target } = duties;
    const { lifecycle, startupProbe, livenessProbe, readinessProbe } = container;
    const postStart = this.run.record.hasRunPostStart ? undefined : lifecycle?.postStart;
    const markStarted = (): void => {
      this.isStarted = true;
      this.isReady = readinessProbe === undefined || reported?.ready === true;
    };
    const markBegun = (): void => {
      this.hasBegun = true;
      if (startupProbe === undefined || reported?.started) markStarted();
    };
    // At once where it can be, so that a pod needs no second write to become ready.
    if (reported?.state?.running || (postStart === undefined && !this.run.record.container)) markBegun();
    this.inBackground(async () => {
      await target;
      if (!this.hasBegun) {
        const fault = postStart && (await this.faultOf(duties, postStart));
        if (this.over.signal.aborted) return;
        if (fault) return this.fail(duties, "FailedPostStartHook", `PostStartHook failed: ${fault.message}`);
        if (postStart) this.run.note({ hasRunPostStart: true });
        markBegun();
        this.context.onChange();
      }
      if (startupProbe && !this.isStarted) {
        const { value: isHealthy } = await this.verdicts(duties, "Startup", startupProbe).next();
        if (isHealthy === undefined) return;
        if (!isHealthy) return this.failProbe(duties, "startup", startupProbe);
        markStarted();
        this.context.onChange();
      }
      if (livenessProbe) this.inBackground(() => this.followLiveness(duties, livenessProbe));
      if (readinessProbe) await this.followReadiness(duties, readinessProbe);
    });
  }

  private async followLiveness(duties: Duties, probe: Probe): Promise<void> {
    for await (const isHealthy of this.verdicts(duties, "Liveness", probe))
      if (!isHealthy) return this.failProbe(duties, "liveness", probe);
  }

  private async followReadiness(duties: Duties, probe: Probe): Promise<void> {
    let isEager = !this.isReady;
    for await (const isHealthy of this.verdicts(duties, "Readiness", probe, () => isEager)) {
      if (isHealthy === this.isReady) continue;
      [this.isReady, isEager] = [isHealthy, false];
      this.context.onChange();
    }
  }

  /** Gives a verdict after each probe that has reached its threshold. */
  private async *verdicts(
    duties: Duties,
    kind: string,
    probe: Probe,
    isEager = (): boolean => false,
  ): AsyncGenerator<boolean, undefined> {
    const { clock } = this.context;
    const { signal } = this.over;
    const {
      initialDelaySeconds = 0,
      periodSeconds = 10,
      timeoutSeconds = 1,
      successThreshold = 1,
      failureThreshold = 3,
    } = probe;
    let [wasHealthy, inARow] = [false, 0];
    for (let dueAtMs = this.run.record.startedAtMs + initialDelaySeconds * 1000; ;) {
      if (dueAtMs > clock.nowMs()) await sleep(clock, dueAtMs - clock.nowMs(), signal);
      if (signal.aborted) return;
      const askedAtMs = clock.nowMs();
      const fault = await this.faultOf(duties, probe, timeoutSeconds);
      if (signal.aborted) return;
      const isHealthy = fault === undefined;
      // A probe that could not be set up says nothing about the container.
      const isKnown = !(fault instanceof Obstacle);
      if (fault) duties.warn("Unhealthy", `${kind} probe ${isKnown ? "failed" : "errored"}: ${fault.message}`);
      if (isKnown) [wasHealthy, inARow] = [isHealthy, isHealthy === wasHealthy ? inARow + 1 : 1];
      if (isKnown && inARow >= (isHealthy ? successThreshold : failureThreshold)) yield isHealthy;
      dueAtMs = askedAtMs + (isEager() && !isHealthy ? EAGER_PERIOD_MS : periodSeconds * 1000);
    }
  }

  /** The timeout is in real time, as the handler's work is. */
  private async faultOf({ target }: Duties, handler: Handler, timeoutSeconds?: number): Promise<Error | undefined> {
    const attempt = followSignals(this.over.signal);
    const { signal } = attempt;
    const timer = timeoutSeconds && setTimeout(() => attempt.abort(), Math.min(timeoutSeconds * 1000, 2 ** 31 - 1));
    try {
      await runHandler(await target, handler, signal);
      return undefined;
    } catch (error) {
      if (error instanceof Obstacle) return error;
      return new Error(signal.aborted ? `timed out after ${timeoutSeconds}s` : messageOf(error));
    } finally {
      clearTimeout(timer);
      attempt.abort();
    }
  }

  private failProbe(duties: Duties, kind: string, { terminationGracePeriodSeconds }: Probe): void {
    this.fail(
      duties,
      "Killing",
      `Container ${duties.container.name} failed ${kind} probe`,
      terminationGracePeriodSeconds,
    );
  }

  private fail(duties: Duties, reason: string, message: string, graceSeconds = duties.graceSeconds): void {
    if (this.killAtMs < Infinity) return;
    duties.warn(reason, message);
    this.run.note({ fault: { message } });
    this.stop(this.context.clock.nowMs() + Math.max(Number(graceSeconds), SHORTEST_GRACE_SECONDS) * 1000);
  }

  private inBackground(work: () => Promise<void>): void {
    work().catch((error: unknown) => {
      if (!this.over.signal.aborted) this.context.reportError(`supervising ${this.run.base}`, error);
    });
  }
}
