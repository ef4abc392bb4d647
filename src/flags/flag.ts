/** A command-line value that checks itself, as those of Kubernetes' own programs do. */
export interface Flag<Value> {
  readonly value: Value;
  /** Takes one occurrence of the flag. Throws a `FlagError`, and then leaves the value as it was. */
  set(text: string): void;
  string(): string;
  /** What `--help` calls the value. */
  type(): string;
}

export class FlagError extends Error {
  override readonly name = "FlagError";
}

export const quoted = (text: string): string => JSON.stringify(text);

/** A decimal with an optional sign that fits in 64 bits. */
export function parseInteger(text: string): bigint | undefined {
  const value = /^[+-]?\d+$/.test(text) ? BigInt(text) : undefined;
  return value !== undefined && BigInt.asIntN(64, value) === value ? value : undefined;
}

/** An empty text retires such a flag: it keeps its value, prints as empty, and takes no other. */
export abstract class RetiringFlag<Value> implements Flag<Value> {
  value: Value;
  private isRetired = false;

  constructor(initial: Value) {
    this.value = initial;
  }

  set(text: string): void {
    if (this.isRetired && text !== "") throw new FlagError(`${quoted(text)} cannot follow an empty value`);
    if (text === "") this.isRetired = true;
    else this.value = this.parse(text);
  }

  string(): string {
    return this.isRetired ? "" : this.format();
  }

  abstract type(): string;
  protected abstract parse(text: string): Value;
  protected abstract format(): string;
}
