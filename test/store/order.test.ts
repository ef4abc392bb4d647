import fc from "fast-check";
import { expect, test } from "vitest";
import { compareText } from "../../src/api/compare.ts";
import { VirtualClock } from "../../src/api/virtual-clock.ts";
import { memoryJournal } from "../../src/store/journal.ts";
import { Store } from "../../src/store/store.ts";

const NAMESPACES = ["a", "a-b", "a0", "b"];
const span = fc.record({
  namespace: fc.constantFrom(...NAMESPACES),
  first: fc.nat(1000),
  count: fc.nat(700),
  removes: fc.boolean(),
});

test("a list is in the order of its keys, in any namespace and at any version", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(span, { minLength: 6, maxLength: 10 }), async (spans) => {
      const store = new Store(memoryJournal);
      const table = store.table("things");
      const model = new Map();
      const states = new Map();
      for (const { namespace, first, count, removes } of spans) {
        for (let i = first; i < first + count; i++) {
          const [key, object] = [`${namespace}/n${i}`, { metadata: { namespace, name: `n${i}` } }];
          if (!removes) model.set(key, store.put(table, object).version);
          else if (model.delete(key)) store.remove(table, object);
        }
        await store.durable();
        states.set(
          store.version,
          [...model.keys()].sort(compareText).map((key) => `${key} ${model.get(key)}`),
        );
      }
      for (const [version, lines] of states)
        for (const namespace of ["", ...NAMESPACES])
          expect(
            table
              .list(namespace, version)
              .map(({ key, version }) => `${key} ${version}`)
              .join(),
          ).toBe(lines.filter((line) => !namespace || line.startsWith(`${namespace}/`)).join());
    }),
    { seed: 1, numRuns: 10 },
  );
});

test("a change leaves the history after five minutes, and a quiet resource expires no watcher", async () => {
  const clock = new VirtualClock(0);
  const store = new Store(memoryJournal, { clock });
  const [busy, quiet] = [store.table("busy"), store.table("quiet")];
  const { version: quietVersion } = store.put(quiet, { metadata: { name: "a" } });
  for (let minute = 0; minute < 20; minute++) {
    await clock.advance(60_000, async () => {});
    store.put(busy, { metadata: { name: "a" } });
    await store.durable();
  }
  expect(busy.changesAfter(store.version - 5)).toHaveLength(5);
  expect(busy.remembers(store.version - 6)).toBe(false);
  expect(quiet.changesAfter(quietVersion)).toEqual([]);
});

test("in a large table, objects share their equal parts and keep the others", async () => {
  const store = new Store(memoryJournal);
  const table = store.table("things");
  const thing = (i) => ({ metadata: { name: `n${i}` }, spec: { same: [{ a: 1 }], own: [{ a: i }] } });
  for (let i = 0; i < 10_000; i++) store.put(table, thing(i));
  await store.durable();
  const [a, b] = [-1, -2].map((i) => store.put(table, thing(i)).object);
  expect([a, b]).toMatchObject([thing(-1), thing(-2)]);
  expect(a.spec.same).toBe(b.spec.same);
});
