/** The two places where Berth stands in for MCAD, behind one face. */
import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { vi } from "vitest";
import { appWrappers } from "../../../src/api/berth/index.ts";
import { loadKubeconfig } from "../../../src/client/kubeconfig.ts";
import { connect } from "../../../src/client/remote.ts";
import {
  berthBin,
  freePorts,
  kubectlPath,
  scratch,
  spawnBerth,
  startBerth,
  startPart,
  startRealCluster,
} from "../../support/real-cluster.ts";

export const MCAD = join(process.env.BERTH_TEST_DATA ?? join(import.meta.dirname, "../../../../shared/data"), "mcad");
export const soon = (check, timeout = 30_000) => vi.waitFor(check, { timeout, interval: 100 });
export const manifests = () => execFileSync(process.execPath, [berthBin, "install", "--crds"]).toString();

/** Rejects with what kubectl printed on standard error. */
const kubectlFor =
  (kubeconfigPath) =>
  (args, input = "") =>
    new Promise((resolve, reject) => {
      const child = execFile(kubectlPath(), ["--kubeconfig", kubeconfigPath, ...args], (error, stdout, stderr) =>
        error ? reject(new Error(stderr)) : resolve(stdout),
      );
      child.stdin.on("error", () => {}).end(typeof input === "string" ? input : JSON.stringify(input));
    });

async function reach(kubeconfigPath) {
  return { kubectl: kubectlFor(kubeconfigPath), cluster: connect(await loadKubeconfig(kubeconfigPath)) };
}

export async function embedded(flags, onEnd) {
  const folder = scratch();
  const [port] = await freePorts(1);
  const common = ["--no-host-node", "--controllers=*,-nodelifecycle", `--port=${port}`];
  const start = (more) => startBerth({ flags: [...common, ...more], dataDir: join(folder.dir, "data") });
  let server = await start(flags);
  const face = {
    ...(await reach(server.kubeconfigPath)),
    log: () => server.log(),
    async restart(newFlags = flags) {
      await server.stop("SIGKILL");
      server = await start(newFlags);
      face.kubectl = kubectlFor(server.kubeconfigPath);
    },
  };
  onEnd(async () => {
    face.cluster.close();
    await server.stop();
    folder.remove();
  });
  await face.kubectl(["apply", "-f", "-"], manifests());
  return face;
}

export async function onKubernetes(flags, onEnd, { parts = ["controller-manager", "scheduler"], ...options } = {}) {
  const real = await startRealCluster(options);
  const { kubectl, cluster } = await reach(real.kubeconfigPath);
  let operator;
  const started = [];
  onEnd(async () => {
    cluster.close();
    await Promise.all([operator, ...started].map((daemon) => daemon?.stop()));
    await real.stop();
  });
  await kubectl(["apply", "--server-side", "-f", "-"], manifests());
  await soon(() => cluster.list(appWrappers));
  // The garbage collector looks for new kinds only every 30 s, so it starts once they are there.
  for (const part of parts) started.push(startPart(part, real.kubeconfigPath, options));
  const common = ["operator", "--kubeconfig", real.kubeconfigPath, "--leader-elect=false", "--healthProbeListenAddr=0"];
  const restart = async (newFlags = flags) => {
    await operator?.stop("SIGKILL");
    operator = spawnBerth([...common, ...newFlags]);
    await operator.until(() => operator.log().includes("dispatching"));
  };
  await restart();
  return { kubeconfigPath: real.kubeconfigPath, kubectl, cluster, restart, log: () => operator.log() };
}
