import { canonicalQuantity, tryParseQuantity } from "../api/quantity.ts";
import { FlagError, parseInteger, quoted, RetiringFlag } from "./flag.ts";

export interface MemoryReservation {
  readonly numaNode: number;
  /** Canonical quantities, by `memory` or `hugepages-SIZE`. */
  readonly limits: Readonly<Record<string, string>>;
}

function parseLimit(text: string): [string, string] {
  const [type = "", amount, extra] = text.split("=");
  if (amount === undefined || extra !== undefined)
    throw new FlagError(`${quoted(text)} is not a valid limit: expected type=quantity`);
  if (type !== "memory" && !type.startsWith("hugepages-"))
    throw new FlagError(`${quoted(type)} is not a valid memory type: expected memory or hugepages-SIZE`);
  if (!tryParseQuantity(amount)) throw new FlagError(`${quoted(amount)} is not a valid quantity, such as 512Mi or 1G`);
  return [type, canonicalQuantity(amount)];
}

function parseReservation(text: string): MemoryReservation {
  const [node = "", limits, extra] = text.split(":");
  if (limits === undefined || extra !== undefined)
    throw new FlagError(
      `${quoted(text)} is not a valid reservation: expected NODE:type=quantity[,type=quantity], with ; between nodes`,
    );
  const id = parseInteger(node);
  if (id === undefined) throw new FlagError(`${quoted(node)} is not a valid NUMA node: expected an integer`);
  return { numaNode: Number(id), limits: Object.fromEntries(limits.split(",").map(parseLimit)) };
}

/** Memory set aside on NUMA nodes. Each occurrence adds to the list. */
export class ReservedMemoryVar extends RetiringFlag<readonly MemoryReservation[]> {
  constructor(initial: readonly MemoryReservation[] = []) {
    super(initial);
  }

  type(): string {
    return "reserved-memory";
  }

  protected parse(text: string): readonly MemoryReservation[] {
    return [...this.value, ...text.split(";").map(parseReservation)];
  }

  /** Commas join the nodes, as in the kubelet, so several do not parse back. */
  protected format(): string {
    const describe = ({ numaNode, limits }: MemoryReservation): string => {
      const pairs = Object.entries(limits).map(([type, amount]) => `${type}=${amount}`);
      return `${numaNode}:${pairs.sort().join(",")}`;
    };
    return this.value.map(describe).sort().join(",");
  }
}
