import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { lettingIn, UNTIL_GO } from "../node/support.ts";
import { berthBin, scratch, startBerth } from "../support/real-cluster.ts";
import { useBerth } from "./clients/support.ts";

const image = "localhost/berth-test:1";
const isRoot = process.getuid() === 0;
const { dir, remove } = scratch();
/** A store and settings of the suite's own, with no network. */
const engineEnv = { CONTAINERS_CONF: `${dir}/containers.conf`, CONTAINERS_STORAGE_CONF: `${dir}/storage.conf` };
const shell = (script) =>
  execFileSync("sh", ["-ec", script], { cwd: dir, env: { ...process.env, ...engineEnv }, encoding: "utf8" });
const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 200 });

beforeAll(() => {
  chmodSync(dir, 0o755);
  writeFileSync(
    engineEnv.CONTAINERS_STORAGE_CONF,
    `[storage]\ndriver="vfs"\ngraphroot="${dir}/graph"\nrunroot="${dir}/run"\n`,
  );
  const containers = `[containers]\nnetns="none"\ndefault_sysctls=[]\ndefault_ulimits=["nofile=1024:1024","nproc=1024:1024"]`;
  writeFileSync(engineEnv.CONTAINERS_CONF, `${containers}\n[engine]\nruntime="runc"\ntmp_dir="${dir}/tmp"\n`);
  shell(`mkdir -p root/bin; cp "$(command -v busybox)" root/bin/busybox
    for name in $(busybox --list); do [ $name = busybox ] || ln -s busybox root/bin/$name; done
    tar -C root -c . | podman import -q -c 'ENV PATH=/bin' -c 'CMD ["echo","from the image"]' - ${image}`);
});
afterAll(() => {
  shell("podman pod rm -af -t 0; podman rm -af -t 0; podman rmi -af");
  remove();
});
const flags = ["--container-engine", "podman", ...lettingIn("colleague")];
const here = useBerth([...flags, "--data-dir", `${dir}/data`], engineEnv);
const { kubectl } = here;
const berth = (args, options = {}) =>
  here.run(process.execPath, [berthBin, ...args], { mayFail: true, cwd: dir, ...options });
const sh = (name, script, extra = {}) => ({ name, image, command: ["sh", "-c", script], ...extra });
const create = (name, spec, options = {}) =>
  kubectl.outcome("create -f -", {
    input: { apiVersion: "v1", kind: "Pod", metadata: { name }, spec: { restartPolicy: "Never", ...spec } },
    ...options,
  });
const until = (name, status, options = {}) =>
  eventually(async () => expect((await kubectl.json(`get pod ${name}`, options)).status).toMatchObject(status));
const ended = (terminated) => ({ containerStatuses: [{ state: { terminated } }] });

test.concurrent.each([
  { argv: [], want: { code: 0, stdout: "from the image\n" } },
  {
    argv: [
      "sh",
      "-c",
      'echo "$TOKEN|$PATH|$CUDA_VISIBLE_DEVICES|$NVIDIA_VISIBLE_DEVICES"; ls -d storage.conf /usr 2>/dev/null; exit 3',
    ],
    want: { code: 3, stdout: "two\nlines|/bin||void\nstorage.conf\n" },
  },
  { argv: ["-it", "sh"], input: "test -t 0 && exit 4\n", want: { code: 4 } },
  { argv: ["-i", "wc", "-c"], input: "12345", want: { code: 0, stdout: "5\n" } },
  { argv: ["pyhton"], want: { code: 127, stderr: expect.stringContaining("pyhton") } },
  { argv: ["--memory", "32Mi", "tail", "/dev/zero"], want: { code: 137 } },
])("submit --image $argv", async ({ argv, input, want }) => {
  expect(
    await berth(["submit", "--wait", "--image", image, ...argv], { input, env: { TOKEN: "two\nlines" } }),
  ).toMatchObject(want);
});

test.concurrent.each([
  ["absent", { image: "localhost/absent:1", imagePullPolicy: "Never" }, "ErrImageNeverPull"],
  ["archive", { image: "docker-archive:/etc/image.tar" }, "InvalidImageName"],
  ["as-root", { securityContext: { runAsNonRoot: true } }, "CreateContainerConfigError"],
])("pod %s waits with its reason", async (name, extra, reason) => {
  await create(name, { containers: [sh("main", "true", extra)] });
  await until(name, { phase: "Pending", containerStatuses: [{ state: { waiting: { reason } } }] });
});

