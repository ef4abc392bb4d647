import { setMaxListeners } from "node:events";
import type { Readable } from "node:stream";
import type { WebSocket } from "ws";
import { sleep, type Clock } from "../../api/clock.ts";
import { parseTrustedJson, stringifyJson } from "../../api/codec/json.ts";
import { ApiError } from "../../api/errors.ts";
import { isJsonObject } from "../../api/json.ts";
import { backoffMs } from "../backoff.ts";
import type { Context } from "../kubeconfig.ts";
import { type Connection, type HttpReply, NotProcessedError } from "./connection.ts";
import { Credentials, type Identity } from "./credentials.ts";
import { Transport } from "./transport.ts";

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: object;
  readonly contentType?: string;
  readonly accept?: string;
  readonly signal?: AbortSignal;
  readonly onWarning?: ((text: string) => void) | undefined;
}

export interface RemoteOptions {
  /** How long a request may take. A watch or a log may last longer, once its reply has begun. */
  readonly timeoutMs?: number;
  /** Asked just before each try of a write leaves. It throws to stop it, or tells how long the server may work on it. */
  readonly fence?: () => number | undefined;
  /** Lists and watches leave out `managedFields`, to keep mirrors small. */
  readonly dropsManagedFields?: boolean;
  /** For how long after a reconnection a denial may only mean that the server is still starting. */
  readonly warmUpMs?: number;
  /** Where proxy settings are read, and what exec plugins inherit. */
  readonly env?: NodeJS.ProcessEnv;
}

const MOST_TRIES = 10;
const LONGEST_RETRY_AFTER_MS = 60_000;
/** A little longer than an API server works on a read, and on a write. */
const READ_TIMEOUT_MS = 70_000;
const WRITE_TIMEOUT_MS = 40_000;

/** An API server that has just restarted forbids everything until it has read its roles and readied its plugins. */
const WARM_UP_MS = 10_000;
const WARM_UP_REFUSAL = /User ".*" cannot \w+ resource|not yet ready to handle request/;

/** Signs requests, sends again those that the server did not act on, and turns refusals into `ApiError`s. */
export class Requester {
  private readonly transport: Transport;
  private readonly credentials: Credentials;
  private readonly clock: Clock;
  private readonly options: RemoteOptions;
  private readonly host: string;
  private readonly pathPrefix: string;
  private reconnectedAtMs = -Infinity;
  private readonly closing = new AbortController();

  constructor(context: Context, clock: Clock, options: RemoteOptions) {
    const { env = process.env } = options;
    this.transport = new Transport(context.cluster, env);
    this.credentials = new Credentials(context, clock, env, this.closing.signal);
    this.clock = clock;
    this.options = options;
    this.host = new URL(context.cluster.server).host;
    this.pathPrefix = new URL(context.cluster.server).pathname.replace(/\/$/, "");
    setMaxListeners(0, this.closing.signal);
  }

  async json<Reply>(call: Call): Promise<Reply> {
    return parseTrustedJson(await readText(await this.send(call, false))) as Reply;
  }

  stream(call: Call): Promise<Readable> {
    return this.send(call, true);
  }

  disconnect(): void {
    this.transport.disconnect();
  }

  /** On a connection of its own, which is the caller's to close. */
  async webSocket({ path, query }: Pick<Call, "path" | "query">, protocol: string): Promise<WebSocket> {
    const [{ WebSocket }, identity] = await Promise.all([
      import("ws"),
      this.credentials.fresh ?? this.credentials.renew(),
    ]);
    const connection = await this.transport.dial(identity, ["http/1.1"]);
    const options = {
      headers: identity.headers,
      createConnection: () => connection,
      handshakeTimeout: WRITE_TIMEOUT_MS,
    };
    const socket = new WebSocket(`ws://${this.host}${this.pathPrefix}${path}${searchOf(query)}`, protocol, options);
    return new Promise((resolve, reject) => {
      socket.on("error", reject).once("open", () => resolve(socket));
      socket.once("unexpected-response", (_, body) => {
        void refusalOf({ status: body.statusCode ?? 0, headers: body.headers, body })
          .then(reject, reject)
          .finally(() => socket.terminate());
      });
    });
  }

  close(): void {
    this.closing.abort();
    this.transport.close();
  }

  private async open(identity: Identity): Promise<Connection> {
    const isFirst = !this.transport.hasConnected;
    const connection = await this.transport.open(identity);
    if (!isFirst) this.reconnectedAtMs = this.clock.nowMs();
    return connection;
  }

