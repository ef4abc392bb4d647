import { existsSync, readFileSync } from "node:fs";
import { messageOf } from "../api/errors.ts";
import type { Node } from "../api/types/core-v1.ts";
import { fleetFromDocuments, fleetFromShortForm } from "../model/fleet.ts";

/** A FLEET on the command line: a file if there is one of that name, else a short form. */
export async function readFleet(fleet: string): Promise<Node[]> {
  if (!existsSync(fleet)) return fleetFromShortForm(fleet);
  const { parseYamlDocuments } = await import("../api/codec/yaml.ts");
  let documents: unknown[];
  try {
    documents = parseYamlDocuments(readFileSync(fleet));
  } catch (error) {
    throw new Error(`cannot read the fleet ${fleet}: ${messageOf(error)}`, { cause: error });
  }
  return fleetFromDocuments(documents, fleet);
}
