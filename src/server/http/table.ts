import { badRequest } from "../../api/errors.ts";
import type { Column, Kind } from "../../api/kind.ts";
import type { KubeObject } from "../../api/object.ts";

const DEFAULT_COLUMNS: readonly Column<KubeObject>[] = [
  { name: "Name", format: "name", value: ({ metadata }) => metadata.name ?? "" },
  { name: "Created At", type: "date", value: ({ metadata }) => metadata.creationTimestamp ?? null },
];

export interface TableOptions {
  readonly apiVersion: string;
  /** `None`, `Metadata` (the default) or `Object`. */
  readonly includeObject: string | undefined;
  readonly hasColumns: boolean;
  readonly nowMs: number;
}

export interface TableForm {
  /** All but the rows. */
  readonly head: KubeObject;
  readonly rowOf: (object: KubeObject) => object;
}

/** The form that `kubectl get` prints. */
export function tableForm(
  kind: Pick<Kind, "columns" | "rowConditions">,
  metadata: KubeObject["metadata"],
  options: TableOptions,
): TableForm {
  const { apiVersion, includeObject, nowMs } = options;
  const columns = kind.columns ?? DEFAULT_COLUMNS;
  const embed = rowObject(apiVersion, includeObject || "Metadata");
  const head = {
    kind: "Table",
    apiVersion,
    metadata,
    columnDefinitions: options.hasColumns
      ? columns.map(({ name, type = "string", format = "", description = "", priority = 0 }) => ({
          name,
          type,
          format,
          description,
          priority,
        }))
      : null,
  };
  return {
    head,
    rowOf: (object) => ({
      cells: columns.map((column) => column.value(object, nowMs)),
      conditions: kind.rowConditions?.(object),
      object: embed(object),
    }),
  };
}

export function toPartialMetadata(apiVersion: string, { metadata }: KubeObject): KubeObject {
  return { kind: "PartialObjectMetadata", apiVersion, metadata };
}

function rowObject(apiVersion: string, includeObject: string): (object: KubeObject) => KubeObject | null {
  if (includeObject === "Metadata") return (object) => toPartialMetadata(apiVersion, object);
  if (includeObject === "Object") return (object) => object;
  if (includeObject === "None") return () => null;
  throw badRequest(`includeObject must be None, Metadata or Object, not ${JSON.stringify(includeObject)}`);
}
