import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import tls from "node:tls";
import { LINK_PROTOCOL } from "../../api/berth/joining.ts";
import { lazy } from "../../api/lazy.ts";
import { hostAndPort, isEveryAddress, LOOPBACK } from "../../api/network/address.ts";
import { certificateHolder } from "../access/authenticate.ts";
import type { Credentials } from "../access/credentials.ts";
import type { User } from "../request.ts";
import { Connections } from "./connections.ts";
import type { Exchange } from "./exchange.ts";

export interface Listener {
  /** On loopback. */
  readonly url: string;
  readonly port: number;
  close(): Promise<void>;
}

/** Hears of each connection. One that speaks `LINK_PROTOCOL` is then its to use or to close. */
export type OnConnection = (socket: tls.TLSSocket, user: User | undefined) => void;

export interface ListenOptions {
  /** Zero takes any free one. */
  readonly port: number;
  /** Where to listen besides loopback. */
  readonly bindAddress?: string;
  readonly credentials: Credentials;
  readonly onConnection: OnConnection;
  readonly mostConnections?: number;
}

const IDLE_MS = 90_000;
const CHECK_INTERVAL_MS = 30_000;
const MOST_PIPELINED = 100;
const ignore = (): void => {};

/** Serves HTTP/2 and HTTP/1.1 over TLS. */
export async function listen(
  { port: wantedPort, bindAddress = LOOPBACK, credentials, onConnection, mostConnections }: ListenOptions,
  handle: (exchange: Exchange) => void,
): Promise<Listener> {
  const holders = new WeakMap<object, () => User | undefined>();
  const connections = new Connections(mostConnections);
  const latestReplies = new WeakMap<object, http.ServerResponse>();
  // `allowHTTP1` would wrap every HTTP/2 stream in a request and a response object, which costs a third of the throughput.
  const http1Server = http.createServer({ keepAliveTimeout: IDLE_MS }, (request, response) => {
    latestReplies.set(request.socket, response);
    inOrder(request, response, () => handle(http1Exchange(request, response, holders.get(request.socket)?.())));
  });
  http1Server.on("upgrade", (request, _, head) => {
    const { socket } = request;
    const response = new http.ServerResponse(request);
    connections.keepWhile(socket, () => true);
    response.shouldKeepAlive = false;
    response.assignSocket(socket.on("error", ignore));
    response.once("finish", () => socket.destroySoon());
    handle({ ...http1Exchange(request, response, holders.get(socket)?.()), upgrade: { request, head } });
  });
  // Setting TLS up is a large part of a start, and many a test cluster is never called over HTTP.
  const secure = lazy(() =>
    tls.createServer(
      {
        ...credentials.server,
        ca: credentials.authority.cert,
        requestCert: true,
        rejectUnauthorized: false,
        ALPNProtocols: ["h2", "http/1.1", LINK_PROTOCOL],
        handshakeTimeout: 10_000,
      },
      (socket) => {
        const holder = certificateHolder(socket);
        onConnection(socket, holder());
        if (socket.alpnProtocol === LINK_PROTOCOL) return connections.keepWhile(socket, () => true);
        if (socket.alpnProtocol === "h2") return connections.keepWhile(socket, serveHttp2(socket, holder, handle));
        connections.keepWhile(socket, () => latestReplies.get(socket)?.writableFinished === false);
        holders.set(socket, holder);
        http1Server.emit("connection", socket);
      },
    ),
  );
  const plainServer = (): Server =>
    createServer({ noDelay: true, pauseOnConnect: true }, (socket) => {
      if (connections.admit(socket)) secure().emit("connection", socket);
      else socket.destroy();
    });
  const server = plainServer();
  await once(server.listen(wantedPort, bindAddress), "listening");
  const { port } = server.address() as AddressInfo;
  // Commands on this machine always find the server on loopback.
  const local = plainServer();
  if (bindAddress !== LOOPBACK && !isEveryAddress(bindAddress)) {
    await once(local.listen(port, LOOPBACK), "listening").catch((error: unknown) => {
      server.close();
      throw error;
    });
  }
  // Starts its timeouts on slow requests.
  http1Server.emit("listening");
  return {
    url: `https://${hostAndPort(LOOPBACK, port)}`,
    port,
    async close() {
      http1Server.close();
      local.close();
      const closed = once(server.close(), "close");
      connections.closeAll();
      await closed;
      // Node lets go of closed handles as the very last step of a turn, after its immediates.
      await nextTurn().then(nextTurn);
    },
  };
}

/** Returns a way to tell whether a request is under way. */
function serveHttp2(
  socket: tls.TLSSocket,
  holder: () => User | undefined,
  handle: (exchange: Exchange) => void,
): () => boolean {
  const session = http2.performServerHandshake(socket, {
    // In megabytes. Replies wait here for a slow reader, and the default of 10 would refuse its next request.
    maxSessionMemory: 1024,
    settings: { maxConcurrentStreams: 1000, initialWindowSize: 1 << 18 },
  });
  session.setLocalWindowSize(1 << 24);
  session.on("error", ignore);
  let openStreams = 0;
  const countClosed = (): number => openStreams--;
  // Otherwise anyone could hold connections for ever. A quiet watch keeps its own open, as long as its client answers:
  // a machine can vanish, and Node can miss the end of a connection that breaks during a write. The session's own
  // timeout does not fire while a reply is stuck.
  let idleChecks = 0;
  let isPinged = false;
  const checker = setInterval(() => {
    if (isPinged || session.destroyed) return void socket.destroy();
    if (openStreams === 0 && ++idleChecks * CHECK_INTERVAL_MS > IDLE_MS) session.close();
    isPinged = true;
    if (!session.closed) session.ping(() => (isPinged = false));
  }, CHECK_INTERVAL_MS).unref();
  socket.once("close", () => clearInterval(checker));
  session.on("stream", (stream, headers) => {
    openStreams++;
    idleChecks = 0;
    stream.on("error", ignore).on("close", countClosed);
    handle({
      method: headers[":method"] ?? "",
      url: headers[":path"] ?? "",
      headers,
      certificateUser: holder(),
      connection: socket,
      input: stream,
      output: stream,
      sendHead(status, head) {
        if (stream.destroyed || stream.closed) return false;
        head[":status"] = status;
        stream.respond(head);
        return !stream.writableEnded;
      },
    });
  });
  return () => openStreams > 0;
}

const pipelined = new WeakMap<Socket, number>();

/** A reply that is queued behind another never hears that its client has gone, so its request waits instead. */
function inOrder({ socket }: http.IncomingMessage, response: http.ServerResponse, serve: () => void): void {
  if (response.socket) return serve();
  const count = (change: number): number => {
    const waiting = (pipelined.get(socket) ?? 0) + change;
    pipelined.set(socket, waiting);
    return waiting;
  };
  if (count(1) > MOST_PIPELINED) return void socket.destroy();
  response.once("socket", () => {
    count(-1);
    serve();
  });
}

function http1Exchange(
  request: http.IncomingMessage,
  response: http.ServerResponse,
  certificateUser: User | undefined,
): Exchange {
  request.on("error", ignore);
  return {
    method: request.method ?? "",
    url: request.url ?? "",
    headers: request.headers,
    certificateUser,
    connection: request.socket,
    input: request,
    output: response,
    sendHead(status, head, isStreaming) {
      response.writeHead(status, head);
      if (isStreaming) response.flushHeaders();
      return !response.destroyed;
    },
  };
}
