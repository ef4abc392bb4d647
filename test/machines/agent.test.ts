import { writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/api/clock.ts";
import { CHANNEL, frameOf } from "../../src/api/pod-streams.ts";
import {
  nodes,
  pods,
  resourceClaims,
  resourceSlices,
  resourceSlicesV1alpha2,
  secrets,
} from "../../src/api/resources.ts";
import { OwnView } from "../../src/node/agent/own-view.ts";
import { installHostClasses } from "../../src/node/host/registration.ts";
import { eventually, isAlive, UNTIL_GO } from "../node/support.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";
import { scratch } from "../support/real-cluster.ts";
import { at, joinedMachine, podIs, startAgent } from "./support.ts";

const controllers = "serviceaccount";

async function stage(options?) {
  const c = await testCluster({ controllers, ...options });
  await installHostClasses(c.runtime);
  const machine = await joinedMachine(c, "far");
  const run = (name, script, container?, spec?) =>
    c.cluster.create(pods, {
      metadata: at(name),
      spec: {
        nodeName: "far",
        runtimeClassName: "host",
        restartPolicy: "Never",
        containers: [
          { name: "main", image: "host", command: ["sh", "-c", script], workingDir: machine.dir, ...container },
        ],
        ...spec,
      },
    });
  const log = (name, asked?) => text(c.cluster.logs(at(name), asked));
  const firstLine = (name) => eventually(async () => /^(.*)\n/.exec(await log(name))[1]);
  return { c, machine, run, log, firstLine, go: () => writeFileSync(`${machine.dir}/go`, "") };
}

test("a joined machine runs a pod with its Secret, and serves logs and usage over its own connection", async () => {
  const { c, machine, run, log, firstLine, go } = await stage();
  await c.cluster.create(secrets, { metadata: at("s"), stringData: { WORD: "hush" } });
  await run("p", `echo $WORD; ${UNTIL_GO}; seq 200000`, { envFrom: [{ secretRef: { name: "s" } }] });
  expect(await firstLine("p")).toBe("hush");
  await podIs(c, "p", { phase: "Running", hostIP: "127.0.0.1" });
  await expect(log("p", { previous: true })).rejects.toMatchObject({
    code: 400,
    message: expect.stringContaining("previous terminated"),
  });
  const usage = async (path) => (await send(c, "GET", `/apis/metrics.k8s.io/v1beta1/${path}`)).body;
  expect((await usage("nodes/far")).usage.memory).toMatch(/^[1-9]/);
  expect((await usage("namespaces/default/pods/p")).containers[0].usage.memory).toMatch(/^[1-9]/);
  const followed = log("p", { follow: true });
  go();
  expect((await followed).split("\n")).toHaveLength(200_002);
  await podIs(c, "p", { phase: "Succeeded" });
  expect([...c.errors, ...machine.agent.errors]).toEqual([]);
});

test("exec carries input, output and the exit code over the link", async () => {
  const { c, run, go } = await stage();
  const pod = await run("p", UNTIL_GO);
  await podIs(c, "p", { phase: "Running" });
  const sent = "x".repeat(600_000);
  const input = [frameOf(CHANNEL.stdin, sent), frameOf(CHANNEL.close, Buffer.of(CHANNEL.stdin))];
  const options = { container: "main", command: ["sh", "-c", "cat; echo bad >&2; exit 4"], tty: false };
  const streams = { stdin: true, stdout: true, stderr: true, signal: new AbortController().signal };
  const heard = ["", "", "", ""];
  for await (const frame of c.machines.find("far").openStream(pod, { ...options, ...streams }, Readable.from(input)))
    heard[frame[0]] += frame.subarray(1).toString();
  expect([heard[1] === sent, heard[2], JSON.parse(heard[3]).details.causes[0].message]).toEqual([true, "bad\n", "4"]);
  go();
});

test.each(["1.34", "1.30"])("its GPUs are published and handed out under Kubernetes %s", async (kubeVersion) => {
  const c = await testCluster({ kubeVersion, clock: systemClock });
  await installHostClasses(c.runtime);
  const { agent } = await joinedMachine(c, "far", [
    { index: 0, uuid: "GPU-a", product: "NVIDIA L4", memoryMib: 23_034 },
  ]);
  const slices = kubeVersion === "1.30" ? resourceSlicesV1alpha2 : resourceSlices;
  expect((await c.cluster.list(slices)).items).toHaveLength(1);
  const resources = { limits: { "nvidia.com/gpu": "1" } };
  const containers = [{ name: "main", image: "host", command: ["printenv", "CUDA_VISIBLE_DEVICES"], resources }];
  await c.cluster.create(pods, {
    metadata: at("p"),
    spec: { runtimeClassName: "host", restartPolicy: "Never", containers },
  });
  await podIs(c, "p", { phase: "Succeeded" });
  expect(await text(c.cluster.logs(at("p")))).toBe("GPU-a\n");
  expect([...c.errors, ...agent.errors]).toEqual([]);
});

test("the link outlasts more hang-ups than HTTP/2 allows resets", async () => {
  const { c, machine, run, go } = await stage();
  const serve = `require("net").createServer((s) => s.on("error", () => {}).resume()).listen(0, "127.0.0.1", function () { console.log(this.address().port) })`;
  const pod = await run("p", `${process.execPath} -e '${serve}' & ${UNTIL_GO}`);
  const port = await eventually(async () => Number(/\d+/.exec(await text(c.cluster.logs(at("p"))))[0]));
  const node = c.machines.find("far");
  const hangUp = async () => (await node.connect(pod.metadata.uid, port)).destroy();
  for (let round = 0; round < 15; round++) await Promise.all(Array.from({ length: 100 }, hangUp));
  expect(machine.agent.links).toEqual(["connected"]);
  go();
});

test("a pod there waits for its claim", async () => {
  const { c, run } = await stage();
  const claim = await c.cluster.create(resourceClaims, { metadata: at("seat"), spec: {} });
  const { metadata } = await run("p", "true", {}, { resourceClaims: [{ name: "a", resourceClaimName: "seat" }] });
  const waiting = { message: expect.stringContaining("not allocated") };
  await podIs(c, "p", { containerStatuses: [{ state: { waiting } }] });
  const status = { allocation: {}, reservedFor: [{ resource: "pods", name: "p", uid: metadata.uid }] };
  await c.cluster.update(resourceClaims, { ...claim, status }, { subresource: "status" });
  await podIs(c, "p", { phase: "Succeeded" });
});

test("a job that ends while the server is away is reported when it is back", async () => {
  const { dir, remove } = scratch();
  const { c, machine, run, firstLine, go } = await stage({ dataDir: dir });
  await run("p", `echo $$$$; ${UNTIL_GO}; exit 3`);
  const pid = await firstLine("p");
  await c.stop();
  go();
  await eventually(() => expect(isAlive(pid)).toBe(false));
  const again = await testCluster({ controllers, dataDir: dir, port: Number(new URL(c.url).port) });
  await podIs(again, "p", { phase: "Failed", containerStatuses: [{ state: { terminated: { exitCode: 3 } } }] });
  expect(await eventually(() => text(again.cluster.logs(at("p"))))).toBe(`${pid}\n`);
  expect(machine.agent.links.at(-1)).toBe("connected");
  await again.stop();
  remove();
});

test("a follower learns that the agent has gone, and the next agent adopts the job", async () => {
  const { c, machine, run, log, firstLine, go } = await stage();
  await run("p", `echo $$$$; ${UNTIL_GO}`);
  const pid = await firstLine("p");
  const follower = c.cluster.logs(at("p"), { follow: true })[Symbol.asyncIterator]();
  await follower.next();
  await machine.agent.stop();
  await expect(follower.next()).rejects.toThrow("node far cannot answer");
  await expect(log("p")).rejects.toMatchObject({ code: 503 });
  machine.agent = await startAgent(machine.membership, machine.dir);
  go();
  await podIs(c, "p", { phase: "Succeeded" });
  expect(await log("p")).toBe(`${pid}\n`);
});

test.each(["runs", "is down"])("deleting the Node while its agent %s ends its jobs", async (state) => {
  const { c, machine, run, firstLine } = await stage();
  await run("p", `echo $$$$; ${UNTIL_GO}`);
  const pid = await firstLine("p");
  if (state === "is down") await machine.agent.stop();
  await c.cluster.delete(nodes, { name: "far" });
  if (state === "is down") machine.agent = await startAgent(machine.membership, machine.dir);
  expect(await machine.agent.ending).toBe("removed");
  expect(isAlive(pid)).toBe(false);
  expect((await c.cluster.list(nodes)).items).toEqual([]);
});

test("a node that has reconnected takes a refusal as final, without waiting", async () => {
  const { c, machine } = await stage();
  // Its clock stands still.
  const view = new OwnView(machine.membership, c.clock);
  onTestFinished(() => view.close());
  await view.get(nodes, { name: "far" });
  view.disconnect();
  await expect(view.list(secrets)).rejects.toMatchObject({ code: 403 });
});
