import { createPrivateKey, generateKeyPairSync, type KeyObject, sign, verify, X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { messageOf } from "../../api/errors.ts";
import { CREDENTIALS_FILE } from "../../store/folder-layout.ts";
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
  const save = (credentials: Credentials): Credentials => {
    writePrivateFile(join(dataDir, CREDENTIALS_FILE), JSON.stringify(credentials, undefined, 2));
    return credentials;
  };
  const stored = readCredentials(dataDir);
  if (stored === undefined) return save(await issueCredentials(hosts));
  if (hosts.every((host) => covers(new X509Certificate(stored.server.cert), host))) return stored;
  return save({ ...stored, server: await issueCertificate(stored.authority, serverAt(hosts)) });
}

function covers(certificate: X509Certificate, host: string): boolean {
  return (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)) !== undefined;
}

/** A changed byte in a key would otherwise show only when somebody is turned away. */
function checkKey(name: string, key: string, publicKey: KeyObject = createPrivateKey(key)): void {
  const text = Buffer.from(name);
  if (!verify("sha256", text, publicKey, sign("sha256", text, key))) throw new Error(`the ${name} key is damaged`);
}

/** Nothing if the folder has none. Throws if they are damaged. */
export function readCredentials(dataDir: string): Credentials | undefined {
  const path = join(dataDir, CREDENTIALS_FILE);
  if (!existsSync(path)) return undefined;
  try {
    const saved = JSON.parse(readFileSync(path, "utf8")) as Credentials;
    const { authority, server, admin, tokenKey } = saved;
    const pems = [authority, server, admin].flatMap((pair?: KeyPair) => [pair?.cert, pair?.key]);
    if (![...pems, tokenKey].every((pem) => typeof pem === "string"))
      throw new Error("a key or certificate is missing");
    const issuer = new X509Certificate(authority.cert).publicKey;
    for (const [name, { cert, key }] of Object.entries({ authority, server, admin })) {
      const certificate = new X509Certificate(cert);
      if (!certificate.verify(issuer)) throw new Error(`the ${name} certificate is damaged`);
      checkKey(name, key, certificate.publicKey);
    }
    checkKey("token", tokenKey);
    return saved;
  } catch (error) {
    throw new Error(
      `cannot read ${path}: ${messageOf(error)}; restore a backup, or remove it to issue new credentials, which ends the old ones`,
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
