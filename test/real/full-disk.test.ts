import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { berthBin, startBerth } from "../../harness/berth.ts";
import { startDaemon } from "../../harness/process.ts";
import { scratchFolder } from "../store/support.ts";
import { accessTo, send } from "../support/http.ts";

const MAPS = "/api/v1/namespaces/default/configmaps";
const FLAGS = ["--no-host-node", "--no-ui"];

/** A limit on the size of files stands in for a full disk, which only root could make. */
const limitFiles = (pid, bytes) => execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);

async function start(dataDir) {
  const berth = await startBerth({ dataDir, flags: FLAGS });
  onTestFinished(() => berth.stop());
  const server = accessTo(berth, dataDir);
  const create = (name) =>
    send(server, "POST", MAPS, { body: { metadata: { name }, data: { a: "x".repeat(50_000) } } });
  const names = async () =>
    (await send(server, "GET", MAPS)).body.items
      .map(({ metadata }) => metadata.name)
      .filter((name) => name.startsWith("m-"));
  return { berth, create, names, readiness: async () => (await send(server, "GET", "/readyz")).status };
}

test("a full disk refuses writes and serves reads, and nothing acknowledged is lost once it has room", async () => {
  const dataDir = scratchFolder();
  const { berth, create, names, readiness } = await start(dataDir);
  const saved: string[] = [];
  for (let outage = 0; outage < 3; outage++) {
    limitFiles(berth.pid, statSync(join(dataDir, "store/objects.mdb")).size + 300_000);
    const refusals = [];
    for (let i = 0; refusals.length < 20; i++) {
      const { status, body } = await create(`m-${outage}-${i}`);
      if (status === 201) saved.push(body.metadata.name);
      else refusals.push(`${status} ${body.message}`);
    }
    expect(new Set(refusals)).toEqual(
      new Set(["500 the write was not saved: no space left under the limit on file size"]),
    );
    expect([await names(), await readiness()]).toEqual([saved.toSorted(), 500]);
    limitFiles(berth.pid, "unlimited");
    expect([await readiness(), (await create(`m-${outage}`)).status]).toEqual([200, 201]);
    saved.push(`m-${outage}`);
  }
  await berth.stop("SIGKILL");
  expect(await (await start(dataDir)).names()).toEqual(saved.toSorted());
});

test("a first start with no room says so, and the next one works", async () => {
  const dataDir = scratchFolder();
  const args = ["--fsize=4096", process.execPath, berthBin, "up", "--data-dir", dataDir, "--port", "0", ...FLAGS];
  const cramped = startDaemon("prlimit", args);
  expect([await cramped.exited, cramped.log()]).toEqual([1, expect.stringContaining("no space left")]);
  expect((await (await start(dataDir)).create("m-1")).status).toBe(201);
});
