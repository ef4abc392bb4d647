import { readFileSync } from "node:fs";
import { messageOf } from "../api/errors.ts";
import { assertJobKinds, withStockKinds } from "../model/job-kinds/configuration.ts";
import { type JobKind, STOCK_JOB_KINDS } from "../model/job-kinds/table.ts";

/** `source` is a file of rows, or the rows themselves in brackets. */
export async function readJobKinds(source: string | undefined): Promise<readonly JobKind[]> {
  if (!source || source === "[]") return STOCK_JOB_KINDS;
  try {
    const { parseYaml } = await import("../api/codec/yaml.ts");
    const rows = parseYaml(source.startsWith("[") ? source : readFileSync(source)) ?? [];
    assertJobKinds(rows);
    return withStockKinds(rows);
  } catch (error) {
    throw new Error(`cannot read --job-kinds: ${messageOf(error)}`);
  }
}
