/** One-time links are signed, so that whoever may read a server's link key can make one without asking it. */
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";

export interface Door {
  readonly url: string;
  readonly linkKey: string;
}

const LINK_MS = 3_600_000;

export const newSecret = (): string => randomBytes(24).toString("base64url");

export function isSameSecret(given: string, expected: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

const signed = (linkKey: string, body: string): string =>
  `${body}.${createHmac("sha256", linkKey).update(body).digest("base64url").slice(0, 22)}`;

/** The token is in the fragment, which a browser sends to nobody and a link preview cannot spend. */
export function linkTo({ url, linkKey }: Door, nowMs: number): string {
  const body = `${Math.floor(nowMs + LINK_MS).toString(36)}.${randomBytes(3).toString("base64url")}`;
  return `${url}/#key=${signed(linkKey, body)}`;
}

export function isGoodToken(linkKey: string, token: string, nowMs: number): boolean {
  const [expiry = "", nonce = ""] = token.split(".");
  return isSameSecret(token, signed(linkKey, `${expiry}.${nonce}`)) && nowMs < Number.parseInt(expiry, 36);
}
