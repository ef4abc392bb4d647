import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

/**
 * Answers with its name and what it was sent, after `?wait` milliseconds of rest or `?burn` of work, or with `?bytes` or a `?raw` head, and echoes on a
 * WebSocket. It dies at once on SIGTERM, and when its folder is removed.
 */
const SOURCE = `
const server = require("http").createServer(async (request, response) => {
  const query = new URL("http://pod" + request.url).searchParams;
  const body = await require("stream/consumers").text(request);
  if (query.has("drop")) return request.socket.destroy();
  if (query.has("raw")) return request.socket.end("HTTP/1.1 " + query.get("raw") + "\\r\\nContent-Length: 2\\r\\n\\r\\n{}");
  if (query.has("bytes")) return response.end(Buffer.alloc(Number(query.get("bytes"))));
  for (const end = Date.now() + Number(query.get("burn")); Date.now() < end; );
  const { url, headers } = request;
  const reply = { pod: process.env.HOSTNAME, version: process.env.VERSION, port: server.address().port, url, headers, body };
  setTimeout(() => response.end(JSON.stringify(reply)), Number(query.get("wait")));
});
server.on("upgrade", (request, socket) => {
  const key = request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  const accept = require("crypto").createHash("sha1").update(key).digest("base64");
  socket.write("HTTP/1.1 101 Switching Protocols\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\nSec-WebSocket-Accept: " + accept + "\\r\\n\\r\\n");
  socket.on("error", () => {}).on("end", () => socket.end()).on("data", (frame) => {
    const data = frame.subarray(6).map((byte, i) => byte ^ frame[2 + (i % 4)]);
    socket.write(Buffer.concat([Buffer.of(frame[0], data.length), data]));
  });
});
const folder = process.cwd();
setInterval(() => require("fs").existsSync(folder) || process.exit(), 200);
server.listen(process.env.FIXED_PORT ?? process.env.PORT, "127.0.0.1");
`;

export const webContainer = (containerPort, env = {}) => ({
  name: "web",
  image: "host",
  command: [process.execPath, "-e", SOURCE],
  ports: [{ name: "http", containerPort }],
  env: Object.entries(env).map(([name, value]) => ({ name, value })),
});

export async function ask(url, path, { body, ...options } = {}) {
  const sent = (url.startsWith("https") ? https : http).request(url, {
    path,
    method: body ? "POST" : "GET",
    ...options,
  });
  const [reply] = await once(sent.end(body), "response");
  const raw = await text(reply);
  return { status: reply.statusCode, raw, ...(reply.statusCode === 200 && JSON.parse(raw)) };
}
