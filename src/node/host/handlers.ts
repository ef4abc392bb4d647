/** Carries out one probe or hook. */
import { get, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { addAbortSignal } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import { type Clock, sleep } from "../../api/clock.ts";
import type { Handler } from "../../api/containers.ts";
import { hostAndPort } from "../../api/network/address.ts";
import type { Container, HTTPGetAction, TCPSocketAction } from "../../api/types/core-v1.ts";
import { open } from "./ports.ts";
import type { Entrance } from "./streams.ts";

export interface Target extends Entrance {
  readonly clock: Clock;
  /** Connects to one of the pod's ports. */
  dial(port: number): Promise<Socket>;
}

const MOST_OUTPUT_CHARACTERS = 1024;
/** For the last of a failed command's output to arrive. */
const OUTPUT_WAIT_MS = 20;
const MOST_REDIRECTS = 10;
/** A HealthCheckResponse whose status is SERVING. */
const SERVING = Buffer.of(8, 1);
const GRPC_HEADER_BYTES = 5;

function portOf({ ports }: Container, port: number | string): number {
  const number =
    typeof port === "number" ? port : (ports?.find(({ name }) => name === port)?.containerPort ?? Number(port));
  if (!number) throw new Error(`the container has no port named ${JSON.stringify(port)}`);
  return number;
}

/** Closed when the signal aborts. */
async function dial(target: Target, { host, port }: TCPSocketAction, signal: AbortSignal): Promise<Socket> {
  const number = portOf(target.container, port);
  return addAbortSignal(signal, await (host ? open(host, number) : target.dial(number)));
}

async function runCommand(target: Target, command: readonly string[], signal: AbortSignal): Promise<void> {
  const { stdin, stdout, stderr, exitCode } = await target.visit(command, { stdin: false, tty: false }, signal);
  stdin.end();
  let output = "";
  for (const stream of [stdout, stderr])
    stream
      .setEncoding("utf8")
      .on("data", (text: string) => (output = (output + text).slice(0, MOST_OUTPUT_CHARACTERS)));
  const code = await exitCode;
  if (code === 0) return;
  await pause(OUTPUT_WAIT_MS);
  throw new Error(`${command[0]} exited with ${code}${output && `: ${output.trim()}`}`);
}

/** Like the kubelet, it checks no certificate, and follows redirects only within the same server. */
async function httpStatus(target: Target, action: HTTPGetAction, signal: AbortSignal): Promise<number> {
  const { scheme = "HTTP", host = "localhost", port, path = "/", httpHeaders = [] } = action;
  const origin = `${scheme.toLowerCase()}://${hostAndPort(host, portOf(target.container, port))}`;
  const given = httpHeaders.map(({ name, value }) => [name.toLowerCase(), value]);
  let url = new URL(origin + (path.startsWith("/") ? path : `/${path}`));
  const headers = { host: url.host, "user-agent": "kube-probe/berth", accept: "*/*", ...Object.fromEntries(given) };
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const socket = await dial(target, action, signal);
    const createConnection = (): Socket =>
      scheme === "HTTPS" ? connectTls({ socket, rejectUnauthorized: false }) : socket;
    const reply = await new Promise<IncomingMessage>((resolve, reject) =>
      get({ path: url.pathname + url.search, headers, signal, createConnection }, resolve).on("error", reject),
    );
    const {
      statusCode = 0,
      headers: { location },
    } = reply.on("error", () => {}).resume();
    const next = location && statusCode >= 300 && statusCode < 400 ? new URL(location, url) : undefined;
    if (next?.origin !== url.origin) return statusCode;
    url = next;
  }
  throw new Error(`stopped after ${MOST_REDIRECTS} redirects`);
}

async function checkGrpc(socket: Socket, service: string, signal: AbortSignal): Promise<void> {
  const [{ connect: connectHttp2 }, { default: protobuf }] = await Promise.all([
    import("node:http2"),
    import("protobufjs/minimal.js"),
  ]);
  const message = protobuf.Writer.create().uint32(10).string(service).finish();
  const header = Buffer.alloc(GRPC_HEADER_BYTES);
  header.writeUInt32BE(message.length, 1);
  const session = connectHttp2("http://localhost", { createConnection: () => socket }).on("error", () => {});
  try {
    const head = {
      ":method": "POST",
      ":path": "/grpc.health.v1.Health/Check",
      "content-type": "application/grpc",
      te: "trailers",
    };
    const stream = session.request(head, { signal }).end(Buffer.concat([header, message]));
    const [reply] = await stream.take(1).toArray();
    if (!(reply instanceof Buffer) || !reply.subarray(GRPC_HEADER_BYTES).equals(SERVING))
      throw new Error("the service is not SERVING");
  } finally {
    session.destroy();
  }
}

/** Throws if it fails. The signal ends it, and whatever connection it has left open. */
export async function runHandler(target: Target, handler: Handler, signal: AbortSignal): Promise<void> {
  const { exec, httpGet, tcpSocket, grpc } = handler;
  if (exec) await runCommand(target, exec.command ?? [], signal);
  else if (handler.sleep) await sleep(target.clock, Number(handler.sleep.seconds) * 1000, signal);
  else if (grpc) await checkGrpc(await dial(target, grpc, signal), grpc.service ?? "", signal);
  else if (tcpSocket) await dial(target, tcpSocket, signal);
  else if (httpGet) {
    const status = await httpStatus(target, httpGet, signal);
    // A hook has done its work once the request has been answered.
    const isProbe = handler.periodSeconds !== undefined;
    if (isProbe && (status < 200 || status >= 400)) throw new Error(`HTTP probe failed with statuscode: ${status}`);
  }
}
