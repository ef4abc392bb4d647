/** X.509 certificates (RFC 5280) and requests for them (RFC 2986), with P-256 keys. */
import { createHash, createPrivateKey, generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";
import { der, derValues, membersOf, pemBlocks, pemText } from "../../api/der.ts";
import { readSigningRequest } from "../../api/kinds/certificates/pem.ts";
import { parseIp } from "../../api/network/ip.ts";

/** A certificate and its private key, both in PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export interface Subject {
  readonly commonName: string;
  readonly organizations?: readonly string[];
  /** Names and addresses that it may serve. Without any, it is a client's certificate. */
  readonly hosts?: readonly string[];
}

/** A name and a public key, both in DER. */
interface Party {
  readonly subject: Buffer;
  readonly publicKey: Buffer;
}

interface Signer extends Party {
  readonly privateKey: KeyObject;
}

const DAY_MS = 86_400_000;
const DEFAULT_VALID_MS = 3650 * DAY_MS;

const TAG = {
  boolean: 1,
  integer: 2,
  bits: 3,
  octets: 4,
  objectId: 6,
  utf8: 12,
  utcTime: 23,
  longTime: 24,
  sequence: 0x30,
  set: 0x31,
};
/** Context-specific tags, each within its own structure. */
const PLACE = {
  version: 0xa0,
  attributes: 0xa0,
  extensions: 0xa3,
  keyIdentifier: 0x80,
  dnsName: 0x82,
  ipAddress: 0x87,
};

const sequence = (...members: Buffer[]): Buffer => der(TAG.sequence, ...members);
const objectId = (hex: string): Buffer => der(TAG.objectId, Buffer.from(hex, "hex"));
const integer = (value: number): Buffer => der(TAG.integer, Buffer.of(value));
const TRUE = der(TAG.boolean, Buffer.of(0xff));

const ID = {
  commonName: objectId("550403"),
  organization: objectId("55040a"),
  subjectKeyIdentifier: objectId("551d0e"),
  keyUsage: objectId("551d0f"),
  alternativeNames: objectId("551d11"),
  basicConstraints: objectId("551d13"),
  authorityKeyIdentifier: objectId("551d23"),
  extendedKeyUsage: objectId("551d25"),
  serverAuth: objectId("2b06010505070301"),
  clientAuth: objectId("2b06010505070302"),
};
const ECDSA_WITH_SHA256 = sequence(objectId("2a8648ce3d040302"));

/** A bit string opens with its count of unused bits. */
const DIGITAL_SIGNATURE = der(TAG.bits, Buffer.of(7, 0b1000_0000));
const DIGITAL_SIGNATURE_AND_CERT_SIGN = der(TAG.bits, Buffer.of(2, 0b1000_0100));

const extension = (id: Buffer, value: Buffer): Buffer => sequence(id, der(TAG.octets, value));
const critical = (id: Buffer, value: Buffer): Buffer => sequence(id, TRUE, der(TAG.octets, value));

/** Reading a key back from PEM costs more than all else in issuing a certificate. */
const signers = new WeakMap<KeyPair, Signer>();

export async function createAuthority(commonName: string): Promise<KeyPair> {
  const self = newParty({ commonName });
  const extensions = [
    critical(ID.basicConstraints, sequence(TRUE, integer(0))),
    critical(ID.keyUsage, DIGITAL_SIGNATURE_AND_CERT_SIGN),
  ];
  const authority = { cert: certify(self, self, DEFAULT_VALID_MS, extensions), key: keyText(self) };
  signers.set(authority, self);
  return authority;
}

export async function issueCertificate(
  authority: KeyPair,
  subject: Subject,
  validMs = DEFAULT_VALID_MS,
): Promise<KeyPair> {
  const holder = newParty(subject);
  return { cert: certifyLeaf(authority, holder, validMs, subject.hosts), key: keyText(holder) };
}

/** A new key, and a request to certify it, both in PEM. */
export async function createSigningRequest(
  subject: Subject,
): Promise<{ readonly request: string; readonly key: string }> {
  const holder = newParty(subject);
  const info = sequence(integer(0), holder.subject, holder.publicKey, der(PLACE.attributes));
  return { request: pemText("CERTIFICATE REQUEST", signed(info, holder)), key: keyText(holder) };
}

