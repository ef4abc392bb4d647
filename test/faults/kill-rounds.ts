/** Kills `berth up` again and again under mixed load, and checks after each kill what its clients had been told. */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { spawnBerth, startBerth } from "../../harness/berth.ts";
import { scratch } from "../../harness/process.ts";
import { checkDatabase } from "../../src/store/soundness.ts";
import { accessTo, send } from "../support/http.ts";
import { CONTENDED, perform, randomOf, runClient, tick, versionOf, watchEvents } from "./clients.ts";
import { findViolation } from "./linearizability.ts";

const FLAGS = ["--no-host-node", "--no-ui", "--simulate", "8xa100-8"];
const GPUS_A_NODE = 8;
const SECRETS = "/api/v1/namespaces/default/secrets";
const PODS = "/api/v1/namespaces/default/pods";
const JOBS = "/apis/batch/v1/namespaces/default/jobs";
const MOST_JOBS = 24;
const MOST_WRITES_A_ROUND = 200;
const DRAIN_MS = 120_000;

/** Every version that any reply, list or watch has shown, with what it stood for. */
class Versions {
  highest = 0;
  readonly meanings = new Map();

  note = (body, isDeletion = false) => {
    this.highest = Math.max(this.highest, versionOf(body));
    for (const object of body.items ?? [body]) {
      const { metadata, data, spec, status } = object;
      const content = createHash("sha1").update(JSON.stringify([isDeletion, data, spec, status]));
      const meaning = `${metadata.name} ${metadata.uid} ${content.digest("hex")}`;
      assert.equal(this.meanings.get(versionOf(object)) ?? meaning, meaning, `version ${versionOf(object)} was reused`);
      this.meanings.set(versionOf(object), meaning);
    }
  };
}

/** For each name that one client alone writes: what it may hold, where nothing stands for absence. */
class Ledger {
  acknowledged = 0;
  readonly possible = new Map();

  /** False if the server went away. */
  async write(server, versions, name, value, method, path, body?) {
    this.possible.set(name, [...(this.possible.get(name) ?? [undefined]), value]);
    const reply = await send(server, method, path, { body }).catch(() => undefined);
    if (reply === undefined) return false;
    assert.ok(reply.status < 300, `${method} ${path}: ${reply.raw}`);
    if (value !== undefined) versions.note(reply.body);
    this.possible.set(name, [value]);
    this.acknowledged++;
    return true;
  }

  settle(items) {
    const found = new Map(items.map(({ metadata }) => [metadata.name, metadata.labels.value]));
    for (const name of new Set([...found.keys(), ...this.possible.keys()])) {
      const possible = this.possible.get(name) ?? [undefined];
      assert.ok(
        possible.includes(found.get(name)),
        `${name} holds ${String(found.get(name))}, not one of ${possible.join()}`,
      );
    }
    this.possible.clear();
    for (const [name, value] of found) this.possible.set(name, [value]);
  }
}

async function writeSecrets(server, { versions, secrets }, writer, random) {
  for (let isUp = true; isUp;) {
    const name = `secret-${writer}-${random(100)}`;
    const value = String(tick());
    const data = { bytes: Buffer.alloc(random(10) ? random(1000) : random(50_000), value).toString("base64") };
    const body = { metadata: { name, labels: { value } }, data };
    const write = (...request) => secrets.write(server, versions, name, ...request);
    if (secrets.possible.get(name)?.[0] === undefined) isUp = await write(value, "POST", SECRETS, body);
    else if (random(3)) isUp = await write(value, "PUT", `${SECRETS}/${name}`, body);
    else isUp = await write(undefined, "DELETE", `${SECRETS}/${name}`);
  }
}

function gang(name, pods, gpus) {
  const container = { name: "main", image: "example.com/train:1", resources: { limits: { "nvidia.com/gpu": gpus } } };
  const template = {
    metadata: { annotations: { "berth.dev/run-for": "1s" } },
    spec: { schedulerName: "berth", restartPolicy: "Never", containers: [container] },
  };
  const metadata = { name, labels: { "berth.dev/queue": "default", value: name } };
  return { metadata, spec: { suspend: true, parallelism: pods, completions: pods, template } };
}

async function churnJobs(server, { versions, jobs }, found, random) {
  const write = (name, ...request) => jobs.write(server, versions, name, ...request);
  const ended = found.filter(({ status }) => status.completionTime).map(({ metadata }) => metadata.name);
  for (const name of ended)
    if (!(await write(name, undefined, "DELETE", `${JOBS}/${name}?propagationPolicy=Background`))) return;
  for (let count = found.length - ended.length; count < MOST_JOBS; count++) {
    const name = `job-${tick()}`;
    if (!(await write(name, name, "POST", JOBS, gang(name, 1 + random(4), 1 + random(4))))) return;
    await sleep(random(30));
  }
}

