import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import http2 from "node:http2";
import type { Duplex, Readable } from "node:stream";
import { timeoutError } from "../../api/network/connect.ts";

export interface HttpRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string;
  readonly signal?: AbortSignal;
  readonly timeoutMs: number;
  /** The time limit ends where the reply begins, as for a watch. */
  readonly isEndless: boolean;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
}

/** The server is known not to have acted on the request, so it is safe to send again. */
export class NotProcessedError extends Error {}

export interface Connection {
  readonly isUsable: boolean;
  send(request: HttpRequest): Promise<HttpReply>;
  /** Lets the requests under way finish. */
  retire(): void;
  close(): void;
}

const PING_INTERVAL_MS = 30_000;

export function http2Connection(url: URL, socket: Duplex, onClose: () => void): Connection {
  const session = http2.connect(url, {
    createConnection: () => socket,
    maxSessionMemory: 1024,
    settings: { initialWindowSize: 1 << 22 },
  });
  session.setLocalWindowSize(1 << 24);
  let lastProcessedId = Infinity;
  let isClosed = false;
  let openStreams = 0;
  // Each open request reports the error itself.
  session.on("error", () => {});
  session.on("goaway", (_, lastStreamId) => (lastProcessedId = lastStreamId));

  // Without pings, a watch on a dead connection would wait for ever.
  let isPingOpen = false;
  const pinger = setInterval(() => {
    if (isPingOpen) session.destroy(new Error("the server stopped answering pings"));
    else if (!session.destroyed) isPingOpen = session.ping(() => (isPingOpen = false));
  }, PING_INTERVAL_MS).unref();
  session.on("close", () => {
    clearInterval(pinger);
    onClose();
  });

  const isUsable = (): boolean => !isClosed && !session.closed && !session.destroyed;
  return {
    get isUsable() {
      return isUsable();
    },
    retire: () => session.close(),
    close() {
      isClosed = true;
      // Destroying a session from the callback of one of its replies frees memory that Node is still reading.
      setImmediate(() => session.destroy());
    },
    send: ({ method, path, headers, body, signal, timeoutMs, isEndless }) =>
      new Promise((resolve, reject) => {
        if (!isUsable()) throw new NotProcessedError("the connection has closed");
        const stream = session.request(
          { ":method": method, ":path": path, ...headers },
          { endStream: body === undefined, signal },
        );
        const deadline = setTimeout(() => stream.destroy(timeoutError(timeoutMs)), timeoutMs);
        // An idle connection does not keep a script from ending.
        if (openStreams++ === 0) session.ref();
        stream.on("close", () => {
          clearTimeout(deadline);
          if (--openStreams === 0) session.unref();
        });
        let cause: Error | undefined;
        const fail = (): void => {
          const isUnprocessed =
            stream.rstCode === http2.constants.NGHTTP2_REFUSED_STREAM || (stream.id ?? Infinity) > lastProcessedId;
          reject(
            isUnprocessed
              ? new NotProcessedError("the server is closing the connection")
              : (cause ?? new Error("the connection closed before the reply")),
          );
        };
        stream.on("error", (error: Error) => (cause = error)).once("close", fail);
        stream.once("response", (head) => {
          stream.off("close", fail);
          if (isEndless) clearTimeout(deadline);
          resolve({ status: head[":status"] ?? 0, headers: head, body: stream });
        });
        if (body !== undefined) stream.end(body);
      }),
  };
}

/** A pool of sockets, each made by `dial`. */
export async function http1Connection(url: URL, dial: () => Promise<Duplex>): Promise<Connection> {
  const { Agent, request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const agent = Object.assign(new Agent({ keepAlive: true }), {
    createConnection(_: unknown, done: (error: unknown, socket?: Duplex) => void): void {
      dial().then((socket) => done(null, socket), done);
    },
  });
  let isUsable = true;
  return {
    get isUsable() {
      return isUsable;
    },
    retire: () => void (isUsable = false),
    close() {
      isUsable = false;
      agent.destroy();
    },
    send: ({ method, path, headers, body, signal, timeoutMs, isEndless }) =>
      new Promise((resolve, reject) => {
        const sized = body === undefined ? headers : { ...headers, "content-length": Buffer.byteLength(body) };
        let incoming: IncomingMessage | undefined;
        const outgoing = request(url, { agent, method, path, headers: sized, signal }, (reply) => {
          incoming = reply;
          if (isEndless) clearTimeout(deadline);
          resolve({ status: reply.statusCode ?? 0, headers: reply.headers, body: reply });
        });
        const deadline = setTimeout(() => (incoming ?? outgoing).destroy(timeoutError(timeoutMs)), timeoutMs);
        outgoing
          .on("error", reject)
          .on("close", () => clearTimeout(deadline))
          .end(body);
      }),
  };
}
