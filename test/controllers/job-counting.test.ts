import fc from "fast-check";
import { expect, test } from "vitest";
import { jobs, pods } from "../../src/api/resources.ts";
import { IndexSet } from "../../src/controllers/job/index-set.ts";
import { TestJournal } from "../support/cluster.ts";
import { job } from "./stories/job.ts";
import { berthWorld } from "./support/berth.ts";
import { condition } from "./support/world.ts";

const podsIn = (revisions) => revisions.map(({ object }) => object).filter((object) => object.kind === "Pod");
const countEnded = (revisions, phase) =>
  new Set(
    podsIn(revisions)
      .filter((pod) => pod.status.phase === phase)
      .map((pod) => pod.metadata.uid),
  ).size;

/** Fails two pods, and deletes every pod as soon as it has ended. */
async function runToEnd(world, revisions) {
  while (!condition(await world.get(jobs, "job"), "Complete")) {
    for (const pod of (await world.pods()).slice(0, 2)) {
      await world.exit(pod, countEnded(revisions, "Failed") < 2 ? 1 : 0);
      await world.cluster.delete(pods, pod.metadata).catch(() => {});
    }
    await world.pass(60_000);
  }
}

test.for([{}, { completionMode: "Indexed", backoffLimitPerIndex: 2 }])(
  "a Job %j counts each pod once, whichever write was the last before a crash",
  async (spec) => {
    const first = await berthWorld();
    await first.world.open();
    const { written } = first.plane.journal;
    const start = written.length;
    await first.world.create(jobs, job({ completions: 3, parallelism: 2, ...spec }));
    await runToEnd(first.world, written);
    for (let cut = start + 1; cut <= written.length; cut++) {
      if (written[cut - 1].object.kind === "Event") continue;
      const journal = new TestJournal();
      await journal.commit(written.slice(0, cut));
      const { plane, world } = await berthWorld({ journal, clock: first.plane.clock });
      await runToEnd(world, journal.written);
      expect((await world.get(jobs, "job")).status).toMatchObject({ succeeded: 3, failed: 2 });
      expect([countEnded(journal.written, "Succeeded"), plane.errors]).toEqual([3, []]);
      expect(await world.pods((pod) => pod.metadata.finalizers)).toEqual([]);
      await plane.stop();
    }
  },
);

test("a gang that succeeds together costs two status writes, and two writes for each pod", async () => {
  const { plane, world } = await berthWorld();
  await world.open();
  const start = plane.journal.written.length;
  await world.create(jobs, job({ completions: 8, parallelism: 8 }));
  await world.end(0);
  const count = (kind) => plane.journal.written.slice(start).filter(({ object }) => object.kind === kind).length;
  // The Job's creation and each pod's exit are the test's own.
  expect({ job: count("Job") - 1, pods: count("Pod") - 8, events: count("Event") }).toEqual({
    job: 2,
    pods: 16,
    events: 2,
  });
});

test("an index set agrees with a plain set, through its text", () => {
  const indexes = fc.array(fc.nat(30));
  const property = fc.property(indexes, indexes, fc.nat(32), (a, b, limit) => {
    const set = IndexSet.parse(IndexSet.parse("", 0).with(a).union(IndexSet.parse(b.join(), 99)).toString(), limit);
    const all = Array.from({ length: limit }, (_, index) => index);
    const members = all.filter((index) => a.includes(index) || b.includes(index));
    expect([all.filter((index) => set.has(index)), set.size]).toEqual([members, members.length]);
    expect([...set.missing(limit)]).toEqual(all.filter((index) => !members.includes(index)));
  });
  fc.assert(property, { seed: 1 });
});
