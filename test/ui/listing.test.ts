import fc from "fast-check";
import { expect, test } from "vitest";
import { notesFor, samplesIn } from "../../src/dispatch/queue/report-notes.ts";
import { QueueReader, queueItems } from "../../src/model/queue-reader.ts";
import { job, podSpec } from "./support.ts";

const few = fc.nat(3);
const metadataOf = (name, second, more = {}) => ({
  namespace: "default",
  name,
  uid: name,
  creationTimestamp: `2030-01-01T00:00:0${second}Z`,
  ...more,
});
const ownedBy = (uid) => ({
  ownerReferences: [{ apiVersion: "batch/v1", kind: "Job", name: uid, uid, controller: true }],
});
let version = 0;

const change = fc.oneof(
  fc.tuple(few, few, fc.boolean(), fc.boolean()).map(([i, second, suspend, isQueued]) => {
    const { metadata, spec } = job(`job-${i}`, {
      priorityClassName: i % 2 ? "class" : undefined,
      resourceClaims: [{ name: "gpu", resourceClaimTemplateName: "template" }],
    });
    const labels = isQueued ? metadata.labels : {};
    return ["jobs", { metadata: metadataOf(`job-${i}`, second, { labels }), spec: { ...spec, suspend } }];
  }),
  fc.tuple(fc.nat(5), fc.nat(5), fc.constantFrom("Pending", "Running", "Failed")).map(([i, tie, phase]) => {
    const ties = tie < 4 ? ownedBy(`job-${tie}`) : tie === 4 ? { annotations: { "berth.dev/gang": "gang" } } : {};
    const spec = podSpec({ schedulerName: "berth", nodeName: phase === "Pending" ? undefined : "n" });
    return ["pods", { metadata: metadataOf(`pod-${i}`, i, ties), spec, status: { phase } }];
  }),
  few.map((value) => ["priorityClasses", { metadata: { name: "class", resourceVersion: `${++version}` }, value }]),
  few.map((count) => {
    const requests = [{ name: "gpu", exactly: { deviceClassName: "gpu.nvidia.com", count } }];
    return [
      "claimTemplates",
      { metadata: metadataOf("template", 0, { uid: `${++version}` }), spec: { spec: { devices: { requests } } } },
    ];
  }),
);

test("a reader that remembers says the same as a fresh one, after any changes", () => {
  const steps = fc.array(fc.tuple(change, fc.nat(4), fc.boolean()), { maxLength: 40, size: "max" });
  fc.assert(
    fc.property(steps, (history) => {
      const stored = { jobs: new Map(), pods: new Map(), priorityClasses: new Map(), claimTemplates: new Map() };
      const reader = new QueueReader();
      for (const [[list, object], chance, isShown] of history) {
        if (chance === 0) stored[list].delete(object.metadata.name);
        else stored[list].set(object.metadata.name, object);
        const lists = Object.entries(stored).map(([name, objects]) => [name, [...objects.values()]]);
        const listing = { wrappers: [], ...Object.fromEntries(lists) };
        const [items, fresh] = [reader.read(listing), queueItems(listing)];
        expect(items).toHaveLength(fresh.length);
        if (isShown) expect(reader.inOrder().map(({ row }) => row)).toEqual(fresh.map(({ row }) => row));
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("a report keeps a few hundred samples of a busy day, and none of the day before", () => {
  const HOUR = 3_600_000;
  let stored;
  for (let nowMs = 0; nowMs <= 30 * HOUR; nowMs += nowMs < 29.8 * HOUR ? 120_000 : 1000) {
    const report = { time: new Date(nowMs).toISOString(), usage: { gpuHours: nowMs / 1000 } };
    stored = { metadata: { annotations: notesFor(report, stored, []) } };
  }
  const hours = samplesIn(stored).map(([timeMs]) => timeMs / HOUR);
  expect(hours.length).toBeLessThan(350);
  expect([hours[0] > 4, hours[0] <= 6, hours[1] > 6, hours.at(-1)]).toEqual([true, true, true, 30]);
});
