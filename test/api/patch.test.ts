import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { schemaNamed } from "../../src/api/facts/index.ts";
import { applyJsonPatch } from "../../src/api/patch/json-patch.ts";
import { applyMergePatch } from "../../src/api/patch/merge.ts";
import { applyStrategicPatch } from "../../src/api/patch/strategic.ts";
import { frozen } from "./frozen.ts";

const SEEDED = { seed: 1, numRuns: 200 };
const refusal = (code: number, words: RegExp) =>
  expect.objectContaining({ code, message: expect.stringMatching(words) });
const key = fc.constantFrom("a", "b", "__proto__", "constructor", "a/b", "~0", "");
const { object: objects } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.nat(3), fc.array(fc.nat(3), { maxLength: 2 }), tie("object")),
  object: fc.array(fc.tuple(key, tie("value")), { maxLength: 3 }).map((entries) => frozen(Object.fromEntries(entries))),
}));
const text = (value) =>
  JSON.stringify(value, (_, v) => (isObject(v) ? Object.entries(v).sort(([a], [b]) => a.localeCompare(b)) : v));
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

describe("merge patch", () => {
  test.each([
    { target: { a: 1, b: 2 }, patch: { a: null, c: 3 }, want: { b: 2, c: 3 } },
    { target: { a: [1, 2] }, patch: { a: [3] }, want: { a: [3] } },
    { target: { a: 1 }, patch: { a: { b: null, c: 2n ** 60n } }, want: { a: { c: 2n ** 60n } } },
    { target: { a: 1 }, patch: { a: undefined }, want: { a: 1 } },
  ])("$patch on $target", ({ target, patch, want }) => {
    expect(applyMergePatch(frozen(target), frozen(patch))).toStrictEqual(want);
  });

  test("the patch between two objects turns one into the other", () => {
    const between = (from, to) =>
      isObject(from) && isObject(to)
        ? Object.fromEntries([
            ...Object.keys(from).map((name) => [name, null]),
            ...Object.entries(to).map(([name, value]) => [
              name,
              between(Object.hasOwn(from, name) && from[name], value),
            ]),
          ])
        : to;
    fc.assert(
      fc.property(objects, objects, (from, to) => text(applyMergePatch(from, between(from, to))) === text(to)),
      SEEDED,
    );
  });
});

