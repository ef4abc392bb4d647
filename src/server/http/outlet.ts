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

  /** For a stream that has been quiet. Returns a promise if it has to wait before it encodes a piece. */
  turn(): Promise<void> | undefined {
    return this.share.streamTurn();
  }

  /** Returns a promise if the next piece has to wait. */
  write(piece: string | Uint8Array): Promise<void> | undefined {
    const { output, share } = this;
    if (this.isClosed || output.write(piece)) return undefined;
    return share.untilRead(output, piece.length).then(() => this.turn());
  }
}
