import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { established } from "../../api/network/connect.ts";
import type { Stored } from "../../api/object.ts";
import type { Container, ContainerPort, Pod } from "../../api/types/core-v1.ts";
import { LOOPBACK } from "../../api/network/address.ts";
import { allListeners, busyPorts, descriptorsOf, type Listener, targetOf } from "./listeners.ts";
import { readRecord, writeRecord } from "./state-files.ts";

/** Below both the ports of outgoing connections and the node ports of Services. */
export const SPARE_PORTS = { first: 20_000, last: 29_999 };
const LONGEST_DRAIN_MS = 10_000;
const CONNECT_TIMEOUT_MS = 3000;
/** For this long, requests share one search of the machine's sockets. */
const SEARCH_REUSE_MS = 50;

/** A listening socket, and the descriptor by which one of the pod's processes holds it. */
interface Door extends Listener {
  readonly descriptor: string;
  /** Where to connect, in order. */
  readonly hosts: readonly string[];
}

const tcpPortsOf = ({ ports = [] }: Container): ContainerPort[] =>
  ports.filter(({ protocol = "TCP" }) => protocol === "TCP");

function hostsOf({ ip, id }: Listener, onPort: readonly Listener[]): string[] {
  if (ip !== "::") return [ip === "0.0.0.0" ? LOOPBACK : ip];
  // Such a socket may leave IPv4 to somebody else's.
  return onPort.every((other) => other.id === id) ? ["::1", LOOPBACK] : ["::1"];
}

export async function open(host: string, port: number): Promise<Socket> {
  const socket = await established(connect({ host, port }), CONNECT_TIMEOUT_MS);
  return socket.on("error", () => {});
}

export interface PortsContext {
  /** The ports that the node's pods have been given. */
  readonly taken: Set<number>;
  /** Present if the pod has a network of its own, where nobody else can listen. */
  readonly ownAddress: () => Promise<string | undefined>;
  readonly processIds: () => Iterable<number>;
  /** The last connection to a pod that is being deleted has closed. */
  readonly onDrained: () => void;
}

/** The ports of one pod, among those that all processes of the machine share. */
export class PodPorts {
  private readonly path: string;
  private readonly context: PortsContext;
  /** By the number that the pod declares. */
  private given: ReadonlyMap<number, number>;
  private readonly doors = new Map<number, Door>();
  private search: Promise<readonly Door[]> | undefined;
  private openCount = 0;
  private drainEndsAtMs: number | undefined;

  constructor(podDir: string, context: PortsContext) {
    this.path = join(podDir, "ports.json");
    this.context = context;
    this.given = new Map(readRecord<[number, number][]>(this.path));
    for (const port of this.given.values()) context.taken.add(port);
  }

  /** Gives each declared port its own number if that is free, and otherwise a spare one. Safe to repeat. */
  async assign({ spec }: Stored<Pod>): Promise<void> {
    if (this.given.size > 0) return;
    const declared = [...spec.containers, ...(spec.initContainers ?? [])].flatMap(tcpPortsOf);
    if (declared.length === 0) return;
    const { taken } = this.context;
    const numbers = new Set(declared.map(({ containerPort }) => containerPort));
    const busy = await busyPorts();
    const isFree = (port: number): boolean => !busy.has(port) && !taken.has(port);
    const given = new Map<number, number>();
    let spare = SPARE_PORTS.first;
    for (const number of numbers) {
      while (!isFree(spare) || numbers.has(spare)) spare++;
      if (spare > SPARE_PORTS.last) throw new Error("the machine has no spare port left");
      // Not every account may listen on a low port.
      given.set(number, number >= 1024 && isFree(number) ? number : spare++);
    }
    writeRecord(this.path, [...given]);
    this.given = given;
    for (const port of given.values()) taken.add(port);
  }

  release(): void {
    for (const port of this.given.values()) this.context.taken.delete(port);
    this.given = new Map();
  }

  /** `PORT` for a container's first port, and `PORT_NAME` for each that has a name. */
  variablesOf(container: Container): [string, string][] {
    return tcpPortsOf(container).flatMap(({ name, containerPort }, i) => {
      const names = [
        ...(i === 0 ? ["PORT"] : []),
        ...(name ? [`PORT_${name.toUpperCase().replaceAll("-", "_")}`] : []),
      ];
      return names.map((variable): [string, string] => [variable, `${this.given.get(containerPort) ?? containerPort}`]);
    });
  }

  /** Where the pod itself listens for a port: on the one that it was given or, if it ignored that, on the number as it is. */
  async find(declared: number): Promise<Pick<Door, "hosts" | "port">> {
    const address = await this.context.ownAddress();
    if (address !== undefined) return { hosts: [address], port: declared };
    const known = this.doors.get(declared);
    if (known && targetOf(known.descriptor) === known.id) return known;
    const own = await (this.search ??= this.ownDoors().finally(() =>
      setTimeout(() => (this.search = undefined), SEARCH_REUSE_MS).unref(),
    ));
    const live = own.filter(({ descriptor, id }) => targetOf(descriptor) === id);
    const given = this.given.get(declared) ?? declared;
    const door = live.find(({ port }) => port === given) ?? live.find(({ port }) => port === declared);
    if (door === undefined) throw new Error(`no process of the pod listens on port ${given}`);
    this.doors.set(declared, door);
    return door;
  }

  /** For probes and hooks, which go on while the pod drains. */
  async dial(declared: number): Promise<Socket> {
    const {
      hosts: [first = "", second],
      port,
    } = await this.find(declared);
    return open(first, port).catch((error: unknown) => (second ? open(second, port) : Promise.reject(error)));
  }

  async connect(declared: number): Promise<Socket> {
    if (this.drainEndsAtMs !== undefined) throw new Error("the pod is being deleted");
    const close = (): void => {
      if (--this.openCount === 0 && this.drainEndsAtMs !== undefined) this.context.onDrained();
    };
    this.openCount++;
    try {
      const socket = await this.dial(declared);
      return socket.once("close", close);
    } catch (error) {
      close();
      throw error;
    }
  }

  /** Takes no more connections. Gives the time until which the pod is left to finish those that it has, if any. */
  drain({ metadata }: Stored<Pod>, nowMs: number): number | undefined {
    const endsAtMs = nowMs + Math.min((metadata.deletionGracePeriodSeconds ?? 0) * 500, LONGEST_DRAIN_MS);
    this.drainEndsAtMs = Math.min(this.drainEndsAtMs ?? Infinity, endsAtMs);
    return this.openCount > 0 && nowMs < this.drainEndsAtMs ? this.drainEndsAtMs : undefined;
  }

  private async ownDoors(): Promise<Door[]> {
    const listeners = await allListeners();
    const held = descriptorsOf(this.context.processIds());
    return listeners.flatMap((listener) => {
      const descriptor = held.get(listener.id);
      const onPort = descriptor ? listeners.filter(({ port }) => port === listener.port) : [];
      return descriptor ? [{ ...listener, descriptor, hosts: hostsOf(listener, onPort) }] : [];
    });
  }
}
