/** Reads a table's cells as values. One spelling holds for a whole file, and is never guessed. */
import { quote, RowFault } from "../trace.ts";
import { type DateOrder, orderShownBy, parseDateMs } from "./dates.ts";
import { type DecimalMark, markShownBy, parseNumber, parseSpanMs } from "./numbers.ts";
import { columnKey, type Row, type Table } from "./table.ts";

/** For a file that does not show how it is spelt. */
export interface Spelling {
  readonly decimal?: DecimalMark | undefined;
  readonly dateOrder?: DateOrder | undefined;
}

/** Undefined for an empty cell, or a column that the table lacks. */
export type Column<T> = (row: Row) => T | undefined;

const BLANK = /^(|-|n\/?a|#n\/a|nan|null|none|unknown|unlimited|partition_limit|invalid)$/i;
const LONGEST_VALUE = 64;
/** Days since 1900, as a spreadsheet counts them, from 1990 to 2050. */
const SERIAL_DAYS = { least: 32_874, most: 54_789 };

export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new RowFault(`no ${what}`);
  return value;
}

export class Sheet {
  readonly rows: readonly Row[];
  private readonly table: Table;
  private readonly spelling: Spelling;

  constructor(table: Table, spelling: Spelling) {
    this.table = table;
    this.rows = table.rows;
    this.spelling = spelling;
  }

  has(name: string | undefined): boolean {
    return this.indexOf(name) >= 0;
  }

  /** A row with cells past the header has had a value split, and all after it shifted. */
  checkWidth({ cells }: Row): void {
    const { columns, delimiter } = this.table;
    if (cells.length > columns.length && cells.slice(columns.length).some((cell) => cell !== ""))
      throw new RowFault("more fields than the header has", `quote any value that holds ${quote(delimiter)}`);
  }

  text(name: string | undefined): Column<string> {
    const index = this.indexOf(name);
    return ({ cells }) => (index < 0 ? undefined : cells[index] || undefined);
  }

  number(name: string | undefined): Column<number> {
    const mark = this.markOf(name);
    return this.parsed(name, "a number", (text) => parseNumber(text, mark));
  }

  span(name: string | undefined, unitMs = 1000): Column<number> {
    const mark = this.markOf(name);
    return this.parsed(name, "a length of time", (text) => parseSpanMs(text, mark, unitMs));
  }

  /** A date, or a number of `unitMs` since any fixed time. */
  time(name: string | undefined, unitMs?: number): Column<number> {
    const mark = this.markOf(name);
    const advice = "has day and month in either order; add --date-order dmy or --date-order mdy";
    const order = this.spelling.dateOrder ?? this.settle(name, orderShownBy, advice) ?? "dmy";
    if (unitMs === undefined) this.refuseSerialDays(name, mark);
    return this.parsed(name, "a time", (text) => {
      const count = parseNumber(text, mark);
      if (count === undefined) return parseDateMs(text, order);
      // Past the year 5000 as seconds, so they are milliseconds.
      const ms = count * (unitMs ?? (count > 1e11 ? 1 : 1000));
      return Math.abs(ms) > 1e14 ? undefined : unitMs === 86_400_000 ? Math.round(ms / 1000) * 1000 : Math.round(ms);
    });
  }

  parsed<T>(name: string | undefined, what: string, parse: (text: string) => T | undefined): Column<T> {
    const textOf = this.text(name);
    return (row) => {
      const text = textOf(row);
      if (text === undefined || BLANK.test(text)) return undefined;
      const value = text.length > LONGEST_VALUE ? undefined : (parse(text) ?? parse(text.normalize("NFKC")));
      if (value === undefined) throw new RowFault(`${name} is not ${what}`, quote(text));
      return value;
    };
  }

  private indexOf(name: string | undefined): number {
    const { columns } = this.table;
    const index = name === undefined ? -1 : columns.indexOf(columnKey(name));
    if (index >= 0 && columns.includes(columns[index] ?? "", index + 1))
      throw new Error(`two columns are named ${name}`);
    return index;
  }

  private refuseSerialDays(name: string | undefined, mark: DecimalMark): void {
    const textOf = this.text(name);
    const countOf = (row: Row): number => parseNumber(textOf(row) ?? "", mark) ?? 0;
    const isSerial = (row: Row): boolean =>
      textOf(row) === undefined || (countOf(row) >= SERIAL_DAYS.least && countOf(row) <= SERIAL_DAYS.most);
    const example = this.rows.every(isSerial) ? this.rows.find((row) => countOf(row) % 1 !== 0) : undefined;
    if (example === undefined) return;
    const advice = `add --columns submit=${name}:d for a spreadsheet's days, or :s for seconds`;
    throw new Error(`line ${example.line}: ${name} ${textOf(example)} may count days or seconds; ${advice}`);
  }

  private markOf(name: string | undefined): DecimalMark {
    const advice = 'may hold a decimal mark or a thousands mark; add --decimal "." or --decimal ","';
    return this.spelling.decimal ?? this.settle(name, markShownBy, advice, () => this.markElsewhere()) ?? ".";
  }

  private markElsewhere(): DecimalMark | undefined {
    const marks = new Set(this.rows.flatMap(({ cells }) => cells.map(markShownBy)));
    if (marks.has(",") !== marks.has(".")) return marks.has(",") ? "," : ".";
    // A locale with decimal commas separates with something else.
    return this.table.delimiter === "," && !marks.has(",") ? "." : undefined;
  }

  /** The spelling that the column's own values prove. */
  private settle<T extends string>(
    name: string | undefined,
    shownBy: (text: string) => T | "either" | undefined,
    advice: string,
    otherwise?: () => T | undefined,
  ): T | undefined {
    const textOf = this.text(name);
    let doubtful: Row | undefined;
    for (const row of this.has(name) ? this.rows : []) {
      const shown = shownBy(textOf(row) ?? "");
      if (shown === "either") doubtful ??= row;
      else if (shown !== undefined) return shown;
    }
    const spelling = doubtful && otherwise?.();
    if (doubtful === undefined || spelling !== undefined) return spelling;
    throw new Error(`line ${doubtful.line}: ${name} ${quote(textOf(doubtful) ?? "")} ${advice}`);
  }
}
