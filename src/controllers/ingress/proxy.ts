import { Agent, type IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import { createProxyServer, type ProxyServerOptions } from "httpxy";
import { type Backends, Unavailable } from "./backends.ts";
import { pathOfTarget, type RoutingTable } from "./routes.ts";

const MOST_TRIES = 3;
/** Meant for this hop, or claims about the client that only the proxy can make. */
const NOT_PASSED_ON = /^(keep-alive|te|trailer|expect|http2-settings|proxy(-.*)?|forwarded|x-forwarded-.*|x-real-ip)$/;

function refuse(response: ServerResponse, status: number, text: string): void {
  if (response.destroyed) return;
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" });
  response.end(`${text}\n`);
}

function isSafeToRepeat({ method = "", headers }: IncomingMessage): boolean {
  const hasBody = headers["transfer-encoding"] !== undefined || Number(headers["content-length"]) > 0;
  return ["GET", "HEAD", "OPTIONS"].includes(method) && !hasBody;
}

function describeClient({ headers, socket }: IncomingMessage): void {
  for (const name of Object.keys(headers)) if (NOT_PASSED_ON.test(name)) delete headers[name];
  headers["x-forwarded-for"] = socket.remoteAddress;
  headers["x-forwarded-host"] = headers.host ?? "";
  headers["x-forwarded-port"] = `${socket.localPort}`;
  headers["x-forwarded-proto"] = socket instanceof TLSSocket ? "https" : "http";
}

/** Node parses some replies that it throws on when asked to send them, and no pod may bring the server down. */
function makeRelayable(reply: IncomingMessage): void {
  for (const name of ["connection", "keep-alive", "trailer"]) delete reply.headers[name];
  if ((reply.statusCode ?? 0) < 200) reply.statusCode = 502;
  reply.statusMessage = undefined;
}

/** The connection is open already, so the target is a placeholder that is never looked up. */
function over(upstream: Duplex): ProxyServerOptions {
  const agent = Object.assign(new Agent(), { createConnection: () => upstream });
  return { agent, target: { host: "pod.invalid", protocol: "http:" } };
}

/**
 * Each request has a connection to its pod for itself. So none is lost to an idle connection that was closing, and a
 * node knows that a pod has finished its requests when its connections have closed.
 */
export class IngressProxy {
  private readonly table: () => RoutingTable;
  private readonly backends: Backends;
  private readonly relay = createProxyServer().on("proxyRes", (reply, _, response) => {
    makeRelayable(reply);
    this.answered.add(response);
  });
  /** A pod has begun its reply to these, though the client may not have been sent any of it yet. */
  private readonly answered = new WeakSet<object>();

  constructor(table: () => RoutingTable, backends: Backends) {
    this.table = table;
    this.backends = backends;
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    describeClient(request);
    for (let tries = isSafeToRepeat(request) ? MOST_TRIES : 1; tries > 0 && !this.answered.has(response); tries--) {
      const upstream = await this.connect(request, response);
      if (!upstream) return;
      const options = { ...over(upstream), headers: { connection: "close" } };
      const isAnswered = await new Promise<boolean>((resolve) => {
        this.relay.web(request, response, options).then(
          () => resolve(true),
          () => resolve(false),
        );
        // A pod that switches protocols unasked is hung up on, with no error.
        upstream.once("close", () => setImmediate(() => this.answered.has(response) || resolve(false)));
      });
      upstream.destroy();
      if (isAnswered) return;
    }
    if (this.answered.has(response)) response.destroy();
    else refuse(response, 502, "the pod closed the connection without a valid reply");
  }

  async serveWebSocket(request: IncomingMessage, socket: Socket, head: Buffer): Promise<void> {
    describeClient(request);
    const response = Object.assign(new ServerResponse(request), { shouldKeepAlive: false });
    try {
      response.assignSocket(socket);
    } catch {
      // It was sent before the reply to an earlier request had come.
      return void socket.destroy();
    }
    response.once("finish", () => socket.destroySoon());
    const upstream = await this.connect(request, response);
    if (!upstream) return;
    response.detachSocket(socket);
    socket.once("close", () => upstream.destroy());
    upstream.once("close", () => setImmediate(() => upstream.readableEnded || socket.destroySoon()));
    await this.relay.ws(request, socket, over(upstream), head).catch(() => socket.destroy());
  }

  /** Gives nothing if the client has had its answer, or has gone. */
  private async connect(request: IncomingMessage, response: ServerResponse): Promise<Duplex | void> {
    const path = pathOfTarget(request.url ?? "");
    if (path === undefined) return refuse(response, 400, "the path must start with / and have no . or .. segment");
    const route = this.table().find(request.headers.host ?? "", path);
    if (!route) return refuse(response, 404, "no Ingress rule matches this host and path");
    try {
      const upstream = await this.backends.connect(route, request.socket);
      return request.socket.destroyed ? void upstream.destroy() : upstream;
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      return refuse(response, 503, error.message);
    }
  }
}
