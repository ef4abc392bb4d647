/** What a machine and the server say to each other when the machine joins, and afterwards. */
import type { Taint } from "../types/core-v1.ts";

export const INVITE_PATH = "/berth/invite";
export const JOIN_PATH = "/berth/join";
/** The TLS protocol name of the connection that an agent opens so that the server can call it. */
export const LINK_PROTOCOL = "berth-node-link.v1";
/** On the Node of a machine that has joined: when. */
export const JOINED_ANNOTATION = "berth.dev/joined";
export const LONGEST_INVITATION_SECONDS = 86_400;

export interface Invitation {
  readonly token: string;
  readonly expiresAt: string;
  /** `sha256:` and the digest of the authority's certificate. */
  readonly caHash: string;
  /** Where the server listens, the likeliest first. */
  readonly urls: readonly string[];
}

export interface JoinRequest {
  readonly name: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly taints?: readonly Taint[];
  /** In PEM. The private key stays on the machine. */
  readonly publicKey: string;
}

export interface JoinReply {
  readonly certificate: string;
}

/** Takes a fingerprint as Node prints it. */
export const caHashOf = (fingerprint256: string): string =>
  `sha256:${fingerprint256.replaceAll(":", "").toLowerCase()}`;
