import { setImmediate as turn } from "node:timers/promises";
import { expect, test } from "vitest";
import { configMaps } from "../../src/api/resources.ts";
import { openDataFolder } from "../../src/store/data-folder.ts";
import { scratchFolder } from "../store/support.ts";
import { testCluster } from "../support/cluster.ts";
import { perform, randomOf, runClient, tick } from "./clients.ts";
import { findViolation } from "./linearizability.ts";
import { expectedStretch, Watcher } from "./watchers.ts";

/** For a longer run: BERTH_HISTORY_SEEDS=100 npx vitest run test/faults/histories */
const SEEDS = Number(process.env.BERTH_HISTORY_SEEDS ?? 1);
const LIVES = 3;
const CLIENTS = 6;
const CALLS = 100;

const everything = { matches: () => true };
const leftSide = { query: "labelSelector=side%3Dleft", matches: ({ metadata }) => metadata.labels.side === "left" };
const named = { query: "fieldSelector=metadata.name%3Da", matches: ({ metadata }) => metadata.name === "a" };
const HABITS = [everything, leftSide, named].flatMap((selection) =>
  [{}, { isSlow: true }, { dropsAfter: 9 }, { streamsList: true }].map((habit) => ({ ...selection, ...habit })),
);

/** A data folder whose commits are noted, take their time, and fail one time in ten while `isUnreliable`. */
async function notedJournal(folder, commits, random) {
  const journal = await openDataFolder(folder);
  const commit = journal.commit.bind(journal);
  journal.commit = async (revisions) => {
    for (let turns = random(4); turns > 0; turns--) await turn();
    if (journal.isUnreliable && random(10) === 0) throw new Error("no space left on device");
    await commit(revisions);
    commits.push(...revisions.filter(({ table }) => table === "configmaps"));
  };
  return journal;
}

/** Each life of the server but the last ends among calls that are under way. */
async function record(seed) {
  const folder = scratchFolder();
  const random = randomOf(seed);
  const watchers = HABITS.map((habits) => new Watcher(habits));
  const [history, commits] = [[], []];
  const isLast = ({ data }) => data?.isLast !== undefined;
  for (let life = 1; life <= LIVES; life++) {
    const journal = await notedJournal(folder, commits, random);
    const c = await testCluster({ journal, controllers: "" });
    journal.isUnreliable = true;
    const clients = Array.from({ length: CLIENTS }, (_, id) =>
      runClient(c, { id, random: randomOf(random(2 ** 30)), calls: CALLS }),
    );
    const mayRead = Promise.race(clients);
    const watching = Promise.all(watchers.map((watcher) => watcher.follow(c, { mayRead, isLast })));
    await mayRead;
    if (life < LIVES) await c.stop();
    const calls = (await Promise.all(clients)).flat();
    history.push(...calls.map((call) => (call.reply ? call : { ...call, end: tick() })));
    if (life === LIVES) {
      journal.isUnreliable = false;
      history.push(await perform(c, { verb: "list" }, random));
      await expect.poll(() => watchers.some((watcher) => watcher.isExpired), { timeout: 20_000 }).toBe(false);
      // A change that every selection has.
      const metadata = { namespace: "default", name: "a", labels: { side: "left" } };
      const body = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { isLast: "" } };
      await c.cluster.patch(configMaps, metadata, { type: "apply", body, force: true });
    }
    await watching;
    await c.stop();
  }
  return { history, commits, watchers };
}

test.each(Array.from({ length: SEEDS }, (_, i) => i + 1))(
  "across failed commits and restarts, calls are linearizable and watchers see each change once, in order (seed %i)",
  async (seed) => {
    const { history, commits, watchers } = await record(seed);
    expect(findViolation(history)).toBeUndefined();
    expect(new Set(history.map(({ reply }) => reply?.code))).toEqual(new Set([200, 201, 404, 409, 500, undefined]));
    for (const { stretches, habits } of watchers) {
      expect(stretches).toEqual(stretches.map((stretch) => expectedStretch(commits, habits.matches, stretch)));
      // Only a restart makes a watcher list again.
      expect(stretches.length).toBeLessThanOrEqual(LIVES);
      expect(stretches.at(-1).upTo).toBe(commits.at(-1).version);
    }

    // The same history, with one acknowledged write forgotten, must be refused.
    const seen = history.findLast(({ verb, reply }) => verb === "get" && reply?.object).reply.object.version;
    const forgetful = history.filter(({ data, reply }) => !data || reply?.object?.version !== seen);
    if (forgetful.length < history.length) expect(findViolation(forgetful)).toBeDefined();
  },
  120_000,
);
