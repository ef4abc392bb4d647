import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { Writable } from "node:stream";
import { Exec, KubeConfig } from "@kubernetes/client-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventually, UNTIL_GO } from "../node/support.ts";
import { berthBin, scratch, startBerth } from "../support/real-cluster.ts";
import { useBerth } from "./clients/support.ts";

const here = useBerth(["--in-memory"]);
const { kubectl } = here;
const submit = (...args) => here.run(process.execPath, [berthBin, "submit", ...args], { mayFail: true, cwd: here.dir });
const hostPod = (name, script, extra = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name },
  spec: {
    runtimeClassName: "host",
    restartPolicy: "Never",
    containers: [{ name: "main", image: "host", command: ["sh", "-c", script], ...extra }],
  },
});

test("kubectl and the JavaScript client enter a host pod", async () => {
  await kubectl("create -f -", { input: hostPod("box", `echo up; ${UNTIL_GO}`) });
  await kubectl("wait --for condition=Ready pod/box");
  expect(await kubectl.outcome("exec -i box -- sh", { input: "echo $HOSTNAME; echo oops >&2; exit 3" })).toEqual({
    code: 3,
    stdout: "box\n",
    stderr: "oops\ncommand terminated with exit code 3\n",
  });
  expect((await kubectl.outcome("exec box -- pyhton")).stderr).toContain('"pyhton": executable file not found');
  expect(
    (await kubectl.outcome("exec box -- true", { env: { KUBECTL_REMOTE_COMMAND_WEBSOCKETS: "false" } })).stderr,
  ).toContain("not over SPDY");
  await eventually(async () => expect(await kubectl("logs box --timestamps --since 1h")).toMatch(/^20\S+Z up$/));

  const bytes = randomBytes(20e6);
  writeFileSync(`${here.dir}/sent`, bytes);
  await kubectl(`cp ${here.dir}/sent box:kept`);
  await kubectl(`cp box:kept ${here.dir}/fetched`);
  expect(readFileSync(`${here.dir}/fetched`).equals(bytes)).toBe(true);

  const config = new KubeConfig();
  config.loadFromFile(here.server.kubeconfigPath);
  let output = "";
  const stdout = new Writable({
    write: (chunk, _, done) => {
      output += chunk;
      done();
    },
  });
  const status = await new Promise(
    (resolve) => void new Exec(config).exec("default", "box", "main", ["tty"], stdout, null, null, true, resolve),
  );
  expect([status, output]).toMatchObject([{ status: "Success" }, expect.stringMatching(/^\/dev\/pts\/\d+\r\n$/)]);

  await kubectl("create -f -", { input: hostPod("reader", "tr a-z A-Z", { stdin: true, stdinOnce: true }) });
  await kubectl("wait --for condition=Ready pod/reader");
  expect(await kubectl("attach -qi reader", { input: "quiet\n" })).toBe("QUIET");
  await kubectl("delete pod box reader");
});

test("a job that fails is run again, as often as --retries says", async () => {
  const flaky = (file, last) => `echo >>${file}; n=$(wc -l <${file}); echo try $n; exit $((${last} - n))`;
  const [recovered, failed] = await Promise.all([
    submit("--wait", "--retries", "3", "sh", "-c", flaky("a", 2)),
    submit("--wait", "--retries", "1", "sh", "-c", flaky("b", 9)),
  ]);
  expect([recovered, failed]).toMatchObject([
    { code: 0, stdout: "try 1\ntry 2\n" },
    { code: 7, stdout: "try 1\ntry 2\n" },
  ]);
  await kubectl("delete jobs --all");
});

test("a shell on a real terminal has its size, and outlives a kill -9 of the server", async () => {
  const { dir, remove } = scratch();
  onTestFinished(remove);
  const first = await startBerth({ dataDir: `${dir}/data` });
  const config = readFileSync(first.kubeconfigPath, "utf8");
  writeFileSync(`${dir}/kubeconfig`, config);
  const line = `stty rows 33 cols 111; '${process.execPath}' '${berthBin}' submit --kubeconfig kubeconfig -it sh`;
  const terminal = spawn("script", ["-qefc", line, "/dev/null"], { cwd: dir });
  onTestFinished(() => void terminal.kill());
  let screen = "";
  terminal.stdout.on("data", (text) => (screen += text));
  terminal.stdin.write("kept=yes; stty size\r");
  await eventually(() => expect(screen).toContain("33 111"));
  await first.stop();
  await eventually(() => expect(screen).toContain("lost contact"));
  const second = await startBerth({ dataDir: `${dir}/data`, flags: ["--port", /127.0.0.1:(\d+)/.exec(config)[1]] });
  onTestFinished(async () => {
    await second.stop();
  });
  terminal.stdin.write("echo kept-$kept; exit 5\r");
  expect(await once(terminal, "close")).toEqual([5, null]);
  expect(screen.match(/33 111|kept-yes/g)).toEqual(["33 111", "kept-yes"]);
});

test("1,000 short jobs leave no process, descriptor, zombie or file", async () => {
  const { pid } = here.server;
  const textOf = (path) => {
    try {
      return readFileSync(path, "utf8");
    } catch {
      return "";
    }
  };
  const processes = () => readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const descriptors = () => readdirSync(`/proc/${pid}/fd`).length;
  const before = descriptors();
  const script = `[ $((BERTH_ARRAY_INDEX % 50)) != 0 ] || { setsid sleep 600 & echo daemon; }`;
  const { code, stdout } = await here.run(
    process.execPath,
    [berthBin, "submit", "--wait", "--name", "many", "--array", "1000", "sh", "-c", script],
    {
      env: { FROM_SUITE: here.dir },
      timeoutMs: 170_000,
    },
  );
  expect([code, stdout.match(/daemon/g).length]).toEqual([0, 20]);
  const uids = (await kubectl("get pods -l berth.dev/array=many -o jsonpath={..metadata.uid}")).split(" ");
  expect(uids).toHaveLength(1000);
  const isOurs = (id) =>
    textOf(`/proc/${id}/status`).includes(`PPid:\t${pid}\n`) ||
    textOf(`/proc/${id}/environ`).includes(`FROM_SUITE=${here.dir}`) ||
    uids.includes(/pods\/([^/]+)/.exec(textOf(`/proc/${id}/cmdline`))?.[1]);
  await eventually(() => expect(processes().filter(isOurs)).toEqual([]));
  await eventually(() => expect(descriptors()).toBeLessThanOrEqual(before));
  await kubectl("delete --raw /apis/batch/v1/namespaces/default/jobs?propagationPolicy=Background");
  const [stateDir] = readdirSync(here.dir).filter((name) => name.startsWith("berth-node-"));
  await vi.waitFor(
    async () =>
      expect([readdirSync(`${here.dir}/${stateDir}/pods`), await kubectl("get secrets -o name")]).toEqual([[], ""]),
    60_000,
  );
});
