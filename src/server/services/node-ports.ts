import { internalError } from "../../api/errors.ts";
import type { FieldPath } from "../../api/field-path.ts";
import { hasNodePorts, needsHealthCheck } from "../../api/kinds/core/service/shape.ts";
import type { Draft } from "../../api/object.ts";
import type { ServiceSpec } from "../../api/types/core-v1.ts";
import { Holders, Picker, type Span, spanHas } from "./pool.ts";

const TAKEN = "provided port is already allocated";

const getsNodePorts = (spec: ServiceSpec): boolean =>
  hasNodePorts(spec) && spec.allocateLoadBalancerNodePorts !== false;

function portsHeldBy(spec: ServiceSpec = {}): number[] {
  if (!hasNodePorts(spec)) return [];
  const ports = [...(spec.ports ?? []).map(({ nodePort }) => nodePort), spec.healthCheckNodePort];
  return ports.filter((port) => port !== undefined);
}

/** A client that does not know what it was given keeps it. */
function keepPorts(spec: Draft<ServiceSpec>, old: ServiceSpec): void {
  if (needsHealthCheck(spec) && needsHealthCheck(old)) spec.healthCheckNodePort ??= old.healthCheckNodePort;
  if (!getsNodePorts(old) || !getsNodePorts(spec)) return;
  const named = new Set(spec.ports?.map(({ nodePort }) => nodePort));
  const byName = new Map(old.ports?.map(({ name, nodePort }) => [name, nodePort]));
  for (const port of spec.ports ?? []) if (!named.has(byName.get(port.name))) port.nodePort ??= byName.get(port.name);
}

export interface NodePortRange {
  readonly first: number;
  readonly last: number;
}

export class NodePorts {
  private readonly range: Span;
  private readonly holders = new Holders<number>();
  private readonly picker = new Picker({ share: 32n, most: 128n });

  constructor({ first, last }: NodePortRange) {
    this.range = { first: BigInt(first), last: BigInt(last) };
  }

  record(key: string, spec: ServiceSpec | undefined, old: ServiceSpec | undefined): void {
    this.holders.replace(key, portsHeldBy(old), portsHeldBy(spec));
  }

  /** Fills in the ports that the spec lacks. Nothing is held until the Service is stored. */
  assign(spec: Draft<ServiceSpec>, old: ServiceSpec | undefined): void {
    if (!hasNodePorts(spec)) return;
    if (old) keepPorts(spec, old);
    const used = new Set(portsHeldBy(spec));
    if (getsNodePorts(spec)) {
      // In a new Service, one port served over several protocols has one node port.
      const byPort = new Map(
        spec.ports
          ?.filter(({ nodePort }) => nodePort && !old)
          .map(({ port, nodePort }) => [port, nodePort] as const)
          .reverse(),
      );
      for (const port of spec.ports ?? []) {
        port.nodePort ??= byPort.get(port.port) ?? this.pick(used);
        if (!old && !byPort.has(port.port)) byPort.set(port.port, port.nodePort);
      }
    }
    if (needsHealthCheck(spec)) spec.healthCheckNodePort ??= this.pick(used);
  }

  /** Reports the first port that the Service may not have. */
  check(key: string | undefined, spec: ServiceSpec, at: FieldPath): void {
    if (!hasNodePorts(spec)) return;
    for (const [i, { nodePort }] of (spec.ports ?? []).entries()) {
      const fault = this.faultOf(key, nodePort);
      if (fault) return at.child("ports").at(i).child("nodePort").invalid(nodePort, fault);
    }
    const port = needsHealthCheck(spec) ? spec.healthCheckNodePort : undefined;
    const isReused = port !== undefined && spec.ports?.some(({ nodePort }) => nodePort === port);
    const fault = isReused ? TAKEN : this.faultOf(key, port);
    if (fault) at.child("healthCheckNodePort").invalid(port, fault);
  }

  private faultOf(key: string | undefined, port: number | undefined): string | undefined {
    if (port === undefined) return undefined;
    const holder = this.holders.of(port);
    if (holder !== undefined) return holder === key ? undefined : TAKEN;
    if (spanHas(this.range, BigInt(port))) return undefined;
    return `provided port is not in the valid range. The range of valid ports is ${this.range.first}-${this.range.last}`;
  }

  private pick(used: Set<number>): number {
    const port = this.picker.pick([this.range], (value) => !used.has(Number(value)) && !this.holders.of(Number(value)));
    if (port === undefined) throw internalError("failed to allocate a nodePort: range is full");
    used.add(Number(port));
    return Number(port);
  }
}
