import type { Writable } from "node:stream";
import type { Clock } from "../../api/clock.ts";
import { ApiError, badRequest } from "../../api/errors.ts";
import { MASTERS, parseServiceAccountName } from "../access/users.ts";
import type { User } from "../request.ts";
import { Line, Turns } from "../turns.ts";

export const MOST_OPEN_REQUESTS = 5000;
export const LONGEST_WAIT_MS = 15_000;
/** A body or reply beyond this size is counted against its user. The limit on open requests bounds the smaller ones. */
export const LARGE_BYTES = 64 * 1024;
export const UPLOADS_AT_ONCE = 8;
/** After this, an upload no longer counts, so that a slow or vanished client does not hold up the rest. */
export const UPLOAD_SEAT_MS = 5000;
export const MOST_WAITING_UPLOADS = 500;
export const MOST_UNREAD_BYTES = 256 * 1024 * 1024;
export const LONGEST_UNREAD_MS = 5000;
export const FEW_STREAMS = 32;
const MOST_WAITING_REFUSALS = 20_000;
const SWEEP_INTERVAL_MS = 60_000;

function tooManyRequests(cause: string): ApiError {
  return new ApiError(429, "TooManyRequests", `Too many requests, please try again later: ${cause}`, {
    retryAfterSeconds: 1,
  });
}

/** No one reply is enough to hold up its user. */
const weightOf = (bytes: number): number => Math.min(bytes, MOST_UNREAD_BYTES / 2);

/** What one user has of the server's thread and memory. */
export class Share {
  private readonly turns: Turns;
  private readonly clock: Clock;
  private readonly work = new Line();
  /** A refusal must not wait behind costly work, and yet a flood of them is work too. */
  private readonly refusals = new Line();
  private openRequests = 0;
  private streams = 0;
  /** Each with the way to cancel its timer. */
  private readonly uploads = new Map<object, () => void>();
  private readonly waitingUploads = new Map<object, () => void>();
  /** The replies that wait for the client to read, and since when; the oldest first. */
  private readonly unread = new Map<Writable, number>();
  private unreadBytes = 0;
  /** What streams keep in memory in order to go on. */
  private retainedBytes = 0;
  private readonly waitingForRoom: (() => void)[] = [];
  private isCutDue = false;

  constructor(turns: Turns, clock: Clock) {
    this.turns = turns;
    this.clock = clock;
  }

  get isIdle(): boolean {
    return this.openRequests + this.work.length + this.refusals.length === 0;
  }

  /** Counts a request until its reply is over. */
  open(output: Writable, isExempt: boolean): void {
    if (output.destroyed) throw badRequest("the request was cut short");
    // A request that its client has dropped keeps its place in the line.
    if (!isExempt && Math.max(this.openRequests, this.work.length) >= MOST_OPEN_REQUESTS)
      throw tooManyRequests(`a user may have ${MOST_OPEN_REQUESTS} open at once, watches included`);
    this.openRequests++;
    output.on("close", this.countClosed);
  }

  private readonly countClosed = (): number => this.openRequests--;

  /** Resolves when a request's large body may be read. `endUpload` must follow. */
  async beginUpload(request: object, isExempt: boolean): Promise<void> {
    if (this.uploads.size < UPLOADS_AT_ONCE) return this.seat(request);
    if (!isExempt && this.waitingUploads.size >= MOST_WAITING_UPLOADS)
      throw tooManyRequests(`a user may have ${MOST_WAITING_UPLOADS} large bodies waiting`);
    const sinceMs = this.clock.nowMs();
    await new Promise<void>((wake) => this.waitingUploads.set(request, wake));
    if (!isExempt) this.checkWait(sinceMs);
  }

  endUpload(request: object): void {
    if (this.uploads.size === 0 || this.waitingUploads.delete(request)) return;
    this.uploads.get(request)?.();
    if (!this.uploads.delete(request)) return;
    for (const [next, wake] of this.waitingUploads) {
      this.waitingUploads.delete(next);
      this.seat(next);
      return wake();
    }
  }

  private seat(request: object): void {
    this.uploads.set(
      request,
      this.clock.wakeAt(this.clock.nowMs() + UPLOAD_SEAT_MS, () => this.endUpload(request)),
    );
  }

  /** Resolves when a request may be served, or rejects if it has waited too long. */
  async requestTurn(output: Writable, isExempt: boolean, connection?: object): Promise<void> {
    const sinceMs = this.clock.nowMs();
    for (;;) {
      await this.workTurn(connection);
      if (output.destroyed) throw badRequest("the request was cut short");
      if (!isExempt) this.checkWait(sinceMs);
      if (!this.isFull) return;
      await this.room();
    }
  }

