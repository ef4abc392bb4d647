import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { schemaNamed } from "../../src/api/facts/index.ts";
import { serverSideApply, trackUpdate } from "../../src/api/managed-fields/index.ts";
import { frozen } from "./frozen.ts";

const SEEDED = { seed: 1, numRuns: 150 };
const [EARLY, LATE] = ["2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"];
const schema = schemaNamed("io.k8s.api.core.v1.Pod");
const writer = (manager, more = {}) => ({
  manager,
  apiVersion: "v1",
  subresource: "",
  time: EARLY,
  ignored: [],
  force: false,
  ...more,
});
const pod = (spec, metadata = {}) => ({ apiVersion: "v1", kind: "Pod", metadata: { name: "p", ...metadata }, spec });

const apply = (manager, live, config, more?): any =>
  frozen(serverSideApply(schema, live, frozen(config), writer(manager, more)));
function update(manager, old, next, more?): any {
  const managedFields = trackUpdate(schema, old, frozen(next), writer(manager, more));
  return frozen({ ...next, metadata: { ...next.metadata, managedFields } });
}

/** Each manager's paths, as sorted text. */
function owners({ metadata }) {
  const paths = (set, above) =>
    Object.keys(set).length === 0
      ? [above]
      : Object.keys(set).flatMap((step) => paths(set[step], step === "." ? above : `${above}/${step.slice(2)}`));
  return Object.fromEntries(
    (metadata.managedFields ?? []).map(({ manager, fieldsV1 }) => [manager, paths(fieldsV1, "").sort().join(" ")]),
  );
}

describe("an update", () => {
  const created = update("maker", undefined, pod({ hostname: "a", nodeSelector: { x: "1" } }));

  test("that creates owns what the empty struct lacks", () => {
    const container = '/spec/containers/{"name":"c"}';
    expect(owners(update("maker", undefined, pod({ containers: [{ name: "c", args: ["a"] }] })))).toEqual({
      maker: `${container} ${container}/args ${container}/name ${container}/resources`,
    });
  });

  test.each([
    {
      spec: { hostname: "b", nodeSelector: { x: "1" } },
      want: { maker: "/spec/nodeSelector", editor: "/spec/hostname" },
    },
    { spec: { hostname: "a" }, want: { maker: "/spec/hostname" } },
    { spec: { subdomain: "s" }, want: { editor: "/spec/subdomain" } },
  ])("to $spec takes over what it changes", ({ spec, want }) =>
    expect(owners(update("editor", created, pod(spec)))).toEqual(want),
  );

  test("that changes nothing that it may keeps the stored list", () => {
    const next = { ...structuredClone(created), status: { phase: "Failed" } };
    expect(update("maker", created, next, { time: LATE, ignored: ["status"] }).metadata.managedFields).toBe(
      created.metadata.managedFields,
    );
  });

  test("shares field sets between similar objects", () => {
    const other = update("maker", undefined, pod({ hostname: "b", nodeSelector: { x: "2" } }, { name: "q" }));
    expect(other.metadata.managedFields[0].fieldsV1).toBe(created.metadata.managedFields[0].fieldsV1);
  });

  const entry = {
    manager: "mine",
    operation: "Update",
    apiVersion: "v1",
    fieldsType: "FieldsV1",
    fieldsV1: { "f:spec": {} },
  };
  test.each([
    { managedFields: [{}], want: [] },
    { managedFields: [entry], want: ["mine"] },
    { managedFields: [entry], subresource: "status", want: ["maker"] },
    { managedFields: [{ ...entry, fieldsV1: { "k:[": {} } }], want: ["maker"] },
    { managedFields: [{ ...entry, fieldsV1: { "f:a": 1 } }], want: ["maker"] },
  ])("that sends $managedFields leaves $want", ({ managedFields, subresource, want }) => {
    expect(
      Object.keys(owners(update("editor", created, pod(created.spec, { managedFields }), { subresource }))),
    ).toEqual(want);
  });

  test("folds the oldest of more than ten updaters into one", () => {
    let live = update("a", undefined, pod({}, { labels: { a: "" } }));
    for (const name of "bcdefghijkl")
      live = update(name, live, pod({}, { labels: { ...live.metadata.labels, [name]: "" } }));
    expect(Object.keys(owners(live))).toHaveLength(10);
    expect(owners(live)["ancient-changes"]).toBe(
      "/metadata/labels /metadata/labels/a /metadata/labels/b /metadata/labels/c",
    );
  });
});

