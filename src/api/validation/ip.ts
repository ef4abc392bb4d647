import { isIPv4, isIPv6 } from "node:net";
import type { Rule } from "./rules.ts";

export interface Ip {
  readonly family: 4 | 6;
  /** The address as a 32-bit or 128-bit number. */
  readonly value: bigint;
}

export interface Cidr extends Ip {
  readonly prefixLength: number;
}

const bitsOf = ({ family }: Ip): number => (family === 4 ? 32 : 128);
const joinWords = (words: readonly number[], bits: bigint): bigint =>
  words.reduce((value, word) => (value << bits) | BigInt(word), 0n);

/** Kubernetes' older fields take leading zeros, and read them as decimal. */
const withoutLeadingZeros = (text: string): string => text.replace(/(?<=^|[.:])0+(?=[\da-f])/gi, "");

function ipv6Words(groups: string): number[] {
  if (groups === "") return [];
  return groups.split(":").flatMap((group) => {
    if (!group.includes(".")) return [Number.parseInt(group, 16)];
    const value = Number(joinWords(group.split(".").map(Number), 8n));
    return [value >>> 16, value & 0xffff];
  });
}

/** Reads an address as Kubernetes' older fields do: leading zeros pass, and `::ffff:1.2.3.4` is IPv4. */
export function parseIp(given: string): Ip | undefined {
  const text = withoutLeadingZeros(given);
  if (isIPv4(text)) return { family: 4, value: joinWords(text.split(".").map(Number), 8n) };
  if (!isIPv6(text) || text.includes("%")) return undefined;
  const [head = [], tail = []] = text.split("::").map(ipv6Words);
  const value = (joinWords(head, 16n) << BigInt(128 - 16 * head.length)) | joinWords(tail, 16n);
  return value >> 32n === 0xffffn ? { family: 4, value: value & 0xffffffffn } : { family: 6, value };
}

/** Bits past the prefix are kept in `value`. */
export function parseCidr(text: string): Cidr | undefined {
  const [, address = "", length] = /^([^/]*)\/(\d+)$/.exec(text) ?? [];
  const ip = parseIp(address);
  if (ip === undefined) return undefined;
  const prefixLength = Number(length) - (ip.family === 4 && address.includes(":") ? 96 : 0);
  return prefixLength >= 0 && prefixLength <= bitsOf(ip) ? { ...ip, prefixLength } : undefined;
}

/** The canonical text: for IPv6, lower case with the longest run of zeros elided. */
export function formatIp({ family, value }: Ip): string {
  if (family === 4) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 0xffn).join(".");
  const full = value
    .toString(16)
    .padStart(32, "0")
    .replace(/.{4}(?!$)/g, "$&:");
  return new URL(`http://[${full}]`).hostname.slice(1, -1);
}

/** The first address of the range. */
export function networkOf(cidr: Cidr): Cidr {
  const hostBits = BigInt(bitsOf(cidr) - cidr.prefixLength);
  return { ...cidr, value: (cidr.value >> hostBits) << hostBits };
}

/** How many addresses the range has. */
export const sizeOfCidr = (cidr: Cidr): bigint => 1n << BigInt(bitsOf(cidr) - cidr.prefixLength);

export function formatCidr(cidr: Cidr): string {
  return `${formatIp(cidr)}/${cidr.prefixLength}`;
}

export function cidrContains(cidr: Cidr, { family, value }: Ip): boolean {
  return cidr.family === family && networkOf({ ...cidr, value }).value === networkOf(cidr).value;
}

export const NOT_AN_IP = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)";
const NOT_A_CIDR = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";

/** For the fields that predate strict checking, which is nearly all of them. */
export const ipAddress: Rule<string> = (text, at) => {
  if (parseIp(text) === undefined) at.invalid(text, NOT_AN_IP);
};

export const cidr: Rule<string> = (text, at) => {
  if (parseCidr(text) === undefined) at.invalid(text, NOT_A_CIDR);
};

export const canonicalCidr: Rule<string> = (text, at) => {
  const range = parseCidr(text);
  if (range === undefined) at.invalid(text, NOT_A_CIDR);
  else if (networkOf(range).value !== range.value) at.invalid(text, "must not have bits set beyond the prefix length");
  else if (formatCidr(range) !== text) at.invalid(text, `must be in canonical form ("${formatCidr(range)}")`);
};

/** An address with the length of its network's prefix, such as `192.0.2.5/24`. */
export const interfaceAddress: Rule<string> = (text, at) => {
  const address = parseCidr(text);
  if (address === undefined)
    at.invalid(text, "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)");
  else if (formatCidr(address) !== text) at.invalid(text, `must be in canonical form ("${formatCidr(address)}")`);
};

const SPECIAL_RANGES = [
  { ranges: ["0.0.0.0/32", "::/128"], says: "may not be unspecified (0.0.0.0)" },
  { ranges: ["127.0.0.0/8", "::1/128"], says: "may not be in the loopback range (127.0.0.0/8, ::1/128)" },
  { ranges: ["169.254.0.0/16", "fe80::/10"], says: "may not be in the link-local range (169.254.0.0/16, fe80::/10)" },
  {
    ranges: ["224.0.0.0/24", "ff02::/16"],
    says: "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)",
  },
];

/** An address that traffic may be sent to from elsewhere in the cluster. */
export const endpointIp: Rule<string> = (text, at) => {
  const ip = parseIp(text);
  if (ip === undefined) return at.invalid(text, "must be a valid IP address");
  for (const { ranges, says } of SPECIAL_RANGES)
    if (ranges.map(parseCidr).some((range) => range && cidrContains(range, ip))) at.invalid(text, says);
};

/** For an address that an older field accepts although it is ambiguous or not canonical. */
export function ipWarnings(field: string, text: string): string[] {
  const ip = parseIp(text);
  if (ip === undefined || formatIp(ip) === text) return [];
  const canonical = formatIp(ip);
  return ip.family === 6 && isIPv6(text)
    ? [`${field}: IPv6 address "${text}" should be in RFC 5952 canonical format ("${canonical}")`]
    : [
        `${field}: non-standard IP address "${text}" will be considered invalid in a future Kubernetes release: use "${canonical}"`,
      ];
}

export function cidrWarnings(field: string, text: string): string[] {
  const range = parseCidr(text);
  if (range === undefined) return [];
  const network = formatCidr(networkOf(range));
  if (networkOf(range).value !== range.value) {
    const single = formatCidr({ ...range, prefixLength: bitsOf(range) });
    return [`${field}: CIDR value "${text}" is ambiguous in this context (should be "${network}" or "${single}"?)`];
  }
  if (network === text) return [];
  return range.family === 6
    ? [`${field}: IPv6 CIDR value "${text}" should be in RFC 5952 canonical format ("${network}")`]
    : [
        `${field}: non-standard CIDR value "${text}" will be considered invalid in a future Kubernetes release: use "${network}"`,
      ];
}
