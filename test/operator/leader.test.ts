import { expect, onTestFinished, test } from "vitest";
import { appWrappers, queues } from "../../src/api/berth/index.ts";
import { events, jobs, nodes, pods, priorityClasses } from "../../src/api/resources.ts";
import { createRuntime } from "../../src/client/create-runtime.ts";
import { STOCK_JOB_KINDS } from "../../src/model/job-kinds/table.ts";
import { DEFAULT_QUEUE_SETTINGS } from "../../src/model/queue-settings.ts";
import { lead } from "../../src/operator/index.ts";
import { faultReporter } from "../../src/operator/log.ts";
import { Metrics } from "../../src/operator/metrics.ts";
import { observing } from "../../src/operator/observer.ts";
import { catchUp, warmUp } from "../../src/operator/standby.ts";
import { job, jobItem, namespace, node, pod, range, wrapper } from "../dispatch/manifests.ts";
import { testCluster } from "../support/cluster.ts";

async function rig(nodeCount, runtimeOf = (c) => c.runtime) {
  const c = await testCluster({ controllers: "job,serviceaccount,simulated-nodes" });
  for (const i of range(nodeCount)) await c.cluster.create(nodes, node(`n${i}`));
  const runtime = runtimeOf(c);
  const lines = [];
  const note = (fields, message) => lines.push(`${message} ${fields.kind} ${fields.name}`);
  const metrics = new Metrics(c.clock);
  const settle = async () => {
    for (const _ of range(4)) await runtime.activity.settle().then(() => c.settle());
  };
  onTestFinished(() => expect(c.errors).toEqual([]));
  return {
    ...c,
    runtime,
    lines,
    settle,
    async create(resource, ...objects) {
      for (const object of objects) await c.cluster.create(resource, object);
      await settle();
    },
    start: (isObserving = false) =>
      lead(runtime, {
        log: { info: note, debug() {} },
        metrics,
        isObserving,
        schedulerNames: ["berth"],
        jobKinds: STOCK_JOB_KINDS,
        settings: { ...DEFAULT_QUEUE_SETTINGS, preemption: true },
        trustsAuthors: true,
      }).then(settle),
    scrape: async () => (await metrics.scrape()).body.split("\n").filter((line) => line.startsWith("berth_")),
    events: async () =>
      (await c.cluster.list(events)).items
        .filter(({ source }) => source.component === "berth")
        .map(({ involvedObject, reason }) => `${involvedObject.name} ${reason}`),
  };
}

test("metrics, log lines and Events follow jobs through waiting, admission and preemption", async () => {
  const r = await rig(1);
  await r.create(priorityClasses, { metadata: { name: "high" }, value: 9 });
  await r.create(queues, { metadata: { name: "default" }, spec: { minRunTime: "1s" } });
  await r.start();
  await r.create(jobs, job("first", 1, 8), job("second", 1, 8));
  await r.advance(10_000);
  expect(await r.scrape()).toEqual(
    expect.arrayContaining([
      "berth_leader 1",
      'berth_queue_depth{queue="default"} 1',
      'berth_queue_used{queue="default",resource="nvidia.com/gpu"} 8',
    ]),
  );
  await r.advance(60_000);
  await r.create(jobs, job("urgent", 1, 8, { podSpec: { priorityClassName: "high" } }));
  await r.advance(1000);
  expect(await r.scrape()).toEqual(
    expect.arrayContaining([
      'berth_wait_seconds_count{queue="default"} 3',
      'berth_wait_seconds_bucket{le="15",queue="default"} 2',
      'berth_preemptions_total{reason="Priority"} 1',
      "berth_pod_wait_seconds_count 3",
      expect.stringMatching(/^berth_decision_seconds_count [1-9]/),
    ]),
  );
  expect(await r.events()).toEqual(["second Queued", "second Admitted", "second Requeued"]);
  expect(r.lines).toEqual([
    "admitted Job default/first",
    "admitted Job default/second",
    "requeued Job default/second",
    "admitted Job default/urgent",
  ]);
});

test("a long queue gets one Event for each wait, a few at a time", async () => {
  const r = await rig(0);
  await r.start();
  await r.create(pods, ...range(50).map((i) => pod(`p${i}`, 1)));
  await r.advance(3000);
  expect(await r.events()).toHaveLength(10);
  await r.create(nodes, node("small", 0));
  await r.advance(60_000);
  expect(await r.events()).toHaveLength(50);
});

test("an observer reports its decisions once and writes nothing", async () => {
  const intents = [];
  const r = await rig(3, (c) =>
    observing(c.runtime, ({ would, kind, name, node }) => intents.push([would, kind, name, node].join(" ").trim())),
  );
  await r.create(pods, pod("lone", 8));
  await r.create(jobs, job("fits", 1, 8), job("huge", 9, 8));
  await r.create(appWrappers, wrapper("w", [jobItem("item", 1, 8)]));
  const writes = r.journal.written.length;
  await r.start(true);
  await r.clock.advance(9000, r.settle);
  expect(r.journal.written.slice(writes).map(({ table }) => table)).toEqual([]);
  expect(intents.filter((intent) => !intent.startsWith("update")).sort((a, b) => a.localeCompare(b))).toEqual([
    "admit AppWrapper w",
    "admit Job fits",
    expect.stringMatching(/^bind Pod lone n\d$/),
    "create Job item",
    "create Secret berth-admission-key",
    "hold Job huge",
  ]);
});

test("a standby whose watches lag learns of the last leader's writes before it decides", async () => {
  const r = await rig(1, (c) => {
    const cluster = Object.assign(Object.create(c.cluster), {
      watch: (resource, options) => c.cluster.watch(resource, options, () => {}),
    });
    return createRuntime({ ...c.runtime, cluster });
  });
  await r.create(pods, pod("waiting", 8));
  await warmUp(r.runtime);
  await r.create(pods, pod("bound", 8, { spec: { nodeName: "n0" } }));
  await catchUp(r.runtime);
  await r.start();
  const { spec, status } = await r.cluster.get(pods, { namespace, name: "waiting" });
  expect([spec.nodeName, status.conditions[0].reason]).toEqual([undefined, "Unschedulable"]);
});

test("a burst of faults is cut short in the log, and counted", () => {
  const lines = [];
  let nowMs = 0;
  const report = faultReporter({ error: (fields) => lines.push(fields) }, { nowMs: () => nowMs }, () => {});
  for (const _ of range(500)) report("binding", new Error("down"));
  nowMs = 1000;
  report("binding", new Error("down"));
  expect(lines.slice(9)).toEqual([{ error: "down" }, { error: "down", omitted: 490 }]);
});