describe("apply", () => {
  const ports = (...list) => pod({ containers: [{ name: "c", ports: list }] });

  test("names a conflict's owner and path, with list keys defaulted", () => {
    const live = apply("one", undefined, ports({ containerPort: 80, name: "a" }));
    const field = '.spec.containers[name="c"].ports[containerPort=80,protocol="TCP"].name';
    expect(() => apply("two", live, ports({ containerPort: 80, name: "b" }))).toThrow(
      expect.objectContaining({
        code: 409,
        message: `Apply failed with 1 conflict: conflict with "one": ${field}`,
        details: { causes: [{ reason: "FieldManagerConflict", message: 'conflict with "one"', field }] },
      }),
    );
  });

  test("removes a shared field only when its last owner lets go", () => {
    const shared = apply("two", apply("one", undefined, pod({ hostname: "h" })), pod({ hostname: "h" }));
    const once = apply("one", shared, pod({ subdomain: "s" }));
    expect([once.spec, apply("two", once, pod(undefined)).spec]).toEqual([
      { hostname: "h", subdomain: "s" },
      { subdomain: "s" },
    ]);
  });

  test.each([{}, null])("of %j over the applier's own members leaves just that", (securityContext) => {
    const live = apply("one", undefined, pod({ securityContext: { runAsUser: 1 } }));
    expect(apply("one", live, pod({ securityContext })).spec).toEqual({ securityContext });
  });

  test("gives an untracked object's fields to before-first-apply", () => {
    expect(() => apply("one", pod({ hostname: "h" }), pod({ hostname: "i" }))).toThrow(
      '"before-first-apply" using v1: .spec.hostname',
    );
  });

  test("moves its time only with the object", () => {
    const live = apply("one", undefined, pod({ hostname: "h" }));
    const times = ["h", "i"].map(
      (hostname) => apply("one", live, pod({ hostname }), { time: LATE }).metadata.managedFields[0].time,
    );
    expect(times).toEqual([EARLY, LATE]);
  });

  test("lets kubectl take what its client-side apply set, and keeps the annotation current", () => {
    const name = "kubectl.kubernetes.io/last-applied-configuration";
    const live = update(
      "client-side",
      undefined,
      pod({ hostname: "h" }, { annotations: { [name]: JSON.stringify(pod({ hostname: "h" })) } }),
    );
    expect(JSON.parse(apply("kubectl", live, pod({ hostname: "i" })).metadata.annotations[name])).toEqual(
      pod({ hostname: "i" }),
    );
    expect(() => apply("helm", live, pod({ hostname: "i" }))).toThrow("conflict");
  });

  test.each([
    { config: pod({ other: 1 }), words: ".spec.other: field not declared in schema" },
    { config: pod({ hostname: 1 }), words: ".spec.hostname: expected string, got 1" },
    { config: pod({ volumes: {} }), words: ".spec.volumes: expected list" },
    { config: pod({ volumes: ["v"] }), words: ".spec.volumes: element 0" },
    { config: ports({ containerPort: 1 }, { containerPort: 1, protocol: "TCP" }), words: "duplicate entries for key" },
    { config: pod({}, { managedFields: [] }), words: "metadata.managedFields must be nil" },
  ])("refuses: $words", ({ config, words }) => expect(() => apply("one", undefined, config)).toThrow(words));

  const value = fc.constantFrom("x", "y");
  const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
  const configs = fc
    .tuple(
      some({
        hostname: value,
        nodeSelector: fc.dictionary(value, value, { minKeys: 1, noNullPrototype: true }),
        volumes: fc.uniqueArray(fc.record({ name: fc.constantFrom("a", "b", "c"), nfs: fc.record({ path: value }) }), {
          minLength: 1,
          selector: ({ name }) => name,
        }),
      }),
      some({
        finalizers: fc.uniqueArray(value, { minLength: 1 }),
        labels: fc.dictionary(fc.constantFrom("a", "__proto__"), value, { minKeys: 1 }),
      }),
    )
    .map(([spec, metadata]) => JSON.parse(JSON.stringify(pod({ subdomain: "s", ...spec }, metadata))));
  const turns = fc.array(fc.tuple(fc.constantFrom("one", "two", "three"), configs), { minLength: 1, maxLength: 6 });
  const play = (list) =>
    list.reduce((live, [manager, config]) => apply(manager, live, config, { force: true }), undefined);

  test("after any history, a repeat changes nothing and has no conflict", () => {
    const property = fc.property(turns, (list) => {
      const [live, [manager, config]] = [play(list), list.at(-1)];
      expect(apply(manager, live, config, { time: LATE })).toEqual(live);
    });
    fc.assert(property, SEEDED);
  });

  test("after any history, once the others let go, the object is the last configuration", () => {
    const property = fc.property(turns, configs, (list, config) => {
      const {
        metadata: { managedFields, ...metadata },
        ...rest
      } = play([...list, ["two", pod(undefined)], ["three", pod(undefined)], ["one", config]]);
      expect(JSON.parse(JSON.stringify({ ...rest, metadata }))).toEqual(config);
      expect(managedFields).toEqual(apply("one", undefined, config).metadata.managedFields);
    });
    fc.assert(property, SEEDED);
  });

  test("an update conflicts with a repeat of an apply exactly when it edits an applied value", () => {
    const property = fc.property(configs, value, (config, hostname) => {
      const live = apply("one", undefined, config);
      const repeat = () => apply("one", update("editor", live, { ...live, spec: { ...live.spec, hostname } }), config);
      if ((config.spec.hostname ?? hostname) === hostname) expect(repeat().spec.hostname).toBe(hostname);
      else expect(repeat).toThrow('conflict with "editor" using v1: .spec.hostname');
    });
    fc.assert(property, SEEDED);
  });
});
