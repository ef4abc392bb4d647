import { createSecureContext, type SecureContext } from "node:tls";
import { ignoreAlreadyExists, messageOf } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { ingressClasses, ingresses, pods, secrets, services } from "../../api/resources.ts";
import type { Secret } from "../../api/types/core-v1.ts";
import type { Ingress } from "../../api/types/networking-v1.ts";
import { INGRESS_CLASS_ANNOTATION } from "../../api/well-known.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { reconcileEach } from "../shared/controller.ts";
import { keyBeside } from "../shared/indexes.ts";
import { writeStatus } from "../shared/writes.ts";
import { Backends, type DialerOf } from "./backends.ts";
import { listen } from "./listen.ts";
import { IngressProxy } from "./proxy.ts";
import { RoutingTable } from "./routes.ts";

export interface IngressOptions {
  readonly ip: string;
  /** Zero takes any free one. */
  readonly port: number;
  /** For the status of each Ingress. */
  readonly publicIp: string;
  readonly dialerOf: DialerOf;
  /** How long a request waits for a ready pod to listen. */
  readonly patienceMs?: number;
}

const CLASS_NAME = "berth";
const CONTROLLER = "berth.dev/ingress";

const contexts = new WeakMap<Secret, SecureContext | string>();

/** A text says why the Secret is of no use. */
function contextOf(secret: Secret | undefined): SecureContext | string {
  if (!secret) return "it does not exist";
  let context = contexts.get(secret);
  if (context) return context;
  const [cert, key] = ["tls.crt", "tls.key"].map((name) => atob(secret.data?.[name] ?? ""));
  try {
    context = cert && key ? createSecureContext({ cert, key }) : "it lacks tls.crt or tls.key";
  } catch (error) {
    context = messageOf(error);
  }
  contexts.set(secret, context);
  return context;
}

/** Routes the Ingresses that have no class or one of Berth's. Resolves to its port once it listens. */
export async function startIngress(runtime: Runtime, options: IngressOptions): Promise<number> {
  const { cluster, informers } = runtime;
  const [known, classes, certificates] = [informers.of(ingresses), informers.of(ingressClasses), informers.of(secrets)];
  await cluster
    .create(ingressClasses, { metadata: { name: CLASS_NAME }, spec: { controller: CONTROLLER } })
    .catch(ignoreAlreadyExists);
  await Promise.all(
    [known, classes, certificates, informers.of(services), informers.of(pods)].map(({ synced }) => synced),
  );

  function isOurs({ metadata, spec }: Ingress): boolean {
    const name = spec?.ingressClassName ?? metadata.annotations?.[INGRESS_CLASS_ANNOTATION];
    return name === undefined || classes.get(name)?.spec?.controller === CONTROLLER;
  }

  let built: RoutingTable | undefined;
  const table = (): RoutingTable => (built ??= new RoutingTable([...known.values()].filter(isOurs)));
  for (const source of [known, classes]) source.subscribe(() => (built = undefined));
  const port = await listen(runtime, {
    ...options,
    proxy: new IngressProxy(table, new Backends(runtime, options.dialerOf, options.patienceMs ?? 15_000)),
    certificateFor(serverName) {
      const context = contextOf(certificates.get(table().secretFor(serverName) ?? ""));
      return typeof context === "string" ? undefined : context;
    },
  });

  const recorder = new EventRecorder(runtime, "ingress-controller");
  const status = { loadBalancer: { ingress: [{ ip: options.publicIp, ports: [{ port, protocol: "TCP" }] }] } };
  async function reconcile(ingress: Stored<Ingress>): Promise<void> {
    if (!isOurs(ingress)) {
      if (jsonEqual(ingress.status, status)) await writeStatus(runtime, ingresses, ingress, { loadBalancer: {} });
      return;
    }
    for (const { secretName } of ingress.spec?.tls ?? []) {
      const fault = secretName && contextOf(certificates.get(keyBeside(ingress, secretName)));
      if (typeof fault === "string")
        recorder.warning(ingresses, ingress, "BadCertificate", `Secret ${secretName} cannot serve TLS: ${fault}`);
    }
    await writeStatus(runtime, ingresses, ingress, status);
  }
  const queue = reconcileEach(runtime, { name: "ingress", resource: ingresses, reconcile });
  classes.subscribe(() => {
    for (const { metadata } of known.values()) queue.add(keyOf(metadata));
  });
  return port;
}
