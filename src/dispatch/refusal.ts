import { ApiError, isNotFound } from "../api/errors.ts";
import type { Next } from "../client/work-queue.ts";
import type { Context, Subject } from "./tracker.ts";

const REFUSAL_CODES = new Set([400, 403, 404, 405, 413, 415, 422]);
const PAUSE_MS = 30_000;

/** The server surely did not make the write, and would answer the same again. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && REFUSAL_CODES.has(error.code);
}

/** A webhook or a policy has refused the write that would start something. Its room goes to others for a while. */
export class Pause {
  /** Set while the pause lasts. */
  obstacle: string | undefined;
  private untilMs = 0;
  private readonly context: Context;
  private readonly subject: Subject;

  constructor(context: Context, subject: Subject) {
    this.context = context;
    this.subject = subject;
  }

  /** Throws the error again unless it is such a refusal. */
  begin(write: string, error: unknown): Next {
    if (!isRefusal(error) || isNotFound(error)) throw error;
    return this.hold(`its ${write} was refused: ${error.message}`);
  }

  hold(obstacle: string): Next {
    this.obstacle = obstacle;
    this.untilMs = this.context.runtime.clock.nowMs() + PAUSE_MS;
    this.context.touch(this.subject);
    return { wakeAtMs: this.untilMs };
  }

  endIfDue(): Next {
    if (this.context.runtime.clock.nowMs() < this.untilMs) return { wakeAtMs: this.untilMs };
    this.obstacle = undefined;
    return this.context.touch(this.subject);
  }
}
