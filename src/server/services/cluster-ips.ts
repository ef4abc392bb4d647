import { conditionOf } from "../../api/conditions.ts";
import { internalError } from "../../api/errors.ts";
import type { FieldPath } from "../../api/field-path.ts";
import { isHeadless } from "../../api/kinds/core/service/shape.ts";
import {
  type Cidr,
  formatCidr,
  formatIp,
  type Ip,
  networkOf,
  parseCidr,
  parseIp,
  sizeOfCidr,
} from "../../api/network/ip.ts";
import type { Draft } from "../../api/object.ts";
import { ipAddresses, serviceCIDRs } from "../../api/resources.ts";
import { hasLabels } from "../../api/selector.ts";
import type { ServiceSpec } from "../../api/types/core-v1.ts";
import type { LatestState } from "../extension.ts";
import { Holders, Picker, type Span, spanHas } from "./pool.ts";

/** Marks the IPAddress objects that only mirror a Service's address. */
export const MIRROR_LABELS = { "ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io" };

/** In canonical form. */
export function addressesHeldBy(spec: ServiceSpec | undefined): string[] {
  return (spec?.clusterIPs ?? [])
    .map(parseIp)
    .filter((ip) => ip !== undefined)
    .map(formatIp);
}

/** All but the network's own address and IPv4's broadcast address. */
function usableSpan(cidr: Cidr): Span {
  const { value } = networkOf(cidr);
  return { first: value + 1n, last: value + sizeOfCidr(cidr) - (cidr.family === 4 ? 2n : 1n) };
}

/** One CIDR, or one of each family with a comma between. */
export function parseServiceRanges(ranges: string): [Cidr, ...Cidr[]] {
  const given = ranges.split(",").map((text) => parseCidr(text.trim()));
  const cidrs = given.filter((cidr) => cidr !== undefined).map(networkOf);
  const [primary, ...others] = cidrs;
  if (
    !primary ||
    new Set(cidrs.map(({ family }) => family)).size < given.length ||
    cidrs.map(usableSpan).some(({ first, last }) => first >= last)
  )
    throw new Error(
      `service IP range "${ranges}" is not a CIDR with room for Services, such as 10.96.0.0/16, or one for each IP family`,
    );
  return [primary, ...others];
}

export class ClusterIps {
  /** The primary family first. */
  readonly families: readonly string[];
  readonly ranges: readonly string[];
  /** The first address of the primary range, which is kept for the `kubernetes` Service. */
  readonly apiAddress: string;
  readonly holders = new Holders<string>();
  private readonly cidrs: readonly Cidr[];
  private readonly state: LatestState;
  private readonly picker = new Picker({ share: 16n, most: 256n });

  constructor(ranges: string, state: LatestState) {
    const [primary, ...others] = parseServiceRanges(ranges);
    this.cidrs = [primary, ...others];
    this.families = this.cidrs.map(({ family }) => `IPv${family}`);
    this.ranges = this.cidrs.map(formatCidr);
    this.apiAddress = formatIp({ ...primary, value: primary.value + 1n });
    this.state = state;
  }

  /** Gives the Service an address in each of its families. Nothing is held until it is stored. */
  assign(spec: Draft<ServiceSpec>): void {
    if (isHeadless(spec)) return;
    const given = spec.clusterIPs ?? [];
    spec.clusterIPs = spec.ipFamilies?.map((family, i) => given[i] ?? this.pick(family === "IPv4" ? 4 : 6));
    spec.clusterIP = spec.clusterIPs?.[0];
  }

  /** Reports the first added address that the Service may not have. Validation refuses a changed one. */
  check(spec: ServiceSpec, old: ServiceSpec | undefined, at: FieldPath): void {
    for (const text of spec.clusterIPs?.slice(old?.clusterIPs?.length) ?? []) {
      const ip = parseIp(text);
      if (!ip) continue;
      const isInRange = this.spansOf(ip.family).some((span) => spanHas(span, ip.value));
      if (isInRange && this.isFree(ip)) continue;
      const cause = isInRange
        ? "provided IP is already allocated"
        : "the provided network does not match the current range";
      return at.child("clusterIPs").invalid(spec.clusterIPs, `failed to allocate IP ${text}: ${cause}`);
    }
  }

  private isFree(ip: Ip): boolean {
    const name = formatIp(ip);
    const claim = this.state.get(ipAddresses, { name });
    return !this.holders.of(name) && (!claim || hasLabels(claim.metadata.labels, MIRROR_LABELS));
  }

  /** ServiceCIDR objects extend the configured ranges. */
  private spansOf(family: Ip["family"]): Span[] {
    const added = [...this.state.list(serviceCIDRs)]
      .filter((range) => !range.metadata.deletionTimestamp && conditionOf(range, "Ready")?.status !== "False")
      .flatMap(({ spec }) => (spec?.cidrs ?? []).filter((text) => !this.ranges.includes(text)).map(parseCidr));
    return [...this.cidrs, ...added].flatMap((cidr) => (cidr?.family === family ? [usableSpan(cidr)] : []));
  }

  private pick(family: Ip["family"]): string {
    const value = this.picker.pick(
      this.spansOf(family),
      (one) => this.isFree({ family, value: one }) && formatIp({ family, value: one }) !== this.apiAddress,
    );
    if (value === undefined) throw internalError("failed to allocate a serviceIP: range is full");
    return formatIp({ family, value });
  }
}
