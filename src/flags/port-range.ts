import { HIGHEST_PORT } from "./addresses.ts";
import { type Flag, FlagError, parseInteger, quoted } from "./flag.ts";

/** Both ends are included. */
export interface PortRange {
  readonly first: number;
  readonly last: number;
}

/** Reads `N`, `FIRST-LAST` or `FIRST+MORE`. A blank text is no range. */
export function parsePortRange(text: string): PortRange | undefined {
  const refusal = (cause: string): FlagError => new FlagError(`${quoted(text)} is not a valid port range: ${cause}`);
  if (/^\p{White_Space}*$/u.test(text)) return undefined;
  const [, start = "", sign, rest = start] =
    /^\p{White_Space}*(\d+)(?:(-|\+)(\2?\d+))?\p{White_Space}*$/u.exec(text) ?? [];
  const [first, second] = [parseInteger(start), parseInteger(rest)];
  if (first === undefined || second === undefined) throw refusal("expected one such as 80, 30000-32767 or 30000+100");
  const last = sign === "+" ? first + second : second;
  if (first > HIGHEST_PORT || last > HIGHEST_PORT) throw refusal(`no port is higher than ${HIGHEST_PORT}`);
  if (last < first) throw refusal("it ends before it starts");
  return { first: Number(first), last: Number(last) };
}

/** Holds the text as it was given. */
export class PortRangeVar implements Flag<string> {
  value: string;

  constructor(initial = "") {
    this.value = initial;
  }

  set(text: string): void {
    parsePortRange(text);
    this.value = text;
  }

  string(): string {
    return this.value;
  }

  type(): string {
    return "port-range";
  }
}
