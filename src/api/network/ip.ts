/** IP addresses and ranges as numbers. */
import { isIPv4, isIPv6 } from "node:net";

export interface Ip {
  readonly family: 4 | 6;
  /** The address as a 32-bit or 128-bit number. */
  readonly value: bigint;
}

export interface Cidr extends Ip {
  readonly prefixLength: number;
}

export const bitsOf = ({ family }: Ip): number => (family === 4 ? 32 : 128);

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
