import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { startBerth } from "../../harness/berth.ts";
import { backUp } from "../../src/store/backup.ts";
import { restoreFolder } from "../../src/store/restore.ts";
import { berth } from "../cli/support.ts";
import { randomOf, versionOf, watchEvents } from "../faults/clients.ts";
import { accessTo, send } from "../support/http.ts";
import { contentsOf, format1Folder, hashesIn, scratchFolder } from "./support.ts";

const MAPS = "/api/v1/namespaces/default/configmaps";

async function backedUp() {
  const [folder, work] = [await format1Folder(), scratchFolder()];
  const file = join(work, "backup");
  await backUp(folder, file);
  return { folder, work, file };
}

/** Changes a backup's text, and with `resum` its checksum to match. */
const retext =
  (change, resum = false) =>
  (bytes) => {
    const text = change(gunzipSync(bytes).toString());
    const body = text.replace(/sha256 \w+\n$/, "");
    return gzipSync(resum ? `${body}sha256 ${createHash("sha256").update(body).digest("hex")}\n` : text);
  };

describe("of a stopped folder", () => {
  test("gives back every object and the credentials, at a version that nobody has seen", async () => {
    const { folder, work, file } = await backedUp();
    const [copy, again] = [join(work, "deep/copy"), join(work, "again")];
    await restoreFolder(file, copy);
    await restoreFolder(file, again);
    const [original, first, second] = [await contentsOf(folder), await contentsOf(copy), await contentsOf(again)];
    expect(first.objects).toEqual(original.objects);
    expect([first.version > original.version + 1e9, second.version > first.version]).toEqual([true, true]);
    expect(hashesIn(copy)["credentials.json"]).toBe(hashesIn(folder)["credentials.json"]);
    expect(readdirSync(copy).toSorted()).toEqual(["credentials.json", "format-version", "kube-version", "store"]);
    for (const path of [file, copy, join(copy, "credentials.json")]) expect(statSync(path).mode & 0o077).toBe(0);
  });

  test("replaces no file unasked, and none of the folder's own", async () => {
    const { folder, work, file } = await backedUp();
    writeFileSync(file, "mine");
    const before = hashesIn(folder);
    await expect(backUp(folder, file)).rejects.toThrow("exists; choose another name, or replace it with --force");
    expect(readFileSync(file, "utf8")).toBe("mine");
    for (const own of ["credentials.json", "store/objects.mdb"])
      await expect(backUp(folder, join(folder, own), { force: true })).rejects.toThrow("is part of the data folder");
    await expect(backUp(folder, work, { force: true })).rejects.toThrow("is not a plain file");
    await expect(backUp(work, join(work, "other"))).rejects.toThrow("is not a data folder");
    expect(await backUp(folder, file, { force: true })).toEqual({ objects: 111, version: 194 });
    expect([readdirSync(work), hashesIn(folder)]).toEqual([["backup"], before]);
  });

  test("is not made of a damaged folder, nor left half made", async () => {
    const { folder, work, file } = await backedUp();
    const before = hashesIn(work);
    await expect(backUp(folder, file, { force: true, signal: AbortSignal.abort() })).rejects.toThrow("aborted");
    const database = join(folder, "store/objects.mdb");
    writeFileSync(database, readFileSync(database).fill(0, 40_960, 81_920));
    await expect(backUp(folder, file, { force: true })).rejects.toThrow("is damaged");
    expect(hashesIn(work)).toEqual(before);
  });

  test("replaces a folder's data only when asked, and keeps it, even if it is damaged", async () => {
    const { folder, file } = await backedUp();
    const { objects } = await contentsOf(folder);
    writeFileSync(join(folder, "store/objects.mdb"), "garbage");
    const before = hashesIn(folder);
    await expect(restoreFolder(file, folder)).rejects.toThrow("holds data");
    expect(hashesIn(folder)).toEqual(before);
    const { keeper } = await restoreFolder(file, folder, { replace: true });
    expect(before).toMatchObject(hashesIn(keeper));
    expect(readFileSync(join(keeper, "store/objects.mdb"), "utf8")).toBe("garbage");
    expect((await contentsOf(folder)).objects).toEqual(objects);
  });

  test("does not replace a folder of a later format", async () => {
    const { folder, file } = await backedUp();
    writeFileSync(join(folder, "format-version"), "2\n");
    await expect(restoreFolder(file, folder, { replace: true })).rejects.toThrow("has format 2");
  });

  const FILES = ["format-version", "kube-version", "credentials.json", "store/objects.mdb"];
  test.each([0, 1, 2, 5, 7, 8])("that a crash cut off after %i moves is finished by the next start", async (moves) => {
    const { folder, work, file } = await backedUp();
    const [old, taken, keeper] = [hashesIn(folder), join(folder, "restore-taken"), join(folder, "replaced")];
    await restoreFolder(file, join(work, "copy"));
    const restored = await contentsOf(join(work, "copy"));
    cpSync(join(work, "copy"), taken, { recursive: true });
    writeFileSync(join(taken, "keeper"), "replaced");
    mkdirSync(join(keeper, "store"), { recursive: true });
    const steps = FILES.flatMap((name) => [
      [folder, keeper, name],
      [taken, folder, name],
    ]);
    for (const [from, to, name] of steps.slice(0, moves)) renameSync(join(from, name), join(to, name));
    expect(await contentsOf(folder)).toEqual(restored);
    expect(hashesIn(keeper)).toEqual(old);
  });
});

