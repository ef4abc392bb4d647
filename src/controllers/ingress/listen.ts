import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import tls from "node:tls";
import type { Runtime } from "../../client/runtime.ts";
import type { IngressProxy } from "./proxy.ts";

export interface Doorstep {
  readonly ip: string;
  readonly port: number;
  readonly proxy: IngressProxy;
  /** The name is empty for a client that sends none. */
  readonly certificateFor: (serverName: string) => tls.SecureContext | undefined;
}

const TLS_HANDSHAKE = 0x16;
const GREETING_TIMEOUT_MS = 10_000;

/** The head of a request as it came, but for its offer to change protocol. */
function withoutUpgrade({ method, url, httpVersion, rawHeaders }: http.IncomingMessage): Buffer {
  const lines = rawHeaders.flatMap((name, i) =>
    i % 2 === 0 && name.toLowerCase() !== "upgrade" ? [`${name}: ${rawHeaders[i + 1]}`] : [],
  );
  return Buffer.from([`${method} ${url} HTTP/${httpVersion}`, ...lines, "", ""].join("\r\n"), "latin1");
}

/** Serves HTTP and HTTPS on one port, which it resolves to, until the runtime stops. */
export async function listen(
  { signal, reportError }: Runtime,
  { ip, port, proxy, certificateFor }: Doorstep,
): Promise<number> {
  const dropOnFault = (socket: net.Socket, serving: Promise<void>): void =>
    void serving.catch((error: unknown) => {
      reportError("proxying a request", error);
      socket.destroy();
    });
  // An upload may take any time; its head may not.
  const limits = { requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: 75_000 };
  const web = http.createServer(limits, (request, response) =>
    dropOnFault(request.socket, proxy.serve(request, response)),
  );
  web.on("upgrade", (request, _, head) => {
    const { socket } = request;
    if (request.headers.upgrade?.toLowerCase() === "websocket")
      return dropOnFault(socket, proxy.serveWebSocket(request, socket, head));
    // Some clients offer HTTP/2 in this way with every request, and expect a plain reply if it is not taken up.
    socket.unshift(Buffer.concat([withoutUpgrade(request), head]));
    web.emit("connection", socket);
  });

  function greet(socket: net.Socket): void {
    const silence = setTimeout(() => socket.destroy(), GREETING_TIMEOUT_MS).unref();
    const handOver = (client: net.Socket): void => {
      clearTimeout(silence);
      web.emit("connection", client);
    };
    socket.once("data", (first: Buffer) => {
      socket.pause().unshift(first);
      if (first[0] !== TLS_HANDSHAKE) {
        handOver(socket);
        return void socket.resume();
      }
      const secure = new tls.TLSSocket(socket, {
        isServer: true,
        ALPNProtocols: ["http/1.1"],
        secureContext: certificateFor(""),
        SNICallback: (name, done) => done(null, certificateFor(name)),
      });
      secure.on("error", () => secure.destroy()).once("secure", () => handOver(secure));
    });
  }

  const sockets = new Set<net.Socket>();
  const server = net.createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    greet(socket.on("error", () => {}).once("close", () => sockets.delete(socket)));
  });
  await once(server.listen({ host: ip, port, signal }), "listening");
  // Starts its timeouts on slow requests.
  web.emit("listening");
  signal.addEventListener("abort", () => {
    web.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as net.AddressInfo).port;
}
