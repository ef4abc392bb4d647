import { isIP } from "node:net";
import { jsonEqual } from "../../api/json.ts";
import {
  type Cidr,
  cidrContains,
  formatCidr,
  formatIp,
  type Ip,
  networkOf,
  parseCidr,
  parseIp,
} from "../../api/network/ip.ts";
import { fail } from "../errors.ts";
import { scanCost } from "../meter.ts";
import { func, method, type Overload, type Traits } from "../overload.ts";
import { BOOL, INT, opaqueType, STRING } from "../types.ts";
import { LibraryValue, type Value } from "../values.ts";

class IpValue extends LibraryValue {
  readonly ip: Ip;

  constructor({ family, value }: Ip) {
    super();
    this.ip = { family, value };
  }

  get typeName(): string {
    return IP.name;
  }

  equals(other: Value): boolean {
    return other instanceof IpValue && jsonEqual(this.ip, other.ip);
  }
}

class CidrValue extends LibraryValue {
  readonly cidr: Cidr;

  constructor(cidr: Cidr) {
    super();
    this.cidr = cidr;
  }

  get typeName(): string {
    return CIDR.name;
  }

  equals(other: Value): boolean {
    return other instanceof CidrValue && jsonEqual(this.cidr, other.cidr);
  }
}

const IP = opaqueType("net.IP", IpValue);
const CIDR = opaqueType("net.CIDR", CidrValue);

/** No leading zeros, no zone, and no IPv4 address written as IPv6. */
function strictIp(text: string): Ip | undefined {
  const ip = parseIp(text);
  return ip?.family === isIP(text) ? ip : undefined;
}

function strictCidr(text: string): Cidr | undefined {
  return strictIp(text.split("/", 1)[0] ?? "") && !/\/0\d/.test(text) ? parseCidr(text) : undefined;
}

const readIp = (text: string): Ip =>
  strictIp(text) ?? fail(`IP Address ${JSON.stringify(text)} parse error during conversion from string`);
const readCidr = (text: string): Cidr =>
  strictCidr(text) ?? fail(`network address parse error during conversion from string: ${JSON.stringify(text)}`);

function inRanges(...texts: string[]): (ip: Ip) => boolean {
  const ranges = texts.map(readCidr);
  return (ip) => ranges.some((range) => cidrContains(range, ip));
}

function covers({ cidr }: CidrValue, inner: Cidr): boolean {
  return cidr.prefixLength <= inner.prefixLength && cidrContains(cidr, inner);
}

export function network(): Overload[] {
  const isUnspecified = inRanges("0.0.0.0/32", "::/128");
  const isLoopback = inRanges("127.0.0.0/8", "::1/128");
  const isLinkLocalUnicast = inRanges("169.254.0.0/16", "fe80::/10");
  const special = [
    isUnspecified,
    isLoopback,
    isLinkLocalUnicast,
    inRanges("224.0.0.0/4", "255.255.255.255/32", "ff00::/8"),
  ];
  const classes = {
    isUnspecified,
    isLoopback,
    isLinkLocalUnicast,
    isLinkLocalMulticast: inRanges("224.0.0.0/24", ...Array.from("0123456789abcdef", (flags) => `ff${flags}2::/16`)),
    isGlobalUnicast: (ip: Ip) => !special.some((holds) => holds(ip)),
  };
  const scans: Traits = { cost: scanCost };
  const parses = (base: number): Traits => ({ cost: (_, text) => base + scanCost(text) });
  return [
    func("ip", [STRING], IP, (text) => new IpValue(readIp(text)), scans),
    func("isIP", [STRING], BOOL, (text) => strictIp(text) !== undefined, scans),
    func("ip.isCanonical", [STRING], BOOL, (text) => formatIp(readIp(text)) === text, { cost: (n) => scanCost(2 * n) }),
    func("string", [IP], STRING, ({ ip }) => formatIp(ip)),
    method("family", [IP], INT, ({ ip }) => BigInt(ip.family)),
    ...Object.entries(classes).map(([name, holds]) => method(name, [IP], BOOL, ({ ip }) => holds(ip))),
    func("cidr", [STRING], CIDR, (text) => new CidrValue(readCidr(text)), scans),
    func("isCIDR", [STRING], BOOL, (text) => strictCidr(text) !== undefined, scans),
    func("string", [CIDR], STRING, ({ cidr }) => formatCidr(cidr)),
    method("ip", [CIDR], IP, ({ cidr }) => new IpValue(cidr)),
    method("masked", [CIDR], CIDR, ({ cidr }) => new CidrValue(networkOf(cidr))),
    method("prefixLength", [CIDR], INT, ({ cidr }) => BigInt(cidr.prefixLength)),
    method("containsIP", [CIDR, IP], BOOL, ({ cidr }, { ip }) => cidrContains(cidr, ip), { cost: () => 4 }),
    method("containsIP", [CIDR, STRING], BOOL, ({ cidr }, text) => cidrContains(cidr, readIp(text)), parses(4)),
    method("containsCIDR", [CIDR, CIDR], BOOL, (outer, { cidr }) => covers(outer, cidr), { cost: () => 7 }),
    method("containsCIDR", [CIDR, STRING], BOOL, (outer, text) => covers(outer, readCidr(text)), parses(7)),
  ];
}