  private async send(call: Call, isEndless: boolean): Promise<Readable> {
    const { method, path, query, body, contentType = "application/json", accept = "application/json", signal } = call;
    const isWrite = method !== "GET";
    const { fence, timeoutMs: limitMs = isWrite ? WRITE_TIMEOUT_MS : READ_TIMEOUT_MS } = this.options;
    const text = body && stringifyJson(body);
    let mayRenew = true;
    for (let tries = 1; ; tries++) {
      const identity = this.credentials.fresh ?? (await this.credentials.renew());
      const headers = { ...identity.headers, accept, ...(body && { "content-type": contentType }) };
      let delayMs = tries === 1 ? 0 : backoffMs(tries);
      try {
        const connection = this.transport.usable(identity) ?? (await this.open(identity));
        const leftMs = isWrite ? fence?.() : undefined;
        const timeout = leftMs && `${Math.floor(leftMs)}ms`;
        // Whole seconds, since Node keeps a list of timers for each length.
        const timeoutMs = leftMs ? Math.min(limitMs, Math.ceil(leftMs / 1000 + 1) * 1000) : limitMs;
        const target = this.pathPrefix + path + searchOf(timeout ? { ...query, timeout } : query);
        const reply = await connection.send({
          method,
          path: target,
          headers,
          body: text,
          signal,
          timeoutMs,
          isEndless,
        });
        if (call.onWarning) for (const warning of warningsIn(reply.headers.warning)) call.onWarning(warning);
        if (reply.status < 300) return reply.body;
        const error = await refusalOf(reply);
        if (tries >= MOST_TRIES) throw error;
        if (reply.status === 401 && mayRenew && (await this.credentials.replace(identity))) {
          mayRenew = false;
          continue;
        }
        const isWarmingUp = this.clock.nowMs() < this.reconnectedAtMs + (this.options.warmUpMs ?? WARM_UP_MS);
        if (reply.status === 403 && isWarmingUp && WARM_UP_REFUSAL.test(error.message)) {
          await sleep(this.clock, backoffMs(tries + 5, 2000), signal ?? this.closing.signal);
          continue;
        }
        // An eviction that a disruption budget forbids is an answer, not overload.
        if (reply.status !== 429 || error.details?.causes?.some(({ reason }) => reason === "DisruptionBudget"))
          throw error;
        delayMs = Math.min(Number(reply.headers["retry-after"]) * 1000 || backoffMs(tries + 4), LONGEST_RETRY_AFTER_MS);
      } catch (error) {
        if (!(error instanceof NotProcessedError) || tries >= MOST_TRIES) throw error;
      }
      if (delayMs > 0) await sleep(this.clock, delayMs, signal ?? this.closing.signal);
    }
  }
}

/** Node joins repeated headers with commas. Kubernetes' warnings have the code 299. */
function warningsIn(header = ""): string[] {
  return Array.from(header.matchAll(/(\d{3}) \S+ "((?:[^"\\]|\\.)*)"/g)).flatMap(([, code, text = ""]) =>
    code === "299" ? Buffer.from(text.replace(/\\(.)/g, "$1"), "latin1").toString() : [],
  );
}

function searchOf(query: Call["query"]): string {
  let search = "";
  for (const [name, value] of Object.entries(query ?? {}))
    if (value !== undefined) search += `${search ? "&" : "?"}${name}=${encodeURIComponent(value)}`;
  return search;
}

/** Events rather than async iteration, which would cost a quarter of each small request. */
function readText(body: Readable): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    body
      .on("data", (chunk: Buffer) => chunks.push(chunk))
      .on("end", () => resolve(Buffer.concat(chunks).toString()))
      .on("error", reject)
      .on("close", () => body.readableEnded || reject(new Error("the connection closed during the reply")));
  });
}

async function refusalOf({ status, headers, body }: HttpReply): Promise<ApiError> {
  const text = await readText(body);
  const parsed = headers["content-type"]?.includes("json") && text ? parseTrustedJson(text) : undefined;
  if (isJsonObject(parsed) && parsed.kind === "Status") return ApiError.fromStatus({ code: status, ...parsed });
  return new ApiError(
    status,
    status === 404 ? "NotFound" : "",
    `the server answered ${status}: ${text.trim().slice(0, 200)}`,
  );
}
