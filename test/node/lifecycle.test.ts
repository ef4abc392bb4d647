import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { configMaps, events, pods, replicaSets, secrets } from "../../src/api/resources.ts";
import { endedWith, hostFixture } from "./host-support.ts";
import { eventually, isAlive, UNTIL_GO } from "./support.ts";

const h = hostFixture({ rotation: { fileBytes: 100_000, files: 3 } });
const { sh, create, until, log, firstLine, go, touch, enter } = h;
const exec = (script) => ({ exec: { command: ["sh", "-c", script] } });
const probe = (handler, more?) => ({ ...handler, timeoutSeconds: 20, periodSeconds: 1, ...more });
const ready = (isReady) => ({ containerStatuses: [{ ready: isReady, state: { running: {} } }] });
const fileText = (name) => readFileSync(join(h.folder.dir, name), "utf8");
const warnings = async () => (await h.c.cluster.list(events)).items.map(({ message }) => message);

describe("probes", () => {
  const server = `const ok = () => fs.existsSync("healthy");
    const port = (name) => [process.env["PORT_" + name], "127.0.0.1"];
    http.createServer((q, r) => r.writeHead(q.url === "/old" ? 302 : ok() && q.headers.x === "1" ? 200 : 500, { location: "/" }).end()).listen(...port("WEB"));
    http2.createServer((q, r) => r.end(Buffer.of(0, 0, 0, 0, 2, 8, ok() ? 1 : 2))).listen(...port("RPC"));
    const plain = net.createServer((socket) => socket.destroy());
    setInterval(() => {
      if (ok() !== plain.listening) ok() ? plain.listen(...port("TCP")) : plain.close();
      if (!fs.existsSync("node")) process.exit();
    }, 20); console.log()`;
  const ports = ["web", "rpc", "tcp"].map((name, i) => ({ name, containerPort: 81 + i }));

  test.each([
    exec("test -e healthy"),
    { httpGet: { port: "web", path: "/old", httpHeaders: [{ name: "X", value: "1" }] } },
    { grpc: { port: 82 } },
    { tcpSocket: { port: 83 } },
  ])("%j decides readiness, which a restart of Berth does not disturb", async (handler) => {
    await create("p", sh("", { command: [process.execPath, "-e", server], ports, readinessProbe: probe(handler) }));
    await firstLine("p");
    await until("p", ready(false));
    touch("healthy");
    const { metadata } = await until("p", ready(true), 1000);
    await h.restart();
    await h.c.settle();
    expect((await h.c.pod("p")).metadata.resourceVersion).toBe(metadata.resourceVersion);
    rmSync(join(h.folder.dir, "healthy"));
    await until("p", ready(false), 1000);
    expect(await warnings()).toContainEqual(expect.stringMatching(/^Readiness probe failed: ./));
  });

  test("a container that fails its liveness probe is restarted, even if it exits with 0", async () => {
    const livenessProbe = probe(exec("test ! -e sick || { echo ill; false; }"), { failureThreshold: 2 });
    await create("p", sh(`trap 'rm sick; exit 0' TERM; echo; ${UNTIL_GO}`, { livenessProbe }), {
      restartPolicy: "OnFailure",
    });
    await firstLine("p");
    touch("sick");
    const lastState = { terminated: { exitCode: 0, message: "Container main failed liveness probe" } };
    await until("p", { containerStatuses: [{ restartCount: 1, lastState }] }, 100);
    expect(await warnings()).toContainEqual(expect.stringMatching(/^Liveness probe failed: sh exited with 1/));
  });

  test("a probe that hangs is killed, and counts as failed", async () => {
    const startupProbe = probe(exec("echo $$ >probe; exec sleep 60"), { timeoutSeconds: 1, failureThreshold: 1 });
    await create("p", sh(UNTIL_GO, { startupProbe }));
    await until("p", { phase: "Failed", ...endedWith(143) });
    await eventually(() => expect(isAlive(fileText("probe"))).toBe(false));
    expect(await warnings()).toContain("Startup probe failed: timed out after 1s");
  });

  test("sidecars start in order, each once the last has passed its startup probe, and stop in reverse", async () => {
    const sidecar = (name) =>
      sh(`echo ${name} >>order; trap 'echo -${name} >>order; exit' TERM; touch ${name}; ${UNTIL_GO}`, {
        name,
        restartPolicy: "Always",
        startupProbe: probe(exec(`test -e ${name}`), { failureThreshold: 1e6 }),
      });
    await create("p", sh("echo main >>order"), {
      initContainers: [sidecar("a"), sidecar("b")],
      terminationGracePeriodSeconds: 1e6,
    });
    await until("p", { phase: "Succeeded" }, 1000);
    expect(fileText("order")).toBe("a\nb\nmain\n-b\n-a\n");
  });
});

