import { INVITE_PATH, JOIN_PATH } from "../../api/berth/joining.ts";
import { stringifyJson } from "../../api/codec/json.ts";
import { ApiError, internalError, messageOf } from "../../api/errors.ts";
import { hostAndPort, LOOPBACK } from "../../api/network/address.ts";
import type { ReportError } from "../../client/runtime.ts";
import { authenticate, unauthorized } from "../access/authenticate.ts";
import { authorize } from "../access/authorize.ts";
import type { ApiServer } from "../api-server.ts";
import { methodNotAllowed } from "../endpoint.ts";
import { threadClock } from "../turns.ts";
import { readBody } from "./body.ts";
import { Documents } from "./documents.ts";
import { sendReply, type Exchange, type Reply } from "./exchange.ts";
import { listen, type Listener, type ListenOptions } from "./listen.ts";
import { JSON_TYPE } from "./media.ts";
import { RequestMetrics } from "./metrics.ts";
import { answerProbe, OPEN_PATHS } from "./probes.ts";
import { ResourceCall } from "./resource-call.ts";
import { accessOfRoute, parseRoute, type ResourceRoute, type Route } from "./route.ts";
import { isExemptFromLimits, Shares } from "./share.ts";

export interface HttpOptions extends ListenOptions {
  /** The addresses that a joining machine is told, the likeliest first. */
  readonly publicAddresses: readonly string[];
  readonly reportError: ReportError;
}

const NO_BODY = Buffer.alloc(0);

/** Puts the pipeline on a port. */
export async function serveHttp(
  { backend, context }: ApiServer,
  options: HttpOptions,
): Promise<Listener & { scrapeMetrics(this: void): Promise<Reply> }> {
  const { credentials, publicAddresses, reportError } = options;
  const metrics = new RequestMetrics();
  const shares = new Shares(threadClock, () => backend.store.isLarge);
  const documents = new Documents(backend);

  const toApiError = (exchange: Exchange, error: unknown): ApiError => {
    if (error instanceof ApiError) return error;
    reportError(`serving ${exchange.method} ${exchange.url}`, error);
    return internalError(messageOf(error));
  };

  async function invite(exchange: Exchange): Promise<Reply> {
    const addresses = publicAddresses.length > 0 ? publicAddresses : [LOOPBACK];
    const urls = addresses.map((address) => `https://${hostAndPort(address, listener.port)}`);
    return (await import("./joining.ts")).answerInvite(context, credentials.authority, exchange, urls);
  }

  async function serveDocument(route: Route, { headers }: Exchange): Promise<Reply> {
    if (route.path === "/metrics") return metrics.scrape(backend);
    return (await answerProbe(backend, route)) ?? documents.serve(route, headers);
  }

  async function handle(exchange: Exchange): Promise<void> {
    const { method, headers, output } = exchange;
    const startMs = performance.now();
    const warnings: string[] = [];
    let share = shares.anonymous;
    let hasHadTurn = false;
    let served: ResourceRoute | undefined;
    let reply: Reply;
    try {
      const isJoining = method === "POST" && exchange.url === JOIN_PATH;
      const user = isJoining ? undefined : await authenticate(context, exchange.certificateUser, headers);
      if (user) share = shares.of(user);
      const route = parseRoute(method, exchange.url);
      const isRead = method === "GET" || method === "HEAD";
      if (method === "GET" && OPEN_PATHS.has(route.path)) {
        await shares.probes.requestTurn(output, true);
        reply = await serveDocument(route, exchange);
      } else if (isJoining) {
        reply = await (await import("./joining.ts")).answerJoin(context, credentials.authority, exchange);
      } else {
        if (user === undefined) throw unauthorized();
        authorize(backend.authorizer, user, accessOfRoute(method, route));
        const isExempt = isExemptFromLimits(user);
        share.open(output, isExempt);
        const hasBody = route.resource && !isRead && !exchange.upgrade;
        const body = hasBody
          ? await readBody(exchange, backend.clock, () => share.beginUpload(exchange, isExempt))
          : NO_BODY;
        await share.requestTurn(output, isExempt, exchange.connection);
        hasHadTurn = true;
        if (route.resource) {
          const running = new ResourceCall(backend, exchange, body, route.resource, route.query, user, warnings).run();
          served = route.resource;
          reply = await running;
        } else if (method === "POST" && route.path === INVITE_PATH) reply = await invite(exchange);
        else if (!isRead) throw methodNotAllowed();
        else reply = await serveDocument(route, exchange);
      }
    } catch (error) {
      // The client cannot finish sending until the rest of its body has been taken.
      exchange.input.resume();
      // A refusal may rest on a write that readers cannot see yet.
      const cause = await backend.store.durable().then(
        () => error,
        (lost: unknown) => (served && method !== "GET" ? lost : error),
      );
      if (!hasHadTurn) await share.refusalTurn();
      reply = refusal(toApiError(exchange, cause));
    }
    share.endUpload(exchange);
    metrics.record(served, reply.status, (performance.now() - startMs) / 1000);
    await sendReply(exchange, reply, warnings, share);
  }

  const listener = await listen(options, (exchange) => {
    handle(exchange).catch((error: unknown) => exchange.output.destroy(toApiError(exchange, error)));
  });
  return { ...listener, scrapeMetrics: () => metrics.scrape(backend) };
}

/** Every client reads a JSON Status, whatever it asked for. */
function refusal(error: ApiError): Reply {
  const retryAfter = error.details?.retryAfterSeconds;
  const headers = retryAfter ? { "retry-after": String(retryAfter) } : undefined;
  return { status: error.code, contentType: JSON_TYPE, headers, body: stringifyJson(error.toStatus()) };
}
