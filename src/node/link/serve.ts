import {
  type IncomingHttpHeaders,
  performServerHandshake,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from "node:http2";
import type { Duplex } from "node:stream";
import { parseTrustedJson } from "../../api/codec/json.ts";
import { ApiError, badRequest, messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import type { Frames, StreamOptions } from "../../api/pod-streams.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { NodeAccess } from "../access.ts";
import { END_MARK, readMessages, SESSION_OPTIONS, signalOf, superviseSession, writeMessage } from "./wire.ts";

interface Arguments {
  readonly pod: Stored<Pod>;
  readonly pods: readonly Stored<Pod>[];
  readonly options: StreamOptions;
}

const ignore = (): void => {};

async function* repliesOf(
  node: NodeAccess,
  path: string | undefined,
  { pod, pods, options }: Arguments,
  input: Frames,
  signal: AbortSignal,
): AsyncIterable<Uint8Array | string> {
  if (path === "/readLogs") yield* node.readLogs(pod, { ...options, signal });
  else if (path === "/openStream") yield* node.openStream(pod, { ...options, signal }, input);
  else if (path === "/usage") yield JSON.stringify(await node.usage());
  else if (path !== "/podUsage") throw badRequest(`this agent does not know the call ${path}; upgrade it`);
  else {
    for (const [uid, report] of await node.podUsage(pods))
      yield JSON.stringify({ ...report, uid, containers: [...report.containers] });
  }
}

async function answer(node: NodeAccess, stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
  const closed = signalOf(stream);
  if (headers[":path"] === "/connect") {
    const socket = await node.connect(String(headers["pod-uid"]), Number(headers["pod-port"]));
    if (stream.destroyed || stream.closed) return void socket.destroy();
    stream.respond();
    stream.once("close", () => socket.destroy());
    // The server hangs up by ending its side. The pod may close while the end of its reply is still on its way.
    stream.once("end", () => socket.end(() => socket.destroy()));
    socket.once("close", () => (socket.errored ? stream.destroy(socket.errored) : stream.resume().end()));
    socket.pipe(stream).pipe(socket, { end: false });
    return;
  }
  const input = readMessages(stream);
  const given = parseTrustedJson(String((await input.next()).value)) as Arguments;
  // The head waits for the first message, since that is when a node refuses.
  const send = (message: Uint8Array | string): Promise<void> => {
    if (!stream.headersSent) stream.respond();
    return writeMessage(stream, message, closed);
  };
  for await (const message of repliesOf(node, headers[":path"], given, input, closed))
    if (message.length > 0) await send(message);
  await send(END_MARK);
  stream.end();
}

/** Answers the server's calls on a connection that this machine has opened. */
export function serveLink(socket: Duplex, node: NodeAccess): ServerHttp2Session {
  const session = performServerHandshake(socket, SESSION_OPTIONS);
  superviseSession(session);
  return session.on("stream", (stream, headers) => {
    answer(node, stream.on("error", ignore), headers).catch((error: unknown) => {
      if (stream.destroyed || stream.closed) return;
      if (stream.headersSent) return void stream.end();
      stream.respond({ ":status": error instanceof ApiError ? error.code : 503 });
      stream.end(messageOf(error));
    });
  });
}
