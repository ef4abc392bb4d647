/** ConfigMap and Secret. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { isJsonObject, jsonEqual, setOwn } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import { configMaps, secrets } from "../../resources.ts";
import type { ConfigMap, Secret } from "../../types/core-v1.ts";
import { configKey } from "../../validation/names.ts";
import { immutable, type Rule } from "../../validation/rules.ts";
import { ACCOUNT_NAME_ANNOTATION, TOKEN_SECRET_TYPE } from "../../well-known.ts";
import { ageColumn, nameColumn } from "./columns.ts";

type Data = Readonly<Record<string, string>>;
const MAX_BYTES = 1024 * 1024;

/** Returns the size of the values. */
function validateKeys(data: Data | undefined, encoding: BufferEncoding, at: FieldPath): number {
  let bytes = 0;
  for (const key in data) {
    configKey(key, at.at(key));
    bytes += Buffer.byteLength(data[key] ?? "", encoding);
  }
  return bytes;
}

function validateSealed(object: Omit<ConfigMap, "metadata">, old: Omit<ConfigMap, "metadata">, at: FieldPath): void {
  if (!old.immutable) return;
  for (const member of ["immutable", "data", "binaryData"] as const)
    if (!jsonEqual(object[member], old[member]))
      at.child(member).forbidden("field is immutable when `immutable` is set");
}

const countOf = (data: Data | undefined): number => Object.keys(data ?? {}).length;

export const configMapKind = defineKind<ConfigMap>({
  ...builtIn(configMaps),
  validate({ data, binaryData }, at) {
    const bytes =
      validateKeys(data, "utf8", at.child("data")) + validateKeys(binaryData, "base64", at.child("binaryData"));
    if (bytes > MAX_BYTES) at.child("[]").tooLong(MAX_BYTES);
    for (const key in binaryData)
      if (data && Object.hasOwn(data, key))
        at.child("data").at(key).invalid(key, "duplicate of key present in binaryData");
  },
  validateUpdate: validateSealed,
  columns: [
    nameColumn,
    { name: "Data", value: ({ data, binaryData }) => countOf(data) + countOf(binaryData) },
    ageColumn,
  ],
});

function holdsJsonObject(base64: string): boolean {
  try {
    return isJsonObject(JSON.parse(Buffer.from(base64, "base64").toString()) ?? {});
  } catch {
    return false;
  }
}

function needsKeys(...keys: readonly string[]): Rule<Secret> {
  return ({ data }, at) => {
    for (const key of keys) if (data?.[key] === undefined) at.child("data").at(key).required();
  };
}

function needsJson(key: string): Rule<Secret> {
  return ({ data }, at) => {
    const content = data?.[key];
    if (content === undefined) at.child("data").at(key).required();
    else if (!holdsJsonObject(content))
      at.child("data").at(key).invalid("<secret contents redacted>", "must be a JSON object");
  };
}

const RULE_OF_TYPE = new Map<string | undefined, Rule<Secret>>([
  [
    TOKEN_SECRET_TYPE,
    ({ metadata }, at) => {
      if (!metadata.annotations?.[ACCOUNT_NAME_ANNOTATION])
        at.child("metadata").child("annotations").at(ACCOUNT_NAME_ANNOTATION).required();
    },
  ],
  ["kubernetes.io/dockercfg", needsJson(".dockercfg")],
  ["kubernetes.io/dockerconfigjson", needsJson(".dockerconfigjson")],
  [
    "kubernetes.io/basic-auth",
    (secret, at) => {
      if ((secret.data?.["username"] ?? secret.data?.["password"]) === undefined)
        needsKeys("username", "password")(secret, at);
    },
  ],
  [
    "kubernetes.io/ssh-auth",
    ({ data }, at) => {
      if (!data?.["ssh-privatekey"]) at.child("data").at("ssh-privatekey").required();
    },
  ],
  ["kubernetes.io/tls", needsKeys("tls.crt", "tls.key")],
]);

function keyPairWarnings({ type, data }: Secret): string[] {
  if (type !== "kubernetes.io/tls") return [];
  const pem = (key: string): Buffer => Buffer.from(data?.[key] ?? "", "base64");
  try {
    const matches = new X509Certificate(pem("tls.crt")).checkPrivateKey(
      createPrivateKey({ key: pem("tls.key"), passphrase: "" }),
    );
    return matches ? [] : ["tls: private key does not match public key"];
  } catch {
    return ["tls: failed to find a PEM certificate in tls.crt and a PEM private key in tls.key"];
  }
}

export const secretKind = defineKind<Secret>({
  ...builtIn(secrets),
  defaults(secret) {
    secret.type ||= "Opaque";
    if (!secret.stringData) return;
    const data = { ...secret.data };
    for (const [key, text] of Object.entries(secret.stringData))
      setOwn(data, key, Buffer.from(text).toString("base64"));
    if (countOf(data) > 0) secret.data = data;
    delete secret.stringData;
  },
  validate(secret, at) {
    if (validateKeys(secret.data, "base64", at.child("data")) > MAX_BYTES) at.child("data").tooLong(MAX_BYTES);
    RULE_OF_TYPE.get(secret.type)?.(secret, at);
  },
  validateUpdate(secret, old, at) {
    immutable(secret.type, old.type, at.child("type"));
    validateSealed(secret, old, at);
  },
  warnings: keyPairWarnings,
  selectableFields: { type: ({ type }) => type ?? "" },
  columns: [
    nameColumn,
    { name: "Type", value: ({ type }) => type ?? "" },
    { name: "Data", value: ({ data }) => countOf(data) },
    ageColumn,
  ],
});
