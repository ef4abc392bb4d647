/** Writes the table in the form that `src/api/facts/schemas.ts` describes and reads. */
import { capitalize, splitTypeName } from "../../src/api/facts/special-types.ts";
import { apiVersionOf } from "../../src/api/resource.ts";
import type { Facts } from "./gather.ts";
import type { FieldFacts } from "./structs.ts";

/** Where OpenAPI names no list type, server-side apply goes by the patch strategy. */
function listFlag({ type, published, patchStrategies, patchMergeKey }: FieldFacts): string | false {
  if (!type.startsWith("[]")) return false;
  const implied = patchStrategies.includes("merge") ? (patchMergeKey ? "map" : "set") : "atomic";
  const listType = published["x-kubernetes-list-type"] ?? implied;
  if (listType === "map") return `keys=${published["x-kubernetes-list-map-keys"]?.join(",") ?? patchMergeKey}`;
  return listType === "set" && "set";
}

function rowOf(field: FieldFacts, packageName: string): string {
  const { name, goName, published } = field;
  const members = published.items ?? published.additionalProperties;
  const values = (typeof members === "object" ? members : published).enum;
  const hasDefault = published.default !== undefined && typeof published.default !== "object";
  return [
    name,
    field.type.replace(`${packageName}.`, ""),
    field.protobufPath.join(".") || "-",
    field.required && "required",
    field.pointer && "pointer",
    field.omitEmpty && "omitEmpty",
    listFlag(field),
    published["x-kubernetes-map-type"],
    ...field.patchStrategies,
    field.patchMergeKey && `mergeKey=${field.patchMergeKey}`,
    goName !== capitalize(name) && `go=${goName}`,
    values && `enum=${encodeURI(values.join(","))}`,
    hasDefault &&
      `default=${typeof published.default === "string" ? published.default : JSON.stringify(published.default)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function tableText({ structs, resources }: Facts): string {
  const packages: Record<string, Record<string, string[]>> = {};
  const atomic: string[] = [];
  for (const [name, struct] of structs) {
    const { packageName, shortName } = splitTypeName(name);
    (packages[packageName] ??= {})[shortName] = struct.fields.map((field) => rowOf(field, packageName));
    if (struct.atomic) atomic.push(name);
  }
  const names = resources.map(({ type, singular, shortNames, categories, ...resource }) => [
    `${apiVersionOf(resource)}/${resource.plural}`,
    { type, singular, shortNames, categories },
  ]);
  return `${JSON.stringify({ resources: Object.fromEntries(names), atomic, packages }, undefined, 1)}\n`;
}
