import type { Clock } from "../api/clock.ts";

/** How long turns follow each other before the sockets, the disk and the controllers are attended to. */
export const SLICE_MS = { alone: 8, shared: 1 };
/** What a turn takes beyond this is an overrun. */
export const LONG_TURN_MS = 4;
/** How much a line may overrun in a burst before it has to rest. */
export const OVERRUN_ALLOWANCE_MS = 200;
/** A line that has had the thread to itself for this long keeps nobody waiting, and does not rest. */
export const ALONE_AFTER_MS = 3000;

/** The thread's time passes whatever a cluster's own clock says. */
export const threadClock: Clock = {
  nowMs: () => performance.now(),
  wakeAt(atMs, wake) {
    const timer = setTimeout(wake, Math.ceil(atMs - performance.now()) + 1).unref();
    return () => clearTimeout(timer);
  },
};

const settled = Promise.resolve();

interface Waiter {
  /** Absent once it has been woken. */
  wake: (() => void) | undefined;
  readonly key: object | undefined;
  nextInLane: Waiter | undefined;
  nextToArrive: Waiter | undefined;
}

/**
 * Those who wait for the thread on one user's behalf. Every other turn goes to the lanes in rotation, so that a single
 * call is prompt; the rest go to whoever has waited longest, so that many short lanes cannot starve a long one.
 */
export class Line {
  length = 0;
  restsUntilMs = -Infinity;
  /** Next first. None is empty. */
  private readonly lanes = new Map<object | undefined, { first: Waiter; last: Waiter }>();
  private oldest: Waiter | undefined;
  private newest: Waiter | undefined;
  private isRotationNext = false;

  join(wake: () => void, key: object | undefined): void {
    const waiter: Waiter = { wake, key, nextInLane: undefined, nextToArrive: undefined };
    const lane = this.lanes.get(key);
    if (lane) lane.last = lane.last.nextInLane = waiter;
    else this.lanes.set(key, { first: waiter, last: waiter });
    if (this.newest) this.newest.nextToArrive = waiter;
    this.newest = waiter;
    this.oldest ??= waiter;
    this.length++;
  }

  wakeNext(): void {
    const { lanes } = this;
    const rotates = this.isRotationNext && lanes.size > 1;
    this.isRotationNext = !rotates;
    const lane = rotates ? lanes.values().next().value : lanes.get(this.oldest?.key);
    if (lane === undefined) return;
    const { wake, key, nextInLane } = lane.first;
    lane.first.wake = undefined;
    if (nextInLane === undefined || lanes.size > 1) lanes.delete(key);
    if (nextInLane !== undefined) {
      lane.first = nextInLane;
      lanes.set(key, lane);
    }
    while (this.oldest && !this.oldest.wake) this.oldest = this.oldest.nextToArrive;
    if (--this.length === 0) this.newest = undefined;
    wake?.();
  }
}

/**
 * Shares the one thread between lines, a slice each in rotation. A turn lasts until its taker next waits for the
 * outside world. It cannot be interrupted, so a line whose turns overrun rests for as long afterwards.
 */
export class Turns {
  /** The lines that have waiters and are not resting, next first. */
  private readonly ready = new Set<Line>();
  private readonly clock: Clock;
  private readonly isClusterLarge: () => boolean;
  private readonly mostTurnsPerSlice: number;
  private latest: Line | undefined;
  private isServing = false;
  private sliceEndMs = 0;
  private turnsLeft = 0;
  private turnStartMs = 0;
  private sharedAtMs = -Infinity;

  /** In a large cluster all that follows from a slice takes longer, so slices are short even for a line that is alone. */
  constructor(clock: Clock, isClusterLarge = (): boolean => false, mostTurnsPerSlice = Infinity) {
    this.clock = clock;
    this.isClusterLarge = isClusterLarge;
    this.mostTurnsPerSlice = mostTurnsPerSlice;
  }

  take(line: Line, lane?: object): Promise<void> {
    return new Promise((wake) => {
      line.join(wake, lane);
      if (line.length === 1) this.enter(line);
    });
  }

  private isShared(nowMs: number): boolean {
    return nowMs - this.sharedAtMs < ALONE_AFTER_MS;
  }

  private enter(line: Line): void {
    if (
      line.restsUntilMs > this.turnStartMs &&
      this.isShared(this.turnStartMs) &&
      line.restsUntilMs > this.clock.nowMs()
    ) {
      this.ready.delete(line);
      this.clock.wakeAt(line.restsUntilMs, () => line.length > 0 && this.enter(line));
      return;
    }
    this.ready.add(line);
    if (!this.isServing) setImmediate(this.beginSlice);
    this.isServing = true;
  }

  private readonly beginSlice = (): void => {
    // Only now, so that it goes behind those who arrived while it was being served.
    if (this.latest && this.ready.delete(this.latest)) this.ready.add(this.latest);
    const nowMs = this.clock.nowMs();
    this.sliceEndMs = nowMs + (this.isShared(nowMs) || this.isClusterLarge() ? SLICE_MS.shared : SLICE_MS.alone);
    this.turnsLeft = this.mostTurnsPerSlice;
    this.beginTurn(nowMs);
  };

  private beginTurn(nowMs: number): void {
    const line = this.ready.values().next().value;
    if (line === undefined) return void (this.isServing = false);
    if (nowMs >= this.sliceEndMs || this.turnsLeft === 0) return void setImmediate(this.beginSlice);
    this.turnsLeft--;
    if (this.latest && this.latest !== line) this.sharedAtMs = nowMs;
    this.latest = line;
    this.turnStartMs = nowMs;
    line.wakeNext();
    if (line.length === 0) this.ready.delete(line);
    void settled.then(this.awaitTurnEnd);
  }

  /** A tick that is asked for from a promise's callback comes after all the callbacks that follow from the turn. */
  private readonly awaitTurnEnd = (): void => process.nextTick(this.endTurn);

  private readonly endTurn = (): void => {
    const { latest: line, turnStartMs } = this;
    const nowMs = this.clock.nowMs();
    const overrunMs = nowMs - turnStartMs - LONG_TURN_MS;
    if (line && overrunMs > 0) {
      const owedFromMs = Math.max(line.restsUntilMs, turnStartMs - OVERRUN_ALLOWANCE_MS);
      line.restsUntilMs = Math.min(owedFromMs + LONG_TURN_MS + 2 * overrunMs, nowMs + overrunMs);
      if (line.length > 0) this.enter(line);
    }
    this.beginTurn(nowMs);
  };
}

/** A delete takes little time itself, and far more in the commit and the watches that follow it. */
export const MOST_WRITES_PER_SLICE = 64;

/** Paces one party's writes, so that the sockets are read between its slices. */
export function turnstile(isClusterLarge: () => boolean): () => Promise<void> {
  const [turns, line] = [new Turns(threadClock, isClusterLarge, MOST_WRITES_PER_SLICE), new Line()];
  return () => turns.take(line);
}
