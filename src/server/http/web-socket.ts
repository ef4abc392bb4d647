import { createWebSocketStream, WebSocketServer } from "ws";
import { ApiError, badRequest, internalError, messageOf } from "../../api/errors.ts";
import { CHANNEL, frameOf, statusFrame, STREAM_PROTOCOLS } from "../../api/pod-streams.ts";
import type { StreamSession } from "../verbs/streams.ts";
import { type Exchange, type Reply, SWITCHED } from "./exchange.ts";

const LARGEST_FRAME_BYTES = 1 << 24;
/** Finds a client that has vanished without closing, whose command would otherwise run for ever. */
const KEEP_ALIVE_MS = 30_000;

/** Carries a session's frames over a WebSocket. A refusal after the handshake goes on the status channel. */
export function serveFrames({ headers, upgrade }: Exchange, session: StreamSession): Reply {
  if (upgrade === undefined || headers.upgrade?.toLowerCase() !== "websocket") {
    throw badRequest(
      "Upgrade request required: exec and attach are served over WebSocket, as kubectl 1.30 and later speak it, and not over SPDY",
    );
  }
  const offered = headers["sec-websocket-protocol"]?.split(/ *, */) ?? [];
  const protocol = STREAM_PROTOCOLS.find((name) => offered.includes(name));
  if (protocol === undefined) throw badRequest(`the WebSocket must use ${STREAM_PROTOCOLS.join(" or ")}`);

  const { request, head } = upgrade;
  const server = new WebSocketServer({
    noServer: true,
    maxPayload: LARGEST_FRAME_BYTES,
    handleProtocols: () => protocol,
  });
  server.handleUpgrade(request, request.socket.setKeepAlive(true, KEEP_ALIVE_MS), head, (socket) => {
    const gone = new AbortController();
    socket.once("close", () => gone.abort());
    const frames = createWebSocketStream(socket, { readableObjectMode: true }).on("error", () => {});
    const send = (frame: Uint8Array): Promise<unknown> => new Promise((sent) => socket.send(frame, sent));
    const relay = async (): Promise<void> => {
      // Some clients take this as the sign that the streams are open.
      await send(frameOf(CHANNEL.stdout, ""));
      const input = frames.iterator({ destroyOnReturn: false });
      for await (const frame of session(input, gone.signal)) await send(frame);
    };
    void relay()
      .catch((error: unknown) => {
        const refusal = error instanceof ApiError ? error : internalError(messageOf(error));
        return send(statusFrame(refusal.toStatus()));
      })
      .finally(() => socket.close(1000));
  });
  return SWITCHED;
}
