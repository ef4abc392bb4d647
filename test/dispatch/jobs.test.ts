import { expect, test } from "vitest";
import { forbidden } from "../../src/api/errors.ts";
import { jobs, nodes, pods, priorityClasses, runtimeClasses } from "../../src/api/resources.ts";
import { job, node, plainJob, pod } from "./manifests.ts";
import { stage } from "./stage.ts";

const RECORD = "berth.dev/admission";
const SLOT_LIMIT_MS = 300_000;
const NO_JOB_CONTROLLER = { controllers: "serviceaccount,simulated-nodes" };
const urgent = { podSpec: { priorityClassName: "high" } };
const high = { metadata: { name: "high" }, value: 10 };

test("a Job costs one write and its bindings; the next waits with a reason, then runs", async () => {
  const s = await stage(2);
  await s.create(jobs, job("a", 2, 8));
  expect(new Set(s.writes.map((write) => write.replace(/-\w+$/, "")))).toEqual(
    new Set(["patch jobs a", "call pods a"]),
  );
  await s.create(jobs, job("b", 2, 8));
  expect(await s.isSuspended("b")).toBe(true);
  expect(await s.jobReason("b")).toMatch(/^Insufficient nvidia.com\/gpu: needs 16/);
  await s.advance(62_000);
  expect(await s.nodesOf("b")).toEqual(["n0", "n1"]);
  expect(await s.jobReason("b")).toBeUndefined();
});

test("later pods reuse the slots, and slots that are no longer needed are freed", async () => {
  const s = await stage(2);
  await s.create(priorityClasses, high);
  await s.create(jobs, job("long", 2, 8, { completions: 5 }));
  await s.create(jobs, job("urgent", 1, 8, urgent));
  await s.advance(90_000);
  expect(await s.nodesOf("long")).toHaveLength(2);
  await s.advance(60_000);
  expect([(await s.nodesOf("long")).length, (await s.nodesOf("urgent")).length]).toEqual([1, 1]);
});

test("one created unsuspended runs if it fits, and is suspended if not", async () => {
  const s = await stage(2);
  await s.create(jobs, job("big", 3, 8, { suspend: false }), job("small", 1, 8, { suspend: false }));
  expect([await s.isSuspended("big"), await s.nodesOf("big")]).toEqual([true, []]);
  expect(await s.nodesOf("small")).toHaveLength(1);
});

test("pods that are seen before their Job are not bound one by one", async () => {
  const s = await stage(2);
  const catchUp = s.lag(jobs);
  await s.create(jobs, job("big", 3, 8, { suspend: false }), {
    ...plainJob("plain", 1, 1),
    metadata: s.named(jobs, "plain"),
  });
  expect(await s.nodesOf("")).toEqual([]);
  await catchUp();
  expect([await s.nodesOf("big"), (await s.nodesOf("plain")).length]).toEqual([[], 1]);
});

test("one that names another scheduler is released and says that Berth does not place it", async () => {
  const s = await stage(1);
  await s.create(jobs, job("theirs", 1, 8, { podSpec: { schedulerName: "other" } }));
  expect([await s.isSuspended("theirs"), await s.nodesOf("theirs")]).toEqual([false, []]);
  expect(await s.jobReason("theirs")).toBe('admitted, but not placed by Berth: its pods name the scheduler "other"');
});

test("its runtime class must exist, and then decides its nodes and adds its overhead", async () => {
  const s = await stage(3);
  await s.create(jobs, job("a", 2, 1, { podSpec: { runtimeClassName: "vm" } }));
  expect(await s.jobReason("a")).toBe('RuntimeClass "vm" does not exist');
  for (const name of ["n1", "n2"]) await s.patch(nodes, name, { metadata: { labels: { vm: "yes" } } });
  const vm = { handler: "vm", scheduling: { nodeSelector: { vm: "yes" } }, overhead: { podFixed: { cpu: "40" } } };
  await s.create(runtimeClasses, { metadata: { name: "vm" }, ...vm });
  expect(await s.nodesOf("a")).toEqual(["n1", "n2"]);
});

test("growing waits for room for all the new pods", async () => {
  const s = await stage(2);
  await s.create(jobs, job("a", 1, 8, { completions: 9 }));
  await s.patch(jobs, "a", { spec: { parallelism: 3 } });
  expect(await s.nodesOf("a")).toHaveLength(1);
  expect(await s.jobReason("a")).toMatch(/needs 16/);
  await s.create(nodes, node("n2"));
  expect([(await s.nodesOf("a")).length, await s.jobReason("a")]).toEqual([3, undefined]);
});

