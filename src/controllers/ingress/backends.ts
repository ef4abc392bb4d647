import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../api/errors.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { isActive } from "../../api/pod-phase.ts";
import { services } from "../../api/resources.ts";
import type { Pod, Service } from "../../api/types/core-v1.ts";
import { backoffMs } from "../../client/backoff.ts";
import type { Runtime } from "../../client/runtime.ts";
import { podsOfServices, resolvePort, selectorOf } from "../endpoints/backends.ts";
import { isReady } from "../shared/pod-state.ts";
import type { Selection } from "../shared/selection.ts";
import type { Route } from "./routes.ts";

/** Has the pod's own node open the connection. Nothing if Berth does not run that node, or cannot call it now. */
export type DialerOf = (pod: Stored<Pod>) => ((port: number) => Promise<Duplex>) | undefined;

export class Unavailable extends Error {
  override readonly name = "Unavailable";
}

const LONGEST_PAUSE_MS = 250;

/** Finds pods by a Service's selector. Addresses, which users can write into Endpoints and statuses, are never read. */
export class Backends {
  private readonly runtime: Runtime;
  private readonly dialerOf: DialerOf;
  private readonly patienceMs: number;
  private readonly selection: Selection<Service, Pod>;
  private readonly turns = new WeakMap<Service, number>();

  constructor(runtime: Runtime, dialerOf: DialerOf, patienceMs: number) {
    this.runtime = runtime;
    this.dialerOf = dialerOf;
    this.patienceMs = patienceMs;
    this.selection = podsOfServices(runtime);
  }

  /** Tries ready pods in turn. One without a readiness probe is ready before it listens, so they are given time. */
  async connect(route: Route, client: { readonly destroyed: boolean }): Promise<Duplex> {
    const giveUpAtMs = performance.now() + this.patienceMs;
    for (let round = 1; ; round++) {
      let cause: unknown;
      for (const dial of this.dialsOf(route)) {
        const socket = await dial().catch((error: unknown) => void (cause = error));
        if (socket) return socket;
      }
      if (client.destroyed || performance.now() >= giveUpAtMs) throw new Unavailable(messageOf(cause));
      await sleep(backoffMs(round, LONGEST_PAUSE_MS));
    }
  }

  /** Never empty. */
  private dialsOf({ namespace, backend }: Route): (() => Promise<Duplex>)[] {
    if (!backend.service) throw new Unavailable("the backend is a resource, and only Services are routed to");
    const { name, port: wanted } = backend.service;
    const service = this.runtime.informers.of(services).get(keyOf({ namespace, name }));
    if (!service) throw new Unavailable(`Service ${name} does not exist`);
    if (!selectorOf(service)) throw new Unavailable(`Service ${name} selects no pods, and only pods are routed to`);
    const port = service.spec?.ports?.find(
      (offered) =>
        offered.protocol === "TCP" && (wanted?.name ? offered.name === wanted.name : offered.port === wanted?.number),
    );
    if (!port) throw new Unavailable(`Service ${name} has no TCP port ${wanted?.name ?? wanted?.number}`);
    const dials = this.selection.selectedBy(service).flatMap((pod) => {
      const dial = isActive(pod) && (isReady(pod) || service.spec?.publishNotReadyAddresses) && this.dialerOf(pod);
      const target = dial && resolvePort(port, pod);
      return dial && target ? [(): Promise<Duplex> => dial(target.port)] : [];
    });
    if (dials.length === 0) throw new Unavailable(`Service ${name} has no ready pod on a machine that Berth runs`);
    const turn = (this.turns.get(service) ?? 0) % dials.length;
    this.turns.set(service, turn + 1);
    return [...dials.slice(turn), ...dials.slice(0, turn)];
  }
}
