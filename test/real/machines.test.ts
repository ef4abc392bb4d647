// A server and two agents, each in a network namespace of this test's own, driven as their users would.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { startNetwork } from "../../harness/network.ts";
import { webContainer } from "../machines/web-server.ts";
import { isAlive } from "../node/support.ts";
import { berthBin, kubectlPath, scratch, startDaemon } from "../support/real-cluster.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 200 });

async function startSite(onTestFinished, agentFlags, serverFlags = []) {
  const { dir, remove } = scratch();
  const network = await startNetwork(3);
  const [hub, ...others] = network.hosts;
  const daemons = [];
  onTestFinished(async ({ task }) => {
    if (task.result.state === "fail") console.log(daemons.map((daemon) => daemon.log()).join("\n---\n"));
    await Promise.all([...daemons.map((daemon) => daemon.stop()), network.remove()]);
    remove();
  });
  const env = { XDG_STATE_HOME: dir, KUBECONFIG: join(dir, "kubeconfig"), KUBECACHEDIR: join(dir, "cache") };
  const options = { cwd: dir, env: { ...env, PATH: process.env.PATH } };
  const runOn = async (host, ...argv) => (await promisify(execFile)(...host.inside(...argv), options)).stdout;
  const berth = (...args) => runOn(hub, process.execPath, berthBin, ...args);
  const kubectl = (...args) => runOn(hub, kubectlPath(), ...args);
  async function launch(host, args, readyWord) {
    const daemon = startDaemon(...host.inside(process.execPath, berthBin, ...args), env);
    daemons.push(daemon);
    await daemon.until(() => daemon.log().includes(readyWord));
    return daemon;
  }
  const upFlags = ["--data-dir", join(dir, "server"), "--write-kubeconfig", env.KUBECONFIG, "--no-host-node"];
  const up = () => launch(hub, ["up", ...upFlags, "--bind-address", hub.address, ...serverFlags], "is ready");
  const server = await up();
  const joining = others.map(async (host, i) => {
    const name = `gpu${i}`;
    const own = ["--data-dir", join(dir, name), ...agentFlags];
    const line = (await berth("node", "invite")).trim().split(" ").slice(1);
    const agent = await launch(host, [...line, "--node-name", name, ...own], "is connected");
    return { ...host, name, agent, restart: () => launch(host, ["node", ...own], "is connected") };
  });
  const json = async (...args) => JSON.parse(await kubectl("get", ...args, "-o", "json"));
  return { dir, hub, machines: await Promise.all(joining), server, up, berth, kubectl, json, runOn };
}

/** Members greet each other through rank 0, leave a record of it, and finish once a file appears. */
const MEMBER = `
const [fs, net] = [require("fs"), require("net")];
const { RANK, WORLD_SIZE, MASTER_ADDR, MASTER_PORT, RUN } = process.env;
const folder = process.cwd();
setInterval(() => fs.existsSync(folder) || process.exit(1), 100).unref();
function meet(socket) {
  const { localAddress, remoteAddress } = socket;
  const record = { pid: process.pid, RANK, WORLD_SIZE, MASTER_ADDR, localAddress, remoteAddress };
  fs.writeFileSync(RUN + "-" + process.pid + ".met", JSON.stringify(record));
  const waiting = setInterval(() => {
    if (!fs.existsSync(RUN + ".go")) return;
    clearInterval(waiting);
    socket.write("from " + RANK);
    socket.once("data", (greeting) => { console.log(RANK + " heard " + greeting); socket.end(); });
  }, 50);
}
const dial = () => net.connect(MASTER_PORT, MASTER_ADDR).once("error", () => setTimeout(dial, 50)).once("connect", function () { meet(this); });
if (RANK === "0") net.createServer(function (socket) { this.close(); meet(socket); }).listen(MASTER_PORT, MASTER_ADDR);
else dial();
`;

async function startGang(site, name) {
  // Each machine has room for one member.
  await site.berth(
    "submit",
    "--name",
    name,
    "--pods",
    "2",
    "--cpus",
    "1",
    "--",
    "env",
    `RUN=${name}`,
    process.execPath,
    "-e",
    MEMBER,
  );
  const members = () =>
    readdirSync(site.dir)
      .filter((file) => file.startsWith(name) && file.endsWith(".met"))
      .map((file) => JSON.parse(readFileSync(join(site.dir, file), "utf8")))
      .sort((a, b) => a.RANK - b.RANK);
  await eventually(() => expect(members()).toHaveLength(2));
  async function finish() {
    writeFileSync(join(site.dir, `${name}.go`), "");
    await site.kubectl("wait", "--for=condition=Complete", `job/${name}`, "--timeout=60s");
    expect(await site.berth("logs", name)).toMatch(/0 heard from 1.*1 heard from 0|1 heard from 0.*0 heard from 1/s);
  }
  return { members, finish };
}

const oneCpu = ["--system-reserved", `cpu=${availableParallelism() - 1}`];