test.concurrent("an ordinary pod has volumes, a sidecar on its network, probes, hooks, exec and usage", async () => {
  await kubectl("create secret generic page --from-literal index.html=hello");
  const volumeMounts = [
    { name: "page", mountPath: "/www" },
    { name: "shared", mountPath: "/shared" },
  ];
  const fetch = ["wget", "-qO-", "127.0.0.1:8080"];
  const startupProbe = { exec: { command: fetch }, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 60 };
  const lifecycle = { postStart: { exec: { command: ["touch", "/shared/hooked"] } } };
  await create("web", {
    terminationGracePeriodSeconds: 2,
    volumes: [
      { name: "page", secret: { secretName: "page" } },
      { name: "shared", emptyDir: {} },
    ],
    initContainers: [
      sh("server", "exec httpd -f -p 8080 -h /www", { restartPolicy: "Always", volumeMounts, startupProbe, lifecycle }),
    ],
    containers: [
      sh("main", `${fetch.join(" ")}; id -u; cd /shared; ls; touch /www/x 2>/dev/null || ${UNTIL_GO}`, {
        volumeMounts,
        securityContext: { runAsUser: 1234 },
      }),
    ],
  });
  await until("web", { phase: "Running", containerStatuses: [{ ready: true }] });
  await eventually(async () => expect((await kubectl.json("get pods.metrics.k8s.io web")).containers).toHaveLength(2));
  expect(await kubectl("exec -i web -c main -- sh", { input: "hostname; touch /shared/go" })).toBe("web");
  await until("web", { phase: "Succeeded" });
  expect(await kubectl("logs web -c main")).toBe("hello1234\nhooked");
});

test.concurrent("a colleague reaches the host only with the permission, and then only as their own account", async () => {
  const env = { KUBECONFIG: `${dir}/colleague.json` };
  const add = ["user", "add", "colleague", "--role", "edit", "--output", env.KUBECONFIG];
  mkdirSync(`${dir}/open`);
  chmodSync(`${dir}/open`, 0o777);
  const mounting = (path) => ({
    volumes: [{ name: "v", hostPath: { path } }],
    containers: [sh("main", "touch /v/made", { volumeMounts: [{ name: "v", mountPath: "/v" }] })],
  });
  await berth(add);
  expect((await create("open", mounting(`${dir}/open`), { env })).stderr).toContain(
    "cannot reach the host through spec.volumes[0].hostPath",
  );
  expect((await berth([...add, "--host"])).stderr).toMatch(/their jobs run (as nobody|under the node's own account)/);
  await create("open", mounting(`${dir}/open`), { env });
  await until("open", { phase: "Succeeded" }, { env });
  expect(statSync(`${dir}/open/made`).uid).toBe(isRoot ? 65_534 : process.getuid());
  if (!isRoot) return;
  await create("closed", mounting(`${dir}/data/node/pods`), { env });
  await until(
    "closed",
    { containerStatuses: [{ state: { waiting: { message: expect.stringContaining("Permission denied") } } }] },
    { env },
  );
  await create("mighty", { containers: [sh("main", "true", { securityContext: { privileged: true } })] }, { env });
  await until("mighty", { phase: "Failed", message: expect.stringMatching(/runs as nobody.*privileged/) }, { env });
});

test("containers outlive a kill -9 of the server, and nothing is left of them in the end", async () => {
  const volumes = [{ name: "v", hostPath: { path: `${dir}/gate`, type: "DirectoryOrCreate" } }];
  const extra = { volumeMounts: [{ name: "v", mountPath: "/v" }], workingDir: "/v" };
  await create("ends", {
    volumes,
    containers: [sh("main", `echo once >>starts; ${UNTIL_GO}; echo done; exit 7`, extra)],
  });
  await create("stays", {
    volumes,
    containers: [sh("main", "trap 'touch told; exit' TERM; touch up; while :; do sleep 0.1; done", extra)],
  });
  await eventually(() => expect(["starts", "up"].every((file) => existsSync(`${dir}/gate/${file}`))).toBe(true));
  await here.server.stop();
  writeFileSync(`${dir}/gate/go`, "");
  here.server = await startBerth({ flags, dataDir: `${dir}/data`, env: engineEnv });
  await until("ends", ended({ exitCode: 7 }));
  expect([await kubectl("logs ends"), readFileSync(`${dir}/gate/starts`, "utf8")]).toEqual(["done", "once\n"]);
  expect(await kubectl("exec stays -- pwd")).toBe("/v");
  await kubectl("delete jobs,pods --all --all-namespaces");
  expect(existsSync(`${dir}/gate/told`)).toBe(true);
  await eventually(() => expect(shell("podman ps -aq; podman pod ps -q; ls data/node/pods")).toBe(""));
});
