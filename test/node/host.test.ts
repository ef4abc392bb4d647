import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { configMaps, leases, nodes, pods, resourceClaims, runtimeClasses, secrets } from "../../src/api/resources.ts";
import { endedWith, hostFixture } from "./host-support.ts";
import { eventually, isAlive, UNTIL_GO } from "./support.ts";

const gpus = ["GPU-a", "GPU-b", "GPU-c"].map((uuid) => ({ uuid, product: "NVIDIA L4", memoryMib: 23_034 }));
const h = hostFixture({ gpus });
const { sh, create, until, log, firstLine, go, podDir, gone } = h;
const withGpus = (count) => ({ resources: { limits: { "nvidia.com/gpu": `${count}` } } });

test("a pod with a claim starts once that is reserved for it", async () => {
  const metadata = { namespace: "default", name: "licence" };
  const pod = await create("licensed", sh("true"), {
    resourceClaims: [{ name: "seat", resourceClaimName: "licence" }],
  });
  await h.c.cluster.create(resourceClaims, { metadata, spec: {} });
  await until("licensed", {
    containerStatuses: [{ state: { waiting: { message: 'resourceclaim "licence" is not allocated' } } }],
  });
  const status = { allocation: {}, reservedFor: [{ resource: "pods", name: "licensed", uid: pod.metadata.uid }] };
  await h.c.cluster.patch(resourceClaims, metadata, { type: "merge", body: { status } }, { subresource: "status" });
  expect((await until("licensed", endedWith(0))).status.phase).toBe("Succeeded");
});

test("the machine is a Ready, tainted, leased node, and comes back if deleted", async () => {
  await h.c.cluster.delete(nodes, { name: h.node.name });
  await h.c.settle();
  expect(await h.c.cluster.get(nodes, { name: h.node.name })).toMatchObject({
    metadata: { labels: { "berth.dev/host": "true", "nvidia.com/gpu.product": "NVIDIA-L4" } },
    spec: { taints: [{ key: "berth.dev/host" }] },
    status: { allocatable: { "nvidia.com/gpu": "3" }, conditions: [{ type: "Ready", status: "True" }] },
  });
  expect((await h.c.cluster.get(runtimeClasses, { name: "host" })).scheduling.nodeSelector).toEqual({
    "berth.dev/host": "true",
  });
  await h.c.advance(30_000);
  const { spec } = await h.c.cluster.get(leases, { namespace: "kube-node-lease", name: h.node.name });
  expect(h.c.clock.nowMs() - Date.parse(spec.renewTime)).toBeLessThan(10_000);
});

