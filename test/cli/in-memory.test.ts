import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../node/support.ts";
import { startBerth } from "../support/real-cluster.ts";
import { berth, home } from "./support.ts";

test("a server that keeps nothing leaves no pod's files behind when it is killed", async () => {
  const { dir } = home();
  const isRoot = process.getuid() === 0;
  const flags = ["--in-memory", ...(isRoot ? ["--run-as", "admin=nobody"] : [])];
  const server = await startBerth({ flags, env: { TMPDIR: dir } });
  onTestFinished(() => server.stop());
  const job = berth(["submit", "--wait", "sh", "-c", "echo up; sleep 60"], { env: server.env, cwd: "/" });
  await eventually(() => expect(job.seen.stdout).toBe("up\n"));
  const records = readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith("pod.json"));
  const folders = records.map((path) => JSON.parse(readFileSync(`${dir}/${path}`, "utf8")).home ?? `${dir}/${path}`);
  expect(folders.map(existsSync)).toEqual([true]);
  await server.stop("SIGKILL");
  await eventually(() => expect([...folders.filter(existsSync), ...readdirSync(dir)]).toEqual([]));
});
