import { pino } from "pino";
import { messageOf } from "../api/errors.ts";
import type { Clock } from "../api/clock.ts";
import type { ReportError } from "../client/runtime.ts";

export type Log = Pick<pino.Logger, "debug" | "info" | "warn" | "error">;

const FAULTS_PER_SECOND = 10;

/** One JSON object a line, on standard error. */
export function createLog(level: string): Log {
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
}

/** An outage fails every write at once. Those that are left out are counted in the next line. */
export function faultReporter(log: Log, clock: Clock, onFault: () => void): ReportError {
  let second = 0;
  let written = 0;
  let omitted = 0;
  return (doing, error) => {
    onFault();
    const now = Math.floor(clock.nowMs() / 1000);
    if (now !== second) [second, written] = [now, 0];
    if (++written > FAULTS_PER_SECOND) {
      omitted++;
      return;
    }
    log.error({ error: messageOf(error), omitted: omitted || undefined }, doing);
    omitted = 0;
  };
}
