import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { nodes, secrets } from "../../src/api/resources.ts";
import { containerFlags, fullImageName, splitEnvironment } from "../../src/node/host/containers/arguments.ts";
import { hostFixture } from "./host-support.ts";
import { eventually, isAlive } from "./support.ts";

test.each([
  ["python:3.13", "docker.io/library/python:3.13"],
  ["team/tool", "docker.io/team/tool"],
  ["localhost/mine", "localhost/mine"],
  ["registry.example:5000/a/b:1", "registry.example:5000/a/b:1"],
  ["oci:folder", "docker.io/library/oci:folder"],
  ["dir:/etc", undefined],
  ["--privileged", undefined],
])("image %s is pulled as %s", (image, want) => expect(fullImageName(image)).toBe(want));

const flagsOf = (more) =>
  containerFlags({ isPodman: false, spec: {}, container: {}, binds: [], gpus: [], user: "", ...more });

test.each([
  [{ gpus: ["GPU-a", "GPU-b"] }, ['--gpus="device=GPU-a,GPU-b"']],
  [{ gpus: ["GPU-a"], isPodman: true }, ["--device=nvidia.com/gpu=GPU-a"]],
  [{ container: { resources: { limits: { cpu: "500m", memory: "1Gi" } } } }, ["--cpus=0.5", "--memory=1073741824"]],
  [
    { spec: { securityContext: { runAsUser: 5, runAsGroup: 6 } }, container: { securityContext: { runAsUser: 0 } } },
    ["--user=0:6"],
  ],
  [{ account: { uid: 1000, gid: 100, groups: [44] } }, ["--user=1000:100", "--group-add=44", "--cap-drop=ALL"]],
])("%j gives %j", (setting, want) => expect(flagsOf(setting)).toEqual(expect.arrayContaining(want)));

test("a pod's text cannot steer the engine's client", () => {
  expect(() => flagsOf({ binds: [{ source: "/a", target: "/b:rw,U" }] })).toThrow(/colon/);
  for (const name of ["LD_PRELOAD", "CONTAINERS_CONF", "DOCKER_HOST", "https_proxy", "A*"])
    expect(() => splitEnvironment(new Map([[name, "x\nPATH"]]))).toThrow(name);
  expect(splitEnvironment(new Map(Object.entries({ LD_PRELOAD: "a=b ", KEY: "x\ny" })))).toEqual({
    file: "LD_PRELOAD=a=b \n",
    passed: { KEY: "x\ny" },
  });
});

describe("finding an engine", () => {
  const h = hostFixture();
  async function startWith(scripts: Record<string, string>) {
    const bin = `${h.folder.dir}/bin`;
    mkdirSync(bin);
    for (const [name, script] of Object.entries(scripts))
      writeFileSync(`${bin}/${name}`, `#!/bin/sh\n${script}`, { mode: 0o755 });
    vi.stubEnv("PATH", bin);
    onTestFinished(() => void vi.unstubAllEnvs());
    await h.restart({ settings: { engine: "auto" } });
  }
  const shown = async () => {
    const { metadata, spec } = await h.c.cluster.get(nodes, { name: h.node.name });
    return { engine: metadata.labels["berth.dev/container-engine"], taints: spec.taints?.length ?? 0 };
  };

  test.each([
    [
      { podman: "exit 125", docker: "echo '28.2.2 []'" },
      { engine: "docker", taints: 0 },
    ],
    [
      { podman: "exit 125", docker: "echo ' []'" },
      { engine: undefined, taints: 1 },
    ],
  ])("%j leaves the node with %j", async (scripts, want) => {
    await startWith(scripts);
    await eventually(async () => expect(await shown()).toEqual(want));
  });

  test("a pull uses the pod's login, backs off when it fails, and is tried again", async () => {
    const at = h.folder.dir;
    await startWith({
      podman: `PATH=/usr/bin:/bin; case $1 in
        info) echo rootless=false ;;
        pull) echo "$3 $(cat "$REGISTRY_AUTH_FILE")" >>${at}/pulls; test -e ${at}/online || { echo offline >&2; exit 125; } ;;
        image) test -e ${at}/online && echo '[{"Id":"abc"}]' || { echo image not known >&2; exit 125; } ;;
        create) echo far enough >&2; exit 125 ;;
      esac`,
    });
    await eventually(async () => expect((await shown()).engine).toBe("podman"));
    const auths = { "registry.example": { username: "u", password: "p" } };
    const stringData = { ".dockerconfigjson": JSON.stringify({ auths, credsStore: "program" }) };
    await h.c.cluster.create(secrets, { metadata: { namespace: "default", name: "login" }, stringData });
    const spec = { runtimeClassName: undefined, imagePullSecrets: [{ name: "login" }] };
    await h.create("p", { name: "main", image: "registry.example/tool:1" }, spec);
    const waits = (waiting, stepMs = 0) => h.until("p", { containerStatuses: [{ state: { waiting } }] }, stepMs);
    await waits({ reason: "ErrImagePull", message: "podman pull: offline" });
    await h.c.advance(10_000);
    await waits({ reason: "ImagePullBackOff" });
    h.touch("online");
    await waits({ reason: "CreateContainerError" }, 5000);
    const pull = `docker://registry.example/tool:1 {"auths":{"registry.example":{"auth":"${btoa("u:p")}"}}}\n`;
    expect(readFileSync(`${at}/pulls`, "utf8")).toBe(pull.repeat(3));
  });

  test("one that hangs holds nothing up, and is ended with the node", async () => {
    const pidPath = `${h.folder.dir}/pid`;
    await startWith({ podman: `echo $$ >${pidPath}.new; /bin/mv ${pidPath}.new ${pidPath}; exec /bin/sleep 60` });
    await h.create("p", h.sh("true"));
    await h.until("p", { phase: "Succeeded" });
    await eventually(() => expect(existsSync(pidPath)).toBe(true));
    expect(await shown()).toEqual({ engine: "checking", taints: 1 });
    h.agent.stop();
    await eventually(() => expect(isAlive(readFileSync(pidPath, "utf8"))).toBe(false));
  });
});
