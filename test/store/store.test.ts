import { readdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openDataFolder } from "../../src/store/data-folder.ts";
import { memoryJournal } from "../../src/store/journal.ts";
import { LARGE_STORE, Store } from "../../src/store/store.ts";
import { TestJournal } from "../support/cluster.ts";
import { scratchFolder } from "./support.ts";

const object = (name: string, data = {}, namespace = "n") => ({ metadata: { namespace, name }, ...data });
const contents = (revisions) => Object.fromEntries(revisions.map(({ key, object }) => [key, object.value]));

test("a store is large by the objects that it holds, after a restart too", async () => {
  const journal = new TestJournal();
  const store = new Store(journal);
  const table = store.table("things");
  const isLargeAfter = (change) => (change(), store.durable().then(() => store.isLarge));
  for (let i = 1; i < LARGE_STORE; i++) store.put(table, object(`${i}`));
  expect(await isLargeAfter(() => store.put(table, object("1", { value: 1 })))).toBe(false);
  expect(await isLargeAfter(() => store.put(table, object("last")))).toBe(true);
  expect(new Store(journal).isLarge).toBe(true);
  expect(await isLargeAfter(() => store.remove(table, object("last")))).toBe(false);
});

describe("writes", () => {
  test("are seen by writers at once, and by readers and watchers only when durable", async () => {
    const commits = [];
    const store = new Store({
      ...memoryJournal,
      commit: (revisions) => new Promise((finish) => commits.push({ revisions, finish })),
    });
    const table = store.table("things");
    let wakes = 0;
    table.watch(() => wakes++);
    for (const name of ["a", "b", "c"]) store.put(table, object(name));
    await expect.poll(() => commits.map(({ revisions }) => revisions.length)).toEqual([3]);
    expect([table.latest("n/a") !== undefined, table.get("n/a"), wakes, store.version]).toEqual([
      true,
      undefined,
      0,
      1,
    ]);
    commits[0].finish();
    await store.durable();
    expect([table.list("n").length, wakes, store.version]).toEqual([3, 1, 4]);
  });

  test("that follow a failed commit fail too, are undone, and give up their versions", async () => {
    const journal = new TestJournal();
    const store = new Store(journal);
    const table = store.table("things");
    const observed = new Map();
    table.observe((now, old) =>
      now ? observed.set(now.metadata.name, now.value) : observed.delete(old.metadata.name),
    );
    store.put(table, object("a", { value: 1 }));
    await store.durable();

    let second;
    journal.commit = async () => {
      store.put(table, object("a", { value: 3 }));
      store.put(table, object("b", { value: 4 }));
      second = store.durable();
      throw new Error("no space left on device");
    };
    store.put(table, object("a", { value: 2 }));
    await expect(store.durable()).rejects.toThrow("not saved: no space left");
    await expect(second).rejects.toThrow("not saved");
    expect([contents(table.listLatest("")), [...observed]]).toEqual([{ "n/a": 1 }, [["a", 1]]]);

    journal.commit = async () => {};
    expect(store.put(table, object("c")).version).toBe(6);
    await store.durable();
    expect(store.isFailing).toBe(false);
  });

  test("of any sequence can be listed at each version that the history still holds", async () => {
    const write = fc.record({
      namespace: fc.constantFrom("n", "m"),
      name: fc.constantFrom("a", "b", "c"),
      isDeletion: fc.boolean(),
      commits: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(write, { maxLength: 40, size: "max" }), async (writes) => {
      const store = new Store(memoryJournal, { limits: { revisions: 10, jsonLength: Infinity } });
      const table = store.table("things");
      const model = {};
      const states = new Map([[1, {}]]);
      for (const [value, { namespace, name, isDeletion, commits }] of writes.entries()) {
        const key = `${namespace}/${name}`;
        const isRemoval = isDeletion && key in model;
        if (isRemoval) delete model[key];
        else model[key] = value;
        states.set(store[isRemoval ? "remove" : "put"](table, object(name, { value }, namespace)).version, {
          ...model,
        });
        expect(contents(table.listLatest(""))).toEqual(model);
        if (commits) await store.durable();
      }
      await store.durable();
      for (const [version, state] of states) {
        if (version < store.version - 10) expect(() => table.list("", version)).toThrow("too old resource version");
        else expect({ ...contents(table.list("n", version)), ...contents(table.list("m", version)) }).toEqual(state);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

describe("a data folder", () => {
  test("gives back every object, exactly, and never reuses a version", async () => {
    const folder = scratchFolder();
    const store = new Store(await openDataFolder(folder));
    const table = store.table("things");
    const odd = JSON.parse('{"__proto__": "é☃", "lone": "\\ud800"}');
    const kept = store.put(table, object("x".repeat(5000), { odd, big: 2n ** 63n - 1n })).object;
    store.put(table, object("gone"));
    const last = store.remove(table, object("gone")).version;
    await store.close();

    const reopened = new Store(await openDataFolder(folder));
    expect(
      reopened
        .table("things")
        .list("")
        .map((revision) => revision.object),
    ).toEqual([kept]);
    expect(() => reopened.table("things").changesAfter(last - 1)).toThrow("too old");
    expect(reopened.put(reopened.table("things"), object("next")).version).toBe(last + 1);
    await reopened.close();
  });

  test("is locked while in use, and private", async () => {
    const folder = scratchFolder();
    const journal = await openDataFolder(folder);
    await expect(openDataFolder(folder)).rejects.toThrow(
      `the data folder ${folder} is in use by process ${process.pid}`,
    );
    // Nothing of the database is read first, or this would be called damage.
    const database = join(folder, "store/objects.mdb");
    renameSync(database, `${database}.aside`);
    writeFileSync(database, "garbage");
    await expect(openDataFolder(folder)).rejects.toThrow("is in use");
    renameSync(`${database}.aside`, database);
    await journal.close();
    await (await openDataFolder(folder)).close();
    for (const name of readdirSync(folder)) expect(statSync(join(folder, name)).mode & 0o077).toBe(0);
  });
});
