/** Calls a conversion or admission webhook. */
import type { IncomingMessage } from "node:http";
import type { Agent } from "node:https";
import { parseJson, stringifyJson } from "../api/codec/json.ts";
import { messageOf } from "../api/errors.ts";
import { endpoints, endpointSlices, services } from "../api/resources.ts";
import type { ServiceReference, WebhookClientConfig } from "../api/types/apiextensions-v1.ts";
import { SERVICE_NAME_LABEL } from "../api/well-known.ts";
import type { LatestState, ServerContext } from "./extension.ts";

const HTTPS_PORT = 443;
const MAX_REPLY_BYTES = 32 * 1024 * 1024;
const MAX_AGENTS = 200;
const IDLE_MS = 30_000;

interface Address {
  readonly host: string;
  readonly port: number;
}

/** The webhook gave no usable answer. */
export class WebhookError extends Error {
  override readonly name = "WebhookError";
}

/** No proxy stands behind a cluster IP here, so a call goes straight to a ready endpoint. */
function addressesOf(state: LatestState, { namespace, name, port = HTTPS_PORT }: ServiceReference): Address[] {
  const spec = state.get(services, { namespace, name })?.spec;
  if (!spec) throw new Error(`service "${name}" not found`);
  if (spec.externalName && spec.type === "ExternalName") return [{ host: spec.externalName, port }];
  const servicePort = spec.ports?.find((candidate) => candidate.port === port);
  if (!servicePort) throw new Error(`no service port ${port} found for service "${name}"`);

  const at = (hosts: readonly string[], ports: readonly { name?: string; port?: number }[] = []): Address[] => {
    const target = ports.find((candidate) => (candidate.name ?? "") === (servicePort.name ?? ""))?.port;
    return target === undefined ? [] : hosts.map((host) => ({ host, port: target }));
  };
  const sliced = [...state.list(endpointSlices, namespace)]
    .filter(({ metadata }) => metadata.labels?.[SERVICE_NAME_LABEL] === name)
    .flatMap((slice) => {
      const ready = slice.endpoints?.filter(({ conditions }) => conditions?.ready !== false) ?? [];
      return at(
        ready.flatMap(({ addresses }) => addresses.slice(0, 1)),
        slice.ports ?? [],
      );
    });
  if (sliced.length > 0) return sliced;
  const subsets = state.get(endpoints, { namespace, name })?.subsets ?? [];
  return subsets.flatMap(({ addresses = [], ports }) =>
    at(
      addresses.map(({ ip }) => ip),
      ports,
    ),
  );
}

function urlOf({ url, service }: WebhookClientConfig, timeoutMs: number): URL {
  const target = new URL(url ?? `https://${service?.name}.${service?.namespace}.svc:${service?.port ?? HTTPS_PORT}`);
  if (service?.path) target.pathname = service.path;
  target.search = `timeout=${Math.ceil(timeoutMs / 1000)}s`;
  return target;
}

async function readReply(reply: IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > maxBytes) throw new Error(`the reply is larger than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  const { statusCode = 0 } = reply;
  if (statusCode < 200 || statusCode > 299) throw new Error(`the webhook answered with status ${statusCode}`);
  try {
    return parseJson(Buffer.concat(chunks).toString());
  } catch {
    // The parser would quote the text, and whoever reads this message may have no right to it.
    throw new Error("the reply is not JSON");
  }
}

export class WebhookClient {
  private readonly context: Pick<ServerContext, "state" | "clock" | "signal">;
  /** By CA bundle, so that a connection is reused only under the trust that it was made with. */
  private readonly agents = new Map<string, Agent>();
  private turn = 0;

  constructor(context: Pick<ServerContext, "state" | "clock" | "signal">) {
    this.context = context;
    context.signal.addEventListener("abort", () => this.agents.forEach((agent) => agent.destroy()));
  }

  /** Posts JSON and gives the parsed reply. Redirects are not followed. Rejects with a `WebhookError`. */
  async post(config: WebhookClientConfig, body: object, timeoutMs: number): Promise<unknown> {
    const { clock } = this.context;
    const deadline = new AbortController();
    const cancel = clock.wakeAt(clock.nowMs() + timeoutMs, () => deadline.abort());
    let url: URL | undefined;
    try {
      url = urlOf(config, timeoutMs);
      const text = stringifyJson(body);
      return await readReply(await this.send(config, url, text, deadline.signal), MAX_REPLY_BYTES + 2 * text.length);
    } catch (error) {
      const cause = deadline.signal.aborted ? "context deadline exceeded" : messageOf(error);
      throw new WebhookError(`Post "${url?.href ?? config.url}": ${cause}`);
    } finally {
      cancel();
    }
  }

  private async send(
    config: WebhookClientConfig,
    url: URL,
    text: string,
    signal: AbortSignal,
  ): Promise<IncomingMessage> {
    const https = await import("node:https");
    this.context.signal.throwIfAborted();
    const { caBundle = "", service } = config;
    let agent = this.agents.get(caBundle);
    if (!agent) {
      // Forgotten agents close their connections once those are idle.
      if (this.agents.size >= MAX_AGENTS) this.agents.clear();
      const ca = caBundle ? Buffer.from(caBundle, "base64") : undefined;
      agent = new https.Agent({ keepAlive: true, timeout: IDLE_MS, ca, allowPartialTrustChain: true });
      this.agents.set(caBundle, agent);
    }
    const headers = { host: url.host, "content-type": "application/json", accept: "application/json" };
    const options = { method: "POST", agent, headers, signal, ...(service && this.route(service, url)) };
    return new Promise((resolve, reject) => {
      const attempt = (): void => {
        let isAnswered = false;
        const request = https.request(url, options, (reply) => {
          isAnswered = true;
          resolve(reply);
        });
        request.on("error", (error: NodeJS.ErrnoException) => {
          // The webhook closed an idle connection just as it was being reused.
          if (!isAnswered && request.reusedSocket && error.code === "ECONNRESET" && !this.context.signal.aborted)
            attempt();
          else reject(error);
        });
        request.end(text);
      };
      attempt();
    });
  }

  /** The certificate must name the service, wherever the connection goes. */
  private route(service: ServiceReference, url: URL): { hostname: string; port: number; servername: string } {
    const addresses = addressesOf(this.context.state, service);
    const address = addresses[this.turn++ % addresses.length];
    if (!address) throw new Error(`no endpoints available for service "${service.name}"`);
    return { hostname: address.host, port: address.port, servername: url.hostname };
  }
}
