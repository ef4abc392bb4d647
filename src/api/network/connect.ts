import { once } from "node:events";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";

export function timeoutError(timeoutMs: number): Error {
  return Object.assign(new Error(`no answer within ${timeoutMs / 1000} s`), { code: "ETIMEDOUT" });
}

/** Waits for a new socket to connect, and for its TLS handshake if it has one. */
export async function established<S extends Socket>(socket: S, timeoutMs: number): Promise<S> {
  const timer = setTimeout(() => socket.destroy(timeoutError(timeoutMs)), timeoutMs);
  await once(socket, socket instanceof TLSSocket ? "secureConnect" : "connect").finally(() => clearTimeout(timer));
  return socket.setNoDelay();
}
