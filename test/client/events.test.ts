import { expect, test } from "vitest";
import { configMaps, events, namespaces } from "../../src/api/resources.ts";
import { EventRecorder } from "../../src/client/events.ts";
import { testCluster } from "../support/cluster.ts";

async function setUp() {
  const c = await testCluster({ controllers: "" });
  const subject = (uid, namespace = "default") => ({ metadata: { namespace, name: "subject", uid } }) as never;
  const recorded = async () => {
    await c.settle();
    return (await c.cluster.list(events)).items;
  };
  return { c, subject, recorded, recorder: new EventRecorder(c.runtime, "tester") };
}

test("a repeat raises the count, even of an Event that has expired", async () => {
  const { c, subject, recorded, recorder } = await setUp();
  for (let i = 0; i < 1000; i++) recorder.warning(configMaps, subject("a"), "Broken", "again");
  const [event, ...others] = await recorded();
  expect([event, others]).toMatchObject([{ count: 1000, type: "Warning", source: { component: "tester" } }, []]);
  await c.cluster.delete(events, event.metadata);
  recorder.warning(configMaps, subject("a"), "Broken", "again");
  expect(await recorded()).toMatchObject([{ count: 1001 }]);
});

test("many messages for one reason share an Event", async () => {
  const { subject, recorded, recorder } = await setUp();
  for (let i = 0; i < 50; i++) recorder.normal(configMaps, subject("a"), "Made", `item ${i}`);
  const all = await recorded();
  expect(all).toHaveLength(11);
  expect(all.at(-1)).toMatchObject({ count: 40, message: "(combined from similar events): item 49" });
});

test("a flood is cut off, spares warnings, and eases with time", async () => {
  const { c, subject, recorded, recorder } = await setUp();
  for (let i = 0; i < 10_000; i++) recorder.normal(configMaps, subject(`${i}`), "Made", "one");
  recorder.warning(configMaps, subject("a"), "Broken", "one");
  expect(await recorded()).toHaveLength(201);
  await c.advance(1000);
  recorder.normal(configMaps, subject("b"), "Made", "one");
  expect(await recorded()).toHaveLength(202);
});

test("a cluster-scoped object's events go to default, and a missing namespace is no fault", async () => {
  const { c, subject, recorded, recorder } = await setUp();
  recorder.normal(namespaces, await c.cluster.get(namespaces, { name: "kube-system" }), "Seen", "one");
  recorder.normal(configMaps, subject("a", "gone"), "Seen", "one");
  expect([await recorded(), c.errors]).toMatchObject([[{ metadata: { namespace: "default" } }], []]);
});
