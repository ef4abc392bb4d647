import { createAuthority, issueCertificate, type KeyPair } from "../src/server/access/certificates.ts";

/** For 127.0.0.1. `cert` ends with the authority's, so it serves both to show and to trust. */
export async function loopbackCertificate(): Promise<KeyPair> {
  const authority = await createAuthority("loopback");
  const { cert, key } = await issueCertificate(authority, { commonName: "localhost", hosts: ["127.0.0.1"] });
  return { cert: cert + authority.cert, key };
}
