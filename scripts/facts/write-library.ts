/** Writes the two lists of types that the library needs: those that it exports, and those that builders are typed from. */
import { groupBy } from "../../src/api/collections.ts";
import { camelCase, capitalize, libraryNameOf, splitTypeName } from "../../src/api/facts/special-types.ts";
import type { Facts } from "./gather.ts";
import type { StructFacts } from "./structs.ts";
import { HEADER, moduleOf } from "./write-types.ts";

const groupOf = (type: string): string => libraryNameOf(splitTypeName(type).packageName);
const shortNameOf = (type: string): string => splitTypeName(type).shortName;
const qualified = (type: string): string => `${groupOf(type)}.${shortNameOf(type)}`;

function modulesOf(types: Iterable<string>): { group: string; from: string; types: string[] }[] {
  return Array.from(groupBy(types, groupOf), ([group, members]) => ({
    group,
    from: `from "./${moduleOf(members[0] ?? "")}.ts";`,
    types: members,
  }));
}

function indexText({ structs, resources }: Facts): string {
  // Of the types that share a name, the first kind gets it, and resources are listed newest first.
  const bare = new Map(
    [...resources.map(({ type }) => type), ...structs.keys()].reverse().map((type) => [shortNameOf(type), type]),
  );
  return [
    HEADER,
    ...modulesOf(structs.keys()).map(({ group, from }) => `export type * as ${group} ${from}`),
    ...modulesOf([...bare.values()].sort()).map(
      ({ types, from }) => `export type { ${types.map(shortNameOf).join()} } ${from}`,
    ),
  ].join("\n");
}

/** Every type has the same Go names for `apiVersion` and `metadata`. */
function renamesOf({ fields }: StructFacts): string {
  return fields
    .filter(({ name, goName }) => goName !== capitalize(name) && name !== "apiVersion" && name !== "metadata")
    .map(({ name, goName }) => `"${name}": "${goName}"`)
    .sort()
    .join("; ");
}

/** TypeScript tells structs apart by shape alone, so those with the same fields must agree on their Go names. */
function renamedStructs(structs: Facts["structs"]): string[] {
  const byShape = new Map<string, { type: string; renames: string }>();
  for (const [type, struct] of structs) {
    const shape = struct.fields
      .map(({ name }) => name)
      .sort()
      .join();
    const first = byShape.get(shape) ?? { type, renames: renamesOf(struct) };
    if (first.renames !== renamesOf(struct))
      throw new Error(`${first.type} and ${type} have the same fields under other Go names`);
    byShape.set(shape, first);
  }
  return [...byShape.values()].flatMap(({ type, renames }) =>
    renames ? `| [${qualified(type)}, { ${renames} }]` : [],
  );
}

function catalogText({ structs }: Facts): string {
  const modules = modulesOf(structs.keys());
  const members = (types: string[]): string =>
    types.map((type) => `${camelCase(shortNameOf(type))}: ${qualified(type)};`).join("\n");
  return [
    HEADER,
    ...modules.map(({ group, from }) => `import type * as ${group} ${from}`),
    "\nexport interface Structs {",
    ...modules.map(({ group, types }) => `${group}: {\n${members(types)}\n};`),
    "}",
    "\n/** The structs with fields whose names in Go are not simply capitalised. */\nexport type GoNames =",
    ...renamedStructs(structs),
  ].join("\n");
}

/** Unformatted source, by path below `src/api`. */
export function libraryFiles(facts: Facts): Map<string, string> {
  return new Map([
    ["types/index.ts", indexText(facts)],
    ["types/catalog.ts", catalogText(facts)],
  ]);
}
