import type { Kind } from "../api/kind.ts";
import { qualifiedName } from "../api/resource.ts";

const tableNames = new WeakMap<Kind, string>();

/** All versions and views of a resource share one table. */
export function tableNameOf(kind: Kind): string {
  let name = tableNames.get(kind);
  if (name === undefined) tableNames.set(kind, (name = qualifiedName(kind.view?.storedAs ?? kind.resource)));
  return name;
}
