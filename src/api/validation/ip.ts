import { isIPv6 } from "node:net";
import { bitsOf, cidrContains, formatCidr, formatIp, networkOf, parseCidr, parseIp } from "../network/ip.ts";
import type { Rule } from "./rules.ts";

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
