import { readFileSync, statSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { byteSize, taskIndexes } from "../../src/cli/submit/options.ts";
import { pathWithGpus } from "../node/nvidia-smi.ts";
import { eventually, UNTIL_GO } from "../node/support.ts";
import { scratch, startBerth } from "../support/real-cluster.ts";
import { berth } from "./support.ts";

let server, folder;
beforeAll(async () => {
  folder = scratch();
  server = await startBerth({ flags: ["--in-memory"], env: { PATH: pathWithGpus(folder.dir) } });
});
afterAll(async () => {
  expect(await server.stop("SIGTERM")).toBe(0);
  folder.remove();
  expect(server.log()).not.toContain("berth: ");
});

const run = (line, ...rest) =>
  berth([...line.split(" "), ...rest], {
    env: { XDG_STATE_HOME: server.env.XDG_STATE_HOME, RANK: "7", SHELL: "/bin/sh" },
    cwd: folder.dir,
  });
const rows = async () => JSON.parse((await run("queue -o json")).stdout);
const linesOf = ({ stdout }) => stdout.trim().split("\n").sort();

test.each([
  ["3", [0, 1, 2]],
  ["1-3,7,2", [1, 2, 3, 7]],
  ["0-10:5", [0, 5, 10]],
])("--array %s is %j", (text, want) => expect(taskIndexes(text)).toEqual(want));

test.each(["0", "", "3-1", "1-2:0", "1,,2", "1001", "0-999999999", "1-9%2"])("--array %j is refused", (text) => {
  expect(() => taskIndexes(text)).toThrow(/must be|at most/);
});

test("a size means the same in every spelling, and needs a unit", () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 9999 }),
    fc.constantFrom("g", "G", "GB", "Gi", "GiB"),
    (n, unit) => byteSize(n + unit) === n * 2 ** 30,
  );
  fc.assert(property, { seed: 1 });
  for (const text of ["16", "1.2.3G", "-1G", "1k"]) expect(() => byteSize(text)).toThrow(/with a unit/);
});

test.each([
  ["--gpus 0.5 --gpu-model a100 --cpus 0.1 --memory 64m", "echo $CUDA_VISIBLE_DEVICES", { code: 0, stdout: "GPU-a\n" }],
  [
    "--memory 32Mi",
    `'${process.execPath}' -e 'const held = Buffer.alloc(1e8, 1); setTimeout(() => held, 30000)'`,
    { code: 137, stderr: /memory limit of 32Mi/ },
  ],
  ["--gpus 1.5", "true", { code: 125, stderr: /share of one GPU/ }],
  ["--gpus 0.1 --gpu-memory 40g", "true", { code: 125, stderr: /of which 0.1 is that much/ }],
  ["--priority urgent", "true", { code: 125, stderr: /no PriorityClass with name urgent/ }],
  ["--after nothing", "true", { code: 125, stderr: /no job named "nothing"/ }],
  ["--image any", "true", { code: 125, stderr: /podman or docker/ }],
  ["-it --pods 2", "true", { code: 125, stderr: /take one pod/ }],
])("submit %s", async (flags, script, { stderr = /^$/, ...want }: any) => {
  expect(await run(`submit --wait ${flags} sh -c`, script)).toMatchObject({
    ...want,
    stderr: expect.stringMatching(stderr),
  });
});

test.each([
  ["--gpus 1", /^$/],
  ["--gpus 64", /cannot start as things are: .*gpu/],
  ["--cpus 9000", /cannot start as things are: .*cpu/],
  ["--gpu-model h100", /cannot start as things are/],
  ["--queue typo", /cannot start as things are: .*typo/],
])("submit %s without --wait warns only if the job can never start", async (flags, stderr) => {
  const result = await run(`submit ${flags}`, "true");
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(stderr) });
  await run("cancel", result.stdout.trim());
});

