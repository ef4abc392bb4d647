import { expect, onTestFinished, test, vi } from "vitest";
import { queues } from "../../src/api/berth/index.ts";
import {
  deviceClasses,
  deviceTaintRules,
  jobs,
  pods,
  priorityClasses,
  resourceClaims,
  resourceClaimTemplates as templates,
} from "../../src/api/resources.ts";
import { fleetFromShortForm } from "../../src/model/fleet.ts";
import { batchJobAdapter } from "../../src/model/job-kinds/adapter.ts";
import { DEFAULT_QUEUE_SETTINGS } from "../../src/model/queue-settings.ts";
import { installFleet } from "../../src/node/simulated/fleet.ts";
import { job, pod } from "../dispatch/manifests.ts";
import { stage } from "../dispatch/stage.ts";
import { attribute, claim, claiming, device, deviceClass, gpus, template } from "./objects.ts";
import { deviceStage } from "./stage.ts";

const claimant = (name, source, spec = {}) => pod(name, 0, { spec: { ...claiming(source), ...spec } });
const ofIndex = (name, test) =>
  deviceClass(name, { selectors: [{ cel: { expression: `${attribute("index")} ${test}` } }] });

/** One node of four devices, of which two are fast. */
async function limitedTo(limit, options) {
  const s = await deviceStage(1, gpus(4), options);
  await s.create(deviceClasses, ofIndex("fast", "< 2"), ofIndex("slow", ">= 2"));
  await s.create(queues, { metadata: { name: "default" }, spec: { limit } });
  await s.create(templates, template("one"), template("all", [{ count: "All" }]));
  return s;
}

test.each([
  { limit: { gpu: 2 }, choices: [{ count: 4 }, { count: 3 }, { count: 2 }, {}], gets: ["r0/s2", "r0/s2"] },
  { limit: { fast: 0 }, choices: [{ deviceClassName: "fast" }, { deviceClassName: "slow" }], gets: ["r0/s1"] },
  { limit: { fast: 1 }, choices: [{ deviceClassName: "fast" }, { deviceClassName: "slow" }], gets: ["r0/s0"] },
])("under a limit of $limit, firstAvailable gets $gets", async ({ limit, choices, gets }) => {
  const s = await limitedTo(limit);
  await s.create(templates, template("choosy", [choices]));
  await s.create(jobs, job("a", 1, 0, { podSpec: claiming("choosy") }));
  const [{ status }] = await s.claimsOf("a");
  expect(status.allocation.devices.results.map(({ request }) => request)).toEqual(gets);
});

test("the alternative that the quota allows is taken once it comes free", async () => {
  const s = await limitedTo({ fast: 0 });
  await s.create(
    templates,
    template("slow", [{ deviceClassName: "slow", count: 2 }]),
    template("choosy", [[{ deviceClassName: "fast" }, { deviceClassName: "slow" }]]),
  );
  await s.create(pods, claimant("a", "slow"));
  await s.create(pods, claimant("b", "choosy"));
  expect(await s.nodesOf("b")).toEqual([]);
  await s.finish("a");
  expect(await s.devicesOf("b")).toEqual(["n0/gpu-2"]);
});

test.each(["all", "=big"])(
  "claim %s, which comes to more than the limit, says so and blocks nobody",
  async (source) => {
    const s = await limitedTo({ gpu: 2 });
    await s.create(resourceClaims, claim("big", [{ count: 4 }]));
    await s.create(jobs, job("a", 1, 0, { podSpec: claiming(source) }));
    await s.create(pods, claimant("b", "one"));
    await s.create(pods, claimant("c", "one"));
    expect(await s.jobReason("a")).toBe(
      'Insufficient quota: needs 4 gpu, but queue "default" can never hold more than 2',
    );
    expect(await s.nodesOf("")).toEqual(["n0", "n0"]);
  },
);

test("nobody is evicted for devices that the quota then cannot pay for", async () => {
  const s = await limitedTo({ gpu: 2 }, { settings: { ...DEFAULT_QUEUE_SETTINGS, preemption: true } });
  await s.create(priorityClasses, { metadata: { name: "high" }, value: 10 });
  await s.create(pods, claimant("low", "one"));
  await s.create(pods, claimant("high", "all", { priorityClassName: "high" }));
  await s.advance(60_000);
  expect(await s.nodesOf("low")).toEqual(["n0"]);
});

