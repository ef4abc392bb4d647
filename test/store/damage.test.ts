import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readCredentials } from "../../src/server/access/credentials.ts";
import { openDataFolder } from "../../src/store/data-folder.ts";
import { openDatabase } from "../../src/store/lmdb.ts";
import { checkDatabase } from "../../src/store/soundness.ts";
import { Store } from "../../src/store/store.ts";
import { berth } from "../cli/support.ts";
import { randomOf } from "../faults/clients.ts";
import { testCluster } from "../support/cluster.ts";
import { contentsOf, format1Folder, hashesIn, scratchFolder } from "./support.ts";

const DATABASE = "store/objects.mdb";
const PAGE = 4096;

const edit = (change) => (path) => writeFileSync(path, change(readFileSync(path)));
const replace = (text, by) => edit((bytes) => Buffer.from(bytes.toString("latin1").replaceAll(text, by), "latin1"));
const write = (text) => (path) => writeFileSync(path, text);
const cut = (bytes) => (path) => truncateSync(path, bytes);
/** Changes one letter of a PEM block, `at` letters into it. */
const misspell = (holder, field, at) =>
  edit((bytes) => {
    const credentials = JSON.parse(bytes);
    const owner = holder ? credentials[holder] : credentials;
    const place = owner[field].indexOf("\n") + 1 + at;
    owner[field] =
      owner[field].slice(0, place) + (owner[field][place] === "A" ? "B" : "A") + owner[field].slice(place + 1);
    return JSON.stringify(credentials);
  });

/** The fixture, once this release has run on it and written one object. */
async function usedFolder() {
  const folder = await format1Folder();
  const store = new Store(await openDataFolder(folder));
  store.put(store.table("things"), { metadata: { name: "recent" }, text: "written today" });
  await store.close();
  return folder;
}

test.each([
  [DATABASE, "is missing", rmSync, "objects.mdb is missing or empty"],
  [DATABASE, "is empty", cut(0), "objects.mdb is missing or empty"],
  [DATABASE, "is cut within its header", cut(100), "has been cut short"],
  [DATABASE, "is cut in half", cut(47 * PAGE), "has been cut short"],
  [DATABASE, "is garbage", write("garbage ".repeat(9000)), "has a bad header"],
  [DATABASE, "has lost its first header", edit((bytes) => bytes.fill(0, 0, PAGE)), "has a bad header"],
  [DATABASE, "has lost its second header", edit((bytes) => bytes.fill(0, PAGE, 2 * PAGE)), "has a bad header"],
  [DATABASE, "has zeroed pages", edit((bytes) => bytes.fill(0, 10 * PAGE, 20 * PAGE)), "has a bad page"],
  [
    DATABASE,
    "has a changed letter",
    replace("written today", "written toady"),
    "under things, that fails its checksum",
  ],
  [DATABASE, "has a changed key", replace("things", "thongs"), "fails its checksum"],
  [DATABASE, "has bad JSON from 0.1.0", replace('"kind":"Widget"', '"kind":?Widget"'), "is not an object's JSON"],
  [DATABASE, "has bad UTF-8 from 0.1.0", replace("0123456789012", "0123456789\xff12"), "is not an object's JSON"],
  ["format-version", "is missing", rmSync, "its format-version file is missing"],
  ["format-version", "is junk", write("junk"), "does not hold a version"],
  ["format-version", "is newer", write("2\n"), "has format 2, and this Berth reads format 1; upgrade Berth"],
  ["kube-version", "is missing", rmSync, "its kube-version file is missing"],
  ["kube-version", "is newer", write("1.99\n"), "holds none of"],
  ["credentials.json", "is cut", cut(500), "cannot read"],
  ["credentials.json", "is null", write("null"), "cannot read"],
  ["credentials.json", "lacks a key", replace('"tokenKey"', '"takenKey"'), "a key or certificate is missing"],
  ["credentials.json", "has a changed certificate", misspell("admin", "cert", 30), "the admin certificate is damaged"],
  ["credentials.json", "has a changed key", misspell("authority", "key", 30), "the authority key is damaged"],
  ["credentials.json", "has a changed token key", misspell(undefined, "tokenKey", 70), "the token key is damaged"],
])("a folder whose %s %s is refused, untouched", async (file, _, damage, message) => {
  const dataDir = await usedFolder();
  damage(join(dataDir, file));
  const before = hashesIn(dataDir);
  await expect(testCluster({ dataDir })).rejects.toThrow(message);
  expect(hashesIn(dataDir)).toEqual(before);
});

