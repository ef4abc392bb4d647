import "reflect-metadata";
import { createPrivateKey, KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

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

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;
const DEFAULT_VALID_MS = 3650 * DAY_MS;

export async function createAuthority(commonName: string): Promise<KeyPair> {
  const { publicKey, privateKey } = await generateKeys();
  const usage = new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true);
  const subject = nameOf({ commonName });
  const extensions = [new x509.BasicConstraintsExtension(true, 0, true), usage];
  const cert = await sign({ subject, publicKey, signingKey: privateKey, validMs: DEFAULT_VALID_MS, extensions });
  return { cert, key: exportKey(privateKey) };
}

export async function issueCertificate(authority: KeyPair, subject: Subject): Promise<KeyPair> {
  const { publicKey, privateKey } = await generateKeys();
  return {
    cert: await signLeaf(authority, nameOf(subject), publicKey, DEFAULT_VALID_MS, subject.hosts),
    key: exportKey(privateKey),
  };
}

/** A new key, and a request to certify it, both in PEM. */
export async function createSigningRequest(
  subject: Subject,
): Promise<{ readonly request: string; readonly key: string }> {
  const keys = await generateKeys();
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: nameOf(subject),
    keys,
    signingAlgorithm: ALGORITHM,
  });
  return { request: `${request.toString("pem")}\n`, key: exportKey(keys.privateKey) };
}

/** A client certificate for the request's subject and key. Whatever else the request asks for is left out. */
export function signClientRequest(authority: KeyPair, requestPem: string, validMs: number): Promise<string> {
  const { subjectName, publicKey } = new x509.Pkcs10CertificateRequest(requestPem);
  return signLeaf(authority, subjectName, publicKey, Math.min(validMs, DEFAULT_VALID_MS), undefined);
}

type PublicKey = webcrypto.CryptoKey | x509.PublicKey;

async function signLeaf(
  authority: KeyPair,
  subject: x509.Name,
  publicKey: PublicKey,
  validMs: number,
  hosts: readonly string[] | undefined,
): Promise<string> {
  const extensions: x509.Extension[] = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([hosts ? x509.ExtendedKeyUsage.serverAuth : x509.ExtendedKeyUsage.clientAuth]),
  ];
  if (hosts)
    extensions.push(
      new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
    );
  return sign({
    subject,
    publicKey,
    issuer: new x509.X509Certificate(authority.cert),
    signingKey: await importKey(authority.key),
    validMs,
    extensions,
  });
}

interface Order {
  readonly subject: x509.Name;
  readonly publicKey: PublicKey;
  /** Absent for a self-signed certificate. */
  readonly issuer?: x509.X509Certificate;
  readonly signingKey: webcrypto.CryptoKey;
  readonly validMs: number;
  readonly extensions: readonly x509.Extension[];
}

async function sign({ subject, publicKey, issuer, signingKey, validMs, extensions }: Order): Promise<string> {
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subjectName ?? subject,
    // TLS checks these against the real time, whatever clock the server runs on.
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + validMs),
    signingAlgorithm: ALGORITHM,
    publicKey,
    signingKey,
    // Strict verifiers, such as Python's, insist on the key identifiers.
    extensions: [
      ...extensions,
      await x509.SubjectKeyIdentifierExtension.create(publicKey),
      await x509.AuthorityKeyIdentifierExtension.create(issuer?.publicKey ?? publicKey),
    ],
  });
  return `${certificate.toString("pem")}\n`;
}

/** Typed values are taken literally; a bare string would be parsed for escapes. */
function nameOf({ commonName, organizations = [] }: Subject): x509.Name {
  return new x509.Name([
    ...organizations.map((utf8String) => ({ O: [{ utf8String }] })),
    { CN: [{ utf8String: commonName }] },
  ]);
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
}

function exportKey(key: webcrypto.CryptoKey): string {
  return KeyObject.from(key).export({ type: "sec1", format: "pem" }).toString();
}

function importKey(pem: string): Promise<webcrypto.CryptoKey> {
  return webcrypto.subtle.importKey(
    "pkcs8",
    createPrivateKey(pem).export({ type: "pkcs8", format: "der" }),
    ALGORITHM,
    false,
    ["sign"],
  );
}