test.concurrent("a gang on two agents meets, outlives the server, and is requeued whole when it loses one", async ({
  expect,
  onTestFinished,
}) => {
  const site = await startSite(onTestFinished, oneCpu, ["--node-monitor-grace-period", "15s"]);
  for (const machine of site.machines) expect(await site.runOn(machine, "ss", "-Hltun")).toBe("");

  const first = await startGang(site, "steady");
  const [leader, follower] = first.members();
  expect(new Set([leader.localAddress, follower.localAddress])).toEqual(
    new Set(site.machines.map(({ address }) => address)),
  );
  expect(follower).toMatchObject({
    WORLD_SIZE: "2",
    MASTER_ADDR: leader.localAddress,
    remoteAddress: leader.localAddress,
  });
  await site.server.stop("SIGKILL");
  await site.up();
  const [{ metadata, status }] = (await site.json("pods")).items;
  expect(await eventually(() => site.kubectl("exec", metadata.name, "--", "ip", "-br", "address"))).toContain(
    status.hostIP,
  );
  await first.finish();
  expect(first.members()).toEqual([leader, follower]);

  const second = await startGang(site, "shaken");
  const [kept, lost] = site.machines;
  const before = second.members();
  const survivor = before.find(({ localAddress }) => localAddress === kept.address);
  lost.setConnected(false);
  await lost.agent.stop("SIGKILL");
  await eventually(() => expect(isAlive(survivor.pid)).toBe(false));
  expect(await site.berth("queue")).toMatch(/shaken .*Waiting/);
  expect(second.members()).toEqual(before);
  lost.setConnected(true);
  await lost.restart();
  await eventually(() => expect(second.members()).toHaveLength(4));
  expect(before.filter(({ pid }) => isAlive(pid))).toEqual([]);
  await second.finish();
});

test.concurrent("a gang rides out a pulled cable that is put back in time", async ({ expect, onTestFinished }) => {
  const site = await startSite(onTestFinished, oneCpu);
  const gang = await startGang(site, "patient");
  const before = gang.members();
  const [{ agent, setConnected }] = site.machines;
  setConnected(false);
  await agent.until(() => agent.log().includes("no link"));
  setConnected(true);
  await agent.until(() => agent.log().match(/is connected/g).length === 2);
  await gang.finish();
  expect(gang.members()).toEqual(before);
});

test.concurrent("a web server behind an Ingress answers curl through a rolling update, and scales under load", async ({
  expect,
  onTestFinished,
}) => {
  const site = await startSite(onTestFinished, [], ["--ingress-address", "0.0.0.0:8080"]);
  const labels = { app: "web" };
  const container = {
    ...webContainer(8000, { VERSION: "1" }),
    resources: { requests: { cpu: "100m" } },
    readinessProbe: { httpGet: { port: "http" }, periodSeconds: 1 },
  };
  const deployment = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "web" },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { runtimeClassName: "host", containers: [container] } },
    },
  };
  writeFileSync(join(site.dir, "web.json"), JSON.stringify(deployment));
  await site.kubectl("apply", "-f", "web.json");
  await site.kubectl("expose", "deployment/web", "--port=80", "--target-port=http");
  await site.kubectl("create", "ingress", "web", "--rule=web.test/*=web:80");
  await site.kubectl("rollout", "status", "deployment/web");
  const [{ ip, ports }] = (await site.json("ingress/web")).status.loadBalancer.ingress;
  expect(ip).toBe(site.hub.address);
  const curl = async (query, ...flags) =>
    JSON.parse(
      await site.runOn(
        site.machines[0],
        "curl",
        "-qsS",
        "--fail-with-body",
        "-H",
        "Host: web.test",
        ...flags,
        `http://${ip}:${ports[0].port}/?${query}`,
      ),
    );

  /** A failed request fails the test. */
  async function during(work, ...requests) {
    let isOver = false;
    const replies = [];
    const clients = requests.map(async (request) => {
      while (!isOver) replies.push(await curl(...request));
    });
    await Promise.all([work().finally(() => (isOver = true)), ...clients]).finally(() => (isOver = true));
    return replies;
  }

  expect((await curl("")).version).toBe("1");
  async function roll() {
    await site.kubectl("set", "env", "deployment/web", "VERSION=2");
    await site.kubectl("rollout", "status", "deployment/web");
    await eventually(async () => expect((await site.json("pods")).items).toHaveLength(1));
    await curl("wait=500");
  }
  const rolled = await during(roll, ["wait=100"], ["wait=100", "--data", "once"]);
  expect(new Set(rolled.map(({ version }) => version))).toEqual(new Set(["1", "2"]));

  await eventually(async () => expect(await site.kubectl("top", "pods")).toMatch(/ 1?\dm /));
  await site.kubectl("autoscale", "deployment/web", "--max=3", "--cpu=60%");
  const atRest = { desiredReplicas: 1, currentMetrics: [{ resource: { name: "cpu" } }] };
  await eventually(async () => expect((await site.json("hpa/web")).status).toMatchObject(atRest));
  const served = new Set();
  const spread = () => eventually(async () => expect(served.add((await curl("")).pod).size).toBe(3));
  await during(spread, ["burn=300"]);
  expect((await site.json("hpa/web")).status.desiredReplicas).toBe(3);
});
