import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { berthBin, spawnBerth } from "../../../harness/berth.ts";
import { kubectlPath } from "../../../harness/binaries.ts";
import { startRealCluster } from "../../../harness/real-cluster.ts";
import { loadKubeconfig } from "../../../src/client/kubeconfig.ts";
import { connect } from "../../../src/client/remote.ts";

export const HOME = "berth-system";
export const PATIENT = { timeout: 90_000, interval: 50 };

export const printed = (args) => execFileSync(process.execPath, [berthBin, ...args], { maxBuffer: 1 << 26 }).toString();

/** Real Kubernetes with these manifests applied, and operators that have only their service account's rights. */
export const installedSite = (manifests, parts) =>
  siteAfter(({ kubectl }) => kubectl(["apply", "-f", "-"], manifests), parts);

export async function siteAfter(install, parts = ["controller-manager"]) {
  const real = await startRealCluster({
    parts,
    apiServerFlags: ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"],
  });
  const kubectl = (args, input) =>
    execFileSync(kubectlPath(), ["--kubeconfig", real.kubeconfigPath, ...args], { input, stdio: "pipe" }).toString();
  await install({ ...real, kubectl });
  kubectl(["wait", "--for=condition=established", "crd", "--all"]);
  const token = kubectl(["create", "token", "berth-operator", "-n", HOME]).trim();
  const admin = JSON.parse(readFileSync(real.kubeconfigPath, "utf8"));
  const api = connect(await loadKubeconfig(real.kubeconfigPath));
  const operators = [];
  const site = {
    ...real,
    api,
    kubectl,
    operators,
    server: admin.clusters[0].cluster.server,
    accountKubeconfig(server = site.server) {
      const path = join(real.dir, `account-${new URL(server).port}`);
      const clusters = [{ name: "real", cluster: { ...admin.clusters[0].cluster, server } }];
      writeFileSync(path, JSON.stringify({ ...admin, clusters, users: [{ name: "admin", user: { token } }] }));
      return path;
    },
    /** Of a service account in the default namespace. */
    kubeconfigOf(account) {
      const users = [{ name: "admin", user: { token: kubectl(["create", "token", account]).trim() } }];
      const path = join(real.dir, `${account}.kubeconfig`);
      writeFileSync(path, JSON.stringify({ ...admin, users }));
      return path;
    },
    operate(flags = [], server = site.server) {
      const args = ["operator", "--kubeconfig", site.accountKubeconfig(server), "--namespace", HOME];
      return operators[operators.push(spawnBerth([...args, "--health-probe-listen-addr=0", ...flags])) - 1];
    },
    /** What the operators have logged of rights that they lack. */
    denials: () => operators.flatMap((operator) => operator.log().match(/.*(cannot \w+ resource|cannot set).*/g) ?? []),
    async stop() {
      api.close();
      await Promise.all(operators.map((operator) => operator.stop()));
      await real.stop();
    },
  };
  return site;
}
