import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import type { Readable, Writable } from "node:stream";
import type { User } from "../request.ts";
import { Outlet } from "./outlet.ts";
import { LARGE_BYTES, type Share } from "./share.ts";

/** One request and its reply, over either version of HTTP. */
export interface Exchange {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly certificateUser: User | undefined;
  /** Equal for the requests that came over one. */
  readonly connection: object;
  readonly input: Readable;
  /** Emits `close` when the reply is over or the client has gone. */
  readonly output: Writable;
  /** Present if the client asks for another protocol. Whoever takes over its socket replies `SWITCHED`. */
  readonly upgrade?: { readonly request: IncomingMessage; readonly head: Buffer };
  /** Takes over the headers. Says whether a body can follow. */
  sendHead(status: number, headers: OutgoingHttpHeaders, isStreaming: boolean): boolean;
}

export interface Reply {
  readonly status: number;
  readonly contentType?: string;
  readonly headers?: OutgoingHttpHeaders;
  /** A function streams the body, and the reply ends when it resolves. The signal aborts if the client goes. */
  readonly body?: string | Uint8Array | ((outlet: Outlet, signal: AbortSignal) => Promise<void>);
  /** About how much memory a streamed body keeps until it has been sent. */
  readonly retainedBytes?: number;
}

export const SWITCHED: Reply = { status: 101 };

const LONGEST_WARNING = 1024;
const MOST_WARNING_BYTES = 8192;

export async function sendReply(
  exchange: Exchange,
  { status, contentType, headers, body, retainedBytes = 0 }: Reply,
  warnings: readonly string[],
  share: Share,
): Promise<void> {
  if (status === SWITCHED.status) return;
  const { output } = exchange;
  const head: OutgoingHttpHeaders = { "cache-control": "no-cache, private", ...headers };
  if (contentType) head["content-type"] = contentType;
  if (contentType?.startsWith("text/")) head["x-content-type-options"] = "nosniff";
  if (warnings.length > 0) Object.assign(head, { warning: warningHeaders(warnings) });
  if (!exchange.sendHead(status, head, typeof body === "function")) return;
  if (typeof body !== "function") {
    if (body !== undefined && body.length > LARGE_BYTES) void share.untilRead(output, body.length);
    return void output.end(body);
  }

  const gone = new AbortController();
  output.once("close", () => gone.abort());
  await share.whileStreaming(retainedBytes, () => body(new Outlet(output, share), gone.signal));
  output.end();
}

/** Warnings quote users' text, which must not break the header or reach a terminal as control characters. */
function warningHeaders(warnings: readonly string[]): string[] {
  let room = MOST_WARNING_BYTES;
  return [...new Set(warnings)]
    .map((text) =>
      text
        .slice(0, LONGEST_WARNING)
        .replace(/\p{Cc}/gu, " ")
        .replace(/["\\]/g, "\\$&"),
    )
    .map((text) => Buffer.from(`299 - "${text}"`).toString("latin1"))
    .filter((header) => (room -= header.length + 40) >= 0);
}
