import { once } from "node:events";
import { readFileSync } from "node:fs";
import http2 from "node:http2";
import { join } from "node:path";

const REASONS = { 409: "Conflict", 410: "Expired", 429: "TooManyRequests", 500: "InternalError" };
const statusOf = (code) => ({
  kind: "Status",
  apiVersion: "v1",
  status: "Failure",
  code,
  reason: REASONS[code],
  message: "injected",
});

/**
 * Stands between operators and a test cluster's API server. `onWrite` hears each write but the Lease's, and may give
 * a status to answer with in the server's place, or a function to call in place of passing on the server's reply.
 */
export async function faultyProxy({ dir, server: target }) {
  const [cert, key] = ["tls.crt", "tls.key"].map((name) => readFileSync(join(dir, name)));
  const watches = new Set();
  const sessions = new Set();
  const proxy = { onWrite: () => undefined, writes: [] };
  const server = http2.createSecureServer({ cert, key }).on("session", (session) => {
    const upstream = http2.connect(target, { ca: cert }).on("error", () => {});
    sessions.add(session);
    upstream.on("close", () => setImmediate(() => session.destroy()));
    // What a client sent before it died still reaches the server.
    session.on("error", () => {}).on("close", () => upstream.close());
    session.on("stream", (stream, headers) => {
      stream.on("error", () => {});
      const [method, path] = [headers[":method"], headers[":path"]];
      const isWrite = method !== "GET" && !path.includes("/leases");
      if (isWrite) proxy.writes.push(`${method} ${path}`);
      const fault = isWrite ? proxy.onWrite() : undefined;
      if (typeof fault === "number") {
        stream.respond({ ":status": fault, "content-type": "application/json" });
        return stream.resume().end(JSON.stringify(statusOf(fault)));
      }
      if (upstream.destroyed || upstream.closed) return stream.destroy();
      const onward = upstream.request(headers).on("error", () => stream.destroy());
      if (method !== "GET") stream.pipe(onward);
      stream.on("close", () => method === "GET" && onward.close());
      onward.on("response", (head) => {
        if (fault || stream.destroyed) return (onward.resume(), fault?.(stream));
        stream.respond(head);
        onward.pipe(stream);
        if (!path.includes("watch=true") || head[":status"] !== 200) return undefined;
        let isAtLineEnd = true;
        onward.on("data", (chunk) => (isAtLineEnd = chunk.at(-1) === 10));
        const expire = () => {
          if (!isAtLineEnd) return;
          onward.unpipe(stream);
          stream.end(`${JSON.stringify({ type: "ERROR", object: statusOf(410) })}\n`);
        };
        watches.add(expire);
        return stream.on("close", () => watches.delete(expire));
      });
      return undefined;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(proxy, {
    url: `https://127.0.0.1:${server.address().port}`,
    /** Returns how many were open. */
    expireWatches: () => [...watches].map((expire) => expire()).length,
    close() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  });
}
