import { constants, createPublicKey, verify, X509Certificate } from "node:crypto";
import { type DerValue, derValues, membersOf, pemBlocks } from "../../der.ts";

const objectIdOf = (value: DerValue | undefined): string => membersOf(value)[0]?.content.toString("hex") ?? "";

const RSA_PSS = "2a864886f70d01010a";
const ORGANIZATION = "55040a";

/** By the encoded identifier of a signature algorithm, or of the digest that RSA-PSS names. */
const DIGESTS = new Map([
  ["2a864886f70d010105", "sha1"],
  ["2a864886f70d01010b", "sha256"],
  ["2a864886f70d01010c", "sha384"],
  ["2a864886f70d01010d", "sha512"],
  ["2a8648ce3d0401", "sha1"],
  ["2a8648ce3d040302", "sha256"],
  ["2a8648ce3d040303", "sha384"],
  ["2a8648ce3d040304", "sha512"],
  ["608648016503040201", "sha256"],
  ["608648016503040202", "sha384"],
  ["608648016503040203", "sha512"],
  ["2b6570", null],
]);

export interface SigningRequest {
  readonly organizations: readonly string[];
  /** Both in DER. */
  readonly subject: Buffer;
  readonly publicKey: Buffer;
}

/** Throws, saying why, unless this is a PEM request that its own key signed. */
export function readSigningRequest(base64: string): SigningRequest {
  const [block] = pemBlocks(Buffer.from(base64, "base64").toString());
  if (block?.label !== "CERTIFICATE REQUEST") throw new Error("PEM block type must be CERTIFICATE REQUEST");
  const [info, algorithm, signature] = membersOf(derValues(block.der)[0]);
  const [, subject, publicKey] = membersOf(info);
  if (!info || !signature || !subject || !publicKey) throw new Error("not a PKCS #10 request");

  const isPss = objectIdOf(algorithm) === RSA_PSS;
  const digest = DIGESTS.get(objectIdOf(isPss ? membersOf(membersOf(membersOf(algorithm)[1])[0])[0] : algorithm));
  if (digest === undefined) throw new Error("unsupported signature algorithm");
  const key = createPublicKey({ key: publicKey.whole, format: "der", type: "spki" });
  const padding = isPss ? constants.RSA_PKCS1_PSS_PADDING : undefined;
  // A bit string opens with its count of unused bits.
  if (!verify(digest, info.whole, { key, padding }, signature.content.subarray(1)))
    throw new Error("signature does not verify");

  const names = membersOf(subject)
    .flatMap(membersOf)
    .filter((name) => objectIdOf(name) === ORGANIZATION);
  const organizations = names.map((name) => membersOf(name)[1]?.content.toString() ?? "");
  return { organizations, subject: subject.whole, publicKey: publicKey.whole };
}

/** Throws, saying why, unless this is one or more PEM certificates. */
export function readCertificates(base64: string): X509Certificate[] {
  const blocks = pemBlocks(Buffer.from(base64, "base64").toString());
  if (blocks.length === 0) throw new Error("must contain at least one CERTIFICATE PEM block");
  return blocks.map(({ label, der }) => {
    if (label !== "CERTIFICATE") throw new Error(`only CERTIFICATE PEM blocks are allowed, found "${label}"`);
    return new X509Certificate(der);
  });
}
