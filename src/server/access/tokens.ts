import { createPrivateKey, createPublicKey, randomUUID } from "node:crypto";
import type { Clock } from "../../api/clock.ts";
import { lazy } from "../../api/lazy.ts";
import type { KubeObject, ObjectName, Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { nodes, pods, secrets, serviceAccounts } from "../../api/resources.ts";
import type { Secret, ServiceAccount } from "../../api/types/core-v1.ts";
import type { LatestState } from "../extension.ts";
import type { User } from "../request.ts";
import { AUTHENTICATED, serviceAccountGroups, serviceAccountName } from "./users.ts";

export const API_AUDIENCE = "https://kubernetes.default.svc";
const ALGORITHM = "ES256";
/** A token outlives the deletion time of what it is bound to by this much, as in Kubernetes. */
const DELETION_LEEWAY_MS = 60_000;
const MOST_REMEMBERED = 4096;

export interface Reference {
  readonly name: string;
  readonly uid: string;
}

/** What a token lasts only as long as. With a pod, the node is for information. */
export interface Bound {
  readonly pod?: Reference;
  readonly secret?: Reference;
  readonly node?: Reference;
}

interface Claims {
  readonly aud: readonly string[];
  readonly exp?: number;
  readonly jti: string;
  readonly "kubernetes.io": Bound & { readonly namespace: string; readonly serviceaccount: Reference };
}

export type Verdict = { readonly user: User; readonly audiences: readonly string[] } | { readonly error: string };

export const referenceTo = ({ metadata: { name, uid } }: Stored): Reference => ({ name, uid });

/** Signs and checks service-account tokens, which are JWTs in Kubernetes' layout. */
export class Tokens {
  private readonly state: LatestState;
  private readonly clock: Clock;
  private readonly tools;
  /** A signature is checked once; expiry and the bound objects are checked on every use. */
  private readonly verified = new Map<string, Claims>();

  constructor(state: LatestState, clock: Clock, privateKeyPem: string) {
    this.state = state;
    this.clock = clock;
    this.tools = lazy(async () => ({
      jose: await import("jose"),
      privateKey: createPrivateKey(privateKeyPem),
      publicKey: createPublicKey(privateKeyPem),
    }));
  }

  async sign(
    account: Stored<ServiceAccount>,
    audiences: readonly string[],
    bound: Bound,
    expiresAtMs?: number,
  ): Promise<string> {
    const { jose, privateKey } = await this.tools();
    const { namespace = "", name } = account.metadata;
    const now = Math.floor(this.clock.nowMs() / 1000);
    return new jose.SignJWT({
      iss: API_AUDIENCE,
      sub: serviceAccountName(namespace, name),
      aud: [...audiences],
      iat: now,
      nbf: now,
      exp: expiresAtMs && Math.floor(expiresAtMs / 1000),
      jti: randomUUID(),
      "kubernetes.io": { namespace, serviceaccount: referenceTo(account), ...bound },
    })
      .setProtectedHeader({ alg: ALGORITHM })
      .sign(privateKey);
  }

  /** The token of a `kubernetes.io/service-account-token` Secret, which lasts as long as the Secret. */
  signForSecret(account: Stored<ServiceAccount>, secret: Stored<Secret>): Promise<string> {
    return this.sign(account, [API_AUDIENCE], { secret: referenceTo(secret) });
  }

  async check(token: string, wanted: readonly string[] = [API_AUDIENCE]): Promise<Verdict> {
    const claims = this.verified.get(token) ?? (await this.verify(token));
    if (claims === undefined) return { error: "invalid bearer token" };
    if (claims.exp !== undefined && claims.exp * 1000 <= this.clock.nowMs())
      return { error: "service account token has expired" };
    const audiences = wanted.filter((audience) => claims.aud.includes(audience));
    if (audiences.length === 0)
      return {
        error: `token audiences ${JSON.stringify(claims.aud)} is invalid for the target audiences ${JSON.stringify(wanted)}`,
      };
    const { namespace, serviceaccount, pod, secret, node } = claims["kubernetes.io"];
    const isLive =
      this.exists(serviceAccounts, namespace, serviceaccount) &&
      this.exists(pods, namespace, pod) &&
      this.exists(secrets, namespace, secret) &&
      (pod !== undefined || this.exists(nodes, undefined, node));
    return isLive ? { user: userOf(claims), audiences } : { error: "service account token has been invalidated" };
  }

  private async verify(token: string): Promise<Claims | undefined> {
    const { jose, publicKey } = await this.tools();
    try {
      const { payload } = await jose.compactVerify(token, publicKey, { algorithms: [ALGORITHM] });
      const claims = JSON.parse(Buffer.from(payload).toString()) as Claims;
      if (this.verified.size >= MOST_REMEMBERED) this.verified.clear();
      this.verified.set(token, claims);
      return claims;
    } catch (error) {
      if (error instanceof jose.errors.JOSEError) return undefined;
      throw error;
    }
  }

  private exists(
    resource: Resource<KubeObject>,
    namespace: ObjectName["namespace"],
    reference: Reference | undefined,
  ): boolean {
    if (reference === undefined) return true;
    const metadata = this.state.get(resource, { namespace, name: reference.name })?.metadata;
    if (metadata?.uid !== reference.uid) return false;
    return (
      !metadata.deletionTimestamp || Date.parse(metadata.deletionTimestamp) + DELETION_LEEWAY_MS > this.clock.nowMs()
    );
  }
}

function userOf({ jti, "kubernetes.io": { namespace, serviceaccount, pod, node } }: Claims): User {
  const facts = {
    "credential-id": `JTI=${jti}`,
    "node-name": node?.name,
    "node-uid": node?.uid,
    "pod-name": pod?.name,
    "pod-uid": pod?.uid,
  };
  return {
    name: serviceAccountName(namespace, serviceaccount.name),
    uid: serviceaccount.uid,
    groups: [...serviceAccountGroups(namespace), AUTHENTICATED],
    extra: Object.fromEntries(
      Object.entries(facts).flatMap(([name, value]) =>
        value ? [[`authentication.kubernetes.io/${name}`, [value]]] : [],
      ),
    ),
  };
}
