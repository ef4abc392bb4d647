import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { eventually, isAlive, UNTIL_GO } from "../node/support.ts";
import { freePorts, startBerth } from "../support/real-cluster.ts";
import { berth, home } from "./support.ts";

async function up(at, ...flags) {
  const server = await startBerth({ flags, dataDir: `${at.dir}/data`, env: { ...at.env, TMPDIR: at.dir } });
  onTestFinished(() => server.stop());
  return server;
}

test.each([
  [["queue"], /no server is running here; start one with `berth up`/, 3],
  [["queue", "--kubeconfig", "none"], /cannot read the kubeconfig none/, 1],
  [["submit", "--wait", "true"], /no server is running/, 125],
  [["can-reach"], /missing required argument/],
  [["sumbit"], /Did you mean submit/],
  [["submit", "--gpus", "1.5", "true"], /--gpus.*whole number/],
  [["submit", "--time", "2", "true"], /--time.*such as 90s/],
  [["submit", "--time", "\x1b[2J", "true"], /'\\u001b\[2J'/],
  [["up", "--port", "70000"], /--port.*0 to 65535/],
  [["up", "--in-memory", "--data-dir", "x"], /cannot be used with/],
  [["up", "--port", "0", "--simulate", "2xz9-8"], /unknown model "z9"/],
  [["up", "--port", "0", "--controllers", "*,-jbo"], /jbo/],
])("%j fails before anything is written", async (args, message, code = 2) => {
  const at = home();
  expect(await berth(args, at)).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
  expect(existsSync(at.env.XDG_DATA_HOME)).toBe(false);
});

test("a taken port, a locked folder, a fleet that runs nothing and a dead server are each explained", async () => {
  const at = home();
  const server = await up(at, "--no-host-node", "--simulate", "1xa100-8");
  expect(statSync(server.kubeconfigPath).mode & 0o777).toBe(0o600);
  const kubeconfig = readFileSync(server.kubeconfigPath, "utf8");
  const { port } = new URL(JSON.parse(kubeconfig).clusters[0].cluster.server);
  const fails = async (args, message, code = 6) =>
    expect(await berth(args, at)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  await fails(["up", "--in-memory", "--port", port], /is taken; choose another with --port/);
  await fails(["up", "--data-dir", "data", "--port", "0"], new RegExp(`in use by process ${server.pid}`));
  await fails(["submit", "true"], /simulated nodes run nothing/);
  await server.stop();
  await fails(["queue"], /no server is running/, 3);
  writeFileSync(`${at.dir}/stale`, kubeconfig);
  await fails(["queue", "--kubeconfig", "stale"], /cannot reach https:\/\/127.0.0.1/, 3);
});

test.each(["SIGKILL", "SIGTERM"])("a job and its --wait ride out a %s of the server", async (signal) => {
  const at = home();
  const flags = ["--port", `${(await freePorts(1))[0]}`];
  const first = await up(at, ...flags);
  const waiting = berth(
    ["submit", "--wait", "sh", "-c", `echo once | tee -a starts; ${UNTIL_GO}; echo done; exit 4`],
    at,
  );
  await eventually(() => expect(waiting.seen.stdout).toBe("once\n"));
  await first.stop(signal);
  await up(at, ...flags);
  writeFileSync(`${at.dir}/go`, "");
  expect(await waiting).toMatchObject({ code: 4, stdout: "once\ndone\n" });
  expect(readFileSync(`${at.dir}/starts`, "utf8")).toBe("once\n");
});

test("killing an in-memory server leaves no job behind", async () => {
  const at = home();
  const server = await up(at, "--in-memory");
  const waiting = berth(["submit", "--wait", "sh", "-c", `echo $$; ${UNTIL_GO}`], at);
  const pid = await eventually(() => /^(\d+)\n/.exec(waiting.seen.stdout)[1]);
  await server.stop();
  await eventually(() => expect(isAlive(pid)).toBe(false));
});

test("install --crds prints definitions", async () => {
  const names = parseYamlDocuments((await berth(["install", "--crds"])).stdout).map((crd) => crd.metadata.name);
  expect(names).toContain("appwrappers.workload.codeflare.dev");
});

test("a job holds none of the store's files, and a later --no-host-node takes no commands", async () => {
  const at = home();
  const first = await up(at);
  const listing = await berth(["submit", "--wait", "ls", "-l", "/dev/fd/"], at);
  expect(listing).toMatchObject({ code: 0, stdout: expect.not.stringContaining(".mdb") });
  await first.stop("SIGTERM");
  const second = await up(at, "--no-host-node");
  expect(await berth(["submit", "true"], at)).toMatchObject({ code: 6, stderr: expect.stringMatching(/no host node/) });
  await second.stop("SIGTERM");
  await up(at);
  expect((await berth(["submit", "--wait", "true"], at)).code).toBe(0);
});
