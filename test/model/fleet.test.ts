import fc from "fast-check";
import { expect, test } from "vitest";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { FleetError, fleetFromDocuments, fleetFromShortForm } from "../../src/model/fleet.ts";
import { GPU_MODELS } from "../../src/model/gpu-models.ts";

const summary = (nodes) =>
  nodes.map(({ metadata, status }) => [metadata.name, status.allocatable.cpu, status.allocatable["nvidia.com/gpu"]]);
const fromFile = (text) => fleetFromDocuments(parseYamlDocuments(text), "f.yaml");
const manifest = (name) => `{kind: Node, metadata: {name: ${name}, uid: x}, status: {capacity: {cpu: 4}}}`;

test.each([
  [
    "2xa100-8",
    [
      ["a100-0", "128", "8"],
      ["a100-1", "128", "8"],
    ],
  ],
  ["1xH100", [["h100-0", "192", "8"]]],
  [
    "1xt4-1, 1xt4-2,1xcpu-16",
    [
      ["t4-0", "12", "1"],
      ["t4-1", "24", "2"],
      ["cpu-0", "16", undefined],
    ],
  ],
])("short form %s", (text, want) => {
  expect(summary(fleetFromShortForm(text))).toEqual(want);
});

test.each([
  ["", /neither a file nor/],
  ["fleet.yml", /"fleet.yml" is neither a file/],
  ["2xa100-8,", /neither a file nor/],
  ["0xa100-8", /at least 1/],
  ["2xa100-0", /1 to 1024 GPUs, not 0/],
  ["2xconstructor-8", /unknown model "constructor"; choose from t4/],
  ["99999999999999999999xa100", /at most 100000 nodes/],
])("short form %j is refused", (text, message) => {
  expect(() => fleetFromShortForm(text)).toThrow(message);
});

test.each([
  [
    "groups",
    "nodes: [{name: big, model: h100, gpus: 4, resources: {cpu: 10}}, {}]",
    [
      ["big-0", "10", "4"],
      ["cpu-0", "64", undefined],
    ],
  ],
  [
    "manifests",
    `---\n${manifest("a")}\n---\n${manifest("b")}`,
    [
      ["a", "4", undefined],
      ["b", "4", undefined],
    ],
  ],
  ["a list", `{kind: List, items: [${manifest("a")}]}`, [["a", "4", undefined]]],
])("a file of %s gives simulated nodes", (_, text, want) => {
  const nodes = fromFile(text);
  expect(summary(nodes)).toEqual(want);
  for (const { metadata } of nodes) {
    expect(metadata.annotations["berth.dev/simulated"]).toBe("true");
    expect(metadata.uid).toBeUndefined();
  }
});

test.each([
  ["", "f.yaml describes no nodes"],
  ["kind: Pod", "f.yaml: expected kind: Node"],
  ["nodes: [{cont: 2}]", 'f.yaml: nodes[0]: unknown field "cont"'],
  ["nodes: [{count: 1.5}]", "nodes[0].count must be a whole number"],
  ["nodes: [{gpus: 2}]", "gpus needs a model"],
  ["nodes: [{resources: {memory: 5GB}}]", 'nodes[0].resources.memory: "5GB" is not a quantity'],
  ["{kind: Node, metadata: {name: a}}", "Node a has no status.capacity"],
  [`---\n${manifest("a")}\n---\n${manifest("a")}`, "document 2: there is already a node named a"],
])("the file %j is refused", (text, message) => {
  expect(() => fromFile(text)).toThrow(message);
});

test("any list of groups gives distinct names and the GPUs asked for", () => {
  const group = fc.tuple(
    fc.integer({ min: 1, max: 12 }),
    fc.constantFrom(...Object.keys(GPU_MODELS)),
    fc.integer({ min: 1, max: 16 }),
  );
  const property = fc.property(fc.array(group, { minLength: 1 }), (groups) => {
    const nodes = fleetFromShortForm(groups.map(([count, model, gpus]) => `${count}x${model}-${gpus}`).join());
    expect(new Set(nodes.map((node) => node.metadata.name)).size).toBe(nodes.length);
    expect(summary(nodes).map(([, , gpus]) => Number(gpus))).toEqual(
      groups.flatMap(([count, , gpus]) => Array(count).fill(gpus)),
    );
  });
  fc.assert(property, { seed: 1 });
});

test("any document gives nodes or a fleet error", () => {
  const key = fc.constantFrom("nodes", "count", "model", "gpus", "labels", "resources", "name", "metadata", "status");
  const part = fc.dictionary(key, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 });
  const document = fc.oneof(
    part,
    part.map((entry) => ({ nodes: [entry] })),
    part.map((rest) => ({ kind: "Node", ...rest })),
  );
  const property = fc.property(document, (value) => {
    try {
      return fleetFromDocuments([value], "f").length > 0;
    } catch (error) {
      return error instanceof FleetError;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
