// Follows the README in a fresh copy of the project, then installs that copy the two ways that users do.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { startCluster } from "berth";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { currentNodePath, kubectlPath, scratch, startDaemon } from "../support/real-cluster.ts";
import { RUNNERS, writeExamples } from "./packaging/examples.ts";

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
  NO_COLOR: "1",
};
const run = (program, args, cwd, more = {}) =>
  promisify(execFile)(program, args, { cwd, env: { ...env, ...more } }).then(
    ({ stdout }) => stdout,
    (error) => Promise.reject(new Error(error.message + error.stdout)),
  );
const shell = (script, cwd) => run("sh", ["-ec", script], cwd);
const blocks = [...readFileSync("README.md", "utf8").matchAll(/^```sh\n(.*?)^```/gms)].map(([, script]) => script);

/** On a free port, and without npx in between, so that a signal reaches the server. */
async function up(cwd, bin, flags = "") {
  const server = startDaemon("sh", ["-c", `cd "$0"; exec ${bin} up --port 0 ${flags}`, cwd], env);
  onTestFinished(() => server.stop("SIGTERM"));
  await server.until(() => server.log().includes("Berth is ready"));
}

const projectOf = (source) => join(folder.dir, source.replaceAll(" ", "-"));

async function install(source, address) {
  mkdirSync(projectOf(source));
  writeFileSync(join(projectOf(source), "package.json"), '{ "type": "module" }');
  await shell(`npm install '${address}'`, projectOf(source));
}

let firstScreen;
let packed;
beforeAll(async () => {
  const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    .toString()
    .split("\0");
  for (const file of files.filter(existsSync)) cpSync(file, join(clone, file));
  await shell("git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm copy", clone);
  const readme = shell(blocks[0], clone);
  // The README's `npm ci` has built the copy.
  const tarball = readme
    .then(() => shell("npm pack --silent --ignore-scripts", clone))
    .then((name) => join(clone, name.trim()));
  [firstScreen, packed] = await Promise.all([
    readme,
    tarball,
    tarball.then((path) => install("a packed tarball", path)),
    install("a git URL", `git+file://${clone}`),
  ]);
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

test("publint and attw find nothing in the tarball", async () => {
  const [publint, attw] = await Promise.all(
    ["publint run --strict", "attw"].map((tool) => shell(`node_modules/.bin/${tool} '${packed}'`, ".")),
  );
  expect(publint).toContain("All good");
  expect(attw).toContain("No problems found");
});

describe.each(["a packed tarball", "a git URL"])("installed from %s in an empty project", (source) => {
  const project = projectOf(source);

  test("the program runs a job", async () => {
    await up(project, "node_modules/.bin/berth", "--data-dir data");
    expect(await shell("node_modules/.bin/berth submit --wait -- sh -c 'echo hi; exit 3' || echo $?", project)).toBe(
      "hi\n3\n",
    );
  });

  test("the library's examples compile", async () => {
    writeExamples(project);
    for (const config of ["tsconfig.json", "tsconfig.entries.json"])
      expect(await run(resolve("node_modules/.bin/tsc"), ["-p", config], project)).toBe("");
  });

  describe.each([
    ["this Node.js", () => process.execPath],
    ["the current Node.js", currentNodePath],
  ])("on %s", (_, nodePath) => {
    test.each(Object.entries(RUNNERS))("they run under %s", async (_runner, { args, passed }) => {
      await using cluster = await startCluster();
      expect(await run(nodePath(), args, project, { KUBECONFIG: cluster.kubeconfigFile() })).toMatch(passed);
    });
  });
});

test("kubectl is warned that a host process's cpu limit is not enforced", async () => {
  await up(clone, "bin/berth.js", "--in-memory --write-kubeconfig limits.kubeconfig");
  const limited = "kubectl set resources --local -f examples/host-job.yaml --limits cpu=1 -o json";
  expect(await shell(`export KUBECONFIG=limits.kubeconfig; ${limited} | kubectl create -f - 2>&1`, clone)).toContain(
    "Warning: the cpu limit is not enforced",
  );
});
