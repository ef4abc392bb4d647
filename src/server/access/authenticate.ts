import type { IncomingHttpHeaders } from "node:http";
import type { TLSSocket } from "node:tls";
import { ApiError } from "../../api/errors.ts";
import type { ServerContext } from "../extension.ts";
import type { User } from "../request.ts";
import { impersonate } from "./impersonation.ts";
import { AUTHENTICATED } from "./users.ts";

export function unauthorized(): ApiError {
  return new ApiError(401, "Unauthorized", "Unauthorized");
}

export function bearerTokenOf({ authorization = "" }: IncomingHttpHeaders): string | undefined {
  return /^bearer +(\S+)$/i.exec(authorization)?.[1];
}

/** Gives nothing for a caller without credentials, and throws for a bad token. */
export async function authenticate(
  { tokens, authorizer }: Pick<ServerContext, "tokens" | "authorizer">,
  certificateUser: User | undefined,
  headers: IncomingHttpHeaders,
): Promise<User | undefined> {
  let caller = certificateUser;
  const token = caller ? undefined : bearerTokenOf(headers);
  if (token !== undefined) {
    const verdict = await tokens.check(token);
    if ("error" in verdict) throw unauthorized();
    caller = verdict.user;
  }
  return caller && impersonate(authorizer, caller, headers);
}

/**
 * The holder of a client certificate that our authority signed: its common name, in its organizations.
 * A connection may outlast the certificate, so the result is asked again for each request.
 */
export function certificateHolder(socket: TLSSocket): () => User | undefined {
  const certificate = socket.authorized ? socket.getPeerCertificate() : undefined;
  // Node calls a resumed TLS 1.3 session authorized even if it never had a certificate.
  if (certificate?.subject === undefined) return () => undefined;
  const { subject, valid_to: validTo, fingerprint256 } = certificate;
  const { CN: name, O: groups = [] } = subject;
  if (typeof name !== "string" || name === "") return () => undefined;
  const credentialId = `X509SHA256=${fingerprint256.replaceAll(":", "").toLowerCase()}`;
  const user = {
    name,
    groups: [groups, AUTHENTICATED].flat(),
    extra: { "authentication.kubernetes.io/credential-id": [credentialId] },
  };
  const expiresAtMs = Date.parse(validTo);
  return () => (Date.now() <= expiresAtMs ? user : undefined);
}