test("the program says what is damaged and what to do", async () => {
  const dataDir = await usedFolder();
  write("garbage ".repeat(9000))(join(dataDir, DATABASE));
  expect(await berth(["up", "--data-dir", dataDir, "--port", "0"])).toEqual({
    code: 1,
    stdout: "",
    stderr: `berth: the data folder ${dataDir} is damaged: store/objects.mdb has a bad header; put a backup in its place with \`berth restore --replace\`, or remove the folder to start afresh\n`,
  });
});

test.each(["store/owner.mdb", "store/owner.mdb-lock", "store/objects.mdb-lock"])(
  "%s holds no data, so damage to it does no harm",
  async (file) => {
    const folder = await usedFolder();
    const whole = await contentsOf(folder);
    for (const damage of [write("garbage ".repeat(2000)), cut(100), cut(0), rmSync]) {
      damage(join(folder, file));
      expect(await contentsOf(folder)).toEqual(whole);
    }
  },
);

test("credentials that were removed are issued again, and it says so", async () => {
  const dataDir = await usedFolder();
  rmSync(join(dataDir, "credentials.json"));
  const c = await testCluster({ dataDir, controllers: "" });
  expect(c.errors).toEqual([expect.stringContaining("the data folder has no credentials")]);
  expect(readCredentials(dataDir)).toEqual(c.credentials);
});

test("what this release writes is still format 1: lmdb and JSON.parse alone can read it", async () => {
  const database = openDatabase(join(await usedFolder(), DATABASE), {});
  const values = [...database.getRange()].map(({ value }) => JSON.parse(value));
  await database.close();
  expect(values).toContainEqual({ metadata: { name: "recent", resourceVersion: "195" }, text: "written today" });
  expect(values).toContain(195);
});

describe("a database that has seen much change", () => {
  /** For a longer run: BERTH_DAMAGE_RUNS=20000 npx vitest run test/store/damage */
  const RUNS = Number(process.env.BERTH_DAMAGE_RUNS ?? 300);

  async function churned(random) {
    const folder = scratchFolder();
    const store = new Store(await openDataFolder(folder));
    const table = store.table("things");
    for (let commit = 0; commit < 40; commit++) {
      for (let writes = random(20); writes >= 0; writes--) {
        const object = { metadata: { name: `n${random(120)}` }, text: "x".repeat(random(random(8) ? 400 : 12_000)) };
        store[table.latest(object.metadata.name) && random(3) === 0 ? "remove" : "put"](table, object);
      }
      await store.durable();
      expect(checkDatabase(join(folder, DATABASE))).toBe(store.version);
    }
    await store.close();
    return folder;
  }

  const DAMAGES = [
    (bytes, random) => (bytes[random(bytes.length)] ^= 1 << random(8)),
    (bytes, random) => (bytes[random(2) * PAGE + random(160)] ^= 1 << random(8)),
    (bytes, random) => (bytes[random(bytes.length / PAGE) * PAGE + random(64)] ^= 1 + random(255)),
    (bytes, random) => (bytes[(1 + random(bytes.length / PAGE)) * PAGE - 1 - random(200)] ^= 1 << random(8)),
    (bytes, random, at = random(bytes.length / 512) * 512) => bytes.fill(0, at, at + 512),
    (bytes, random, from = random(bytes.length / PAGE) * PAGE) =>
      bytes.copy(bytes, random(bytes.length / PAGE) * PAGE, from, from + PAGE),
  ];

  test(
    "is refused after any damage, or else is whole and stays so",
    async () => {
      const random = randomOf(1);
      const original = await churned(random);
      const { objects, version } = await contentsOf(original);
      const sound = readFileSync(join(original, DATABASE));
      const folder = scratchFolder();
      cpSync(original, folder, { recursive: true });
      let refusals = 0;
      for (let run = 0; run < RUNS; run++) {
        const bytes = Buffer.from(sound);
        DAMAGES[run % DAMAGES.length](bytes, random);
        writeFileSync(join(folder, DATABASE), bytes);
        const journal = await openDataFolder(folder).catch((error) => error);
        if (journal instanceof Error) {
          expect(journal.message).toContain("is damaged");
          refusals++;
          continue;
        }
        // Writing is what would bring out a wrong list of free pages.
        const store = new Store(journal);
        expect(store.version).toBe(version);
        for (let i = 0; i < 30; i++)
          store.put(store.table("more"), { metadata: { name: `${i}` }, text: "y".repeat(3000) });
        await store.close();
        const after = await contentsOf(folder);
        expect(after.objects.filter((line) => line.startsWith("things"))).toEqual(objects);
      }
      expect(refusals).toBeGreaterThan(RUNS / 4);
    },
    RUNS * 200,
  );
});