/** A client certificate for the request's subject and key. Whatever else the request asks for is left out. */
export async function signClientRequest(authority: KeyPair, requestPem: string, validMs: number): Promise<string> {
  return certifyLeaf(authority, readSigningRequest(btoa(requestPem)), Math.min(validMs, DEFAULT_VALID_MS), undefined);
}

/** A client certificate for a key that its holder keeps. */
export async function certifyClient(authority: KeyPair, subject: Subject, publicKey: KeyObject): Promise<string> {
  return certifyLeaf(authority, partyOf(subject, publicKey), DEFAULT_VALID_MS, undefined);
}

function certifyLeaf(authority: KeyPair, holder: Party, validMs: number, hosts: readonly string[] | undefined): string {
  const extensions = [
    critical(ID.basicConstraints, sequence()),
    critical(ID.keyUsage, DIGITAL_SIGNATURE),
    extension(ID.extendedKeyUsage, sequence(hosts ? ID.serverAuth : ID.clientAuth)),
  ];
  if (hosts) extensions.push(extension(ID.alternativeNames, sequence(...hosts.map(alternativeName))));
  return certify(signers.get(authority) ?? signerOf(authority), holder, validMs, extensions);
}

function certify(issuer: Signer, holder: Party, validMs: number, extensions: readonly Buffer[]): string {
  const version3 = der(PLACE.version, integer(2));
  // The first byte keeps it positive and in its shortest form.
  const serialNumber = der(TAG.integer, Buffer.of(0x40), randomBytes(15));
  // TLS checks these against the real time, whatever clock the server runs on.
  const validity = sequence(time(Date.now() - DAY_MS), time(Date.now() + validMs));
  // Strict verifiers, such as Python's, insist on the key identifiers.
  const identifiers = [
    extension(ID.subjectKeyIdentifier, der(TAG.octets, keyIdentifierOf(holder))),
    extension(ID.authorityKeyIdentifier, sequence(der(PLACE.keyIdentifier, keyIdentifierOf(issuer)))),
  ];
  const all = der(PLACE.extensions, sequence(...extensions, ...identifiers));
  const body = sequence(
    version3,
    serialNumber,
    ECDSA_WITH_SHA256,
    issuer.subject,
    validity,
    holder.subject,
    holder.publicKey,
    all,
  );
  return pemText("CERTIFICATE", signed(body, issuer));
}

function signed(body: Buffer, { privateKey }: Signer): Buffer {
  return sequence(body, ECDSA_WITH_SHA256, der(TAG.bits, Buffer.of(0), sign("sha256", body, privateKey)));
}

function newParty(subject: Subject): Signer {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return { ...partyOf(subject, publicKey), privateKey };
}

function partyOf(subject: Subject, publicKey: KeyObject): Party {
  return { subject: nameOf(subject), publicKey: publicKey.export({ type: "spki", format: "der" }) };
}

function signerOf({ cert, key }: KeyPair): Signer {
  const [body] = membersOf(derValues(pemBlocks(cert)[0]?.der)[0]);
  const [subject, publicKey] = membersOf(body).slice(5);
  if (!subject || !publicKey) throw new Error("the authority's certificate cannot be read");
  return { subject: subject.whole, publicKey: publicKey.whole, privateKey: createPrivateKey(key) };
}

function keyText({ privateKey }: Signer): string {
  return privateKey.export({ type: "sec1", format: "pem" }).toString();
}

function nameOf({ commonName, organizations = [] }: Subject): Buffer {
  const part = (id: Buffer, text: string): Buffer => der(TAG.set, sequence(id, der(TAG.utf8, Buffer.from(text))));
  return sequence(...organizations.map((name) => part(ID.organization, name)), part(ID.commonName, commonName));
}

function alternativeName(host: string): Buffer {
  const ip = parseIp(host);
  if (!ip) return der(PLACE.dnsName, Buffer.from(host));
  return der(PLACE.ipAddress, Buffer.from(ip.value.toString(16).padStart(ip.family === 4 ? 8 : 32, "0"), "hex"));
}

function keyIdentifierOf({ publicKey }: Party): Buffer {
  const [, bits] = membersOf(derValues(publicKey)[0]);
  return createHash("sha1")
    .update(bits?.content.subarray(1) ?? "")
    .digest();
}

/** Years have two digits until 2050. */
function time(epochMs: number): Buffer {
  const text = new Date(epochMs).toISOString().replace(/[-:T]|\.\d+/g, "");
  return text < "2050" ? der(TAG.utcTime, Buffer.from(text.slice(2))) : der(TAG.longTime, Buffer.from(text));
}
