import { createHash, createPublicKey, type KeyObject, randomBytes, X509Certificate } from "node:crypto";
import {
  caHashOf,
  type Invitation,
  JOINED_ANNOTATION,
  type JoinReply,
  type JoinRequest,
  LONGEST_INVITATION_SECONDS,
} from "../../../api/berth/joining.ts";
import { ApiError, badRequest, ignoreNotFound, isNotFound } from "../../../api/errors.ts";
import { isJsonObject } from "../../../api/json.ts";
import { selfLabelFault } from "../../../api/node-labels.ts";
import type { ObjectName, Stored } from "../../../api/object.ts";
import { nodes, secrets } from "../../../api/resources.ts";
import { formatTime } from "../../../api/time.ts";
import type { Secret } from "../../../api/types/core-v1.ts";
import { dnsLabel } from "../../../api/validation/names.ts";
import type { ServerContext } from "../../extension.ts";
import { certifyClient, type KeyPair } from "../certificates.ts";
import { subjectOfNode } from "./identity.ts";

const NAMESPACE = "kube-system";
const SECRET_TYPE = "berth.dev/join-token";

/** Only a digest is stored, so whoever reads the Secret cannot join with it. */
function recordOf(token: string): ObjectName {
  return { namespace: NAMESPACE, name: `join-token-${createHash("sha256").update(token).digest("hex")}` };
}

const isLive = ({ data }: Stored<Secret>, nowMs: number): boolean => Date.parse(atob(data?.expiration ?? "")) > nowMs;

export async function invite(
  { state, clock, clusterAs }: ServerContext,
  authority: KeyPair,
  body: unknown,
): Promise<Omit<Invitation, "urls">> {
  const seconds = isJsonObject(body) ? body.seconds : undefined;
  if (typeof seconds !== "number" || !(seconds >= 1 && seconds <= LONGEST_INVITATION_SECONDS))
    throw badRequest(`seconds: a token lasts from 1 to ${LONGEST_INVITATION_SECONDS} seconds`);
  const cluster = clusterAs();
  const stale = [...state.list(secrets, NAMESPACE)].filter(
    (secret) => secret.type === SECRET_TYPE && !isLive(secret, clock.nowMs()),
  );
  await Promise.all(stale.map(({ metadata }) => cluster.delete(secrets, metadata).catch(ignoreNotFound)));
  const token = randomBytes(16).toString("hex");
  const expiresAt = formatTime(clock.nowMs() + seconds * 1000);
  await cluster.create(secrets, {
    metadata: recordOf(token),
    type: SECRET_TYPE,
    data: { expiration: btoa(expiresAt) },
  });
  return { token, expiresAt, caHash: caHashOf(new X509Certificate(authority.cert).fingerprint256) };
}

function publicKeyOf(pem: unknown): KeyObject {
  try {
    const key = createPublicKey(String(pem));
    if (key.asymmetricKeyDetails?.namedCurve === "prime256v1") return key;
  } catch {
    // Refused below, in our own words.
  }
  throw badRequest("publicKey: must be a P-256 public key in PEM");
}

/** The pipeline checks the types and syntax of the labels and taints. */
function readRequest(body: unknown): JoinRequest {
  if (!isJsonObject(body) || typeof body.name !== "string" || !dnsLabel.test(body.name))
    throw badRequest("name: must be at most 63 lower-case letters, digits and dashes");
  for (const [key, value] of Object.entries(body.labels ?? {})) {
    const fault = selfLabelFault(body.name, key, String(value));
    if (fault) throw badRequest(`labels: ${fault}`);
  }
  return body as unknown as JoinRequest;
}

const badToken = (): ApiError =>
  new ApiError(401, "Unauthorized", "the token is wrong, used or expired; get another with `berth node invite`");

/** Trades a token for a Node and a certificate. The body is read only once the token is known to be good. */
export async function admitNode(
  { state, clock, clusterAs }: ServerContext,
  authority: KeyPair,
  token: string,
  readBody: () => Promise<unknown>,
): Promise<JoinReply> {
  const requireToken = (): void => {
    const record = state.get(secrets, recordOf(token));
    if (record?.type !== SECRET_TYPE || record.metadata.deletionTimestamp || !isLive(record, clock.nowMs()))
      throw badToken();
  };
  requireToken();
  const { name, labels, taints, publicKey: pem } = readRequest(await readBody());
  const publicKey = publicKeyOf(pem);
  const cluster = clusterAs();
  const wanted = {
    metadata: { name, labels, annotations: { [JOINED_ANNOTATION]: formatTime(clock.nowMs()) } },
    spec: { taints },
  };
  if (state.get(nodes, { name })) {
    const advice = `choose another with --node-name, or remove that one with \`kubectl delete node ${name}\``;
    throw new ApiError(409, "AlreadyExists", `the name ${name} is taken by a node; ${advice}`);
  }
  // A request that would be refused does not use up the token, and of two that race only one deletes it.
  await cluster.create(nodes, wanted, { dryRun: true });
  requireToken();
  await cluster.delete(secrets, recordOf(token)).catch((error: unknown) => {
    throw isNotFound(error) ? badToken() : error;
  });
  return { certificate: await certifyClient(authority, subjectOfNode(await cluster.create(nodes, wanted)), publicKey) };
}