test("a job is not killed because its probe's Secret has gone while Berth was away", async () => {
  const secret = await h.c.cluster.create(secrets, { metadata: { namespace: "default", name: "source" } });
  const livenessProbe = probe(exec("true"), { failureThreshold: 1 });
  await create("p", sh(UNTIL_GO, { livenessProbe, envFrom: [{ secretRef: { name: "source" } }] }));
  await until("p", ready(true));
  await h.c.cluster.delete(secrets, secret.metadata);
  await h.restart();
  await eventually(async () => expect(await warnings()).toContainEqual(expect.stringContaining('"source" not found')));
  go();
  await until("p", { phase: "Succeeded" });
  expect(await warnings()).not.toContainEqual(expect.stringContaining("failed liveness"));
});

describe("hooks", () => {
  test("postStart runs once and holds the container back; preStop comes before SIGTERM", async () => {
    const postStart = exec("echo $WORD >>order; while [ ! -e warm ]; do sleep 0.02; done");
    const lifecycle = { postStart, preStop: exec("echo pre >>order") };
    const script = `trap 'echo term >>order; exit' TERM; echo; ${UNTIL_GO}`;
    const pod = await create("p", sh(script, { lifecycle, env: [{ name: "WORD", value: "post" }] }));
    await until("p", {
      phase: "Pending",
      containerStatuses: [{ state: { waiting: { reason: "ContainerCreating" } } }],
    });
    touch("warm");
    await Promise.all([until("p", ready(true)), firstLine("p")]);
    await h.restart();
    await h.c.cluster.delete(pods, pod.metadata);
    await h.gone(pod);
    expect(fileText("order")).toBe("post\npre\nterm\n");
  });

  test("a failed postStart stops the container and says why", async () => {
    await create("p", sh(UNTIL_GO, { lifecycle: { postStart: exec("exit 3") } }));
    await until(
      "p",
      { phase: "Failed", ...endedWith(143, { message: "PostStartHook failed: sh exited with 3" }) },
      100,
    );
  });

  test("a preStop that outlasts the grace period leaves two seconds", async () => {
    const lifecycle = { preStop: exec("touch hooked; exec sleep 60") };
    const pod = await create("p", sh(`trap 'echo term' TERM; echo $$$$; ${UNTIL_GO}`, { lifecycle }));
    const pid = await firstLine("p");
    await h.c.cluster.delete(pods, pod.metadata);
    await eventually(() => fileText("hooked"));
    await h.c.advance(30_000);
    await eventually(async () => expect(await log("p")).toBe(`${pid}\nterm\n`));
    await h.c.advance(2000);
    await h.gone(pod);
  });
});

test("processes that together pass the memory limit are killed, and those under it are not", async () => {
  const hold = `const held = Buffer.alloc(90e6, 1); console.log(); setTimeout(() => held, 30000)`;
  const holding = (script) =>
    sh(script, { args: [process.execPath, hold], resources: { limits: { memory: "160Mi" } } });
  const one = await create("one", holding('"$0" -e "$1"'));
  await firstLine("one");
  await create("two", holding('"$0" -e "$1" & "$0" -e "$1"'));
  await until("two", { phase: "Failed", ...endedWith(137, { reason: "OOMKilled" }) });
  await until("one", ready(true));
  await h.c.cluster.delete(pods, one.metadata);
  await h.gone(one);
});