test("one that its owner suspends gives up its room and stays so until resumed", async () => {
  const s = await stage(1);
  await s.create(jobs, job("a", 1, 8), job("b", 1, 8));
  await s.patch(jobs, "a", { spec: { suspend: true } });
  expect(await s.nodesOf("b")).toEqual(["n0"]);
  await s.advance(120_000);
  expect(await s.jobReason("a")).toMatch(/^suspended after it was admitted/);
  await s.patch(jobs, "a", { spec: { suspend: false } });
  await s.advance(15_000);
  expect(await s.nodesOf("a")).toEqual(["n0"]);
});

test("one whose admission the server refuses holds no room, says so, and is tried again", async () => {
  const s = await stage(1);
  const refusals = [forbidden(jobs, "a", "policy")];
  s.intercept = (_, send) => (refusals.length > 0 ? Promise.reject(refusals.pop()) : send());
  await s.create(jobs, job("a", 1, 8), job("b", 1, 8));
  expect(await s.nodesOf("b")).toEqual(["n0"]);
  expect(await s.jobReason("a")).toMatch(/^its admission was refused: .*policy/);
  await s.advance(62_000);
  expect(await s.nodesOf("a")).toEqual(["n0"]);
});

test("slots that stay empty send it to the back of the queue", async () => {
  const s = await stage(1, NO_JOB_CONTROLLER);
  await s.create(jobs, job("a", 1, 8), job("b", 1, 8));
  await s.advance(SLOT_LIMIT_MS - 1);
  expect([await s.isSuspended("a"), await s.isSuspended("b")]).toEqual([false, true]);
  await s.advance(1);
  expect([await s.isSuspended("a"), await s.isSuspended("b")]).toEqual([true, false]);
  await s.delete(jobs, "b");
  expect((await s.get(jobs, "a")).metadata.annotations[RECORD]).toContain('"attempt":2');
});

test.each([
  { name: "is repaired on a spare node", nodeCount: 3, want: 2 },
  { name: "is suspended whole if there is none", nodeCount: 2, want: 0 },
])("a gang that loses a node $name", async ({ nodeCount, want }) => {
  const s = await stage(nodeCount);
  await s.create(jobs, job("a", 2, 8, { runFor: "10h" }));
  await s.delete(nodes, (await s.nodesOf("a"))[0]);
  await s.advance(2 * SLOT_LIMIT_MS);
  expect([(await s.nodesOf("a")).length, await s.isSuspended("a")]).toEqual([want, want === 0]);
});

test("a restart holds the recorded slots against more urgent work, and writes nothing anew", async () => {
  const s = await stage(2, NO_JOB_CONTROLLER);
  await s.create(priorityClasses, high);
  await s.create(jobs, job("a", 2, 8));
  s.kill();
  await s.create(pods, pod("urgent", 1, { spec: urgent.podSpec }));
  s.writes.length = 0;
  await s.start();
  expect(s.writes).toEqual(["patch pods urgent"]);
});

test.each([
  { name: "copied from another Job", forge: (record) => record },
  { name: "made up", forge: (record) => record.replace(/ \S+$/, " x") },
])("a record $name holds nothing", async ({ forge }) => {
  const s = await stage(1, NO_JOB_CONTROLLER);
  await s.create(priorityClasses, high);
  await s.create(jobs, job("first", 1, 8, { suspend: false }));
  const record = (await s.get(jobs, "first")).metadata.annotations[RECORD];
  s.kill();
  await s.delete(jobs, "first");
  const copy = job("first", 1, 8, { suspend: false });
  await s.create(
    jobs,
    { ...copy, metadata: { ...copy.metadata, annotations: { [RECORD]: forge(record) } } },
    job("urgent", 1, 8, urgent),
  );
  await s.start();
  expect([await s.isSuspended("first"), await s.isSuspended("urgent")]).toEqual([true, false]);
});

test("a Job's own record does not outlive a suspension", async () => {
  const s = await stage(1, NO_JOB_CONTROLLER);
  await s.create(priorityClasses, high);
  await s.create(jobs, job("a", 1, 8), job("urgent", 2, 4, { ...urgent, parallelism: 3, completions: 3 }));
  s.kill();
  for (const suspend of [true, false]) await s.patch(jobs, "a", { spec: { suspend } });
  await s.patch(jobs, "urgent", { spec: { parallelism: 2 } });
  await s.start();
  expect([await s.isSuspended("a"), await s.isSuspended("urgent")]).toEqual([true, false]);
});
