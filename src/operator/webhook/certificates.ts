import { ignoreAlreadyExists } from "../../api/errors.ts";
import { isJsonObject } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { mutatingWebhookConfigurations, secrets, validatingWebhookConfigurations } from "../../api/resources.ts";
import type { ValidatingWebhookConfiguration, WebhookClientConfig } from "../../api/types/admissionregistration-v1.ts";
import type { Secret } from "../../api/types/core-v1.ts";
import { Informer } from "../../client/informer.ts";
import { addressOf } from "../../client/remote/proxy.ts";
import type { Runtime } from "../../client/runtime.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";
import { WEBHOOK_NAME } from "../names.ts";

/** A serving certificate, its key, and the authority that signed it and nothing else, in PEM. */
export interface Issue {
  readonly cert: string;
  readonly key: string;
  readonly authority: string;
}

export type Issuer = (hosts: readonly string[], validMs: number) => Promise<Issue>;

interface Generation extends Issue {
  readonly hosts: string;
  readonly issuedAtMs: number;
}

/** What the Secret holds. API servers trust all three, and `current` is served. */
interface Generations {
  readonly previous?: Generation | undefined;
  readonly current: Generation;
  readonly next?: Generation | undefined;
}

type Configuration = Pick<ValidatingWebhookConfiguration, "metadata" | "webhooks">;

const DAY_MS = 86_400_000;
const VALID_MS = 90 * DAY_MS;
const RENEW_AFTER_MS = 60 * DAY_MS;
/** Long enough for every API server to have learnt of the next authority. */
const ANNOUNCED_MS = 600_000;
const SECRET_KEY = "certificates.json";
const CONFIGURATIONS: readonly Resource<Configuration>[] = [
  mutatingWebhookConfigurations,
  validatingWebhookConfigurations,
];

const hostOf = ({ url, service }: WebhookClientConfig): string =>
  url ? addressOf(new URL(url)).host : `${service?.name}.${service?.namespace}.svc`;

const bundleOf = ({ previous, current, next }: Generations): string =>
  btoa([previous, current, next].map((generation) => generation?.authority ?? "").join(""));

/** A Secret that has been damaged counts as empty. */
function generationsIn(secret: Secret | undefined): Generations | undefined {
  try {
    const stored = JSON.parse(atob(secret?.data?.[SECRET_KEY] ?? "")) as Generations;
    return isJsonObject(stored.current) ? stored : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Issues the webhook's certificate, has the API server trust it, and replaces it without a failed call.
 * Every replica does this, leader or not: each write is conditional, so they agree.
 */
export class CertificateKeeper {
  /** The certificate that is served is one that the configurations trust. */
  isReady = false;
  private readonly secret: Informer<Secret>;
  private readonly configurations: ReadonlyMap<Resource<Configuration>, Informer<Configuration>>;
  private readonly runtime: Runtime;
  private readonly name: { readonly namespace: string; readonly name: string };
  private readonly issue: Issuer;
  private readonly serve: (issue: Issue) => void;

  constructor(runtime: Runtime, namespace: string, issue: Issuer, serve: (issue: Issue) => void) {
    const fieldSelector = `metadata.name=${WEBHOOK_NAME}`;
    this.runtime = runtime;
    this.name = { namespace, name: WEBHOOK_NAME };
    this.issue = issue;
    this.serve = serve;
    this.secret = new Informer(runtime, secrets, { namespace, fieldSelector });
    this.configurations = new Map(CONFIGURATIONS.map((kind) => [kind, new Informer(runtime, kind, { fieldSelector })]));
    const mirrors = [this.secret, ...this.configurations.values()];
    const after = mirrors.map(({ synced }) => synced);
    const queue = new WorkQueue(runtime, { name: "the certificate of", after, reconcile: () => this.reconcile() });
    for (const mirror of mirrors) mirror.subscribe(() => queue.add(WEBHOOK_NAME));
    queue.add(WEBHOOK_NAME);
  }

  private async reconcile(): Promise<Next> {
    const hooks = [...this.configurations.values()].flatMap((mirror) => mirror.get(WEBHOOK_NAME)?.webhooks ?? []);
    if (hooks.length === 0) throw new Error("it has no webhook configuration; apply `berth install`");
    const hosts = [...new Set(hooks.map(({ clientConfig }) => hostOf(clientConfig)))].sort();
    const secret = this.secret.get(keyOf(this.name));
    const stored = generationsIn(secret);
    const nowMs = this.runtime.clock.nowMs();
    const generate = async (): Promise<Generation> => ({
      ...(await this.issue(hosts, VALID_MS)),
      hosts: hosts.join(),
      issuedAtMs: nowMs,
    });
    if (stored?.current.hosts !== hosts.join() || nowMs >= stored.current.issuedAtMs + VALID_MS)
      return this.store(secret, { previous: stored?.current, current: await generate() });
    const { current, next } = stored;
    if (await this.publish(bundleOf(stored))) return undefined;
    this.serve(current);
    this.isReady = true;
    const wakeAtMs = next ? next.issuedAtMs + ANNOUNCED_MS : current.issuedAtMs + RENEW_AFTER_MS;
    if (nowMs < wakeAtMs) return { wakeAtMs };
    return this.store(secret, next ? { previous: current, current: next } : { current, next: await generate() });
  }

  /** Returns whether it had to write. */
  private async publish(caBundle: string): Promise<boolean> {
    let hasWritten = false;
    for (const [resource, mirror] of this.configurations) {
      const { metadata, webhooks = [] } = mirror.get(WEBHOOK_NAME) ?? {};
      if (!metadata || webhooks.every(({ clientConfig }) => clientConfig.caBundle === caBundle)) continue;
      const body = {
        metadata: { resourceVersion: metadata.resourceVersion },
        webhooks: webhooks.map(({ name }) => ({ name, clientConfig: { caBundle } })),
      };
      await this.runtime.cluster.patch(resource, metadata, { type: "strategic", body });
      hasWritten = true;
    }
    return hasWritten;
  }

  private async store(secret: Stored<Secret> | undefined, generations: Generations): Promise<void> {
    const { cluster } = this.runtime;
    const data = { [SECRET_KEY]: btoa(JSON.stringify(generations)) };
    if (secret !== undefined) await cluster.update(secrets, { ...secret, data });
    // Another replica may be first.
    else await cluster.create(secrets, { metadata: this.name, data }).catch(ignoreAlreadyExists);
  }
}
