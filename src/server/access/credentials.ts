import { generateKeyPairSync } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../api/errors.ts";
import { writePrivateFile } from "../../store/private-file.ts";
import { ADMINISTRATOR, MASTERS } from "./users.ts";
import { createAuthority, issueCertificate, type KeyPair } from "./certificates.ts";

export interface Credentials {
  readonly authority: KeyPair;
  readonly server: KeyPair;
  readonly admin: KeyPair;
  /** The P-256 private key, in PEM, that signs service-account tokens. */
  readonly tokenKey: string;
}

/** Issued once for a data folder, so that its kubeconfigs outlive restarts. Without a folder nothing is kept. */
export async function loadCredentials(dataDir: string | undefined): Promise<Credentials> {
  if (dataDir === undefined) return issueCredentials();
  const path = join(dataDir, "credentials.json");
  if (!existsSync(path)) writePrivateFile(path, JSON.stringify(await issueCredentials(), undefined, 2));
  try {
    const saved = JSON.parse(readFileSync(path, "utf8")) as Credentials;
    const pems = [saved.authority, saved.server, saved.admin].flatMap((pair?: KeyPair) => [pair?.cert, pair?.key]);
    if (![...pems, saved.tokenKey].every((pem) => typeof pem === "string"))
      throw new Error("a key or certificate is missing");
    return saved;
  } catch (error) {
    throw new Error(
      `cannot read ${path}: ${messageOf(error)}; remove it to issue new credentials, which ends the old ones`,
      { cause: error },
    );
  }
}

async function issueCredentials(): Promise<Credentials> {
  const authority = await createAuthority("berth-ca");
  const [server, admin] = await Promise.all([
    issueCertificate(authority, { commonName: "berth", hosts: ["127.0.0.1", "::1", "localhost"] }),
    issueCertificate(authority, { commonName: ADMINISTRATOR.name, organizations: [MASTERS] }),
  ]);
  const tokenKey = generateKeyPairSync("ec", { namedCurve: "P-256" })
    .privateKey.export({ type: "pkcs8", format: "pem" })
    .toString();
  return { authority, server, admin, tokenKey };
}
