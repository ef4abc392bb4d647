import { hostname, networkInterfaces } from "node:os";
import { isEveryAddress } from "../../api/network/address.ts";
import { dnsSubdomain } from "../../api/validation/names.ts";

export const hostnames = (): string[] => [hostname().toLowerCase()].filter((name) => dnsSubdomain.test(name));

/** The addresses at which other machines can reach a socket that is bound to this one, the preferred and IPv4 first. */
export function addressesBehind(bound: string, preferred?: string): string[] {
  if (!isEveryAddress(bound)) return [bound];
  const all = Object.values(networkInterfaces())
    .flatMap((addresses = []) => addresses)
    .filter(({ internal, scopeid }) => !internal && !scopeid);
  const families = bound === "::" ? ["IPv4", "IPv6"] : ["IPv4"];
  const found = families.flatMap((wanted) =>
    all.filter(({ family }) => family === wanted).map(({ address }) => address),
  );
  return preferred ? [...new Set([preferred, ...found])] : found;
}
