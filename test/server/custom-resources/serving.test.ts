import { describe, expect, test } from "vitest";
import { appWrappers } from "../../../src/api/berth/app-wrapper.ts";
import { berthCrds } from "../../../src/api/berth/crds.ts";
import { customResourceDefinitions as crds, networkPolicies } from "../../../src/api/resources.ts";
import { testCluster, TestJournal } from "../../support/cluster.ts";
import { definition, integer, object, open, resourceOf, rules, text, version } from "../../support/custom-resources.ts";

const widgetDefinition = definition([version("v1", open)]);
const widgets = resourceOf(widgetDefinition);
const named = (name: string, more = {}) => ({ namespace: "default", name, ...more });
const start = (journal?: TestJournal) => testCluster({ controllers: "", journal });

async function conditionsOf(c, { metadata }) {
  await c.settle();
  const { status } = await c.cluster.get(crds, metadata);
  return Object.fromEntries(status.conditions.map(({ type, status, reason }) => [type, `${status} ${reason}`]));
}

test("a kind is served as soon as its definition is created, and at once after a restart", async () => {
  const first = await start();
  await first.cluster.create(crds, definition([version("v1", { ...integer, ...rules("self > 0") })]));
  await first.cluster.create(widgets, { metadata: named("a"), spec: 1 });
  expect(await conditionsOf(first, widgetDefinition)).toEqual({
    NamesAccepted: "True NoConflicts",
    Established: "True InitialNamesAccepted",
  });
  await first.stop();

  const writes = first.journal.written.length;
  const { cluster, journal } = await start(first.journal);
  expect(await cluster.get(widgets, named("a"))).toMatchObject({ spec: 1 });
  await expect(cluster.create(widgets, { metadata: named("b"), spec: 0 })).rejects.toThrow("failed rule: self > 0");
  expect(journal.written.length).toBe(writes);
});

describe("Berth's own definitions", () => {
  test("are installed, and restored at the next start", async () => {
    const first = await start();
    const wrapper = { metadata: named("a"), spec: { resources: {}, schedulingSpec: { requeuing: {} } } };
    expect((await first.cluster.create(appWrappers, wrapper)).spec.schedulingSpec.requeuing.timeInSeconds).toBe(300);
    const [{ metadata, spec }] = berthCrds;
    await first.cluster.patch(crds, metadata, {
      type: "merge",
      body: { spec: { versions: [version(appWrappers.version, open, { storage: true })] } },
    });
    await first.stop();
    expect((await (await start(first.journal)).cluster.get(crds, metadata)).spec).toMatchObject(spec);
  });

  test.each(berthCrds)("$metadata.name would pass every check on a user's", async ({ spec }) => {
    const { cluster } = await start();
    const copy = { metadata: { name: `${spec.names.plural}.example.com` }, spec: { ...spec, group: "example.com" } };
    expect((await cluster.create(crds, copy)).spec.versions).toEqual(spec.versions);
  });
});

