import fc from "fast-check";
import { expect, test } from "vitest";
import { daemonSets, deployments, pods, statefulSets } from "../../src/api/resources.ts";
import { targetNodeOf } from "../../src/controllers/daemon-set/pod.ts";
import { berthWorld } from "./support/berth.ts";
import { condition, image, imageOf, isLive, isReady, workload } from "./support/world.ts";

const MIN_READY_MS = 5000;
const limit = fc.oneof(fc.integer({ min: 0, max: 3 }), fc.constantFrom("1%", "25%", "50%", "100%"));
const amount = (value, total, round) =>
  typeof value === "string" ? round((Number.parseInt(value) * total) / 100) : value;
const steps = fc.array(
  fc.record({
    action: fc.constantFrom("change", "start", "start", "reap", "crash", "wait"),
    n: fc.integer({ min: 1, max: 4 }),
  }),
  { minLength: 6, maxLength: 20 },
);

/** Plays the steps and checks the limits at every single pod write. Then all must end on the last image. */
async function checkRollout(resource, spec, { replicas, mostPods, mostSurging = 0, fewestAvailable }, script) {
  const { plane, world } = await berthWorld();
  await world.open();
  for (let i = 1; resource === daemonSets && i < replicas; i++) await world.addNode(i);
  const finish = async () => {
    for (let round = 0; round <= 2 * replicas; round++) {
      await world.converge();
      await world.pass(MIN_READY_MS);
    }
  };
  await world.create(resource, workload({ ...spec, minReadySeconds: MIN_READY_MS / 1000 }));
  await finish();

  const mirror = plane.runtime.informers.of(pods);
  const isAvailable = (pod) =>
    isLive(pod) &&
    isReady(pod) &&
    Date.parse(condition(pod, "Ready").lastTransitionTime) + MIN_READY_MS <= plane.clock.nowMs();
  const breaches = [];
  let last = "v1";
  mirror.subscribe((pod, old) => {
    const live = [...mirror.values()].filter(isLive);
    const available = live.filter(isAvailable).length;
    if (live.length > mostPods) breaches.push(`${live.length} pods`);
    const isSurging = (one) =>
      !isAvailable(one) &&
      live.some(
        (other) => isAvailable(other) && imageOf(other) !== imageOf(one) && targetNodeOf(other) === targetNodeOf(one),
      );
    const surging = live.filter((one) => imageOf(one) === last && isSurging(one)).length;
    if (resource === daemonSets && !old && isSurging(pod) && surging > mostSurging) breaches.push(`${surging} surging`);
    if (old && pod && isAvailable(old) && !isLive(pod) && available < fewestAvailable)
      breaches.push(`${available} available`);
  });
  for (const { action, n } of [{ action: "change", n: 2 }, ...script]) {
    if (action === "change") await world.patch(resource, "web", image((last = `v${n}`)));
    if (action === "start") await world.start(undefined, { count: n });
    if (action === "crash") await world.start(undefined, { count: 1, ready: false });
    if (action === "reap") await world.reap();
    if (action === "wait") await world.pass(n * 2000);
  }
  await finish();
  await plane.stop();
  expect([breaches, plane.errors]).toEqual([[], []]);
  expect([...mirror.values()].map(imageOf)).toEqual(Array(replicas).fill(last));
}

const check = (numRuns, property) => fc.assert(property, { seed: 20_300_101, numRuns });
const size = fc.integer({ min: 1, max: 6 });

test("a Deployment never breaks maxSurge or maxUnavailable", () =>
  check(
    25,
    fc.asyncProperty(size, limit, limit, steps, (replicas, maxSurge, maxUnavailable, script) => {
      fc.pre(maxSurge !== 0 || maxUnavailable !== 0);
      const surge = amount(maxSurge, replicas, Math.ceil);
      const unavailable = amount(maxUnavailable, replicas, Math.floor) || (surge === 0 ? 1 : 0);
      const bounds = { replicas, mostPods: replicas + surge, fewestAvailable: replicas - unavailable };
      return checkRollout(
        deployments,
        { replicas, strategy: { rollingUpdate: { maxSurge, maxUnavailable } } },
        bounds,
        script,
      );
    }),
  ));

test("a DaemonSet never has more nodes without an available pod than it allows", () =>
  check(
    12,
    fc.asyncProperty(size, limit, fc.boolean(), steps, (replicas, value, isSurge, script) => {
      fc.pre(value !== 0);
      const rollingUpdate = { maxSurge: isSurge ? value : 0, maxUnavailable: isSurge ? 0 : value };
      const crashes = script.filter(({ action }) => action === "crash").length;
      const budget = amount(value, replicas, Math.ceil);
      const bounds = isSurge
        ? { replicas, mostPods: Infinity, mostSurging: budget, fewestAvailable: replicas - crashes }
        : { replicas, mostPods: replicas, fewestAvailable: replicas - budget };
      return checkRollout(daemonSets, { updateStrategy: { rollingUpdate } }, bounds, script);
    }),
  ));

test("a StatefulSet takes down one pod at a time", () =>
  check(
    8,
    fc.asyncProperty(size, steps, (replicas, script) =>
      checkRollout(statefulSets, { replicas }, { replicas, mostPods: replicas, fewestAvailable: replicas - 1 }, script),
    ),
  ));
