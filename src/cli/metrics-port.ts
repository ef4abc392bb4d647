import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Reply } from "../server/http/exchange.ts";
import type { Endpoint } from "./typed-flags.ts";

/** Serves `/metrics` in plain HTTP, without credentials, until the signal aborts. Resolves to its port. */
export async function serveMetrics(
  { ip, port }: Endpoint,
  scrape: () => Promise<Reply>,
  signal: AbortSignal,
): Promise<number> {
  const server = createServer(({ url = "" }, response) => {
    if (!/^\/metrics(\?|$)/.test(url)) return void response.writeHead(404).end("not found");
    scrape().then(
      ({ status, contentType, body }) => response.writeHead(status, { "content-type": contentType }).end(String(body)),
      () => response.writeHead(500).end(),
    );
  });
  signal.addEventListener("abort", () => server.closeAllConnections());
  await once(server.listen({ host: ip, port, signal }), "listening");
  return (server.address() as AddressInfo).port;
}
