import { setMaxListeners } from "node:events";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ignoreNotFound } from "../../src/api/errors.ts";
import { keyOf } from "../../src/api/object.ts";
import { secrets } from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";

const namespace = fc.constantFrom("default", "kube-public");
const selection = fc.record({
  namespace: fc.option(namespace, { nil: undefined }),
  labelSelector: fc.constantFrom(
    "",
    "a=1",
    "a==2",
    "a=",
    "a=1,b=1",
    "b=1,a=1",
    "a=1,a=2",
    "a in (1)",
    "a in (1,2)",
    "a!=1",
    "!b,a=2",
  ),
  fieldSelector: fc.constantFrom(
    "",
    "",
    "metadata.name=x",
    "metadata.name!=x",
    "type=x/one",
    "metadata.namespace=default",
  ),
});
const value = fc.constantFrom("1", "2", "", null);
const write = fc.record({
  name: fc.record({ namespace, name: fc.constantFrom("x", "y") }),
  labels: fc.option(fc.record({ a: value, b: value }), { freq: 4 }),
  type: fc.constantFrom("x/one", "x/two"),
});

test.each(["in process", "over HTTP"])("every watcher %s ends with what a list of its selection holds", async (way) => {
  const c = await testCluster({ controllers: "" });
  const watched = way === "in process" ? c.cluster : c.remote();
  const apply = ({ name, labels, type }) =>
    labels === null
      ? c.cluster.delete(secrets, name).catch(ignoreNotFound)
      : c.cluster
          .create(secrets, { metadata: name, type })
          .catch(() => {})
          .then(() => c.cluster.patch(secrets, name, { type: "merge", body: { metadata: { labels } } }))
          .catch(ignoreNotFound);
  const versionsIn = (objects) => new Map(objects.map(({ metadata }) => [keyOf(metadata), metadata.resourceVersion]));
  const property = fc.asyncProperty(
    fc.array(selection, { minLength: 8, maxLength: 16 }),
    fc.array(fc.array(write, { maxLength: 4 }), { minLength: 4, maxLength: 8 }),
    async (selections, commits) => {
      const over = new AbortController();
      setMaxListeners(0, over.signal);
      const faults = [];
      const watchers = [];
      for (const selected of selections) {
        const { items, resourceVersion } = await c.cluster.list(secrets, selected);
        const mirror = versionsIn(items);
        let last = Number(resourceVersion);
        const ended = watched.watch(
          secrets,
          { ...selected, resourceVersion, signal: over.signal },
          ({ type, object }) => {
            if (type === "BOOKMARK") return;
            const [key, version] = [keyOf(object.metadata), object.metadata.resourceVersion];
            if (mirror.has(key) === (type === "ADDED") || Number(version) <= last) faults.push({ selected, type, key });
            last = Number(version);
            if (type === "DELETED") mirror.delete(key);
            else mirror.set(key, version);
          },
        );
        watchers.push({ selected, mirror, ended });
      }
      for (const writes of commits) {
        await Promise.all(writes.map(apply));
        for (const { selected, mirror } of watchers) {
          const listed = versionsIn((await c.cluster.list(secrets, selected)).items);
          await expect.poll(() => mirror, { interval: 1, timeout: 10_000 }).toEqual(listed);
        }
      }
      over.abort();
      await Promise.all(watchers.map(({ ended }) => ended));
      expect(faults).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 15 });
});