describe("running", () => {
  test.each([
    ["echo hi; exit 3", 3, "hi\n"],
    ["echo a; echo b >/dev/stderr; echo c >/dev/stdout; cat; printf d", 0, "a\nb\nc\nd"],
    ["kill -SEGV $$$$", 139, ""],
    ["trap '' TERM; kill 0; echo alive", 0, "alive\n"],
  ])("%s exits with %i", async (script, code, output) => {
    await create("p", sh(script));
    const pod = await until("p", { phase: code === 0 ? "Succeeded" : "Failed", ...endedWith(code) });
    expect(await log("p")).toBe(output);
    expect(statSync(join(podDir(pod), "main.0.log")).mode & 0o777).toBe(0o600);
  });

  test.each([
    [{ command: ["no-such-program"] }, /"no-such-program": executable file not found/],
    [{ command: ["./none"] }, /no such file/],
    [{ command: ["/etc/passwd"] }, /not an executable file/],
    [{ workingDir: "/no/such/folder" }, /workingDir "\/no\/such\/folder" is not a folder/],
    [{ args: ["a\0b"] }, /NUL/],
  ])("%j cannot start", async (extra, message) => {
    await create("p", sh("true", extra));
    await until("p", {
      phase: "Failed",
      ...endedWith(128, { reason: "StartError", message: expect.stringMatching(message) }),
    });
  });

  test.each([
    [
      { volumeMounts: [{ name: "v", mountPath: "/data" }] },
      { volumes: [{ name: "v", emptyDir: {} }] },
      "spec.containers[0].volumeMounts",
    ],
    [{}, { securityContext: { runAsUser: 0 } }, "spec.securityContext.runAsUser"],
    [{ securityContext: { allowPrivilegeEscalation: false } }, {}, "allowPrivilegeEscalation"],
    [{ command: undefined }, {}, "spec.containers[0].command is required"],
    [withGpus(4), {}, "asks for 4 GPUs"],
  ])("%j %j is refused by name", async (extra, spec, named) => {
    await create("p", sh("touch ran", extra), spec);
    await until("p", { phase: "Failed", message: expect.stringContaining(named) });
    expect(existsSync(join(h.folder.dir, "ran"))).toBe(false);
  });

  test("a pod that does not ask to be a host process is not run", async () => {
    await create("p", sh("true"), { runtimeClassName: undefined });
    await until("p", {
      phase: "Pending",
      containerStatuses: [{ state: { waiting: { reason: "NoContainerRuntime" } } }],
    });
  });

  test("a job sees what it was given and nothing else, once its Secret exists", async () => {
    const metadata = { namespace: "default", name: "source" };
    await h.c.cluster.create(configMaps, { metadata, data: { "a.b": "dotted $X", PLAIN: "it's\n`two` lines" } });
    const env = [
      { name: "TOKEN", valueFrom: { secretKeyRef: { name: "source", key: "token" } } },
      { name: "MAYBE", valueFrom: { configMapKeyRef: { name: "none", key: "k", optional: true } } },
      { name: "TEAM", valueFrom: { fieldRef: { fieldPath: "metadata.labels['team']" } } },
      { name: "MIB", valueFrom: { resourceFieldRef: { resource: "requests.memory", divisor: "1Mi" } } },
      { name: "OPTIND", value: "$(TEAM)-$(LATER)" },
      { name: "CUDA_VISIBLE_DEVICES", value: "0" },
    ];
    const command = [process.execPath, "-p", "JSON.stringify([process.argv[1], process.env])", "$(TOKEN)"];
    const extra = {
      command,
      env,
      envFrom: [{ configMapRef: { name: "source" } }],
      resources: { requests: { memory: "1Gi" } },
    };
    await create("p", sh("", extra), {}, { labels: { team: "ml" } });
    await until("p", { containerStatuses: [{ state: { waiting: { message: 'secrets "source" not found' } } }] });
    await h.c.cluster.create(secrets, { metadata, stringData: { token: "sécret" } });
    await h.c.advance(1000);
    await until("p", { phase: "Succeeded" });
    const [argument, { PATH: _path, PWD: _pwd, SHLVL: _level, ...seen }] = JSON.parse(await log("p"));
    expect(argument).toBe("sécret");
    expect(seen).toEqual({
      "a.b": "dotted $X",
      PLAIN: "it's\n`two` lines",
      TOKEN: "sécret",
      TEAM: "ml",
      MIB: "1024",
      OPTIND: "ml-$(LATER)",
      CUDA_VISIBLE_DEVICES: "",
      HOME: homedir(),
      HOSTNAME: "p",
    });
  });

  test("init containers run in order, and a sidecar is stopped after the rest", async () => {
    const initContainers = [
      sh("echo one >>order", { name: "one" }),
      sh(UNTIL_GO, { name: "side", restartPolicy: "Always" }),
      sh("echo two >>order", { name: "two" }),
    ];
    await create("p", sh("cat order"), { initContainers });
    const { status } = await until("p", { phase: "Succeeded" });
    expect(status.initContainerStatuses.map(({ state }) => state.terminated.exitCode)).toEqual([0, 143, 0]);
    expect(await log("p")).toBe("one\ntwo\n");
  });

  test("a failed init container fails the pod", async () => {
    await create("p", sh("true"), { initContainers: [sh("exit 2", { name: "init" })] });
    await until("p", { phase: "Failed", containerStatuses: [{ state: { waiting: {} } }] });
    await expect(log("p")).rejects.toThrow(/never ran/);
  });

  test("restarts come at once, then after 10 s and 20 s", async () => {
    await create("p", sh("echo >>runs; n=`wc -l <runs`; echo run $n; [ $n = 4 ]"), { restartPolicy: "OnFailure" });
    for (const [restartCount, seconds] of [
      [1, 10],
      [2, 20],
    ]) {
      const waiting = { reason: "CrashLoopBackOff", message: expect.stringContaining(`back-off ${seconds}s`) };
      await until("p", { phase: "Running", containerStatuses: [{ restartCount, state: { waiting } }] });
      await h.c.advance(seconds * 1000);
    }
    await until("p", {
      phase: "Succeeded",
      containerStatuses: [{ restartCount: 3, lastState: { terminated: { exitCode: 1 } } }],
    });
    expect([await log("p", { previous: true }), await log("p")]).toEqual(["run 3\n", "run 4\n"]);
  });

  test("logs can be followed, tailed and limited", async () => {
    await create("p", sh(`echo a; ${UNTIL_GO}; echo b; echo c`));
    await firstLine("p");
    const followed = log("p", { follow: true });
    go();
    expect(await followed).toBe("a\nb\nc\n");
    expect(await log("p", { tailLines: 2, limitBytes: 3 })).toBe("b\nc");
    await expect(log("p", { previous: true })).rejects.toThrow(/previous terminated container/);
  });

  test("no GPU goes to two jobs, even across a restart", async () => {
    const script = `echo $CUDA_VISIBLE_DEVICES; ${UNTIL_GO}`;
    await create("a", sh(script, withGpus(2)));
    expect(await firstLine("a")).toBe("GPU-a,GPU-b");
    h.agent.stop();
    await h.restart();
    await create("b", sh(script, withGpus(1)));
    expect(await firstLine("b")).toBe("GPU-c");
    await create("c", sh(script, withGpus(3)));
    await until("c", { containerStatuses: [{ state: { waiting: { reason: "WaitingForGpus" } } }] });
    go();
    for (const name of ["a", "b"]) await until(name, { phase: "Succeeded" });
    expect(await firstLine("c")).toBe("GPU-a,GPU-b,GPU-c");
  });
});

