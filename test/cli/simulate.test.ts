import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { berth, home } from "./support.ts";

const TRACE = `id,submit,run,gpus,queue
=1+1,0,100,8,<b>x</b>
b,1,50,16,ops
c,2,20,1,ops
d,3,0,1,ops
`;
const QUEUE = "apiVersion: berth.dev/v1alpha1\nkind: Queue\nmetadata: { name: ops }\n";

function folder(files = {}) {
  const place = home();
  for (const [name, text] of Object.entries({ "t.csv": TRACE, ...files })) writeFileSync(`${place.dir}/${name}`, text);
  return {
    ...place,
    run: (line) => berth(["simulate", ...line.split(" ")], place),
    read: (name) => readFileSync(`${place.dir}/${name}`, "utf8"),
  };
}

test("policies and fleets are compared, and names stay text in the CSV and the report", async () => {
  const { run, read } = folder();
  const line = "replay t.csv --fleet 2xa100-8 --fleet 4xa100-8 --policy fifo,greedy --csv o.csv --html o.html";
  const { runs, skipped } = JSON.parse((await run(`${line} -o json`)).stdout);
  expect(runs.map(({ policy, fleet, maxWaitSeconds }) => [policy, fleet, maxWaitSeconds])).toEqual([
    ["fifo", "2xa100-8", 148],
    ["greedy", "2xa100-8", 99],
    ["fifo", "4xa100-8", 0],
    ["greedy", "4xa100-8", 0],
  ]);
  expect(skipped).toBe(1);
  const [csv, html] = [read("o.csv"), read("o.html")];
  expect(csv).toContain(`\n"'=1+1",`);
  expect(html).toContain("&#60;b&#62;x");
  expect(html).not.toMatch(/<b>|<script|https?:|NaN/);
  const { stdout, stderr } = await run(line);
  expect(stdout).toMatch(/^greedy +2xa100-8 +3 +33s/m);
  expect(stderr).toBe("berth: skipped 1: no run time (line 5)\n");
  expect([read("o.csv"), read("o.html")]).toEqual([csv, html]);
});

test("one seed gives the same bytes, and another does not", async () => {
  const { run, read } = folder({
    "p.csv": "cpu_milli,memory_mib,num_gpu,gpu_milli\n4000,1,1,470\n9000,1,1,810\n1000,1,2,1000\n",
  });
  const bytesFor = async (seed, name) =>
    (await run(`pack --nodes 20xa100-8 --pods p.csv --seed ${seed} -o json --csv ${name}`)).stdout + read(name);
  const [first, again, other] = await Promise.all([bytesFor(1, "a"), bytesFor(1, "b"), bytesFor(2, "c")]);
  expect(first).toContain('"allocatedPercent": 9');
  expect(again).toBe(first);
  expect(other.slice(other.indexOf("}"))).not.toBe(first.slice(first.indexOf("}")));
});

test("Queue manifests apply, and what they keep out is reported", async () => {
  const { run } = folder({ "q.yaml": `${QUEUE}spec: { limit: { nvidia.com/gpu: 8 } }` });
  const { jobs, neverStarted } = JSON.parse(
    (await run("replay t.csv --fleet 4xa100-8 --queues q.yaml -o json")).stdout,
  );
  expect(jobs).toBe(1);
  expect(neverStarted.map(({ cause }) => cause)).toEqual([
    expect.stringContaining("does not exist"),
    expect.stringContaining("ops"),
  ]);
});

test.each([
  ["replay t.csv", "add a fleet", 2],
  ["replay none.csv", "cannot read none.csv"],
  ["replay t.csv --fleet 1xcpu", "no job could start"],
  ["replay t.csv --policy constructor", 'unknown policy "constructor"', 2],
  ["replay t.csv --fleet 2xa100-8 --csv ./t.csv", "already reads or writes"],
  ["replay t.csv --fleet 2xa100-8 --queues typo.yaml", "Queue ops: unknown field spec.limits"],
  ["replay t.csv --fleet 2xa100-8 --queues bad.yaml", "Queue ops: spec.weight"],
  ["pack --nodes 2xa100-8 --pods t.csv", "no line names the columns cpu_milli"],
])("%s is refused", async (line, message, code = 1) => {
  const { run } = folder({ "typo.yaml": `${QUEUE}spec: { limits: {} }`, "bad.yaml": `${QUEUE}spec: { weight: x }` });
  expect(await run(line)).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
});

test("a server's own history is exported and replayed", async () => {
  const { run, ...place } = folder();
  const server = berth(["up", "--in-memory", "--port", "0", "--write-kubeconfig", "config"], place);
  await expect.poll(() => place.read("config"), { timeout: 20_000 }).toBeTruthy();
  expect(await berth(["submit", "--name", "once", "--time", "1h", "--wait", "--", "true"], place)).toMatchObject({
    code: 0,
  });
  const { stdout } = await berth(["usage", "--export"], place);
  server.child.kill();
  await server;
  expect(stdout).toMatch(/^default\/once,default,.*,3600,/m);
  writeFileSync(`${place.dir}/own.csv`, stdout);
  expect(JSON.parse((await run("replay own.csv --fleet 1xcpu -o json")).stdout)).toMatchObject({ jobs: 1, skipped: 0 });
});
