// Read back by two parsers that share no code with the writer: OpenSSL's and @peculiar/x509.
import "reflect-metadata";
import { createPrivateKey, X509Certificate } from "node:crypto";
import * as x509 from "@peculiar/x509";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  createAuthority,
  createSigningRequest,
  issueCertificate,
  signClientRequest,
} from "../../src/server/access/certificates.ts";

const authority = await createAuthority("test-ca");
const root = new X509Certificate(authority.cert);

test("an authority signs itself, and may sign only leaves", () => {
  expect([root.ca, root.verify(root.publicKey), root.subject]).toEqual([true, true, "CN=test-ca"]);
  expect(new x509.X509Certificate(authority.cert).getExtension(x509.BasicConstraintsExtension)).toMatchObject({
    critical: true,
    pathLength: 0,
  });
});

test.each([
  { hosts: undefined, usage: x509.ExtendedKeyUsage.clientAuth, names: undefined },
  {
    hosts: ["0.1.2.3", "::1", "example.com"],
    usage: x509.ExtendedKeyUsage.serverAuth,
    names: "IP Address:0.1.2.3, IP Address:0:0:0:0:0:0:0:1, DNS:example.com",
  },
])("a certificate for the hosts $hosts", async ({ hosts, usage, names }) => {
  const organizations = ["a,CN=root", "naïve 🚢".repeat(40)];
  const { cert, key } = await issueCertificate(authority, { commonName: "ann", organizations, hosts });
  const leaf = new X509Certificate(cert);
  expect([
    leaf.ca,
    leaf.checkIssued(root),
    leaf.verify(root.publicKey),
    leaf.checkPrivateKey(createPrivateKey(key)),
  ]).toEqual([false, true, true, true]);
  expect([leaf.keyUsage, leaf.subjectAltName]).toEqual([[usage], names]);
  const { subjectName } = new x509.X509Certificate(cert);
  expect([subjectName.getField("O"), subjectName.getField("CN")]).toEqual([organizations, ["ann"]]);
});

test.each(["2049-12-30", "2049-12-31", "2060-06-01"])(
  "a request signed on %s is valid for the day asked",
  async (day) => {
    vi.setSystemTime(new Date(day));
    onTestFinished(() => void vi.useRealTimers());
    const { request, key } = await createSigningRequest({ commonName: "bob" });
    expect(await new x509.Pkcs10CertificateRequest(request).verify()).toBe(true);
    const leaf = new X509Certificate(await signClientRequest(authority, request, 86_400_000));
    expect([leaf.subject, leaf.checkPrivateKey(createPrivateKey(key))]).toEqual(["CN=bob", true]);
    expect(Date.parse(leaf.validTo) - Date.parse(day)).toBe(86_400_000);
  },
);
