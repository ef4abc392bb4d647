import { formatAge } from "../../duration.ts";
import { messageOf } from "../../errors.ts";
import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { defineKind } from "../../kind.ts";
import { certificateSigningRequests } from "../../resources.ts";
import { formatTime } from "../../time.ts";
import type {
  CertificateSigningRequest as SigningRequest,
  CertificateSigningRequestCondition as Condition,
  CertificateSigningRequestSpec,
} from "../../types/certificates-v1.ts";
import { dnsLabel, dnsSubdomain, pathSegment } from "../../validation/names.ts";
import {
  absentAs,
  all,
  atLeast,
  each,
  fields,
  maxBytes,
  must,
  oneOf,
  required,
  type Rule,
  unique,
  uniqueBy,
} from "../../validation/rules.ts";
import { filteredFacet, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { readCertificates, readSigningRequest } from "./pem.ts";

const USAGES = [
  "any",
  "cert sign",
  "client auth",
  "code signing",
  "content commitment",
  "crl sign",
  "data encipherment",
  "decipher only",
  "digital signature",
  "email protection",
  "encipher only",
  "ipsec end system",
  "ipsec tunnel",
  "ipsec user",
  "key agreement",
  "key encipherment",
  "microsoft sgc",
  "netscape sgc",
  "ocsp signing",
  "s/mime",
  "server auth",
  "signing",
  "timestamping",
];

function readableBy(read: (base64: string) => unknown): Rule<string> {
  return (base64, at) => {
    try {
      read(base64);
    } catch (error) {
      at.invalid("<PEM data>", messageOf(error));
    }
  };
}

const signerName: Rule<string> = (name, at) => {
  const [domain = "", path, ...extra] = name.split("/");
  if (path === undefined || extra.length > 0)
    return at.invalid(name, "must be a fully qualified domain and path of the form 'example.com/signer-name'");
  maxBytes(253)(domain, at);
  const badLabel = domain.split(".").find((label) => !dnsLabel.test(label));
  if (badLabel !== undefined) dnsLabel(badLabel, at);
  if (!domain.includes(".")) at.invalid(domain, "should be a domain with at least two segments separated by dots");
  const badSegment = path.split(".").find((segment) => !dnsSubdomain.test(segment));
  if (badSegment !== undefined) dnsSubdomain(badSegment, at);
  maxBytes(571)(name, at);
};

const requestSpec = fields<CertificateSigningRequestSpec>({
  request: absentAs("", readableBy(readSigningRequest)),
  usages: required(all<readonly string[]>(each(oneOf(...USAGES)), unique)),
  signerName: required(
    all(
      signerName,
      must(
        (name) => name !== "kubernetes.io/legacy-unknown",
        "the legacy signerName is not allowed via this API version",
      ),
    ),
  ),
  expirationSeconds: atLeast(600, "may not specify a duration less than 600 seconds (10 minutes)"),
});

const VERDICTS = ["Approved", "Denied"];
const PERMANENT = [...VERDICTS, "Failed"];

const conditionsOf = ({ status }: SigningRequest): readonly Condition[] => status?.conditions ?? [];
const ofType = (list: readonly Condition[], type: string): Condition[] => list.filter((one) => one.type === type);

const conditions = all<readonly Condition[]>(
  each(
    fields<Condition>({ type: required() }, ({ type, status }, at) =>
      required(PERMANENT.includes(type) ? oneOf("True") : oneOf("False", "True", "Unknown"))(
        status,
        at.child("status"),
      ),
    ),
  ),
  uniqueBy("type"),
  must(
    (list) => !VERDICTS.every((type) => ofType(list, type).length > 0),
    "Approved and Denied conditions are mutually exclusive",
  ),
);

function validateConditions(
  request: SigningRequest,
  old: SigningRequest,
  root: FieldPath,
  cannotAdd: readonly string[],
): void {
  const at = root.child("status").child("conditions");
  conditions(conditionsOf(request), at);
  for (const type of PERMANENT) {
    const added = ofType(conditionsOf(request), type).length - ofType(conditionsOf(old), type).length;
    if (added < 0) at.forbidden(`updates may not remove a condition of type "${type}"`);
    if (added > 0 && cannotAdd.includes(type)) at.forbidden(`updates may not add a condition of type "${type}"`);
  }
}

function stamped(list: readonly Condition[], old: SigningRequest, nowMs: number): Condition[] | undefined {
  if (list.length === 0) return undefined;
  return list.map((condition) => {
    const before = ofType(conditionsOf(old), condition.type).find(({ status }) => status === condition.status);
    return {
      ...condition,
      lastUpdateTime: condition.lastUpdateTime ?? formatTime(nowMs),
      lastTransitionTime: condition.lastTransitionTime ?? before?.lastTransitionTime ?? formatTime(nowMs),
    };
  });
}

/** For signers: the certificate, and any condition but the verdict. */
const status = filteredFacet<SigningRequest>(
  (incoming, old, nowMs) => {
    const kept = conditionsOf(incoming).map(
      (one) => (VERDICTS.includes(one.type) && ofType(conditionsOf(old), one.type)[0]) || one,
    );
    return { status: { ...incoming.status, conditions: stamped(kept, old, nowMs) } };
  },
  (request, old, root) => {
    validateConditions(request, old, root, VERDICTS);
    const [issued, before] = [request.status?.certificate, old.status?.certificate];
    if (issued === before) return;
    const at = root.child("status").child("certificate");
    if (issued) readableBy(readCertificates)(issued, at);
    if (before) at.forbidden("updates may not modify existing certificate content");
  },
);

const approval = filteredFacet<SigningRequest>(
  (incoming, old, nowMs) => ({ status: { ...old.status, conditions: stamped(conditionsOf(incoming), old, nowMs) } }),
  (request, old, root) => validateConditions(request, old, root, []),
);

function describeState(request: SigningRequest): string {
  const has = (type: string): boolean => ofType(conditionsOf(request), type).length > 0;
  const verdict = VERDICTS.find(has) ?? "Pending";
  return [verdict, has("Failed") && "Failed", request.status?.certificate && "Issued"].filter(Boolean).join(",");
}

export const signingRequestKind = defineKind<SigningRequest>({
  ...builtIn(certificateSigningRequests),
  nameFaults: pathSegment.faults,
  prepareUpdate(request, old) {
    Object.assign(request, { spec: old.spec });
  },
  validate: validateSpec(requestSpec),
  unowned: ["spec", "status"],
  facets: { status, approval },
  selectableFields: { "spec.signerName": ({ spec }) => spec.signerName },
  columns: [
    nameColumn,
    ageColumn,
    { name: "SignerName", value: ({ spec }) => spec.signerName },
    { name: "Requestor", value: ({ spec }) => spec.username ?? "" },
    {
      name: "RequestedDuration",
      value: ({ spec }) => (spec.expirationSeconds === undefined ? "<none>" : formatAge(spec.expirationSeconds * 1000)),
    },
    { name: "Condition", value: describeState },
  ],
});
