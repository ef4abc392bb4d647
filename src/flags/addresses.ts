import { formatIp, parseIp } from "../api/network/ip.ts";
import { FlagError, quoted, RetiringFlag } from "./flag.ts";

export const HIGHEST_PORT = 65_535;

export interface IpPort {
  /** In canonical form, so `010.0.0.1` has become `10.0.0.1`. */
  readonly ip: string;
  /** Absent for a bare address. */
  readonly port: number | undefined;
}

/** Sockets would read leading zeros as octal, so only this form is given to them. */
export function canonicalIp(text: string): string {
  const ip = parseIp(text);
  if (ip === undefined) throw new FlagError(`${quoted(text)} is not a valid IP address`);
  return formatIp(ip);
}

export function parseIpPort(text: string): IpPort {
  if (parseIp(text)) return { ip: canonicalIp(text), port: undefined };
  const [, bracketed, plain = "", port] = /^(?:\[([^[\]]*)\]|([^:[\]]*)):([^:[\]]*)$/.exec(text) ?? [];
  if (port === undefined)
    throw new FlagError(
      `${quoted(text)} is not in a valid format (ip or ip:port): expected one such as 10.0.0.1, 10.0.0.1:80 or [::1]:80`,
    );
  const ip = canonicalIp(bracketed ?? plain);
  if (!/^\d+$/.test(port) || Number(port) > HIGHEST_PORT) throw new FlagError(`${quoted(port)} is not a valid number`);
  return { ip, port: Number(port) };
}

/** Holds the text as it was given. */
abstract class AddressFlag extends RetiringFlag<string> {
  constructor(initial = "") {
    super(initial);
  }

  protected format(): string {
    return this.value;
  }
}

/** An IPv4 or IPv6 address. */
export class IPVar extends AddressFlag {
  type(): string {
    return "ip";
  }

  protected parse(text: string): string {
    canonicalIp(text);
    return text;
  }
}

/** An address, with or without a port. */
export class IPPortVar extends AddressFlag {
  type(): string {
    return "ipport";
  }

  protected parse(text: string): string {
    parseIpPort(text);
    return text;
  }
}
