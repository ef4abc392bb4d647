/** How a machine joins a server, and what it keeps to prove that it has. */
import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import tls from "node:tls";
import { established } from "../../api/network/connect.ts";
import { caHashOf, JOIN_PATH, type JoinReply, type JoinRequest } from "../../api/berth/joining.ts";
import { type Clock, systemClock } from "../../api/clock.ts";
import type { UserEntry } from "../../client/kubeconfig.ts";
import { addressOf } from "../../client/remote/proxy.ts";
import { Requester } from "../../client/remote/requester.ts";

export interface Membership {
  readonly name: string;
  readonly server: string;
  /** These three are in PEM. */
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

export interface JoinLine {
  readonly server: string;
  readonly token: string;
  readonly caHash: string;
}

const CONNECT_TIMEOUT_MS = 10_000;

/** The link is a bare TLS connection that no proxy setting applies to, so requests go the same way. */
export function requesterFor(
  { server, ca }: Pick<Membership, "server" | "ca">,
  user: UserEntry,
  clock: Clock,
): Requester {
  const cluster = { server, "certificate-authority-data": btoa(ca) };
  // Berth has read its roles before it listens, so it needs no time to warm up.
  return new Requester({ cluster, user, namespace: "" }, clock, { env: {}, warmUpMs: 0 });
}

export async function dial(server: string, options: tls.ConnectionOptions): Promise<tls.TLSSocket> {
  const { host, port } = addressOf(new URL(server));
  const socket = tls.connect({ host, port, servername: isIP(host) ? undefined : host, ...options });
  return established(socket, CONNECT_TIMEOUT_MS);
}

export const hashOfAuthority = (pem: string): string => caHashOf(new X509Certificate(pem).fingerprint256);

/** Nothing is sent on this connection. Anyone can show the certificate, so the next one is verified against it. */
async function fetchAuthority({ server, caHash }: JoinLine): Promise<string> {
  const socket = await dial(server, { rejectUnauthorized: false });
  const issuer: tls.PeerCertificate | undefined = socket.getPeerCertificate(true).issuerCertificate;
  socket.destroy();
  if (issuer && caHashOf(issuer.fingerprint256) === caHash) return new X509Certificate(issuer.raw).toString();
  throw new Error("it is not the server that --ca-hash names, so the token was not sent");
}

export async function join(line: JoinLine, node: Omit<JoinRequest, "publicKey">): Promise<Membership> {
  const { server, token } = line;
  const ca = await fetchAuthority(line);
  const { publicKey, privateKey } = generateKeyPairSync("ec", {
    namedCurve: "P-256",
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  const requester = requesterFor({ server, ca }, { token }, systemClock);
  try {
    const reply = await requester.json<JoinReply>({ method: "POST", path: JOIN_PATH, body: { ...node, publicKey } });
    return { name: node.name, server, ca, cert: reply.certificate, key: privateKey };
  } finally {
    requester.close();
  }
}