function checkScheduling(jobs, pods) {
  for (const { metadata, spec, status } of jobs) {
    const record = metadata.annotations?.["berth.dev/admission"];
    assert.ok(!record || record.startsWith('{"attempt":1,'), `${metadata.name} was admitted again: ${record}`);
    assert.ok(!status.failed && !(status.succeeded > spec.completions), `${metadata.name}: ${JSON.stringify(status)}`);
  }
  const used = {};
  for (const { spec, status } of pods.filter((pod) => pod.spec.nodeName)) {
    if (status.phase === "Succeeded") continue;
    used[spec.nodeName] = (used[spec.nodeName] ?? 0) + Number(spec.containers[0].resources.limits["nvidia.com/gpu"]);
    assert.ok(used[spec.nodeName] <= GPUS_A_NODE, `${spec.nodeName} has been given more GPUs than it has`);
  }
}

/** Checks what the restarted server holds. Returns its Jobs. */
async function audit(server, books, random) {
  const { versions } = books;
  const highest = versions.highest;
  const [secrets, jobs, pods] = await Promise.all(
    [SECRETS, JOBS, PODS].map(async (path) => (await send(server, "GET", path)).body),
  );
  for (const list of [secrets, jobs, pods]) {
    assert.ok(versionOf(list) >= highest, `the version went back from ${highest} to ${versionOf(list)}`);
    versions.note(list);
  }
  books.secrets.settle(secrets.items);
  books.jobs.settle(jobs.items);
  checkScheduling(jobs.items, pods.items);

  const last = await perform(server, { verb: "list" }, random, versions.note);
  const violation = findViolation([...books.history, last], books.before);
  assert.equal(violation && JSON.stringify(violation), undefined, "the calls are not linearizable");
  books.calls += books.history.length;
  Object.assign(books, { history: [], before: { version: last.reply.version, objects: last.reply.items } });
  return jobs.items;
}

async function killUnderLoad(berth, server, books, jobs, random) {
  const { versions } = books;
  const fork = () => randomOf(random(2 ** 30));
  const watch = async (path) => {
    for await (const { type, object } of watchEvents(server, `${path}?watch=1&resourceVersion=${versions.highest}`))
      versions.note(object, type === "DELETED");
  };
  const contending = [0, 1, 2, 3].map((id) => runClient(server, { id, random: fork(), onReply: versions.note }));
  const load = Promise.all([
    ...[CONTENDED, SECRETS, JOBS, PODS].map(watch),
    ...[0, 1, 2, 3].map((writer) => writeSecrets(server, books, writer, fork())),
    churnJobs(server, books, jobs, fork()),
    ...contending,
  ]);
  // By count, so that a busy machine puts as much at stake as an idle one.
  const goal = books.secrets.acknowledged + 1 + random(MOST_WRITES_A_ROUND);
  while (books.secrets.acknowledged < goal) assert.ok(!(await Promise.race([load, sleep(2)])), berth.log());
  await berth.stop("SIGKILL");
  await load;
  const calls = (await Promise.all(contending)).flat();
  books.history = calls.map((call) => (call.reply ? call : { ...call, end: tick() }));
}

async function killWhileStarting(dataDir, stateDir, afterMs) {
  const berth = spawnBerth(["up", "--data-dir", dataDir, "--port", "0", ...FLAGS], { XDG_STATE_HOME: stateDir });
  await sleep(afterMs);
  assert.equal(await berth.stop("SIGKILL"), null, berth.log());
}

/** Throws at the first fault. `afterKill` is given the data folder. */
export async function killRounds({ rounds, seed, afterKill = (_dataDir, _round) => {} }) {
  const { dir, remove } = scratch();
  const dataDir = join(dir, "data");
  const random = randomOf(seed);
  const books = { versions: new Versions(), secrets: new Ledger(), jobs: new Ledger(), history: [], calls: 0 };
  let [berth, startMs, startUpKills] = [undefined, 500, 0];
  const start = async (folder) => {
    const began = performance.now();
    berth = await startBerth({ flags: FLAGS, dataDir: folder });
    startMs = Math.ceil(performance.now() - began);
    return accessTo(berth, folder);
  };
  try {
    for (let round = 1; round <= rounds; round++) {
      // The very first start of a folder has steps of its own.
      const folder = round % 10 === 5 ? join(dir, `new-${round}`) : dataDir;
      if (round % 5 === 0 || round % 10 === 1) {
        await killWhileStarting(folder, dir, startMs / 2 + random(startMs) / 2);
        startUpKills++;
      }
      if (folder !== dataDir) await start(folder).then(() => berth.stop());
      const server = await start(dataDir);
      await killUnderLoad(berth, server, books, await audit(server, books, random), random);
      // The next start writes, which could hide a version that was shown before it was saved.
      assert.ok(checkDatabase(join(dataDir, "store/objects.mdb")) >= books.versions.highest, "a version was not saved");
      afterKill(dataDir, round);
    }
    const server = await start(dataDir);
    const deadlineMs = Date.now() + DRAIN_MS;
    while (!(await audit(server, books, random)).every(({ status }) => status.completionTime)) {
      assert.ok(Date.now() < deadlineMs, "some Jobs never ended");
      await sleep(250);
    }
  } finally {
    await berth?.stop();
    remove();
  }
  const { secrets, jobs, calls, versions } = books;
  const writes = { secretWrites: secrets.acknowledged, jobWrites: jobs.acknowledged };
  return { rounds, startUpKills, ...writes, contendedCalls: calls, versionsSeen: versions.meanings.size };
}
