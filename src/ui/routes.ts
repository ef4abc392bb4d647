import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { ApiError, badRequest, messageOf } from "../api/errors.ts";
import type { Event } from "../api/types/core-v1.ts";
import { type Order, steer } from "../dispatch/steering.ts";
import { fleetViewOf } from "./fleet-view.ts";
import { Gate, isFromOwnPage } from "./gate.ts";
import type { Viewer } from "./index.ts";
import { jobViewOf } from "./job-view.ts";
import { Mirror } from "./mirror.ts";
import { queueViewOf } from "./queue-view.ts";
import { quotaViewOf } from "./quota-view.ts";
import type { Scene } from "./scene.ts";

const HEADERS = new Map([
  [
    "content-security-policy",
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
      "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  ],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
  ["cache-control", "no-store"],
]);

/** The build puts them beside the program. */
const FILES = new Map([
  ["/", { name: "index.html", type: "text/html" }],
  ["/main.js", { name: "main.js", type: "text/javascript" }],
  ["/style.css", { name: "style.css", type: "text/css" }],
  ["/icon.svg", { name: "icon.svg", type: "image/svg+xml" }],
]);

type ViewOf = (scene: Scene, query: URLSearchParams, events: Iterable<Event>) => unknown;

const JOB_PATH = "/api/job";
const VIEWS = new Map<string, ViewOf>([
  ["/api/fleet", fleetViewOf],
  ["/api/queue", queueViewOf],
  ["/api/quota", quotaViewOf],
  [JOB_PATH, (scene, query, events) => jobViewOf(scene, query.get("id") ?? "", events)],
]);

const LOG_TAIL_LINES = 1000;

function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  response.writeHead(status, { "content-type": `${type}; charset=utf-8` }).end(body);
}

const refuse = (response: ServerResponse, status: number, text: string): void =>
  send(response, status, "text/plain", text);

function orderIn(query: URLSearchParams): Order {
  const verb = query.get("verb");
  if (verb === "priority") return { verb, className: query.get("className") ?? "" };
  if (verb === "cancel" || verb === "hold" || verb === "release") return { verb };
  throw badRequest("verb must be cancel, hold, release or priority");
}

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

export function handlerFor(viewer: Viewer, linkKey: string): Handler {
  const gate = new Gate(linkKey, viewer.clock);
  let mirror: Mirror | undefined;
  const currentMirror = (): Mirror => (mirror = mirror?.isOpen ? mirror : new Mirror(viewer));

  /** A version names the scene, and then what was sent of it. If either is unchanged, nothing is sent. */
  async function sendView(
    response: ServerResponse,
    path: string,
    query: URLSearchParams,
    viewOf: ViewOf,
  ): Promise<void> {
    const source = currentMirror();
    const workedBeforeMs = source.workedMs;
    const events = path === JOB_PATH ? await (await source.scene()).contents.events() : [];
    const scene = await source.scene();
    const [sceneSeen, digestSeen] = (query.get("since") ?? "").split(".");
    const frame = (): string => JSON.stringify({ summary: scene.summary, view: viewOf(scene, query, events) });
    const body = sceneSeen === scene.version ? undefined : source.charge(frame);
    const digest =
      body === undefined ? digestSeen?.replace(/[^\w-]/g, "") : createHash("sha256").update(body).digest("base64url");
    response.setHeader("berth-now", viewer.clock.nowMs()).setHeader("berth-version", `${scene.version}.${digest}`);
    response.setHeader("server-timing", `work;dur=${(source.workedMs - workedBeforeMs).toFixed(1)}`);
    if (body === undefined || digest === digestSeen) response.writeHead(204).end();
    else send(response, 200, "application/json", body);
  }

  async function sendLog(response: ServerResponse, query: URLSearchParams): Promise<void> {
    const leaving = new AbortController();
    response.on("close", () => leaving.abort());
    const pod = { namespace: query.get("namespace") ?? "", name: query.get("pod") ?? "" };
    if (!pod.namespace || !pod.name) throw badRequest("name a namespace and a pod");
    const options = { container: query.get("container") ?? undefined, follow: true, tailLines: LOG_TAIL_LINES };
    const chunks = viewer.cluster.logs(pod, { ...options, signal: leaving.signal })[Symbol.asyncIterator]();
    // A refusal comes before the first chunk, while the status can still tell of it.
    const first = await chunks.next();
    response.writeHead(200, { "content-type": "text/plain; charset=utf-8" }).write(first.done ? "" : first.value);
    await pipeline({ [Symbol.asyncIterator]: () => chunks }, response);
  }

  async function obey(response: ServerResponse, query: URLSearchParams): Promise<void> {
    const [order, source] = [orderIn(query), currentMirror()];
    const item = (await source.scene()).itemFor(query.get("id") ?? "");
    if (item === undefined) return refuse(response, 404, "that job has gone");
    await steer(viewer.cluster, item, order);
    source.hurry();
    response.writeHead(204).end();
  }

  const route: Handler = async (request, response) => {
    if (!isFromOwnPage(request)) return refuse(response, 403, "the dashboard answers only its own page, on loopback");
    const [path = "", search] = (request.url ?? "").split("?", 2);
    const [query, call] = [new URLSearchParams(search), `${request.method} ${path}`];
    const [file, viewOf] = request.method === "GET" ? [FILES.get(path), VIEWS.get(path)] : [];
    if (file) return send(response, 200, file.type, await readFile(new URL(`web/${file.name}`, import.meta.url)));
    if (call === "POST /api/session") {
      const session = gate.admit(request, String(request.headers["berth-key"]));
      if (session === undefined) return refuse(response, 401, "that link has been used, or has expired");
      return send(response.setHeader("set-cookie", session.setCookie), 200, "text/plain", session.key);
    }
    if (!gate.knows(request)) return refuse(response, 401, "open a link from `berth ui`");
    if (viewOf) return sendView(response, path, query, viewOf);
    if (call === "GET /api/log") return sendLog(response, query);
    if (call === "POST /api/order") return obey(response, query);
    return refuse(response, 404, "not found");
  };

  return async (request, response) => {
    for (const [name, value] of HEADERS) response.setHeader(name, value);
    await route(request, response).catch((error: unknown) => {
      if (response.headersSent) return void response.destroy();
      // 401 is kept for the page's own session.
      refuse(response, error instanceof ApiError && error.code !== 401 ? error.code : 502, messageOf(error));
    });
  };
}
