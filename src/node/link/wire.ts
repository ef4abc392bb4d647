/**
 * The link is HTTP/2 with the roles reversed: the agent dials, and the server sends the requests. A call's path names
 * a method of `NodeAccess`. Its bodies are messages with a length before each, the first of them its arguments in JSON.
 */
import { once } from "node:events";
import type { Http2Session, Http2Stream } from "node:http2";

const LENGTH_BYTES = 4;
const LONGEST_MESSAGE = 1 << 24;
const PING_INTERVAL_MS = 5000;
const MOST_PINGS_OPEN = 3;

/** In megabytes. Slow readers of logs must not make the session refuse other calls. */
export const SESSION_OPTIONS = { maxSessionMemory: 1024, settings: { initialWindowSize: 1 << 18 } };

/** A cut cable closes nothing, so each end checks for itself. */
export function superviseSession(session: Http2Session): void {
  let open = 0;
  const pinger = setInterval(() => {
    if (++open > MOST_PINGS_OPEN) session.destroy(new Error("it stopped answering"));
    else if (!session.destroyed) session.ping(() => (open = 0));
  }, PING_INTERVAL_MS).unref();
  session.setLocalWindowSize(1 << 24);
  session.on("error", () => {}).once("close", () => clearInterval(pinger));
}

export function signalOf(stream: Http2Stream): AbortSignal {
  const closed = new AbortController();
  stream.once("close", () => closed.abort());
  return closed.signal;
}

/** Resolves when the stream can take more, and rejects if it closes first. */
export async function writeMessage(
  stream: Http2Stream,
  message: Uint8Array | string,
  closed: AbortSignal,
): Promise<void> {
  closed.throwIfAborted();
  const framed = Buffer.concat([Buffer.alloc(LENGTH_BYTES), Buffer.from(message)]);
  framed.writeUInt32BE(framed.length - LENGTH_BYTES);
  if (!stream.write(framed)) await once(stream, "drain", { signal: closed });
}

export async function* readMessages(stream: Http2Stream): AsyncGenerator<Buffer, void> {
  let pending = Buffer.alloc(0);
  for await (const chunk of stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= LENGTH_BYTES) {
      const end = LENGTH_BYTES + pending.readUInt32BE();
      if (end > LONGEST_MESSAGE) throw new Error(`a message on the link is longer than ${LONGEST_MESSAGE} bytes`);
      if (end > pending.length) break;
      yield pending.subarray(LENGTH_BYTES, end);
      pending = pending.subarray(end);
    }
  }
}

/** Ends a reply. Without it, a node that died could not be told from a log that is complete. */
export const END_MARK = Buffer.alloc(0);
