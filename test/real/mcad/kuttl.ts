/** Runs the numbered steps of a kuttl test: its commands, then its objects, then its assertions. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parseYamlDocuments } from "../../../src/api/codec/yaml.ts";
import { apiVersionOf } from "../../../src/api/resource.ts";
import { soon } from "./servers.ts";

const documentsIn = (path) => parseYamlDocuments(readFileSync(path)).filter(Boolean);
const isStep = ({ kind }) => kind === "TestStep";

/** Each entry of an expected list must match one of the real list: Kubernetes has gained conditions since. */
function subset(expected) {
  if (Array.isArray(expected)) return expect.arrayContaining(expected.map(subset));
  if (typeof expected !== "object") return expected;
  return expect.objectContaining(
    Object.fromEntries(Object.entries(expected).map(([key, value]) => [key, subset(value)])),
  );
}

async function assertAll({ cluster }, expected, step) {
  const served = await soon(() => cluster.discover());
  await soon(async () => {
    for (const { apiVersion, kind, ...wanted } of expected) {
      const resource = served.find((one) => one.kind === kind && apiVersionOf(one) === apiVersion);
      const found = await cluster.get(resource, wanted.metadata);
      expect(found, `${step}: ${kind} ${wanted.metadata.name}: ${found.status?.message}`).toEqual(subset(wanted));
    }
  });
}

/** `substitutes` take the place of whole steps, by number. Returns how many objects were asserted. */
export async function runSteps(server, folder, substitutes = {}) {
  const files = readdirSync(folder).sort();
  let asserted = 0;
  for (const number of new Set(files.map((file) => file.slice(0, 2)))) {
    if (substitutes[number]) {
      await substitutes[number]();
      continue;
    }
    const read = (names) => names.flatMap((name) => documentsIn(join(folder, name)));
    const own = files.filter((file) => file.startsWith(number));
    const actions = read(own.filter((file) => !file.includes("-assert")));
    const listed = (field) => actions.filter(isStep).flatMap((step) => step[field] ?? []);
    for (const { command } of listed("commands")) {
      const [program, ...args] = command.split(/\s+/);
      expect(program).toBe("kubectl");
      await server.kubectl(args);
    }
    const items = [...actions.filter((action) => !isStep(action)), ...read(listed("apply"))];
    if (items.length > 0) await server.kubectl(["apply", "-f", "-"], { apiVersion: "v1", kind: "List", items });
    const expected = read([...own.filter((file) => file.includes("-assert")), ...listed("assert")]);
    await assertAll(server, expected, `step ${number}`);
    asserted += expected.length;
  }
  return asserted;
}