describe("logs", () => {
  test("are rotated and timed while Berth is away", async () => {
    const pod = await create("p", sh(`echo first; ${UNTIL_GO}; seq 100000 199999; printf end`));
    await firstLine("p");
    h.agent.stop();
    const beforeMs = Date.now();
    go();
    const files = () => readdirSync(h.podDir(pod));
    await eventually(() => expect(files()).toContain("main.0.exit"));
    await h.restart();
    await until("p", endedWith(0));
    expect(files().filter((file) => /\.log[.\d]*$/.test(file))).toHaveLength(3);
    const [, lost, kept] = /^\[berth: (\d+) bytes of this log have been rotated away\]\n(.*)$/s.exec(await log("p"));
    const whole = `first\n${Array.from({ length: 100_000 }, (_, i) => `${100_000 + i}\n`).join("")}end`;
    expect(kept === whole.slice(Number(lost))).toBe(true);
    expect(await log("p", { offsetBytes: whole.length - 5 })).toBe("9\nend");
    const lines = (await log("p", { tailLines: 25_000, timestamps: true })).split("\n").map((line) => line.split(" "));
    expect(lines.map(([, text]) => text).join("\n") === whole.split("\n").slice(-25_000).join("\n")).toBe(true);
    expect(lines.every(([time]) => Date.parse(time) >= beforeMs && Date.parse(time) <= Date.now())).toBe(true);
  });

  test("can be read since a time, from the start of a line", async () => {
    await create("p", sh(`printf 'old\\nhalf'; ${UNTIL_GO}; echo way; echo new`));
    await firstLine("p");
    const [stamp] = (await log("p", { timestamps: true })).split(" ");
    expect(stamp).toMatch(/^[\d-]{10}T[\d:]{8}\.\d{9}Z$/);
    const sinceTime = new Date(Date.parse(stamp) + 2).toISOString();
    expect(await log("p", { sinceTime })).toBe("");
    await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(sinceTime)));
    go();
    await until("p", endedWith(0));
    expect([await log("p", { sinceTime }), await log("p", { sinceSeconds: 600 })]).toEqual([
      "halfway\nnew\n",
      "old\nhalfway\nnew\n",
    ]);
  });
});

describe("exec", () => {
  const running = async (extra = {}) => {
    await create("p", sh(UNTIL_GO, { env: [{ name: "WORD", value: "hi" }], ...extra }));
    await until("p", ready(true));
  };

  test("has the container's environment and folder, even once adopted, and its own streams and code", async () => {
    await running();
    await h.restart();
    await h.c.settle();
    touch("here");
    const session = enter("p", ["sh", "-c", "ls here; echo $WORD >/dev/stderr; cat /dev/stdin; exit 4"], {
      stdin: true,
    });
    session.send("stdin", "typed");
    session.send("close", Buffer.of(0));
    expect(await session.done).toMatchObject({ stdout: "here\ntyped", stderr: "hi\n", code: 4 });
    await expect(enter("p", ["pyhton"]).done).rejects.toThrow(/"pyhton": executable file not found/);
  });

  test("gets a terminal that follows the client's size and takes Ctrl-C", async () => {
    await running();
    const script = `trap 'exit 9' INT; until [ "$(stty size)" = "30 100" ]; do sleep 0.02; done; echo sized; ${UNTIL_GO}`;
    const session = enter("p", ["sh", "-c", script], { stdin: true, tty: true });
    session.send("resize", '{"Width":100,"Height":30}');
    await eventually(() => expect(session.seen.stdout).toBe("sized\r\n"));
    session.send("stdin", "\x03");
    expect((await session.done).code).toBe(9);
  });

  test("ends when its client goes, and what it leaves behind ends with the container", async () => {
    await running();
    const session = enter("p", ["sh", "-c", "echo $$; sleep 60"]);
    const pid = await eventually(() => /\d+/.exec(session.seen.stdout)[0]);
    session.leave();
    await expect(session.done).rejects.toThrow(/abort/);
    await eventually(() => expect(isAlive(pid)).toBe(false));
    const { stdout: daemon } = await enter("p", ["sh", "-c", "setsid sleep 60 >/dev/null 2>&1 & echo $!"]).done;
    expect(isAlive(daemon)).toBe(true);
    go();
    await until("p", endedWith(0));
    expect(isAlive(daemon)).toBe(false);
    await expect(enter("p", ["true"]).done).rejects.toThrow(/completed pod/);
  });
});