describe("a bad backup is refused, and nothing is touched", () => {
  test.each([
    ["empty", () => "", /is not a backup|cut short/],
    ["some other file", () => "apiVersion: v1\n", "is not a backup"],
    ["some other gzip", () => gzipSync("hello\n"), "is not a backup"],
    ["one endless line", () => gzipSync(Buffer.alloc(40 << 20)), "is not a backup"],
    ["cut", (bytes) => bytes.subarray(0, bytes.length >> 1), "has been cut short"],
    ["short of its last byte", (bytes) => bytes.subarray(0, -1), "has been cut short"],
    ["cut before it was packed", retext((text) => text.replace(/end .*\n.*\n$/, "")), "has been cut short"],
    ["changed", retext((text) => text.replace("日本語", "日本人")), "fails its checksum"],
    ["followed by more", retext((text) => `${text}more\n`), "fails its checksum"],
    ["short of an object", retext((text) => text.replace(/^secrets\t.*\n/m, ""), true), "cannot be read"],
    ["newer", retext((text) => text.replace("berth-backup 1", "berth-backup 2"), true), "has format 2"],
    ["of a later Kubernetes", retext((text) => text.replace('"1.34\\n"', '"1.99\\n"'), true), "upgrade Berth"],
  ])("if it is %s", async (_, damage, message) => {
    const { folder, work, file } = await backedUp();
    writeFileSync(file, damage(readFileSync(file)));
    const before = hashesIn(folder);
    await expect(restoreFolder(file, folder, { replace: true })).rejects.toThrow(message);
    await expect(restoreFolder(file, join(work, "copy"))).rejects.toThrow(message);
    expect([hashesIn(folder), readdirSync(work)]).toEqual([before, ["backup"]]);
  });

  test("wherever a bit has changed", async () => {
    const { work, file } = await backedUp();
    const [sound, random] = [readFileSync(file), randomOf(1)];
    for (let run = 0; run < 40; run++) {
      const bytes = Buffer.from(sound);
      // The first ten are gzip's header, most of which means nothing.
      bytes[10 + random(bytes.length - 10)] ^= 1 << random(8);
      writeFileSync(file, bytes);
      await expect(restoreFolder(file, join(work, "copy"))).rejects.toThrow(/damaged/);
    }
    expect(existsSync(join(work, "copy"))).toBe(false);
  });
});

describe("while the server runs", () => {
  async function start(dataDir) {
    const running = await startBerth({ dataDir, flags: ["--no-host-node"] });
    onTestFinished(() => running.stop());
    const server = accessTo(running, dataDir);
    const put = async (method, name, data) =>
      (await send(server, method, method === "PUT" ? `${MAPS}/${name}` : MAPS, { body: { metadata: { name }, data } }))
        .body;
    return { ...running, server, put };
  }

  test("a backup under load is one moment, with all that was acknowledged before it", async () => {
    const work = scratchFolder();
    const { put, env } = await start(join(work, "data"));
    const names = Array.from({ length: 60 }, (_, i) => `m-${i}`);
    const bulk = "x".repeat(100_000);
    for (const name of names) await put("POST", name, { bulk, turn: "0" });
    // One after another, so at any moment their turns are consecutive.
    let [turn, isLoading] = [0, true];
    const load = (async () => {
      for (; isLoading; turn++) await put("PUT", names[turn % names.length], { bulk, turn: String(turn + 1) });
    })();
    await expect.poll(() => turn, { timeout: 20_000 }).toBeGreaterThan(names.length);
    const acknowledged = turn;
    const made = await berth(["backup", "file"], { env, cwd: work });
    const restored = await berth(["restore", "file", "--data-dir", "copy"], { env, cwd: work });
    isLoading = false;
    await load;
    expect([made, restored]).toMatchObject([0, 0].map((code) => ({ code, stderr: "" })));

    const { items } = (await send((await start(join(work, "copy"))).server, "GET", MAPS)).body;
    const turns = items.flatMap(({ data }) => (data.turn ? Number(data.turn) : [])).toSorted((a, b) => a - b);
    expect(turns).toEqual(names.map((_, i) => turns[0] + i));
    expect(turns.at(-1)).toBeGreaterThanOrEqual(acknowledged);
  }, 90_000);

  test("a restore restarts it, and fools no client that saw what came later", async () => {
    const cwd = scratchFolder();
    const { put, server, env } = await start(join(cwd, "data"));
    const run = (...args) => berth(args, { env, cwd });
    const kept = await put("POST", "kept", { value: "then" });
    await run("backup", "file");
    const later = [await put("PUT", "kept", { value: "later" }), await put("POST", "newer", {})];
    expect([(await run("backup", "file")).code, (await run("restore", "file")).code]).toEqual([6, 6]);

    const { code, stdout } = await run("restore", "file", "--replace");
    expect([code, stdout]).toEqual([0, expect.stringContaining("its server has restarted")]);
    expect((await send(server, "GET", `${MAPS}/kept`)).body).toEqual(kept);
    expect((await send(server, "GET", `${MAPS}/newer`)).status).toBe(404);
    expect((await send(server, "PUT", `${MAPS}/kept`, { body: later[0] })).status).toBe(409);
    const { value: event } = await watchEvents(server, `${MAPS}?watch=1&resourceVersion=${versionOf(later[1])}`).next();
    expect(event).toMatchObject({ type: "ERROR", object: { code: 410 } });
    expect(versionOf(await put("POST", "newest", {}))).toBeGreaterThan(versionOf(later[1]));
    const { objects } = await contentsOf(/data folder (.*)/.exec(stdout)[1]);
    expect(objects.join()).toContain('"name":"newer"');
  }, 90_000);
});