  /** Watches that take turns keep up only if the user's writes wait behind them, so all then share one lane. */
  private workTurn(lane: object | undefined): Promise<void> {
    return this.turns.take(this.work, this.hasManyStreams ? undefined : lane);
  }

  private checkWait(sinceMs: number): void {
    if (this.clock.nowMs() - sinceMs > LONGEST_WAIT_MS)
      throw tooManyRequests(`this one waited ${LONGEST_WAIT_MS / 1000} s behind others of the same user`);
  }

  refusalTurn(): Promise<void> | undefined {
    return this.refusals.length < MOST_WAITING_REFUSALS ? this.turns.take(this.refusals) : undefined;
  }

  get hasManyStreams(): boolean {
    return this.streams > FEW_STREAMS;
  }

  async streamTurn(output: Writable): Promise<void> {
    for (;;) {
      await this.workTurn(output);
      if (this.unreadBytes <= MOST_UNREAD_BYTES) return;
      await this.room();
    }
  }

  async whileStreaming(retainedBytes: number, stream: () => Promise<void>): Promise<void> {
    this.streams++;
    this.retainedBytes += weightOf(retainedBytes);
    try {
      await stream();
    } finally {
      this.streams--;
      this.retainedBytes -= weightOf(retainedBytes);
      this.offerRoom();
    }
  }

  /** Counts what has been written to `output` until the client has read it, or has gone. */
  untilRead(output: Writable, bytes: number): Promise<void> {
    this.unread.set(output, this.clock.nowMs());
    this.unreadBytes += weightOf(bytes);
    return new Promise((resolve) => {
      const release = (): void => {
        output.off("drain", release).off("close", release);
        this.unread.delete(output);
        this.unreadBytes -= weightOf(bytes);
        this.offerRoom();
        resolve();
      };
      output.on("drain", release).on("close", release);
    });
  }

  private get isFull(): boolean {
    return this.unreadBytes + this.retainedBytes > MOST_UNREAD_BYTES;
  }

  private room(): Promise<void> {
    if (!this.isCutDue) this.cutStalled();
    return new Promise((wake) => this.waitingForRoom.push(wake));
  }

  private offerRoom(): void {
    if (this.waitingForRoom.length > 0 && !this.isFull) this.wakeAll();
  }

  private wakeAll(): void {
    for (const wake of this.waitingForRoom.splice(0)) wake();
  }

  /** A client that has stopped reading is left alone until its replies keep others of the same user waiting. */
  private cutStalled(): void {
    const nowMs = this.clock.nowMs();
    for (const [output, sinceMs] of this.unread) {
      if (nowMs - sinceMs < LONGEST_UNREAD_MS) break;
      output.destroy(new Error("the reply was not read"));
    }
    this.isCutDue = true;
    this.clock.wakeAt(nowMs + LONGEST_UNREAD_MS / 5, () => {
      this.isCutDue = false;
      this.wakeAll();
    });
  }
}

/** As in Kubernetes, administrators are never refused for asking too much. They take turns like anybody else. */
export const isExemptFromLimits = ({ groups }: User): boolean => groups.includes(MASTERS);

export class Shares {
  readonly anonymous: Share;
  readonly probes: Share;
  private readonly byHolder = new Map<string, Share>();
  private readonly turns: Turns;
  private readonly clock: Clock;
  private sweptAtMs = -Infinity;

  constructor(clock: Clock, isClusterLarge?: () => boolean) {
    this.clock = clock;
    this.turns = new Turns(clock, isClusterLarge);
    this.anonymous = new Share(this.turns, clock);
    this.probes = new Share(this.turns, clock);
  }

  /** Whoever may edit a namespace can make any number of service accounts there, so they have one share together. */
  of({ name }: User): Share {
    const namespace = parseServiceAccountName(name)?.namespace;
    const holder =
      namespace === undefined || namespace === "kube-system" ? name : `system:serviceaccounts:${namespace}`;
    let share = this.byHolder.get(holder);
    if (share === undefined) {
      this.sweep();
      this.byHolder.set(holder, (share = new Share(this.turns, this.clock)));
    }
    return share;
  }

  private sweep(): void {
    const nowMs = this.clock.nowMs();
    if (nowMs - this.sweptAtMs < SWEEP_INTERVAL_MS) return;
    this.sweptAtMs = nowMs;
    for (const [holder, share] of this.byHolder) if (share.isIdle) this.byHolder.delete(holder);
  }
}
