import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const agent = new Agent({ keepAlive: true });

/** The address and credentials of a `berth up`, for `send`. */
export function accessTo({ kubeconfigPath }, dataDir) {
  const url = JSON.parse(readFileSync(kubeconfigPath, "utf8")).clusters[0].cluster.server;
  return { url, credentials: JSON.parse(readFileSync(join(dataDir, "credentials.json"), "utf8")) };
}

/** Opens a request over HTTP/1.1, as the administrator unless `anonymous`. */
export async function open(
  { url, credentials },
  method: string,
  path: string,
  { body, headers = {}, anonymous = false }: { body?: unknown; headers?: object; anonymous?: boolean } = {},
) {
  const identity = anonymous ? {} : credentials.admin;
  const bytes = typeof body === "object" && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
  const sent = request(url, { method, path, headers, ca: credentials.authority.cert, ...identity, agent }).end(bytes);
  return (await once(sent, "response"))[0];
}

export async function send(server, method: string, path: string, options = {}) {
  const reply = await open(server, method, path, options);
  const raw = await text(reply);
  const isJson = reply.headers["content-type"]?.startsWith("application/json");
  return { status: reply.statusCode, headers: reply.headers, raw, body: isJson ? JSON.parse(raw) : raw };
}