describe("stopping", () => {
  test.each([{ isAdopted: false }, { isAdopted: true }])(
    "deletion sends SIGTERM once, then SIGKILL, even to a daemon that has left everything behind: %j",
    async ({ isAdopted }) => {
      const daemon = `process.on("SIGTERM", () => console.log("no")); console.log(String(process.pid)); setTimeout(() => {}, 60000)`;
      const parent = `child_process.spawn(process.execPath, ["-e", process.argv[1]], { detached: true, env: {}, stdio: "inherit" }).unref()`;
      const pod = await create("p", sh(`"$0" -e "$1" "$2"; ${UNTIL_GO}`, { args: [process.execPath, parent, daemon] }));
      const pid = await firstLine("p");
      if (isAdopted) await h.restart();
      await h.c.cluster.delete(pods, pod.metadata, { gracePeriodSeconds: 20 });
      await eventually(async () => expect(await log("p")).toBe(`${pid}\nno\n`));
      await h.c.advance(19_000);
      expect(isAlive(pid)).toBe(true);
      await h.c.advance(1000);
      await gone(pod);
      expect(isAlive(pid)).toBe(false);
      expect((await h.c.cluster.list(pods)).items).toEqual([]);
    },
  );

  test("a deadline fails the pod even if the command then exits with 0", async () => {
    await create("p", sh(`trap 'exit 0' TERM; echo; ${UNTIL_GO}`), {
      activeDeadlineSeconds: 60,
      restartPolicy: "Always",
    });
    await firstLine("p");
    await h.c.advance(60_000);
    await until("p", { phase: "Failed", reason: "DeadlineExceeded", ...endedWith(0) });
  });

  test.each(["sleep 60", "env -i setsid sleep 60 >/dev/null 2>&1", "trap '' TERM; sleep 60"])(
    "what a command leaves behind ends with it: %s",
    async (script) => {
      await create("p", sh(`${script} & echo $!; exit 5`));
      await until("p", endedWith(5));
      const pid = await firstLine("p");
      await eventually(() => expect(isAlive(pid)).toBe(false));
    },
  );

  test("without a data folder, jobs end with Berth", async () => {
    h.agent.stop();
    await h.restart({ dataDir: undefined });
    await create("p", sh(`echo $$$$; ${UNTIL_GO}`));
    const pid = await firstLine("p");
    h.agent.stop();
    await eventually(() => expect(isAlive(pid)).toBe(false));
  });
});