const lasting = (seconds, object) => ({
  ...object,
  metadata: {
    ...object.metadata,
    annotations: { "berth.dev/run-for": `${seconds}s`, "berth.dev/estimate": `${seconds}s` },
  },
});

test.each([
  { seconds: 50, joins: ["n0"] },
  { seconds: 500, joins: [] },
])("a pod of $seconds s joins a claim that a reservation waits for on $joins", async ({ seconds, joins }) => {
  const s = await limitedTo({});
  await s.create(resourceClaims, claim("shared"));
  await s.create(templates, template("four", [{ count: 4 }]));
  await s.create(pods, lasting(100, claimant("a", "=shared")));
  await s.create(jobs, lasting(10, job("gang", 1, 0, { podSpec: claiming("four") })));
  await s.create(pods, lasting(seconds, claimant("b", "=shared")));
  expect(await s.nodesOf("b")).toEqual(joins);
  await s.advance(101_000);
  expect(await s.nodesOf("gang")).toEqual(["n0"]);
});

test("a share passes a reservation only with capacity that it leaves over", async () => {
  const s = await deviceStage(1, [device("gpu-0", { isShared: true, capacity: { memory: 80 } })]);
  await s.create(templates, ...[20, 40, 60].map((memory) => template(`of-${memory}`, [{ capacity: { memory } }])));
  await s.create(pods, lasting(100, claimant("a", "of-40")));
  await s.create(jobs, lasting(10, job("gang", 1, 0, { podSpec: claiming("of-60") })));
  await s.create(pods, lasting(500, claimant("b", "of-20")), lasting(500, claimant("c", "of-20")));
  await s.advance(101_000);
  expect(await s.nodesOf("gang")).toEqual(["n0"]);
});

test("a template that arrives has only the workloads that name it read again", async () => {
  const s = await deviceStage(1, gpus(4));
  await s.create(jobs, ...["a", "b"].map((name) => job(name, 1, 0, { podSpec: claiming(`for-${name}`) })));
  const read = vi.spyOn(batchJobAdapter, "workloadOf");
  onTestFinished(() => read.mockRestore());
  await s.create(templates, template("for-a"));
  expect(new Set(read.mock.calls.map(([{ metadata }]) => metadata.name))).toEqual(new Set(["a"]));
  await s.create(templates, template("for-b"));
  expect(await s.nodesOf("")).toEqual(["n0", "n0"]);
});

test("a claim that can never be met says so, though nothing waits behind it", async () => {
  const s = await limitedTo({});
  await s.create(templates, template("five", [{ count: 5 }]));
  await s.create(jobs, job("a", 1, 0, { podSpec: claiming("five") }));
  expect(await s.jobReason("a")).toMatch(/needs 5 devices.*holds nobody back$/);
});

test("a gang that lacks room now, and could never keep its rule, names the rule", async () => {
  const s = await stage(2);
  await s.create(pods, pod("busy", 8));
  const gang = job("a", 2, 8);
  const annotations = { "berth.dev/require-topology": "rack" };
  await s.create(jobs, { ...gang, metadata: { ...gang.metadata, annotations } });
  expect(await s.jobReason("a")).toMatch(/^Insufficient.*even then: needs one value of the node label rack/);
});

test.each([
  { effect: "NoExecute", left: ["b"] },
  { effect: "NoSchedule", left: ["a", "b"] },
])("a $effect taint on a device behind a count leaves $left", async ({ effect, left }) => {
  const s = await deviceStage(0);
  await installFleet(s.runtime, fleetFromShortForm("1xa100-2"));
  await s.create(pods, pod("a", 1));
  await s.create(pods, pod("b", 1));
  const spec = { deviceSelector: { device: "gpu-0" }, taint: { key: "broken", effect } };
  await s.create(deviceTaintRules, { metadata: { name: "broken" }, spec });
  await s.advance(60_000);
  expect(await s.names(pods)).toEqual(left);
});
