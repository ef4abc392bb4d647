import { readFileSync } from "node:fs";
import { parseYaml, stringifyYaml } from "../../api/codec/yaml.ts";
import { messageOf } from "../../api/errors.ts";
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import { patchAt } from "../../model/job-kinds/paths.ts";
import { DEFINITIONS, manifestsFor } from "../../operator/install/manifests.ts";
import { valuesWith } from "../../operator/install/values.ts";
import { Failure } from "../exit-codes.ts";

interface InstallOptions {
  readonly crds?: boolean;
  readonly namespace: string;
  readonly values?: readonly string[];
  readonly set?: readonly string[];
}

function readValues(path: string): JsonObject {
  try {
    const values = parseYaml(readFileSync(path)) ?? {};
    if (isJsonObject(values)) return values;
    throw new Error("it must be a map of settings");
  } catch (error) {
    throw new Error(`cannot read ${path}: ${messageOf(error)}`);
  }
}

function readAssignment(assignment: string): JsonObject {
  const [, path, text] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
  try {
    if (path === undefined) throw new Error("it must be NAME=VALUE");
    return patchAt(path, text ? parseYaml(text) : "");
  } catch (error) {
    throw new Failure("usage", `cannot read --set ${assignment}: ${messageOf(error)}`);
  }
}

export function install({ crds, namespace, values = [], set = [] }: InstallOptions): void {
  const settings = valuesWith([...values.map(readValues), ...set.map(readAssignment)]);
  const home = { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } };
  const manifests = crds ? DEFINITIONS : [home, ...manifestsFor(namespace, settings)];
  process.stdout.write(manifests.map((manifest) => `---\n${stringifyYaml(manifest)}`).join(""));
}
