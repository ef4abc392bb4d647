import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { messageOf } from "../../api/errors.ts";
import { writePrivateFile } from "../../store/private-file.ts";
import { ADMINISTRATOR, MASTERS } from "./users.ts";
import { createAuthority, issueCertificate, type KeyPair, type Subject } from "./certificates.ts";

export interface Credentials {
  readonly authority: KeyPair;
  readonly server: KeyPair;
  readonly admin: KeyPair;
  /** The P-256 private key, in PEM, that signs service-account tokens. */
  readonly tokenKey: string;
}

const LOCAL_HOSTS = ["127.0.0.1", "::1", "localhost"];
const serverAt = (hosts: readonly string[]): Subject => ({
  commonName: "berth",
  hosts: [...new Set([...LOCAL_HOSTS, ...hosts])],
});

/**
 * Issued once for a data folder, so that its kubeconfigs outlive restarts. Without a folder nothing is kept.
 * The server's certificate alone is issued again, when it does not cover all of `hosts`.
 */
export async function loadCredentials(
  dataDir: string | undefined,
  hosts: readonly string[] = [],
): Promise<Credentials> {
  if (dataDir === undefined) return issueCredentials(hosts);
  const path = join(dataDir, "credentials.json");
  const save = (credentials: Credentials): Credentials => {
    writePrivateFile(path, JSON.stringify(credentials, undefined, 2));
    return credentials;
  };
  if (!existsSync(path)) return save(await issueCredentials(hosts));
  const stored = readCredentials(path);
  if (hosts.every((host) => covers(new X509Certificate(stored.server.cert), host))) return stored;
  return save({ ...stored, server: await issueCertificate(stored.authority, serverAt(hosts)) });
}

function covers(certificate: X509Certificate, host: string): boolean {
  return (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)) !== undefined;
}

function readCredentials(path: string): Credentials {
  try {
    const saved = JSON.parse(readFileSync(path, "utf8")) as Credentials;
    const pems = [saved.authority, saved.server, saved.admin].flatMap((pair?: KeyPair) => [pair?.cert, pair?.key]);
    if (![...pems, saved.tokenKey].every((pem) => typeof pem === "string"))
      throw new Error("a key or certificate is missing");
    // The listener would find a damaged key only at its first connection.
    createSecureContext({ ...saved.server, ca: saved.authority.cert });
    return saved;
  } catch (error) {
    throw new Error(
      `cannot read ${path}: ${messageOf(error)}; remove it to issue new credentials, which ends the old ones`,
      { cause: error },
    );
  }
}

async function issueCredentials(hosts: readonly string[]): Promise<Credentials> {
  const authority = await createAuthority("berth-ca");
  const [server, admin] = await Promise.all([
    issueCertificate(authority, serverAt(hosts)),
    issueCertificate(authority, { commonName: ADMINISTRATOR.name, organizations: [MASTERS] }),
  ]);
  const tokenKey = generateKeyPairSync("ec", { namedCurve: "P-256" })
    .privateKey.export({ type: "pkcs8", format: "pem" })
    .toString();
  return { authority, server, admin, tokenKey };
}
