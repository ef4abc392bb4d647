import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { leases } from "../../../src/api/resources.ts";
import { seeded, startLoad } from "./load.ts";
import { faultyProxy } from "./proxy.ts";
import { HOME, installedSite, printed } from "./site.ts";

const ALONE = ["--leader-elect=false"];
const ELECTED = ["--leader-elect-lease-duration=5s"];
let site, proxy, load;

beforeAll(async () => {
  site = await installedSite(printed(["install", "--set", "webhook.enabled=false", "--set", "replicas=0"]));
  proxy = await faultyProxy(site);
  load = await startLoad(site.api);
});
afterEach(async ({ task }) => {
  proxy.onWrite = () => undefined;
  if (task.result.state === "fail")
    console.error(site.operators.map((operator) => operator.log().slice(-3000)).join("\n"));
  expect(site.denials()).toEqual([]);
  await Promise.all(site.operators.splice(0).map((operator) => operator.stop()));
  site.kubectl(["delete", "lease", "-n", HOME, "--all"]);
});
afterAll(async () => {
  load?.stop();
  proxy?.close();
  await site?.stop();
});

async function started(flags, phrase, server = proxy.url) {
  const operator = site.operate(flags, server);
  await operator.until(() => operator.log().includes(phrase));
  return operator;
}

/** Resolves at the nth write from now, which meets the given fault. */
const atWrite = (n, fault) =>
  new Promise((resolve) => (proxy.onWrite = () => (--n === 0 ? fault(resolve) : undefined)));

test("kill -9 at seeded writes, before and after each lands", async () => {
  const random = seeded(1);
  await load.offer("kill", random);
  for (let kills = 0; kills < 6; kills++) {
    const operator = site.operate(ALONE, proxy.url);
    await atWrite(1 + random(12), (done) => {
      const kill = () => void operator.stop().then(done);
      return kills % 2 ? kill : (kill(), 500);
    });
  }
  expect(load.unfinished()).not.toEqual([]);
  site.operate(ALONE, proxy.url);
  await load.drain("kill");
});

test("a standby takes over from a leader that is killed", async () => {
  const leader = await started(ELECTED, "dispatching");
  await started(ELECTED, "standing by");
  await Promise.all([load.offer("failover", seeded(2)), atWrite(15, (done) => void leader.stop().then(done))]);
  await load.drain("failover");
});

test("a paused leader that resumes writes nothing more, and exits", async () => {
  const leader = await started(ELECTED, "dispatching");
  const standby = await started(ELECTED, "standing by", site.server);
  await Promise.all([
    load.offer("pause", seeded(3)),
    atWrite(15, (done) => void done(process.kill(leader.pid, "SIGSTOP"))),
  ]);
  await standby.until(() => standby.log().includes("dispatching"));
  await load.offer("paused", seeded(4));
  const holder = async () =>
    (await site.api.get(leases, { namespace: HOME, name: "berth-operator" })).spec.holderIdentity;
  const [successor, before] = [await holder(), proxy.writes.length];
  process.kill(leader.pid, "SIGCONT");
  expect(await leader.exited).toBe(1);
  // Only what had passed the fence before the pause may still leave.
  expect(
    proxy.writes.slice(before).filter((write) => write.includes("paused-") || !write.includes("timeout=")),
  ).toEqual([]);
  expect(leader.log()).toContain("lost the lease");
  await load.drain("pause");
  expect(await holder()).toBe(successor);
});

test("watches that expire", async () => {
  await started(ALONE, "dispatching");
  let expired = 0;
  proxy.onWrite = () => {
    if (proxy.writes.length % 15 === 0) expired += proxy.expireWatches();
  };
  await load.offer("expire", seeded(5));
  await load.drain("expire");
  expect(expired).toBeGreaterThan(20);
});

test("409, 429, 500, and replies that are cut off or never come", async () => {
  const random = seeded(6);
  const faults = [409, 429, 500, (stream) => stream.destroy()];
  const met = new Set();
  await started(ELECTED, "dispatching");
  let writes = 0;
  proxy.onWrite = () => {
    const fault = ++writes === 10 ? () => {} : faults[random(12)];
    return (met.add(fault), fault);
  };
  await load.offer("inject", random);
  await load.drain("inject");
  expect(met.size).toBe(faults.length + 2);
});

test("the API server restarts", async () => {
  await started(ALONE, "dispatching");
  await Promise.all([load.offer("restart", seeded(7)), atWrite(15, (done) => void done())]);
  await site.restartApiServer();
  await load.drain("restart");
});
