import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import http2 from "node:http2";
import { isIP } from "node:net";
import type { Readable } from "node:stream";
import tls from "node:tls";
import type { Context } from "../kubeconfig.ts";

export interface HttpRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
}

/** The server is known not to have acted on the request, so it is safe to send again. */
export class NotProcessedError extends Error {}

interface Connection {
  readonly isUsable: boolean;
  send(request: HttpRequest): Promise<HttpReply>;
  close(): void;
}

const CONNECT_TIMEOUT_MS = 10_000;
const PING_INTERVAL_MS = 30_000;

/** Carries requests to one server: over one HTTP/2 connection, renewed as needed, or HTTP/1.1 if that is all it speaks. */
export class Transport {
  private readonly url: URL;
  private readonly context: Context;
  /** Includes those that are finishing their last requests after a GOAWAY. */
  private readonly connections = new Set<Connection>();
  private current: Connection | undefined;
  private connecting: Promise<Connection> | undefined;
  private isClosed = false;

  constructor(context: Context) {
    this.url = new URL(context.cluster.server);
    this.context = context;
  }

  send(request: HttpRequest): Promise<HttpReply> {
    if (this.current?.isUsable) return this.current.send(request);
    this.connecting ??= this.connect().finally(() => (this.connecting = undefined));
    return this.connecting.then((connection) => connection.send(request));
  }

  close(): void {
    this.isClosed = true;
    for (const connection of this.connections) connection.close();
  }

  private async connect(): Promise<Connection> {
    const { url } = this;
    const options = tlsOptions(this.context, url);
    const socket = url.protocol === "https:" && !this.isClosed ? await handshake(options) : undefined;
    if (socket?.alpnProtocol !== "h2") socket?.destroy();
    const connection: Connection =
      socket?.alpnProtocol === "h2"
        ? http2Connection(url, socket, () => this.connections.delete(connection))
        : await http1Connection(url, options);
    if (this.isClosed) {
      connection.close();
      throw new Error("the client has been closed");
    }
    this.connections.add(connection);
    return (this.current = connection);
  }
}

function tlsOptions({ cluster, user }: Context, url: URL): tls.ConnectionOptions {
  const pem = (data: string | undefined, path: string | undefined): Buffer | undefined =>
    data ? Buffer.from(data, "base64") : path ? readFileSync(path) : undefined;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const name = cluster["tls-server-name"] || host;
  return {
    host,
    port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
    servername: isIP(name) ? undefined : name,
    checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
    ca: pem(cluster["certificate-authority-data"], cluster["certificate-authority"]),
    cert: pem(user["client-certificate-data"], user["client-certificate"]),
    key: pem(user["client-key-data"], user["client-key"]),
    rejectUnauthorized: cluster["insecure-skip-tls-verify"] !== true,
  };
}

async function handshake(options: tls.ConnectionOptions): Promise<tls.TLSSocket> {
  const socket = tls.connect({ ...options, ALPNProtocols: ["h2", "http/1.1"] });
  socket.setTimeout(CONNECT_TIMEOUT_MS, () =>
    socket.destroy(new Error(`no answer from ${options.host}:${options.port}`)),
  );
  await once(socket, "secureConnect");
  return socket.setTimeout(0);
}

function http2Connection(url: URL, socket: tls.TLSSocket, onClose: () => void): Connection {
  const session = http2.connect(url, {
    createConnection: () => socket,
    maxSessionMemory: 1024,
    settings: { initialWindowSize: 1 << 22 },
  });
  session.setLocalWindowSize(1 << 24);
  let lastProcessedId = Infinity;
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

  return {
    get isUsable() {
      return !session.closed && !session.destroyed;
    },
    close: () => session.destroy(),
    send: ({ method, path, headers, body, signal }) =>
      new Promise((resolve, reject) => {
        if (session.closed || session.destroyed) throw new NotProcessedError("the connection has closed");
        const stream = session.request(
          { ":method": method, ":path": path, ...headers },
          { endStream: body === undefined, signal },
        );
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
          resolve({ status: head[":status"] ?? 0, headers: head, body: stream });
        });
        if (body !== undefined) stream.end(body);
      }),
  };
}

async function http1Connection(url: URL, options: tls.ConnectionOptions): Promise<Connection> {
  const { Agent, request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const agent = new Agent({ ...options, keepAlive: true });
  let isUsable = true;
  return {
    get isUsable() {
      return isUsable;
    },
    close() {
      isUsable = false;
      agent.destroy();
    },
    send: ({ method, path, headers, body, signal }) =>
      new Promise((resolve, reject) => {
        const sized = body === undefined ? headers : { ...headers, "content-length": Buffer.byteLength(body) };
        request(url, { agent, method, path, headers: sized, signal }, (reply) =>
          resolve({ status: reply.statusCode ?? 0, headers: reply.headers, body: reply }),
        )
          .on("error", reject)
          .end(body);
      }),
  };
}
