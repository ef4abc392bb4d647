export type FaultReason =
  | "FieldValueRequired"
  | "FieldValueInvalid"
  | "FieldValueTypeInvalid"
  | "FieldValueForbidden"
  | "FieldValueNotSupported"
  | "FieldValueDuplicate"
  | "FieldValueNotFound"
  | "FieldValueTooLong"
  | "FieldValueTooMany"
  | "InternalError";

/** One cause of an `Invalid` status. */
export interface FieldFault {
  readonly reason: FaultReason;
  readonly field: string;
  readonly message: string;
}

/** Later ones quote only what is short, or a long list with a fault in each item would be quoted once for each. */
const MOST_QUOTING_FAULTS = 50;

function show(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  return JSON.stringify(value ?? null, (_, member: unknown) => (typeof member === "bigint" ? String(member) : member));
}

/** A place in an object under validation. Its text is built only when a fault is reported there. */
export class FieldPath {
  /** Shared by every path that descends from one root. */
  readonly faults: FieldFault[];
  private readonly parent: FieldPath | undefined;
  private readonly step: string | number;
  private readonly isSubscript: boolean;

  private constructor(
    faults: FieldFault[],
    parent: FieldPath | undefined,
    step: string | number,
    isSubscript: boolean,
  ) {
    this.faults = faults;
    this.parent = parent;
    this.step = step;
    this.isSubscript = isSubscript;
  }

  static root(): FieldPath {
    return new FieldPath([], undefined, "", false);
  }

  child(name: string): FieldPath {
    return new FieldPath(this.faults, this, name, false);
  }

  /** Another member of the same struct. */
  sibling(name: string): FieldPath {
    return new FieldPath(this.faults, this.parent, name, false);
  }

  /** A list item or a map entry. */
  at(subscript: number | string): FieldPath {
    return new FieldPath(this.faults, this, subscript, true);
  }

  toString(): string {
    const above = this.parent?.toString() ?? "";
    if (this.isSubscript) return `${above}[${this.step}]`;
    return above ? `${above}.${this.step}` : String(this.step);
  }

  private get isCrowded(): boolean {
    return this.faults.length >= MOST_QUOTING_FAULTS;
  }

  private show(value: unknown): string {
    const isShort = typeof value === "string" ? value.length <= 256 : typeof value !== "object";
    return isShort || !this.isCrowded ? show(value) : "...";
  }

  required(detail = ""): void {
    this.report("FieldValueRequired", "Required value", detail);
  }

  invalid(value: unknown, detail: string): void {
    this.report("FieldValueInvalid", `Invalid value: ${this.show(value)}`, detail);
  }

  typeInvalid(value: unknown, detail: string): void {
    this.report("FieldValueTypeInvalid", `Invalid value: ${this.show(value)}`, detail);
  }

  forbidden(detail: string): void {
    this.report("FieldValueForbidden", "Forbidden", detail);
  }

  notSupported(value: unknown, supported: readonly unknown[]): void {
    const detail =
      supported.length > 0 ? `supported values: ${this.isCrowded ? "..." : supported.map(show).join(", ")}` : "";
    this.report("FieldValueNotSupported", `Unsupported value: ${this.show(value)}`, detail);
  }

  duplicate(value: unknown, detail = ""): void {
    this.report("FieldValueDuplicate", `Duplicate value: ${this.show(value)}`, detail);
  }

  notFound(value: unknown): void {
    this.report("FieldValueNotFound", `Not found: ${this.show(value)}`, "");
  }

  tooLong(maxBytes: number): void {
    this.report(
      "FieldValueTooLong",
      "Too long",
      `may not be more than ${maxBytes} ${maxBytes === 1 ? "byte" : "bytes"}`,
    );
  }

  tooMany(count: number, max: number): void {
    this.report("FieldValueTooMany", `Too many: ${count}`, `must have at most ${max} ${max === 1 ? "item" : "items"}`);
  }

  report(reason: FaultReason, summary: string, detail: string): void {
    this.faults.push({
      reason,
      field: this.toString() || "<nil>",
      message: detail ? `${summary}: ${detail}` : summary,
    });
  }
}
