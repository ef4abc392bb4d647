import { readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import type { Clock } from "../../api/clock.ts";
import { DEFAULT_FIELD_MANAGER } from "../cluster.ts";
import { type Context, pemOf, type UserEntry } from "../kubeconfig.ts";

/** What proves who the caller is, and until when. */
export interface Proof {
  readonly authorization?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  readonly staleAtMs: number;
}

export interface Identity extends Proof {
  readonly headers: OutgoingHttpHeaders;
}

/** Kubernetes replaces a pod's token well before it expires. */
const FILE_LIFE_MS = 60_000;

export const hasSameCertificate = (a: Proof, b: Proof): boolean => a.cert === b.cert && a.key === b.key;

function headersOf(user: UserEntry, { authorization }: Proof): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = { "user-agent": DEFAULT_FIELD_MANAGER };
  if (authorization) headers.authorization = authorization;
  if (user.as) headers["impersonate-user"] = user.as;
  if (user["as-uid"]) headers["impersonate-uid"] = user["as-uid"];
  if (user["as-groups"]?.length) headers["impersonate-group"] = [...user["as-groups"]];
  for (const [name, values] of Object.entries(user["as-user-extra"] ?? {}))
    headers[`impersonate-extra-${encodeURIComponent(name).toLowerCase()}`] = [...values];
  return headers;
}

/** The kubeconfig's user. Files are read again each minute, and a plugin is run again when its credential expires. */
export class Credentials {
  private identity: Identity | undefined;
  private renewal: Promise<Identity> | undefined;
  private fileToken: string | undefined;
  private readonly context: Context;
  private readonly clock: Clock;
  private readonly env: NodeJS.ProcessEnv;
  private readonly signal: AbortSignal;

  constructor(context: Context, clock: Clock, env: NodeJS.ProcessEnv, signal: AbortSignal) {
    this.context = context;
    this.clock = clock;
    this.env = env;
    this.signal = signal;
  }

  get fresh(): Identity | undefined {
    return this.identity && this.clock.nowMs() < this.identity.staleAtMs ? this.identity : undefined;
  }

  /** Requests that ask at the same time share one run of the plugin. */
  renew(): Promise<Identity> {
    return (this.renewal ??= this.prove()
      .then((proof) => (this.identity = { ...proof, headers: headersOf(this.context.user, proof) }))
      .finally(() => (this.renewal = undefined)));
  }

  /** The server has refused this identity. Returns whether there is another to try. */
  async replace(refused: Identity): Promise<boolean> {
    if (this.identity === refused) this.identity = undefined;
    const next = this.fresh ?? (await this.renew());
    return next.authorization !== refused.authorization || !hasSameCertificate(next, refused);
  }

  private async prove(): Promise<Proof> {
    const { user, cluster } = this.context;
    const bearer = this.readTokenFile() ?? user.token;
    const login = user.username && Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
    const authorization = bearer ? `Bearer ${bearer}` : login && `Basic ${login}`;
    const cert = pemOf(user["client-certificate-data"], user["client-certificate"])?.toString();
    const key = pemOf(user["client-key-data"], user["client-key"])?.toString();
    // As in kubectl, a credential that is given outright wins over the plugin.
    if (authorization || cert || !user.exec)
      return { authorization, cert, key, staleAtMs: this.clock.nowMs() + FILE_LIFE_MS };
    return (await import("./exec-plugin.ts")).runPlugin(user.exec, cluster, this.env, this.signal);
  }

  /** While the file is being replaced, the token last read stands. */
  private readTokenFile(): string | undefined {
    const { tokenFile, token } = this.context.user;
    if (!tokenFile) return undefined;
    try {
      this.fileToken = readFileSync(tokenFile, "utf8").trim() || this.fileToken;
    } catch (error) {
      if (!this.fileToken && !token) throw error;
    }
    if (!this.fileToken && !token) throw new Error(`the token file ${tokenFile} is empty`);
    return this.fileToken;
  }
}
