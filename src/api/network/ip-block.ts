import { lazy } from "../lazy.ts";
import type { IPBlock } from "../types/networking-v1.ts";
import { type Cidr, cidrContains, type Ip, parseCidr, sizeOfCidr } from "./ip.ts";

/** `maybe` where the answer turns on an address that is not known yet. */
export type Match = "yes" | "no" | "maybe";

const parseAll = (texts: readonly string[] = []): Cidr[] => texts.flatMap((text) => parseCidr(text) ?? []);
/** Where a pod that has no address yet is taken to get one. */
const privateRanges = lazy(() => parseAll(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"]));

const covers = (outer: Cidr, inner: Cidr): boolean =>
  outer.prefixLength <= inner.prefixLength && cidrContains(outer, inner);

/** Two ranges are either nested or apart. */
function overlap(a: Cidr, b: Cidr): bigint {
  return covers(a, b) ? sizeOfCidr(b) : covers(b, a) ? sizeOfCidr(a) : 0n;
}

export function matchBlock(block: IPBlock, address: Ip | Pick<Ip, "family">): Match {
  const whole = parseCidr(block.cidr);
  if (whole?.family !== address.family) return "no";
  const holes = parseAll(block.except);
  if ("value" in address)
    return cidrContains(whole, address) && !holes.some((hole) => cidrContains(hole, address)) ? "yes" : "no";

  const outermost: Cidr[] = [];
  for (const hole of holes.sort((a, b) => a.prefixLength - b.prefixLength))
    if (!outermost.some((other) => covers(other, hole))) outermost.push(hole);
  let [inside, possible] = [0n, 0n];
  for (const range of privateRanges().filter(({ family }) => family === address.family)) {
    possible += sizeOfCidr(range);
    inside += outermost.reduce((left, hole) => left - overlap(hole, range), overlap(whole, range));
  }
  return inside === 0n ? "no" : inside === possible ? "yes" : "maybe";
}
