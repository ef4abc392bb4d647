import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { lazy } from "../../api/lazy.ts";

const MOST_CONNECTIONS = 16_384;
/** So that a server which is full of busy ones refuses quickly. */
const MOST_LOOKS_FOR_IDLE = 64;

/** Half of the files that the process may open are left to the store, the logs and the jobs. */
const defaultLimit = lazy(() => {
  const limits = process.platform === "linux" ? readFileSync("/proc/self/limits", "utf8") : "";
  const files = Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Infinity);
  return Math.min(MOST_CONNECTIONS, Math.floor(files / 2));
});

interface Connection {
  readonly socket: Socket;
  isBusy: () => boolean;
}

/** The same for a socket and for the TLS socket around it. */
const nameOf = (socket: Socket): string => `${socket.localAddress} ${socket.remoteAddress} ${socket.remotePort}`;

/** A listener's open connections. At the limit an idle one makes way, so those that only sit there lock nobody out. */
export class Connections {
  /** The oldest first, except that one which was found busy goes to the back. */
  private readonly open = new Map<string, Connection>();
  private readonly most: number | undefined;

  constructor(most?: number) {
    this.most = most;
  }

  /** False if there is no room, or if its client has gone already. */
  admit(socket: Socket): boolean {
    if (socket.remotePort === undefined) return false;
    const name = nameOf(socket);
    // A client that comes from the same port again is done with the earlier one.
    this.close(name);
    if (this.open.size >= (this.most ?? defaultLimit()) && !this.closeIdle()) return false;
    const connection: Connection = { socket, isBusy: () => false };
    this.open.set(name, connection);
    socket.once("close", () => this.open.get(name) === connection && this.open.delete(name));
    return true;
  }

  keepWhile(socket: Socket, isBusy: () => boolean): void {
    const connection = this.open.get(nameOf(socket));
    if (connection) connection.isBusy = isBusy;
  }

  closeAll(): void {
    for (const name of this.open.keys()) this.close(name);
  }

  private close(name: string): void {
    this.open.get(name)?.socket.destroy();
    this.open.delete(name);
  }

  private closeIdle(): boolean {
    let looks = 0;
    for (const [name, connection] of this.open) {
      if (!connection.isBusy()) {
        this.close(name);
        return true;
      }
      this.open.delete(name);
      this.open.set(name, connection);
      if (++looks === MOST_LOOKS_FOR_IDLE) break;
    }
    return false;
  }
}
