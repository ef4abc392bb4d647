/**
 * Who may ask. Any user of the machine can reach loopback, and a browser sends its cookies to every port of a host.
 * So a session is a cookie together with a key that the page keeps in its origin's storage, and neither is enough.
 */
import type { IncomingMessage } from "node:http";
import type { Clock } from "../api/clock.ts";
import { isGoodToken, isSameSecret, newSecret } from "./links.ts";

/** With any port, for a tunnel's sake. A name that an outsider could point here is not among them. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/;

export function isFromOwnPage({ headers, method }: IncomingMessage): boolean {
  const { host = "", origin } = headers;
  return OWN_HOST.test(host) && (origin === undefined ? method === "GET" : origin === `http://${host}`);
}

const cookieNameFor = ({ socket }: IncomingMessage): string => `berth-${socket.localPort}`;

export class Gate {
  private readonly spent = new Set<string>();
  private readonly keysByCookie = new Map<string, string>();
  private readonly linkKey: string;
  private readonly clock: Clock;

  constructor(linkKey: string, clock: Clock) {
    this.linkKey = linkKey;
    this.clock = clock;
  }

  /** Spends a link's token. */
  admit(request: IncomingMessage, token: string): { readonly setCookie: string; readonly key: string } | undefined {
    if (this.spent.has(token) || !isGoodToken(this.linkKey, token, this.clock.nowMs())) return undefined;
    this.spent.add(token);
    const [cookie, key] = [newSecret(), newSecret()];
    this.keysByCookie.set(cookie, key);
    return { setCookie: `${cookieNameFor(request)}=${cookie}; Path=/api; HttpOnly; SameSite=Strict`, key };
  }

  knows(request: IncomingMessage): boolean {
    const prefix = `${cookieNameFor(request)}=`;
    return (request.headers.cookie ?? "").split(/;\s*/).some((pair) => {
      const key = pair.startsWith(prefix) && this.keysByCookie.get(pair.slice(prefix.length));
      return key && isSameSecret(String(request.headers["berth-key"]), key);
    });
  }
}