test("a job's files are as private as its submitter's", async () => {
  const usual = process.umask(0o077);
  const submitted = run("submit --wait touch private");
  process.umask(usual);
  expect((await submitted).code).toBe(0);
  expect(statSync(`${folder.dir}/private`).mode & 0o777).toBe(0o600);
});

test("a gang meets at a port of its own", async () => {
  const script = `const { RANK, WORLD_SIZE, MASTER_ADDR, MASTER_PORT } = process.env;
    let left = WORLD_SIZE - 1;
    const join = () => net.connect(MASTER_PORT, MASTER_ADDR).on("error", () => setTimeout(join, 20)).pipe(process.stdout);
    if (RANK > 0) join();
    else net.createServer(function (peer) { peer.end(MASTER_PORT + "\\n"); if (--left === 0) this.close(); }).listen(MASTER_PORT, MASTER_ADDR);`;
  const gangs = await Promise.all([0, 1].map(() => run("submit --wait --pods 3", process.execPath, "-e", script)));
  const ports: number[] = gangs.map(({ stdout }) => Number(/\d{5}/.exec(stdout)[0]));
  expect(gangs.map(linesOf)).toEqual(ports.map((port) => [`[1] ${port}`, `[2] ${port}`]));
  expect(ports[0]).not.toBe(ports[1]);
});

test("an array's tasks are jobs of their own, which need not fit together", async () => {
  const result = await run(
    "submit --wait --name sweep --array 1-4 --gpus 1 sh -c",
    "echo $BERTH_ARRAY_INDEX; [ $BERTH_ARRAY_INDEX != 3 ] || exit 5",
  );
  expect(linesOf(result)).toEqual(["[1] 1", "[2] 2", "[3] 3", "[4] 4"]);
  expect(result).toMatchObject({ code: 5, stderr: expect.stringContaining("1 of 4 tasks failed") });
  expect((await run("submit --after sweep true")).stderr).toContain("sweep-3 has failed");
  for (const again of await Promise.all([run("submit --name sweep true"), run("submit --name sweep --array 8-9 true")]))
    expect(again).toMatchObject({ code: 6, stderr: expect.stringContaining("a job named sweep exists") });
  expect(linesOf(await run("cancel sweep"))).toHaveLength(4);
});

test("jobs wait for those that they come after, and then go by priority", async () => {
  await run("submit --name first --gpus 2 sh -c", `${UNTIL_GO}; echo first >order`);
  await run("submit --name doomed sh -c", `${UNTIL_GO}; false`);
  await run("submit --name low --gpus 2 --priority -5 sh -c", "echo low >>order");
  await run("submit --name high --gpus 2 --priority 10 sh -c", "echo high >>order");
  const stranded = run("submit --wait --name stranded --after doomed true");
  const last = run("submit --wait --name last --after low,high --after first cat order");
  await eventually(() =>
    expect(last.seen.stderr + stranded.seen.stderr).toMatch(/after job low and others[^]*after job doomed/),
  );
  writeFileSync(`${folder.dir}/go`, "");
  expect(await last).toMatchObject({ code: 0, stdout: "first\nhigh\nlow\n" });
  expect(await stranded).toMatchObject({ code: 1, stderr: expect.stringContaining("since job doomed has failed") });
  expect((await rows()).map(({ name }) => name)).not.toContain("stranded");
});

test("-i passes bytes on unchanged, and -it opens a shell on a terminal", async () => {
  const bytes = Buffer.from(Array.from({ length: 1e6 }, (_, i) => i % 251));
  const copying = run("submit -i sh -c", "cat >copy");
  copying.child.stdin.end(bytes);
  const shell = run("submit -it --gpu-model a10");
  shell.child.stdin.write("test -t 0 && echo on $CUDA_VISIBLE_DEVICES; exit 4\n");
  expect(await shell).toMatchObject({ code: 4, stdout: expect.stringContaining("on GPU-b\r\n") });
  expect((await copying).code).toBe(0);
  expect(readFileSync(`${folder.dir}/copy`).equals(bytes)).toBe(true);
});
