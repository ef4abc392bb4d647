import { afterEach, beforeEach, expect, test } from "vitest";
import { leases } from "../../src/api/resources.ts";
import { Election, leaseTimesOf } from "../../src/operator/election.ts";
import { testCluster } from "../support/cluster.ts";

const name = { namespace: "kube-system", name: "lead" };
let c;
beforeEach(async () => void (c = await testCluster({ keep: true, controllers: "" })));
afterEach(() => c.stop());

async function candidate(identity) {
  const self = { state: "standby", isCutOff: false };
  const call =
    (verb) =>
    (...args) =>
      self.isCutOff ? new Promise(() => {}) : c.cluster[verb](...args);
  const cluster = { get: call("get"), create: call("create"), update: call("update") };
  self.election = new Election({ ...c.runtime, cluster }, name, identity, leaseTimesOf(15));
  void self.election
    .win(() => {})
    .then(async () => {
      self.state = "leader";
      await self.election.hold();
      self.state = "lost";
    });
  await c.settle();
  return self;
}

test("a leader whose requests hang gives up before the standby takes over", async () => {
  const pair = [await candidate("a"), await candidate("b")];
  const history = new Set();
  for (let second = 0; second < 90; second++) {
    pair[0].isCutOff = second >= 60;
    await c.advance(1000);
    history.add(`${pair[0].isCutOff ? "cut off" : "healthy"}: ${pair.map(({ state }) => state).join()}`);
  }
  expect([...history]).toEqual([
    "healthy: leader,standby",
    "cut off: leader,standby",
    "cut off: lost,standby",
    "cut off: lost,leader",
  ]);
});

test("a leader that finds another holder stops at its next renewal", async () => {
  const a = await candidate("a");
  await c.cluster.patch(leases, name, { type: "merge", body: { spec: { holderIdentity: "other" } } });
  await c.advance(2000);
  expect(a.state).toBe("lost");
  expect(() => a.election.fence()).toThrow("does not hold the lease");
});

test("the fence stops a standby, and a paused leader before any timer has told it", async () => {
  let pausedMs = 0;
  const clock = { nowMs: () => c.clock.nowMs() + pausedMs };
  const election = new Election({ ...c.runtime, clock }, name, "a", leaseTimesOf(15));
  expect(() => election.fence()).toThrow("does not hold the lease");
  await election.win(() => {});
  pausedMs = 9000;
  expect(election.fence()).toBe(6000);
  pausedMs = 10_000;
  expect(() => election.fence()).toThrow("does not hold the lease");
});

test("after a resignation the standby does not wait for expiry", async () => {
  const [a, b] = [await candidate("a"), await candidate("b")];
  await a.election.resign();
  a.isCutOff = true;
  await c.advance(2000);
  expect(b.state).toBe("leader");
});
