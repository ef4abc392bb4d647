import { once } from "node:events";
import { createServer } from "node:http";
import { messageOf } from "../api/errors.ts";
import type { ListenAddress } from "./flag-values.ts";
import { say } from "./terminal.ts";

const USUAL_PORT = 8081;

/** Answers a kubelet's probes until the signal aborts. A standby is healthy too. */
export async function serveHealthProbe({ host, port }: ListenAddress, signal: AbortSignal): Promise<void> {
  const server = createServer(({ url = "" }, response) => {
    const isProbe = /^\/(healthz|readyz)(\?|$)/.test(url);
    response.writeHead(isProbe ? 200 : 404, { "content-type": "text/plain", connection: "close" });
    response.end(isProbe ? "ok" : "not found");
  });
  signal.addEventListener("abort", () => server.closeAllConnections());
  await once(server.listen({ host, port, signal }), "listening").catch((error: unknown) => {
    throw new Error(`cannot serve the health probe (${messageOf(error)}); choose with --healthProbeListenAddr`);
  });
}

/** Only a pod has a kubelet that must reach it from outside. Nobody asked for this port, so losing it is no fault. */
export function serveUsualHealthProbe(signal: AbortSignal): Promise<void> {
  const host = process.env.KUBERNETES_SERVICE_HOST ? undefined : "127.0.0.1";
  return serveHealthProbe({ host, port: USUAL_PORT }, signal).catch((error: unknown) => say(messageOf(error)));
}
