import { createHash } from "node:crypto";
import { canonicalJson } from "../../api/managed-fields/steps.ts";
import { NAME_ALPHABET } from "../../api/object.ts";

const LENGTH = 10;
const LONGEST_NAME = 253;

/** Names one revision of a template. The owner raises `collisionCount` when the name is taken. */
export function revisionHash(template: unknown, collisionCount = 0): string {
  const digest = createHash("sha256")
    .update(canonicalJson([template, collisionCount]))
    .digest();
  return Array.from(digest.subarray(0, LENGTH), (byte) => NAME_ALPHABET.charAt(byte % NAME_ALPHABET.length)).join("");
}

export function revisionName(ownerName: string, hash: string): string {
  return `${ownerName.slice(0, LONGEST_NAME - LENGTH - 1)}-${hash}`;
}