describe("names", () => {
  test("go to the first that asks, also after a restart, and pass on when it is deleted", async () => {
    const first = await start();
    const rival = definition([version("v1", open)], { kind: "Apple", names: { shortNames: ["widget"] } });
    await first.cluster.create(crds, widgetDefinition);
    await first.cluster.create(crds, rival);
    await first.settle();
    await first.stop();

    const c = await start(first.journal);
    expect(await conditionsOf(c, rival)).toEqual({
      NamesAccepted: "False ShortNamesConflict",
      Established: "False NotAccepted",
    });
    await expect(c.cluster.list(resourceOf(rival))).rejects.toMatchObject({ code: 404 });
    await c.cluster.delete(crds, widgetDefinition.metadata);
    expect((await conditionsOf(c, rival)).Established).toBe("True InitialNamesAccepted");
    expect((await c.cluster.list(resourceOf(rival))).items).toEqual([]);
  });

  test("of a built-in kind are never granted, and its objects outlive the definition", async () => {
    const c = await start();
    const { group, plural } = networkPolicies;
    const metadata = { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved" } };
    await c.cluster.create(networkPolicies, { metadata: named("a"), spec: {} });
    await c.cluster.create(crds, { ...definition([version("v1", open)], { group, names: { plural } }), metadata });
    expect((await conditionsOf(c, { metadata })).NamesAccepted).toBe("False PluralConflict");
    await c.cluster.delete(crds, metadata);
    await c.settle();
    await expect(c.cluster.get(crds, metadata)).rejects.toMatchObject({ code: 404 });
    expect((await c.cluster.list(networkPolicies)).items).toHaveLength(1);
  });
});

describe("deleting a definition", () => {
  test("removes its instances first, refuses new ones, and goes on after a restart", async () => {
    const first = await start();
    await first.cluster.create(crds, widgetDefinition);
    await first.cluster.create(widgets, { metadata: named("plain", { namespace: "kube-system" }) });
    await first.cluster.create(widgets, { metadata: named("held", { finalizers: ["example.com/hold"] }) });
    await first.cluster.delete(crds, widgetDefinition.metadata);
    await first.stop();

    const c = await start(first.journal);
    expect((await conditionsOf(c, widgetDefinition)).Terminating).toBe("True InstanceDeletionInProgress");
    expect((await c.cluster.list(widgets)).items.map(({ metadata }) => metadata.name)).toEqual(["held"]);
    await expect(c.cluster.create(widgets, { metadata: named("late") })).rejects.toThrow("definition is terminating");
    await c.cluster.patch(widgets, named("held"), { type: "merge", body: { metadata: { finalizers: null } } });
    await c.settle();
    await expect(c.cluster.get(crds, widgetDefinition.metadata)).rejects.toMatchObject({ code: 404 });
    await expect(c.cluster.list(widgets)).rejects.toMatchObject({ code: 404 });
  });

  test("leaves nothing behind though no version is served", async () => {
    const c = await start();
    const { cluster } = c;
    await cluster.create(crds, widgetDefinition);
    await cluster.create(widgets, { metadata: named("a") });
    await cluster.patch(crds, widgetDefinition.metadata, {
      type: "merge",
      body: { spec: { versions: [version("v1", open, { served: false })] } },
    });
    await cluster.delete(crds, widgetDefinition.metadata);
    await c.settle();
    await cluster.create(crds, widgetDefinition);
    expect((await cluster.list(widgets)).items).toEqual([]);
  });
});

test("a definition whose commit fails is not served", async () => {
  const { cluster, journal } = await start();
  journal.failure = new Error("disk full");
  await expect(cluster.create(crds, widgetDefinition)).rejects.toThrow("disk full");
  await expect(cluster.list(widgets)).rejects.toMatchObject({ code: 404 });
});

test("objects stored earlier are read by the present schema, in every version", async () => {
  const c = await start();
  const { cluster, journal } = c;
  await cluster.create(crds, definition([version("v1", object({ kept: text, dropped: text }))]));
  await cluster.create(widgets, { metadata: named("a"), spec: { kept: "a", dropped: "b" } });
  await cluster.create(widgets, {
    metadata: named("held", { finalizers: ["example.com/hold"] }),
    spec: { dropped: "b" },
  });
  const spec = object({ kept: text, added: { ...integer, default: 7 } });
  const versions = [version("v1", spec, { storage: false }), version("v2", spec, { storage: true })];
  const changed = await cluster.patch(crds, widgetDefinition.metadata, { type: "merge", body: { spec: { versions } } });
  expect(changed.status.storedVersions).toEqual(["v1", "v2"]);
  await c.settle();

  for (const name of ["v1", "v2"]) {
    const { apiVersion, spec: read } = await cluster.get({ ...widgets, version: name }, named("a"));
    expect([apiVersion, read]).toEqual([`example.com/${name}`, { kept: "a", added: 7 }]);
  }
  await cluster.delete(widgets, named("held"));
  expect((await cluster.get(widgets, named("held"))).spec).toEqual({ added: 7 });
  const rewritten = await cluster.update(widgets, await cluster.get(widgets, named("a")));
  expect(rewritten.metadata.generation).toBe(1);
  expect(journal.written.at(-1).object.apiVersion).toBe("example.com/v2");
  expect(
    (await cluster.discover()).find(({ plural, isPreferred }) => plural === "widgets" && isPreferred).version,
  ).toBe("v2");
});
