/** Just enough of PEM and DER to check a signing request at once; the X.509 library is asynchronous and slow to load. */
import { constants, createPublicKey, verify, X509Certificate } from "node:crypto";

interface PemBlock {
  readonly label: string;
  readonly der: Buffer;
}

function pemBlocks(base64: string): PemBlock[] {
  const blocks = Buffer.from(base64, "base64")
    .toString()
    .matchAll(/^-----BEGIN ([^-\n]+)-----([^-]*)-----END \1-----/gm);
  return [...blocks].map(([, label = "", body = ""]) => ({ label, der: Buffer.from(body, "base64") }));
}

interface DerValue {
  readonly whole: Buffer;
  readonly content: Buffer;
}

/** The values that follow one another in the bytes. Throws if one is cut short. */
function derValues(bytes: Buffer = Buffer.alloc(0)): DerValue[] {
  const values: DerValue[] = [];
  for (let start = 0; start < bytes.length;) {
    const mark = bytes.readUInt8(start + 1);
    const lengthBytes = mark < 0x80 ? 0 : mark - 0x80;
    const contentStart = start + 2 + lengthBytes;
    const end = contentStart + (lengthBytes === 0 ? mark : bytes.readUIntBE(start + 2, lengthBytes));
    if (end > bytes.length) throw new RangeError("data truncated");
    values.push({ whole: bytes.subarray(start, end), content: bytes.subarray(contentStart, end) });
    start = end;
  }
  return values;
}

const membersOf = (value: DerValue | undefined): DerValue[] => derValues(value?.content);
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

/** Throws, saying why, unless this is a PEM request that its own key signed. */
export function readSigningRequest(base64: string): { readonly organizations: readonly string[] } {
  const [block] = pemBlocks(base64);
  if (block?.label !== "CERTIFICATE REQUEST") throw new Error("PEM block type must be CERTIFICATE REQUEST");
  const [info, algorithm, signature] = membersOf(derValues(block.der)[0]);
  const [, subject, publicKey] = membersOf(info);
  if (!info || !signature || !publicKey) throw new Error("not a PKCS #10 request");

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
  return { organizations: names.map((name) => membersOf(name)[1]?.content.toString() ?? "") };
}

/** Throws, saying why, unless this is one or more PEM certificates. */
export function readCertificates(base64: string): X509Certificate[] {
  const blocks = pemBlocks(base64);
  if (blocks.length === 0) throw new Error("must contain at least one CERTIFICATE PEM block");
  return blocks.map(({ label, der }) => {
    if (label !== "CERTIFICATE") throw new Error(`only CERTIFICATE PEM blocks are allowed, found "${label}"`);
    return new X509Certificate(der);
  });
}
