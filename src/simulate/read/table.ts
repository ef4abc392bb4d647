/** Delimited text, as programs write it and as spreadsheets save it. */
import Papa from "papaparse";

export interface Row {
  readonly line: number;
  readonly cells: readonly string[];
}

export interface Table {
  readonly delimiter: string;
  /** As `columnKey` spells them. */
  readonly columns: readonly string[];
  readonly rows: readonly Row[];
}

const DELIMITERS = [",", ";", "\t", "|"];
/** Titles and notes may come before the header. */
const HEADER_WITHIN_LINES = 50;

/** `Num GPUs` and `num_gpus` are one name. */
export const columnKey = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

export const linesOf = (text: string, most?: number): string[] => text.split(/\r\n?|\n/, most);

function rowsOf(lines: readonly string[], firstLine: number, delimiter: string): Row[] {
  // Slurm quotes nothing, so a quote in a job's name is only a character.
  const fastMode = delimiter === "|" && !lines[0]?.includes('"') ? true : undefined;
  const { data, errors } = Papa.parse<string[]>(lines.join("\n"), { delimiter, newline: "\n", fastMode });
  let next = firstLine;
  const rows = data.map((cells) => {
    const line = next++;
    for (const cell of cells) if (cell.includes("\n")) next += cell.split("\n").length - 1;
    return { line, cells: cells.map((cell) => cell.trim()) };
  });
  const [error] = errors;
  if (error) throw new Error(`line ${rows[error.row ?? 0]?.line}: a quoted field is not closed properly`);
  return rows.filter(({ cells }) => cells.some((cell) => cell !== ""));
}

/** The header is the first line that `isHeader` accepts, under any delimiter. */
export function findTable(text: string, isHeader: (columns: readonly string[]) => boolean): Table | undefined {
  for (const [index, line] of linesOf(text, HEADER_WITHIN_LINES).entries()) {
    for (const delimiter of DELIMITERS.filter((each) => line.includes(each))) {
      const columns = (Papa.parse<string[]>(line, { delimiter }).data[0] ?? []).map(columnKey);
      if (!isHeader(columns)) continue;
      const [, ...rows] = rowsOf(linesOf(text).slice(index), index + 1, delimiter);
      const isRepeatedHeader = ({ cells }: Row): boolean => cells.every((cell, i) => columnKey(cell) === columns[i]);
      return { delimiter, columns, rows: rows.filter((row) => !isRepeatedHeader(row)) };
    }
  }
  return undefined;
}

export function requireTable(text: string, names: readonly string[]): Table {
  const table = findTable(text, (columns) => names.every((name) => columns.includes(columnKey(name))));
  if (table === undefined) throw new Error(`no line names the columns ${names.join(", ")}`);
  return table;
}
