import { formatAge } from "../../api/duration.ts";
import type { Column } from "../../api/kind.ts";
import { nameColumn } from "../../api/kinds/core/columns.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseRfc3339Nanos } from "../../api/rfc3339.ts";
import type { CustomResourceColumnDefinition } from "../../api/types/apiextensions-v1.ts";
import { compileJsonPath } from "./json-path.ts";
import { fingerprint } from "./schema/props.ts";

type Cell = ReturnType<Column<KubeObject>["value"]>;
type ColumnType = NonNullable<Column<KubeObject>["type"]>;

const asNumber = (value: unknown): number | null =>
  typeof value === "number" || typeof value === "bigint" ? Number(value) : null;

export const CELLS: Readonly<Record<ColumnType, (value: NonNullable<unknown>, nowMs: number) => Cell>> = {
  boolean: (value) => (typeof value === "boolean" ? value : null),
  date(value, nowMs) {
    if (typeof value !== "string") return null;
    if (value === "") return "<unknown>";
    return parseRfc3339Nanos(value) === undefined ? "<invalid>" : formatAge(nowMs - Date.parse(value));
  },
  integer: (value) => (asNumber(value) === null ? null : Math.trunc(Number(value))),
  number: asNumber,
  string: (value) => (typeof value === "string" ? value : fingerprint(value)),
};

const AGE: CustomResourceColumnDefinition = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

function compileColumn({ jsonPath, ...column }: CustomResourceColumnDefinition): Column<KubeObject> {
  const type = column.type as ColumnType;
  const find = compileJsonPath(jsonPath);
  return {
    ...column,
    type,
    description: column.description ?? `The value at ${jsonPath}.`,
    value(object, nowMs) {
      const [found] = find?.(object) ?? [];
      return found === undefined || found === null ? null : CELLS[type](found, nowMs);
    },
  };
}

export function compileColumns(columns: readonly CustomResourceColumnDefinition[] = []): Column<KubeObject>[] {
  return [nameColumn, ...(columns.length > 0 ? columns : [AGE]).map(compileColumn)];
}
