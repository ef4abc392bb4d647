import { once } from "node:events";
import { createServer } from "node:http";
import { messageOf } from "../api/errors.ts";
import type { ListenAddress } from "./flag-values.ts";

const USUAL_PORT = 8081;

export interface Status {
  isReady(): boolean;
  scrape(): Promise<{ readonly contentType: string; readonly body: string }>;
}

async function replyTo(
  path: string,
  status: Status | undefined,
): Promise<{ code: number; body: string; contentType?: string }> {
  if (path === "/metrics" && status) return { code: 200, ...(await status.scrape()) };
  if (path === "/readyz" && status?.isReady() === false) return { code: 503, body: "not ready" };
  return path === "/healthz" || path === "/readyz" ? { code: 200, body: "ok" } : { code: 404, body: "not found" };
}

/** Answers a kubelet's probes, and Prometheus, until the signal aborts. A standby is healthy too. */
export async function serveHealthProbe(
  { host, port }: ListenAddress,
  signal: AbortSignal,
  status?: Status,
): Promise<void> {
  const server = createServer(({ url = "" }, response) => {
    replyTo(url.replace(/\?.*/s, ""), status).then(
      ({ code, body, contentType = "text/plain" }) =>
        response.writeHead(code, { "content-type": contentType, connection: "close" }).end(body),
      (error: unknown) => response.writeHead(500).end(messageOf(error)),
    );
  });
  signal.addEventListener("abort", () => server.closeAllConnections());
  await once(server.listen({ host, port, signal }), "listening").catch((error: unknown) => {
    throw new Error(`cannot serve the health probe (${messageOf(error)}); choose with --healthProbeListenAddr`, {
      cause: error,
    });
  });
}

/** Only a pod has a kubelet that must reach it from outside. Nobody asked for this port, so losing it is no fault. */
export function serveUsualHealthProbe(
  signal: AbortSignal,
  status: Status,
  warn: (message: string) => void,
): Promise<void> {
  const host = process.env.KUBERNETES_SERVICE_HOST ? undefined : "127.0.0.1";
  return serveHealthProbe({ host, port: USUAL_PORT }, signal, status).catch((error: unknown) => warn(messageOf(error)));
}
