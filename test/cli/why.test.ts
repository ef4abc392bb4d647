import { afterAll, beforeAll, expect, test } from "vitest";
import { jobs, namespaces } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { job } from "../dispatch/manifests.ts";
import { eventually } from "../node/support.ts";
import { scratch, startBerth } from "../support/real-cluster.ts";
import { berth } from "./support.ts";

let server, cluster, folder;
const run = (...args) => berth(args, { env: { XDG_STATE_HOME: server.env.XDG_STATE_HOME }, cwd: folder.dir });
const json = async (...args) => JSON.parse((await run(...args, "-o", "json")).stdout);

beforeAll(async () => {
  folder = scratch();
  server = await startBerth({ flags: ["--in-memory", "--no-host-node", "--simulate", "2xa100-8"] });
  cluster = connect(await loadKubeconfig(server.kubeconfigPath));
  await cluster.create(namespaces, { metadata: { name: "guest" } });
  const hourLong = { runFor: "1h", activeDeadlineSeconds: 3600 };
  await cluster.create(jobs, job("old", 1, 8, hourLong));
  await cluster.create(jobs, job("gang", 2, 8, hourLong));
  const late = job("late", 1, 1, { runFor: "2h", activeDeadlineSeconds: 7200 });
  await cluster.create(jobs, { ...late, metadata: { ...late.metadata, namespace: "guest" } });
});
afterAll(async () => {
  cluster.close();
  expect(await server.stop("SIGTERM")).toBe(0);
  folder.remove();
  expect(server.log()).not.toContain("berth: ");
});

test("why tells what a job lacks, whom it is behind and when it will start", async () => {
  expect((await run("why", "gang")).stdout).toMatch(
    /8 short.*\nPosition: +1; room is being gathered.*\nExpected start: .*\(in (59|60)m/,
  );
  expect(await json("why", "late", "-n", "guest")).toMatchObject({
    position: 2,
    reason: expect.stringContaining("reserved"),
    behind: [{ namespace: "default", name: "gang", gpus: 16 }],
  });
  expect(await json("why", "old")).toMatchObject({ position: null, expectedStart: null, behind: [] });
  expect(await run("why", "none")).toMatchObject({ code: 4, stderr: expect.stringContaining('no job named "none"') });
});

test("a colleague learns their place, but no names from other namespaces", async () => {
  await run("user", "add", "guest", "--role", "edit", "--output", "guest.json");
  const { position, behind } = await json("why", "late", "--kubeconfig", "guest.json");
  expect({ position, behind }).toEqual({ position: 2, behind: [{ queue: "default" }] });
});

test("queue shows position and start, and usage shows who holds what", async () => {
  await eventually(async () =>
    expect((await run("queue")).stdout).toMatch(/POSITION +START[^]* gang .* 1 +in (59|60)m[^]* late .* 2 +in /),
  );
  expect(await json("usage")).toMatchObject([{ queue: "default", gpus: 8, users: [{ user: "admin", gpus: 8 }] }]);
  expect((await run("usage")).stdout).toMatch(/default +admin +8 /);
});