test.each([
  { tty: false, want: "got a\ngot b\n" },
  { tty: true, want: "a\r\ngot a\r\nb\r\ngot b\r\n" },
])("a command's input outlasts Berth, and ends with its one client: $tty", async ({ tty, want }) => {
  await create("p", sh("while read line; do echo got $line; done; exit 6", { stdin: true, stdinOnce: true, tty }));
  await until("p", ready(true));
  for (const line of ["a", "b"]) {
    await h.restart();
    await h.c.settle();
    const session = enter("p", undefined, { stdin: true, tty });
    session.done.catch(() => {});
    session.send("stdin", `${line}\n`);
    await eventually(async () => expect(await log("p")).toContain(`got ${line}`));
    if (line === "b") session.leave();
  }
  await until("p", endedWith(6), 10_000);
  expect(await log("p")).toBe(want);
});

describe("volumes", () => {
  test("are linked at relative paths, and go when the pod ends", async () => {
    const metadata = { namespace: "default", name: "source" };
    await h.c.cluster.create(configMaps, { metadata, data: { a: "one " }, binaryData: { b: btoa("two ") } });
    await h.c.cluster.create(secrets, { metadata, stringData: { key: "three " } });
    const name = { path: "name", fieldRef: { fieldPath: "metadata.name" } };
    const volumes = [
      { name: "config", configMap: { name: "source" } },
      {
        name: "mixed",
        projected: {
          sources: [
            { secret: { name: "source", items: [{ key: "key", path: "d/k" }] } },
            { downwardAPI: { items: [name] } },
          ],
        },
      },
      { name: "shared", emptyDir: {} },
    ];
    const extra = {
      workingDir: undefined,
      volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `in/${name}` })),
    };
    const initContainers = [sh("cd in; cat config/* mixed/d/k mixed/name >shared/all", { ...extra, name: "init" })];
    const pod = await create("p", sh("cat in/shared/all", extra), { volumes, initContainers });
    await until("p", endedWith(0));
    expect(await log("p")).toBe("one two three p");
    await eventually(() => expect(existsSync(join(h.podDir(pod), "volumes"))).toBe(false));
  });

  test.each([
    [{ mountPath: "../up" }, { emptyDir: {} }, "volumeMounts[0].mountPath"],
    [{ readOnly: true }, { emptyDir: {} }, "volumeMounts[0].readOnly"],
    [{}, { nfs: { server: "files", path: "/" } }, "spec.volumes[0].nfs"],
  ])("%j %j is refused by name", async (mount, volume, named) => {
    const volumeMounts = [{ name: "v", mountPath: "v", ...mount }];
    await create("p", sh("true", { workingDir: undefined, volumeMounts }), { volumes: [{ name: "v", ...volume }] });
    await until("p", { phase: "Failed", message: expect.stringContaining(named) });
  });
});

test("a refused pod that would be replaced without end waits instead", async () => {
  const spec = { runtimeClassName: "host", containers: [sh("true", { securityContext: { runAsUser: 5 } })] };
  const labels = { app: "a" };
  const { metadata } = await h.c.cluster.create(replicaSets, {
    metadata: { namespace: "default", name: "set" },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  const ownerReferences = [
    { apiVersion: "apps/v1", kind: "ReplicaSet", name: "set", uid: metadata.uid, controller: true },
  ];
  await create("p", spec.containers[0], { restartPolicy: "Always" }, { ownerReferences });
  await until("p", { phase: "Pending", containerStatuses: [{ state: { waiting: { reason: "UnsupportedOnHost" } } }] });
});