describe("after a restart", () => {
  async function startThenStopAgent() {
    const pod = await create("p", sh(`echo $$$$ | tee -a starts; ${UNTIL_GO}; echo done; exit 7`));
    const pid = await firstLine("p");
    await until("p", { phase: "Running" });
    h.agent.stop();
    const recordPath = join(podDir(pod), "main.0.json");
    return { pod, pid, recordPath, record: JSON.parse(readFileSync(recordPath, "utf8")) };
  }
  const starts = () => readFileSync(join(h.folder.dir, "starts"), "utf8");

  test.each([{ endsMeanwhile: true }, { endsMeanwhile: false }])("a job is adopted: %j", async ({ endsMeanwhile }) => {
    const { pid, record } = await startThenStopAgent();
    if (endsMeanwhile) {
      go();
      await eventually(() => expect(isAlive(record.shim.group)).toBe(false));
    }
    await h.restart();
    await h.c.settle();
    go();
    await until("p", endedWith(7));
    expect([await log("p"), starts()]).toEqual([`${pid}\ndone\n`, `${pid}\n`]);
  });

  test("a pod keeps the port that it was given, and no other pod gets it", async () => {
    const server = sh(`echo $PORT; ${UNTIL_GO}`, { ports: [{ containerPort: 80 }] });
    await create("p", server);
    const port = await firstLine("p");
    await until("p", { phase: "Running" });
    await h.restart();
    await create("q", server);
    expect(await firstLine("q")).not.toBe(port);
    expect((await h.enter("p", ["sh", "-c", "echo $PORT"]).done).stdout).toBe(`${port}\n`);
    go();
  });

  test("a job's exit code is kept though its file cannot be written, as on a full disk", async () => {
    const { pod, record } = await startThenStopAgent();
    symlinkSync("nowhere/at/all", join(podDir(pod), "main.0.exit"));
    go();
    await eventually(() => expect(isAlive(record.shim.group)).toBe(false));
    await h.restart();
    await until("p", endedWith(7));
  });

  test("a job whose pod has gone is stopped", async () => {
    const { pod, pid } = await startThenStopAgent();
    await h.c.cluster.delete(pods, pod.metadata, { gracePeriodSeconds: 0 });
    await h.restart();
    await gone(pod);
    expect(isAlive(pid)).toBe(false);
  });

  test("a process that has taken a job's pid is not adopted or signalled", async () => {
    const { pod, record, recordPath } = await startThenStopAgent();
    process.kill(-record.shim.group, "SIGKILL");
    const stranger = spawn("sleep", ["60"], { detached: true });
    onTestFinished(() => stranger.kill());
    writeFileSync(recordPath, JSON.stringify({ ...record, shim: { ...record.shim, group: stranger.pid } }));
    await h.restart();
    await until("p", { phase: "Failed", ...endedWith(137, { reason: "ContainerStatusUnknown" }) });
    await h.c.cluster.delete(pods, pod.metadata);
    await gone(pod);
    expect(isAlive(stranger.pid)).toBe(true);
  });

  test("a job whose files were lost in a power cut is reported, not run again", async () => {
    const { pod, pid, record } = await startThenStopAgent();
    process.kill(-record.shim.group, "SIGKILL");
    for (const file of readdirSync(podDir(pod))) rmSync(join(podDir(pod), file), { recursive: true });
    await h.restart();
    await until("p", { phase: "Failed", ...endedWith(137, { reason: "ContainerStatusUnknown" }) });
    expect(starts()).toBe(`${pid}\n`);
  });
});
