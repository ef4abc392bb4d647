import { mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { jobs, pods, secrets } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { eventually, isAlive, UNTIL_GO } from "../node/support.ts";
import { scratch, startBerth } from "../support/real-cluster.ts";
import { berth } from "./support.ts";

let server, cluster, folder;
beforeAll(async () => {
  folder = scratch();
  mkdirSync(`${folder.dir}/bin`);
  writeFileSync(`${folder.dir}/bin/nvidia-smi`, "#!/bin/sh\necho 'GPU-a, 100, Fake'; echo 'GPU-b, 100, Fake'", {
    mode: 0o755,
  });
  const env = { PATH: `${folder.dir}/bin:${process.env.PATH}`, SERVER_ONLY: "1" };
  server = await startBerth({ flags: ["--in-memory", "--simulate", "examples/fleets/mixed.yaml"], env });
  cluster = connect(await loadKubeconfig(server.kubeconfigPath));
});
afterAll(async () => {
  cluster.close();
  expect(await server.stop("SIGTERM")).toBe(0);
  folder.remove();
  expect(server.log()).not.toContain("berth: ");
});

const run = (...args) =>
  berth(args, { env: { XDG_STATE_HOME: server.env.XDG_STATE_HOME, TOKEN: "hunter2" }, cwd: folder.dir });
const rowOf = async (name) => JSON.parse((await run("queue", "-o", "json")).stdout).find((row) => row.name === name);

test.each([
  { argv: ["--", "sh", "-c", "echo hi; exit 3"], want: { code: 3, stdout: "hi\n", stderr: "" } },
  {
    argv: ["printf", "%s|", "$(TOKEN)", "$$", "a 'b'", "", "--wait"],
    want: { code: 0, stdout: "$(TOKEN)|$$|a 'b'||--wait|" },
  },
  { argv: ["sh", "-c", "echo $TOKEN,$SERVER_ONLY,${CUDA_VISIBLE_DEVICES-unset}"], want: { stdout: "hunter2,,\n" } },
  { argv: ["--gpus", "2", "printenv", "CUDA_VISIBLE_DEVICES"], want: { stdout: "GPU-a,GPU-b\n" } },
  {
    argv: ["no-such-program"],
    want: { code: 127, stderr: expect.stringContaining('"no-such-program": executable file not found') },
  },
  { argv: ["--time", "1s", "sleep", "60"], want: { code: 143, stderr: "berth: stopped at its --time limit\n" } },
  { argv: ["--pods", "2", "sh", "-c", "[ $JOB_COMPLETION_INDEX = 1 ] && exit 9; sleep 60"], want: { code: 9 } },
  {
    argv: ["--name", "Bad\x1b[2J", "true"],
    want: { code: 125, stderr: expect.stringMatching(/^berth: [ -~]*metadata.name[ -~]*\n$/) },
  },
])("submit --wait $argv", async ({ argv, want }) => {
  expect(await run("submit", "--wait", ...argv)).toMatchObject(want);
});

test("a job runs in the caller's folder; its environment is in a Secret that goes with it", async () => {
  expect(await run("submit", "--name", "where", "pwd")).toMatchObject({ code: 0, stdout: "where\n" });
  expect((await run("logs", "-f", "where")).stdout).toBe(`${realpathSync(folder.dir)}\n`);
  expect((await run("submit", "--name", "where", "pwd")).stderr).toMatch(/choose another --name/);
  const job = await cluster.get(jobs, { namespace: "default", name: "where" });
  expect(JSON.stringify([job, await cluster.list(pods)])).not.toContain("hunter2");
  expect((await run("cancel", "where")).stdout).toBe("job/where cancelled\n");
  await eventually(async () => {
    const { items } = await cluster.list(secrets, { namespace: "default" });
    const owners = items.map(({ metadata }) => metadata.ownerReferences?.[0].name);
    expect(owners.filter((owner) => owner === undefined || owner === "where")).toEqual([]);
  });
});

test("a gang's lines are labelled by member", async () => {
  const { stdout } = await run("submit", "--wait", "--name", "two", "--pods", "2", "printenv", "JOB_COMPLETION_INDEX");
  expect(stdout.split("\n").sort()).toEqual(["", "[0] 0", "[1] 1"]);
  expect((await run("logs", "two")).stdout).toBe("[0] 0\n[1] 1\n");
});

test("a job that cannot fit says why, wherever it is asked about, until it is cancelled", async () => {
  const waiting = run("submit", "--wait", "--name", "big", "--gpus", "3", "true");
  await eventually(() => expect(waiting.seen.stderr).toMatch(/big is waiting: .*gpu/));
  expect(await rowOf("big")).toMatchObject({ state: "Waiting", gpus: 3, reason: expect.stringMatching(/gpu/) });
  expect((await run("queue")).stdout).toMatch(/^big +Job +default .* Waiting .*gpu/m);
  expect(await run("logs", "big")).toMatchObject({ code: 6, stderr: expect.stringMatching(/has not started: .*gpu/) });
  expect(await run("cancel", "big", "bgi")).toMatchObject({
    code: 4,
    stdout: "",
    stderr: expect.stringMatching(/no job named "bgi"/),
  });
  await run("cancel", "job/big");
  expect(await waiting).toMatchObject({ code: 143, stderr: expect.stringContaining("big was cancelled") });
});

test("Ctrl-C cancels the job and waits for its last words", async () => {
  const running = run(
    "submit",
    "--wait",
    "--name",
    "long",
    "sh",
    "-c",
    `trap 'echo bye; exit' TERM; echo $$; ${UNTIL_GO}`,
  );
  const pid = await eventually(() => /^(\d+)\n/.exec(running.seen.stdout)[1]);
  running.child.kill("SIGINT");
  expect(await running).toMatchObject({ code: 130, stdout: `${pid}\nbye\n` });
  expect(isAlive(pid)).toBe(false);
  expect(await rowOf("long")).toBeUndefined();
});

test("every example runs to its end", async () => {
  const resources = { Job: jobs, Pod: pods, AppWrapper: appWrappers };
  // These need another command or another fleet, and have tests of their own.
  const elsewhere = ["network-policy.yaml", "device-claims.yaml"];
  const files = readdirSync("examples").filter((file) => file.endsWith(".yaml") && !elsewhere.includes(file));
  const objects = files
    .flatMap((file) => parseYamlDocuments(readFileSync(`examples/${file}`)))
    .flatMap((o) => o.items ?? o);
  for (const object of objects) {
    await cluster.create(resources[object.kind], {
      ...object,
      metadata: { ...object.metadata, namespace: "kube-public" },
    });
  }
  await eventually(async () => {
    const rows = JSON.parse((await run("queue", "-n", "kube-public", "-o", "json")).stdout);
    expect(rows.map(({ state }) => state)).toEqual(files.map(() => "Completed"));
  });
  expect((await run("logs", "-n", "kube-public", "greet")).stdout).toBe(
    "[0] hello from member 0\n[1] hello from member 1\n",
  );
  expect((await run("logs", "-n", "kube-public", "pair")).stdout).toMatch(/simulated/);
});

test("queue and logs both say that a command was not found", async () => {
  await run("submit", "--wait", "--name", "typo", "pyhton");
  expect(await rowOf("typo")).toMatchObject({ state: "Failed", reason: expect.stringContaining('"pyhton"') });
  expect((await run("logs", "typo")).stderr).toContain('"pyhton": executable file not found');
});
