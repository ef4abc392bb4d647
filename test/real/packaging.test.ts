// Follows the README in a fresh copy of the project, then installs that copy the two ways that users do.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { kubectlPath, scratch, startDaemon } from "../support/real-cluster.ts";

const folder = scratch();
const clone = join(folder.dir, "clone");
const env = {
  ...process.env,
  PATH: `${process.env.PATH}:${dirname(kubectlPath())}`,
  KUBECONFIG: join(folder.dir, "none"),
  XDG_STATE_HOME: join(folder.dir, "state"),
  XDG_DATA_HOME: join(folder.dir, "share"),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
};
const shell = async (script, cwd) => (await promisify(execFile)("sh", ["-ec", script], { cwd, env })).stdout;
const blocks = [...readFileSync("README.md", "utf8").matchAll(/^```sh\n(.*?)^```/gms)].map(([, script]) => script);

/** On a free port, and without npx in between, so that a signal reaches the server. */
async function up(cwd, bin, flags = "") {
  const server = startDaemon("sh", ["-c", `cd "$0"; exec ${bin} up --port 0 ${flags}`, cwd], env);
  onTestFinished(() => server.stop("SIGTERM"));
  await server.until(() => server.log().includes("Berth is ready"));
}

let firstScreen;
beforeAll(async () => {
  const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    .toString()
    .split("\0");
  for (const file of files.filter(existsSync)) cpSync(file, join(clone, file));
  await shell("git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm copy", clone);
  firstScreen = await shell(blocks[0], clone);
});
afterAll(folder.remove);

test("the README's first commands run the demo to its end", () => {
  expect(firstScreen).toMatch(
    /pretrain-large .* Waiting: \S.*pretrain-large .* Running.*The queue has drained.*berth up/s,
  );
  expect(firstScreen).not.toMatch(/Failed|\[J/);
});

test("the README's session with a server works", async () => {
  const [, serverBlock, ...rest] = blocks;
  await up(clone, "bin/berth.js", /^npx berth up(.*)/.exec(serverBlock)[1]);
  // The other blocks run these very tests, or need a cluster of the reader's own.
  const output = await shell(rest.filter((block) => !/npm (run )?test|operator/.test(block)).join(""), clone);
  expect(output).toMatch(/^hello$.*^nap +Job.*job\/nap cancelled.*job.batch\/train condition met/ms);
});

test.each([
  ["a packed tarball", async () => join(clone, (await shell("npm pack --silent", clone)).trim())],
  ["a git URL", async () => `git+file://${clone}`],
])("%s installs in an empty project and runs a job", async (name, source) => {
  const project = join(folder.dir, name.replaceAll(" ", "-"));
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  await shell(`npm install '${await source()}'`, project);
  await up(project, "node_modules/.bin/berth", "--data-dir data");
  expect(await shell("node_modules/.bin/berth submit --wait -- sh -c 'echo hi; exit 3' || echo $?", project)).toBe(
    "hi\n3\n",
  );
});

test("kubectl is warned that a host process's cpu limit is not enforced", async () => {
  await up(clone, "bin/berth.js", "--in-cpu --write-kubeconfig limits.kubeconfig");
  const limited = "kubectl set resources --local -f examples/host-job.yaml --limits cpu=1Mi -o json";
  expect(await shell(`export KUBECONFIG=limits.kubeconfig; ${limited} | kubectl create -f - 2>&1`, clone)).toContain(
    "Warning: the cpu limit is not enforced",
  );
});
