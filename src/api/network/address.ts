/** These take an address in canonical form. */
export const LOOPBACK = "127.0.0.1";
export const isLoopback = (ip: string): boolean => ip.startsWith("127.") || ip === "::1";
export const isEveryAddress = (ip: string): boolean => ip === "0.0.0.0" || ip === "::";

/** As it stands in a URL. */
export const hostAndPort = (host: string, port: number | string): string =>
  `${host.includes(":") ? `[${host}]` : host}:${port}`;
