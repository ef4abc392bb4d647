import type { IncomingHttpHeaders } from "node:http";
import type { TLSSocket } from "node:tls";
import type { User } from "../request.ts";

/** Gives nothing for a caller without credentials, and throws `Unauthorized` for bad ones. */
export type Authenticate = (
  certificateUser: User | undefined,
  headers: IncomingHttpHeaders,
) => User | undefined | Promise<User | undefined>;

/** The holder of a client certificate that our authority signed: its common name, in its organizations. */
export function certificateUserOf(socket: TLSSocket): User | undefined {
  if (!socket.authorized) return undefined;
  const { CN: name, O: groups = [] } = socket.getPeerCertificate().subject;
  return typeof name === "string" ? { name, groups: [groups, "system:authenticated"].flat() } : undefined;
}