describe("JSON patch", () => {
  const target = frozen({ list: [1, 2], map: { "a/b": 2n ** 60n } });

  test.each([
    { operations: [{ op: "add", path: "/list/-", value: 3 }], want: { list: [1, 2, 3] } },
    { operations: [{ op: "add", path: "/list/1", value: 3 }], want: { list: [1, 3, 2] } },
    { operations: [{ op: "remove", path: "/list/-1" }], want: { list: [1] } },
    { operations: [{ op: "move", from: "/list/0", path: "/list/1" }], want: { list: [2, 1] } },
    { operations: [{ op: "test", path: "/map/a~1b", value: 2n ** 60n }], want: {} },
    { operations: [{ op: "replace", path: "/new", value: 1 }], want: { new: 1 } },
    {
      operations: [
        { op: "add", path: "/list/-", value: 3 },
        { op: "copy", from: "/list", path: "/copy" },
        { op: "remove", path: "/list/0" },
      ],
      want: { list: [2, 3], copy: [1, 2, 3] },
    },
  ])("$operations", ({ operations, want }) => {
    expect(applyJsonPatch(target, frozen(operations))).toStrictEqual({ ...target, ...want });
  });

  test.each([
    { operations: {}, code: 400, words: /list of operations/ },
    {
      operations: [{ op: "add", path: "/list/3", value: 0 }],
      code: 422,
      words: /operation 0 \(add \/list\/3\).*no index/,
    },
    { operations: [{ op: "add", path: "/absent/a", value: 0 }], code: 422, words: /no object or list/ },
    { operations: [{ op: "remove", path: "/toString" }], code: 422, words: /no "toString"/ },
    { operations: [{ op: "move", from: "/map", path: "/map/in" }], code: 422, words: /no object or list/ },
    { operations: [{ op: "test", path: "/map/a~1b", value: 2n ** 60n + 1n }], code: 422, words: /test failed/ },
    { operations: Array(10_001).fill({}), code: 413, words: /10000, got 10001/ },
    { operations: Array(40).fill({ op: "copy", from: "/list", path: "/list/-" }), code: 422, words: /copies may add/ },
  ])("refuses with $words", ({ operations, code, words }) => {
    expect(() => applyJsonPatch(target, operations)).toThrow(refusal(code, words));
  });

  test("any key can be added, copied and removed", () => {
    const property = fc.property(objects, key, objects, (holder, name, value) => {
      const path = `/holder/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
      const result = applyJsonPatch(frozen({ holder }), [
        { op: "add", path, value },
        { op: "copy", from: "/holder", path: "/copy" },
        { op: "remove", path },
      ]);
      const { [name]: _, ...rest } = holder;
      return text(result) === text({ holder: rest, copy: { ...holder, [name]: value } });
    });
    fc.assert(property, SEEDED);
  });
});

describe("strategic merge patch", () => {
  const pod = schemaNamed("io.k8s.api.core.v1.Pod");
  const named = (names: string) => names.split("").map((name) => ({ name }));
  const patchVolumes = (names: string, spec): string =>
    (applyStrategicPatch(pod, frozen({ spec: { volumes: named(names) } }), frozen({ spec })) as any).spec.volumes
      .map(({ name }) => name)
      .join("");

  test.each([
    { spec: { volumes: named("x") }, want: "xabc" },
    { spec: { volumes: named("ca") }, want: "bca" },
    { spec: { volumes: named("bx") }, want: "abxc" },
    { spec: { volumes: [{ name: "b", $patch: "delete" }] }, want: "ac" },
    { spec: { volumes: [{ $patch: "replace" }, { name: "x" }] }, want: "x" },
    { spec: { "$setElementOrder/volumes": named("cba") }, want: "cba" },
    { spec: { "$setElementOrder/volumes": named("acx"), volumes: named("x") }, want: "abcx" },
  ])("$spec orders abc as $want", ({ spec, want }) => expect(patchVolumes("abc", spec)).toBe(want));

  test.each([
    {
      target: { metadata: { finalizers: ["a", "b"] } },
      patch: { metadata: { "$deleteFromPrimitiveList/finalizers": ["a"] } },
      want: { metadata: { finalizers: ["b"] } },
    },
    {
      target: { spec: { nodeSelector: { a: "1" } } },
      patch: { spec: { nodeSelector: { $patch: "replace", b: "2" } } },
      want: { spec: { nodeSelector: { b: "2" } } },
    },
    {
      target: { spec: { tolerations: [{ key: "a" }] } },
      patch: { spec: { tolerations: [{ key: "b" }] } },
      want: { spec: { tolerations: [{ key: "b" }] } },
    },
    {
      target: { spec: { volumes: [{ name: "v", emptyDir: {} }] } },
      patch: { spec: { volumes: [{ name: "v", nfs: { path: "/", server: null }, $retainKeys: ["name", "nfs"] }] } },
      want: { spec: { volumes: [{ name: "v", nfs: { path: "/" } }] } },
    },
  ])("$patch", ({ target, patch, want }) =>
    expect(applyStrategicPatch(pod, frozen(target), frozen(patch))).toStrictEqual(want),
  );

  test.each([
    { spec: { volumes: [{}] }, words: /merge key: name/ },
    { spec: { $patch: "other" }, words: /unknown patch type/ },
    { spec: { $retainKeys: [], hostname: "h" }, words: /not retained/ },
    { spec: { "$setElementOrder/volumes": named("ab"), volumes: named("ba") }, words: /doesn't match/ },
  ])("refuses $spec", ({ spec, words }) => expect(() => patchVolumes("abc", spec)).toThrow(refusal(400, words)));

  test("a merged list has each item once, the patch's in the patch's order and the rest in theirs", () => {
    const names = fc.shuffledSubarray("abcdefg".split("")).map((letters) => letters.join(""));
    const property = fc.property(names, names, (old, patch) => {
      const merged = patchVolumes(old, { volumes: named(patch) });
      const inPatch = new RegExp(`[${patch}]`, "g");
      return (
        (merged.match(inPatch) ?? []).join("") === patch && merged.replace(inPatch, "") === old.replace(inPatch, "")
      );
    });
    fc.assert(property, SEEDED);
  });

  test.each([
    (target) => applyMergePatch(target, { status: { phase: "Failed" } }),
    (target) => applyStrategicPatch(pod, target, { status: { phase: "Failed" } }),
    (target) => applyJsonPatch(target, [{ op: "add", path: "/status/phase", value: "Failed" }]),
  ])("patch type %# shares what it does not touch", (patch) => {
    const target = frozen({ spec: {}, status: { conditions: [] } });
    const { spec, status } = patch(target) as any;
    expect([spec === target.spec, status.conditions === target.status.conditions, status.phase]).toEqual([
      true,
      true,
      "Failed",
    ]);
  });
});
