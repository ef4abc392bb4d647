import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import { sleep, type Clock } from "../../api/clock.ts";
import { parseTrustedJson, stringifyJson } from "../../api/codec/json.ts";
import { ApiError } from "../../api/errors.ts";
import { isJsonObject } from "../../api/json.ts";
import { backoffMs } from "../backoff.ts";
import { DEFAULT_FIELD_MANAGER } from "../cluster.ts";
import type { Context } from "../kubeconfig.ts";
import { NotProcessedError, Transport, type HttpReply } from "./transport.ts";

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: object;
  readonly contentType?: string;
  readonly accept?: string;
  readonly signal?: AbortSignal;
}

const MOST_TRIES = 10;
const LONGEST_RETRY_AFTER_MS = 60_000;
/** Kubernetes replaces a pod's token well before it expires. */
const TOKEN_FILE_LIFE_MS = 60_000;

/** Signs requests, sends again those that the server did not act on, and turns refusals into `ApiError`s. */
export class Requester {
  private readonly transport: Transport;
  private readonly context: Context;
  private readonly clock: Clock;
  private readonly pathPrefix: string;
  private readonly closing = new AbortController();
  private identity: { readonly headers: OutgoingHttpHeaders; readonly staleAtMs: number } | undefined;

  constructor(context: Context, clock: Clock) {
    this.transport = new Transport(context);
    this.context = context;
    this.clock = clock;
    this.pathPrefix = new URL(context.cluster.server).pathname.replace(/\/$/, "");
    setMaxListeners(0, this.closing.signal);
  }

  async json<Reply>(call: Call): Promise<Reply> {
    return parseTrustedJson(await readText(await this.stream(call))) as Reply;
  }

  async stream({
    method,
    path,
    query = {},
    body,
    contentType = "application/json",
    accept = "application/json",
    signal,
  }: Call): Promise<Readable> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search =
      given.length > 0
        ? `?${new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)])).toString()}`
        : "";
    const text = body && stringifyJson(body);
    for (let tries = 1; ; tries++) {
      const headers = { ...this.identityHeaders(), accept, ...(body && { "content-type": contentType }) };
      let delayMs = tries === 1 ? 0 : backoffMs(tries);
      try {
        const reply = await this.transport.send({
          method,
          path: this.pathPrefix + path + search,
          headers,
          body: text,
          signal,
        });
        if (reply.status < 300) return reply.body;
        const error = await refusalOf(reply);
        if (reply.status !== 429 || tries === MOST_TRIES) throw error;
        delayMs = Math.min(Number(reply.headers["retry-after"]) * 1000 || backoffMs(tries + 4), LONGEST_RETRY_AFTER_MS);
        // An eviction that a disruption budget forbids is an answer, not overload.
        if (error.details?.causes?.some(({ reason }) => reason === "DisruptionBudget")) throw error;
      } catch (error) {
        if (!(error instanceof NotProcessedError) || tries === MOST_TRIES) throw error;
      }
      if (delayMs > 0) await sleep(this.clock, delayMs, signal ?? this.closing.signal);
    }
  }

  close(): void {
    this.closing.abort();
    this.transport.close();
  }

  private identityHeaders(): OutgoingHttpHeaders {
    const nowMs = this.clock.nowMs();
    if (this.identity === undefined || nowMs >= this.identity.staleAtMs) {
      const { token, tokenFile, as, "as-groups": groups } = this.context.user;
      const bearer = tokenFile ? readFileSync(tokenFile, "utf8").trim() : token;
      const headers: OutgoingHttpHeaders = { "user-agent": DEFAULT_FIELD_MANAGER };
      if (bearer) headers.authorization = `Bearer ${bearer}`;
      if (as) headers["impersonate-user"] = as;
      if (groups?.length) headers["impersonate-group"] = [...groups];
      this.identity = { headers, staleAtMs: nowMs + TOKEN_FILE_LIFE_MS };
    }
    return this.identity.headers;
  }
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
