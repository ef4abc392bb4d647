import { Agent, type IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import { createProxyServer, type ProxyServerOptions } from "httpxy";
import { type Backends, Unavailable } from "./backends.ts";
import { pathOfTarget, type RoutingTable } from "./routes.ts";

const MOST_TRIES = 3;
/** Meant for this hop, or claims about the client that only the proxy can make. */
const NOT_PASSED_ON = /^(keep-alive|te|expect|http2-settings|proxy(-.*)?|forwarded|x-forwarded-.*|x-real-ip)$/;

function refuse(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) return void response.destroy();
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
  private readonly relay = createProxyServer().on("proxyRes", ({ headers }) => {
    delete headers.connection;
    delete headers["keep-alive"];
  });

  constructor(table: () => RoutingTable, backends: Backends) {
    this.table = table;
    this.backends = backends;
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    describeClient(request);
    for (let tries = isSafeToRepeat(request) ? MOST_TRIES : 1; tries > 0 && !response.headersSent; tries--) {
      const upstream = await this.connect(request, response);
      if (!upstream) return;
      const options = { ...over(upstream), headers: { connection: "close" } };
      const isAnswered = await this.relay.web(request, response, options).then(
        () => true,
        () => false,
      );
      upstream.destroy();
      if (isAnswered) return;
    }
    refuse(response, 502, "the pod closed the connection without a valid reply");
  }

  async serveWebSocket(request: IncomingMessage, socket: Socket, head: Buffer): Promise<void> {
    describeClient(request);
    const response = Object.assign(new ServerResponse(request), { shouldKeepAlive: false });
    response.assignSocket(socket);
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
