import type { Writable } from "node:stream";
import type { Share } from "./share.ts";

/** Where a streamed reply is written: no faster than its client reads, and within its user's share. */
export class Outlet {
  private readonly output: Writable;
  private readonly share: Share;

  constructor(output: Writable, share: Share) {
    this.output = output;
    this.share = share;
  }

  get isClosed(): boolean {
    return this.output.destroyed || this.output.writableEnded;
  }

  /** Comes between the pieces of a long reply. */
  turn(): Promise<void> {
    return this.share.streamTurn(this.output);
  }

  /** Comes before a watch encodes events. A user's few watches cost the others too little to be worth the delay. */
  watchTurn(): Promise<void> | undefined {
    return this.share.hasManyStreams ? this.turn() : undefined;
  }

  /** Returns a promise if the client has to catch up first. */
  write(piece: string | Uint8Array): Promise<void> | undefined {
    const { output, share } = this;
    return this.isClosed || output.write(piece) ? undefined : share.untilRead(output, piece.length);
  }
}
